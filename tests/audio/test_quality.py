import numpy as np
import pytest
from scipy import signal

from app.audio.band import as_band, band_of, telephone_filter
from app.audio.frames import scan
from app.audio.recording import extract_speech_from_samples
from app.audio.speech import Band
from app.lab.degrade import cellular, fixed_line
from tests.audio.helpers import RATE, decoded, encoded, hiss, saved, voice


def at_8_khz(samples):
    return signal.resample_poly(samples, 1, 2)


NARROW = {
    "8 kHz file": lambda x: decoded(saved(x, 8000)),
    "upsampled": lambda x: signal.resample_poly(at_8_khz(x), 2, 1),
    "repeated samples": lambda x: np.repeat(at_8_khz(x), 2),
    "interpolated": lambda x: np.convolve(np.repeat(at_8_khz(x), 2), [0.5, 0.5]),
    "GSM": cellular,
    "line noise": lambda x: fixed_line(x) + hiss(len(x) / RATE, 0.003),
    "line, then Opus": lambda x: decoded(encoded(fixed_line(x), "ogg", "libopus")),
}
WIDE = {
    "as it is": lambda x: x,
    "muffled": lambda x: signal.lfilter(*signal.butter(1, 1000, fs=RATE), x),
    "no bass": lambda x: signal.lfilter(*signal.butter(4, 300, "high", fs=RATE), x),
    "MP3": lambda x: decoded(encoded(x, "mp3", "libmp3lame", 24_000)),
    "Opus": lambda x: decoded(encoded(x, "ogg", "libopus", 12_000)),
}


@pytest.mark.parametrize("name", ["linda", "john"])
@pytest.mark.parametrize("way", [*NARROW, *WIDE])
def test_band_comes_from_the_signal(name, way):
    samples = (NARROW | WIDE)[way](voice(name)).astype(np.float32)
    assert band_of(scan(samples)) == (Band.NARROW if way in NARROW else Band.WIDE)


@pytest.mark.parametrize("n_samples", [1, 1792, 1793, 9000])
def test_the_telephone_filter_equals_a_windowed_sinc_without_delay(n_samples):
    samples, offsets = hiss(1, 0.1)[:n_samples], np.arange(-128, 129)
    low, high = (2 * edge_hz / RATE for edge_hz in (300, 3400))
    taps = (high * np.sinc(high * offsets) - low * np.sinc(low * offsets)) * np.kaiser(257, 7)
    assert np.allclose(telephone_filter(samples), np.convolve(samples, taps)[128:-128], atol=1e-6)


def test_narrowed_speech_holds_nothing_above_the_band():
    wide = extract_speech_from_samples(voice()).speech
    narrow = as_band(wide, Band.NARROW)
    frequencies, power = signal.welch(narrow.samples, RATE)
    assert power[frequencies > 3700].sum() < 1e-6 * power.sum()
    assert narrow.samples.std() == pytest.approx(wide.samples.std(), rel=0.01)
    assert as_band(narrow, Band.NARROW) is narrow


@pytest.mark.parametrize("snr_db", [8, 20, 30])
def test_snr_follows_the_noise_added(snr_db):
    sos = signal.butter(8, [200, 3600], "band", fs=RATE, output="sos")
    samples = np.pad(voice(), RATE)
    noise = hiss(len(samples) / RATE, 1)
    level = signal.sosfilt(sos, voice()).std() / signal.sosfilt(sos, noise).std()
    noisy = samples + noise * level * 10 ** (-snr_db / 20)
    quality = extract_speech_from_samples(np.pad(noisy, RATE).astype(np.float32)).quality
    assert quality.snr_db == pytest.approx(snr_db, abs=2.5)
    assert any("noise" in line for line in quality.advice) == (snr_db < 15)


@pytest.mark.parametrize("gain", [1, 0.2])
def test_clipping_is_seen_even_when_turned_down_afterwards(gain):
    clipped = np.clip(voice() * 8, -1, 1)
    quality = extract_speech_from_samples(clipped * gain).quality
    assert quality.clipping == pytest.approx(np.mean(np.abs(clipped) == 1), rel=0.25)
    assert any("distorts" in line for line in quality.advice)


def test_advice_only_when_something_could_be_better():
    assert extract_speech_from_samples(voice()).quality.advice == []
    short, telephone = extract_speech_from_samples(fixed_line(voice()[: 2 * RATE])).quality.advice
    assert "s of speech" in short
    assert "telephone" in telephone
