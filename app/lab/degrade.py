"""What rooms, microphones, processing and lines do to sound. `conditions` chooses among them.

A function that takes `samples` takes them mono at 16 kHz, and returns as many at the same rate.
"""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import soundfile
from scipy import fft, ndimage, signal

from app.arrays import Doubles, Floats
from app.audio.speech import SAMPLE_RATE_HZ

_LINE_RATE_HZ = 8_000
_LINE_FILTER = signal.firwin(257, [300, 3400], pass_zero=False, fs=SAMPLE_RATE_HZ)
_CODED_PEAK = 0.5
_N_TAPS = 257
_BLOCK_SIZE = 512
_BLOCK_WINDOW = np.sin(np.pi * (np.arange(_BLOCK_SIZE) + 0.5) / _BLOCK_SIZE).astype(np.float32)


def fixed_line(samples: Floats) -> Floats:
    """300 to 3,400 Hz, coded as G.711 mu-law at 8 kHz."""
    return through_line(samples, format="WAV", subtype="ULAW")


def cellular(samples: Floats) -> Floats:
    """300 to 3,400 Hz, coded as GSM 06.10 full rate (13 kbit/s), with no radio errors."""
    return through_line(samples, format="WAV", subtype="GSM610")


def through_line(samples: Floats, **codec: Any) -> Floats:
    """300 to 3,400 Hz, then `coded` at 8 kHz."""
    if is_silent(samples):
        return samples
    narrow = coded(_filtered(samples, _LINE_FILTER)[::2], _LINE_RATE_HZ, **codec)
    wide = signal.resample_poly(narrow, 2, 1, window=("kaiser", 8.0))
    return _within_range(wide[: len(samples)])


def coded(samples: Floats, rate_hz: int = SAMPLE_RATE_HZ, **codec: Any) -> Floats:
    """Written with `soundfile.write`'s options and read back. PyAV's wheels cannot encode GSM."""
    if is_silent(samples):
        return samples
    # A line carries speech at a set level; a quiet recording would drown in the codec's noise.
    gain = _CODED_PEAK / np.abs(samples).max()
    file = io.BytesIO()
    soundfile.write(file, samples * gain, rate_hz, **codec)
    file.seek(0)
    decoded, _ = soundfile.read(file, frames=len(samples), dtype="float32", fill_value=0)
    return _within_range(decoded / gain)


def add_noise(
    samples: Floats, snr_db: float, rng: np.random.Generator, noises: Sequence[Floats] = ()
) -> Floats:
    """Add one of `noises`, looped from a random point, or else `coloured_noise`.

    The ratio is between the mean powers of the whole clip and of the noise added.
    """
    if noises:
        chosen = noises[int(rng.integers(len(noises)))]
        noise = np.resize(np.roll(chosen, -rng.integers(len(chosen))), len(samples))
    else:
        noise = coloured_noise(len(samples), rng)
    return _within_range(samples + _at_level(noise, _rms(samples) * 10 ** (-snr_db / 20)))


def coloured_noise(n_samples: int, rng: np.random.Generator) -> Floats:
    """Power falls as f^-b above 100 Hz, with b drawn from 0 (white) to 2 (brown)."""
    n_fft = fft.next_fast_len(max(n_samples, 2), real=True)
    frequencies_hz = np.maximum(fft.rfftfreq(n_fft, 1 / SAMPLE_RATE_HZ), 100)
    spectrum = fft.rfft(rng.standard_normal(n_fft)) * frequencies_hz ** -rng.uniform(0, 1)
    return fft.irfft(spectrum, n_fft)[:n_samples].astype(np.float32)


