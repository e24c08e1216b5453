"""Leaving out what leaks into one side of a call from the other: crosstalk and line echo.

The speech detector ignores level, so it finds a leak however faint. A leak is told from a second
person talking at the same time by its loudness, which follows the other channel's.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.arrays import Flags, Floats
from app.audio.frames import Frames

_MAX_DELAY_FRAMES = 25
_STRETCH_FRAMES = 36
_STRETCH_HOP = 6
_MIN_CORRELATION = 0.93
# A few stretches agree by chance. A leak shows in a good share of the other side's speech.
_MIN_STRETCHES, _MIN_SHARE = 5, 0.15
# Ratios of amplitude. A copy that is louder than the first is ordinary stereo.
_MAX_LEAK_GAIN = 10 ** (-12 / 20)
_MARGIN = 10 ** (8 / 20)
_SMOOTHING = np.hanning(5).astype(np.float32)
_EDGE_FRAMES = 6


def leaked_frames(channels: Sequence[Frames], channel: int) -> Flags:
    """The frames of `channel` whose speech is only a faint copy of another channel's."""
    own = channels[channel]
    is_leak = np.zeros_like(own.is_speech)
    if own.n_speech and len(is_leak) >= _STRETCH_FRAMES:
        for other in channels:
            if other is not own and other.n_speech:
                is_leak |= _explained_by(_loudness(own), _loudness(other), other.n_speech)
    return is_leak & own.is_speech


def _explained_by(own: Floats, other: Floats, n_other_speech: int) -> Flags:
    delayed = sliding_window_view(np.pad(other, (_MAX_DELAY_FRAMES, 0)), len(other))
    gains = _leak_gains(own, delayed)
    likeliest = np.isfinite(gains).sum(axis=1).argmax()
    gains = gains[likeliest][np.isfinite(gains[likeliest])]
    if len(gains) < max(_MIN_STRETCHES, _MIN_SHARE * n_other_speech / _STRETCH_HOP):
        return np.zeros(len(own), bool)
    return _nearby_peak(own) < _MARGIN * np.median(gains) * _nearby_peak(delayed[likeliest])


def _leak_gains(own: Floats, delayed: Floats) -> Floats:
    """(n_delays, n_stretches): how much weaker `own` is where it is a weak copy, and else NaN."""
    ours, theirs = (
        sliding_window_view(each, _STRETCH_FRAMES, axis=-1)[..., ::_STRETCH_HOP, :]
        for each in (own, delayed)
    )
    ours, theirs = (each - each.mean(axis=-1, keepdims=True) for each in (ours, theirs))
    our_size, their_size = (np.linalg.norm(each, axis=-1) + 1e-15 for each in (ours, theirs))
    correlation, gain = (ours * theirs).sum(axis=-1) / our_size / their_size, our_size / their_size
    return np.where((correlation > _MIN_CORRELATION) & (gain < _MAX_LEAK_GAIN), gain, np.nan)


def _nearby_peak(loudness: Floats) -> Floats:
    """So that the quiet edges of a word go with the word."""
    return sliding_window_view(np.pad(loudness, _EDGE_FRAMES), 2 * _EDGE_FRAMES + 1).max(axis=1)


def _loudness(frames: Frames) -> Floats:
    return np.convolve(np.sqrt(frames.power("voice")), _SMOOTHING, "same")
