"""A summary of how some speech was recorded: its noise floor, echo, bandwidth, pitch and pace."""

from functools import cache

import numpy as np

from app.arrays import Floats
from app.features.mel import MelOptions, mel_filters

_FILTERS = mel_filters(MelOptions(n_bands=48, frame_ms=32, low_hz=40, high_hz=7900))
_N_BINS = len(_FILTERS)
_QUANTILES = np.array([0.04, 0.25, 0.5, 0.75, 0.96])
# Relative to the mean power of a bin. What lies below it is rounding, not sound.
_FLOOR = 1e-6
#: Periods in samples at 16 kHz, from 1,000 Hz down to 63 Hz.
_PERIODS = np.arange(16, 256)
_PITCH_EDGES = np.geomspace(_PERIODS[0], _PERIODS[-1] + 1, 17)
_PITCH_BINS = 128


def acoustic_summary(samples: Floats, power: Floats) -> Floats:
    """A flat vector from 16 kHz samples and their power spectra (n_frames >= 5, 257)."""
    power = power / (power.mean() + np.float32(1e-20)) + np.float32(_FLOOR)
    by_loudness = np.argsort(power.sum(axis=1))
    log_mel, log_power = np.log(power @ _FILTERS), np.log(power)
    ripple = log_power[:, 1:-1] - (log_power[:, :-2] + log_power[:, 2:]) / 2
    ranks = np.rint(_QUANTILES * (len(power) - 1)).astype(int)
    parts = [
        np.sort(log_mel, axis=0)[ranks].ravel(),
        *_movement(log_mel),
        *_texture(ripple),
        *_tones(ripple[by_loudness[: len(power) // 3]]),
        *_pitch(log_power[by_loudness[len(power) // 2 :]]),
        _waveform(samples),
    ]
    return np.concatenate(parts, dtype=np.float32)


def _movement(log_mel: Floats) -> list[Floats]:
    """How fast the bands change, and whether they fall as fast as they rise: echo slows that."""
    quick, slow = log_mel[1:] - log_mel[:-1], log_mel[4:] - log_mel[:-4]
    changes = np.abs(quick), np.abs(slow), np.sign(quick), np.maximum(-quick - 1.5, 0)
    together = np.abs(quick.reshape(len(quick), 12, -1).mean(axis=2)).mean(axis=0)
    return [*(_regions(change.mean(axis=0), 16).mean(axis=1) for change in changes), together]


def _texture(ripple: Floats) -> list[Floats]:
    """How rough the spectrum is, and how long its peaks last. Codecs and suppression alter both."""
    products = ripple * ripple, ripple[1:] * ripple[:-1], ripple[4:] * ripple[:-4]
    return [_regions(product.mean(axis=0), 15).mean(axis=1) for product in products]


def _tones(ripple: Floats) -> list[Floats]:
    """Peaks that stay put in the quieter frames, such as hum and resonances."""
    steady = _regions(ripple.mean(axis=0), 15)
    return [steady.max(axis=1), steady.std(axis=1)]


def _pitch(log_power: Floats) -> list[Floats]:
    """Where the cepstral peak of the louder frames lies, and how clear it is."""
    cepstra = log_power[:, :_PITCH_BINS] @ _cosines()
    heights, periods = cepstra.max(axis=1), _PERIODS[cepstra.argmax(axis=1)]
    places = np.searchsorted(_PITCH_EDGES, periods, "right") - 1
    shares = np.bincount(places, heights, len(_PITCH_EDGES) - 1) / len(cepstra)
    return [shares.astype(np.float32), np.sqrt(_regions((cepstra**2).mean(axis=0), 24).mean(1))]


def _waveform(samples: Floats) -> Floats:
    """Clipping and wrong companding show in the sizes of the samples."""
    sizes = np.sort(np.abs(samples[::7])) + np.float32(1e-5)
    ranks = (np.array([0.05, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999]) * len(sizes)).astype(int)
    return np.log(sizes[ranks])


def _regions(values: Floats, n_regions: int) -> Floats:
    return values.reshape(n_regions, -1)


@cache
def _cosines() -> Floats:
    """Tapered, so that the spectrum's slope does not leak into the short periods."""
    phases = np.outer(np.arange(_PITCH_BINS), _PERIODS) * np.pi / (_N_BINS - 1)
    return (np.cos(phases) * np.hanning(_PITCH_BINS)[:, None] / _PITCH_BINS).astype(np.float32)