def hum(rng: np.random.Generator) -> Floats:
    """A second that loops: the harmonics of the mains or a motor, or a few whistles."""
    spectrum = np.zeros(SAMPLE_RATE_HZ // 2 + 1, complex)
    if rng.random() < 0.7:
        lowest_hz = int(rng.choice([50, 60, 100, 120, int(rng.integers(40, 400))]))
        tones_hz = np.arange(lowest_hz, 7500, lowest_hz)
    else:
        tones_hz = np.geomspace(150, 7500, 500)[rng.integers(500, size=4)].astype(int)
    log_sizes = rng.normal(0, 1, len(tones_hz)) - rng.uniform(0.3, 1.5) * np.log(tones_hz)
    spectrum[tones_hz] = np.exp(log_sizes + 2j * np.pi * rng.random(len(tones_hz)))
    return _at_level(fft.irfft(spectrum), 0.1).astype(np.float32)


def room_response(
    rng: np.random.Generator,
    decay_range_s: tuple[float, float] = (0.15, 0.9),
    direct_range_db: tuple[float, float] = (-2, 15),
) -> Floats:
    """The direct sound, a few reflections, and noise that dies away by 60 dB."""
    n_taps = int(rng.uniform(*decay_range_s) * SAMPLE_RATE_HZ)
    response = rng.standard_normal(n_taps) * np.logspace(0, -3, n_taps)
    response[rng.integers(16, 500, 6)] *= rng.uniform(1, 12)
    direct_to_reverberant_db = rng.uniform(*direct_range_db)
    response *= 10 ** (-direct_to_reverberant_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def microphone_response(rng: np.random.Generator) -> Floats:
    """A broad shape of up to 6 dB either way with ripple on it, and often weak bass or treble."""
    frequencies_hz = np.linspace(0, SAMPLE_RATE_HZ / 2, _N_TAPS)
    places = np.log1p(frequencies_hz / 300)
    gains_db = sum(
        np.interp(places, np.linspace(0, places[-1], n_knots), rng.normal(0, spread_db, n_knots))
        for n_knots, spread_db in (
            (8, rng.uniform(2, 6)),
            (int(rng.integers(18, 50)), rng.uniform(0.5, 4.5)),
        )
    )
    gains = 10 ** (gains_db / 20)
    if rng.random() < 0.4:
        gains /= np.hypot(1, (rng.uniform(60, 350) / np.maximum(frequencies_hz, 1)) ** 2)
    if rng.random() < 0.3:
        gains /= np.hypot(1, (frequencies_hz / rng.uniform(4500, 7800)) ** rng.uniform(3, 40))
    return signal.firwin2(_N_TAPS, frequencies_hz, gains, fs=SAMPLE_RATE_HZ).astype(np.float32)


def filter_response(rng: np.random.Generator) -> Floats:
    """Much of the treble or bass cut away, the resonances of a pipe, or a single echo."""
    click = (np.arange(2048) == 0).astype(float)
    order, choice = int(rng.choice([1, 2, 4, 12])), rng.random()
    if choice < 0.75:
        side, edges_hz = ("lowpass", (800, 7000)) if choice < 0.5 else ("highpass", (150, 1000))
        sections = signal.butter(
            order, rng.uniform(*edges_hz), side, output="sos", fs=SAMPLE_RATE_HZ
        )
        return signal.sosfilt(sections, click).astype(np.float32)
    loop = np.zeros(int(np.exp(rng.uniform(np.log(8), np.log(1500)))))
    loop[[0, -1]] = 1, rng.choice([-1, 1]) * rng.uniform(0.4, 0.85)
    return signal.lfilter([1], loop, click).astype(np.float32)


def convolved(samples: Floats, response: Floats) -> Floats:
    """Through an impulse response, at the same level and with its peak undelayed."""
    delay = int(np.abs(response).argmax())
    heard = signal.oaconvolve(samples, response)[delay : delay + len(samples)]
    return _within_range(_at_level(heard, _rms(samples)))


def overdriven(samples: Floats, limit: float, is_hard: bool) -> Floats:
    """Clipped, or bent as by a valve, at `limit` times the root mean square."""
    if is_silent(samples):
        return samples
    driven = samples / np.float32(limit * _rms(samples))
    bent = np.clip(driven, -1, 1) if is_hard else np.tanh(driven)
    return _within_range(_at_level(bent, _rms(samples)))


def compressed(samples: Floats, ratio: float, window_s: float) -> Floats:
    """Automatic gain: changes of level over `window_s`, in decibels, are divided by `ratio`."""
    if is_silent(samples):
        return samples
    power = ndimage.uniform_filter1d(samples**2, round(window_s * SAMPLE_RATE_HZ))
    gains = (np.abs(power) / _rms(samples) ** 2 + 0.003) ** ((1 / ratio - 1) / 2)
    return _within_range(_at_level(samples * gains, _rms(samples)))


def denoised(samples: Floats, excess: float, floor_db: float, smoothing_bins: int = 1) -> Floats:
    """Spectral subtraction of `excess` times the steady noise, down to a gain of `floor_db`."""
    if is_silent(samples):
        return samples
    spectra = _block_spectra(samples)
    power = ndimage.uniform_filter(np.abs(spectra) ** 2, (3, smoothing_bins)).clip(1e-20)
    # The quietest fifth of a bin's frames hold noise alone, at about half its mean power.
    noise = 2 * np.quantile(power[:: len(power) // 100 + 1], 0.2, axis=0).astype(np.float32)
    gains = np.maximum(1 - np.float32(excess) * noise / power, np.float32(10 ** (floor_db / 20)))
    return _within_range(_overlap_added(spectra * gains)[: len(samples)])


def whispered(samples: Floats, rng: np.random.Generator) -> Floats:
    """Noise in place of the voice's pulses, under the same formants and with little bass."""
    if is_silent(samples):
        return samples
    power = np.abs(_block_spectra(samples)) ** 2
    smoothed = ndimage.gaussian_filter1d(power, rng.uniform(3, 6), axis=1)
    frequencies_hz = fft.rfftfreq(_BLOCK_SIZE, 1 / SAMPLE_RATE_HZ) + 1
    bass_cut = 1 + (rng.uniform(100, 900) / frequencies_hz) ** rng.uniform(1, 3)
    breath = _block_spectra(rng.standard_normal(len(samples), np.float32))
    spectra = breath * smoothed ** rng.uniform(0.35, 0.5) / bass_cut
    return _within_range(_at_level(_overlap_added(spectra)[: len(samples)], _rms(samples)))


def _block_spectra(samples: Floats) -> np.ndarray:
    hop = _BLOCK_SIZE // 2
    halves = np.pad(samples, (hop, hop + -len(samples) % hop)).reshape(-1, hop)
    return fft.rfft(np.hstack([halves[:-1], halves[1:]]) * _BLOCK_WINDOW)


def _overlap_added(spectra: np.ndarray) -> Floats:
    """The inverse of `_block_spectra`."""
    early, late = np.hsplit(fft.irfft(spectra) * _BLOCK_WINDOW, 2)
    return (late[:-1] + early[1:]).ravel()


def _filtered(samples: Floats, taps: Doubles) -> Floats:
    return signal.oaconvolve(samples, taps.astype(np.float32), mode="same")


def _rms(samples: Floats) -> float:
    return float(np.linalg.norm(samples) / np.sqrt(max(len(samples), 1)))


def is_silent(samples: Floats) -> bool:
    """Lossy codecs decode silence as values that are tiny, but not zero."""
    return _rms(samples) < 1e-10


def _at_level(samples: Floats, rms: float) -> Floats:
    return samples if is_silent(samples) else samples * (rms / _rms(samples))


def _within_range(samples: Floats) -> Floats:
    """Turned down, not clipped, where the peak would pass full scale."""
    return (samples / np.abs(samples).max(initial=1.0)).astype(np.float32)
