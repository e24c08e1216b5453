"""Choosing the channel to listen to, and refusing channels that hold different people."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from app.arrays import Flags, Floats
from app.audio.crosstalk import leaked_frames
from app.audio.frames import Frames
from app.audio.quality import snr_db
from app.audio.spectrum import quantile
from app.errors import AmbiguousChannels, InvalidRequest

_MIN_TURN_FRAMES = 15
_MAX_DELAY_FRAMES = 25
_SMOOTHING = np.hanning(11).astype(np.float32)
_MAX_BALANCE_SWING_DB = 10.0


def one_side(channels: Sequence[Frames], channel: int) -> Frames:
    """The channel that the caller named, less what leaks into it from the others."""
    if not 0 <= channel < len(channels):
        raise InvalidRequest(
            f"There is no channel {channel}: the audio has {len(channels)}, numbered from 0. "
            "Leave `channel` out for a recording of one person."
        )
    if len(channels) == 1:
        return channels[0]
    return channels[channel].without_speech(leaked_frames(channels, channel))


def choose_channel(channels: Sequence[Frames]) -> Frames:
    """The clearest channel. Mixing them instead would cancel an inverted or delayed copy."""
    if len(channels) == 1:
        return channels[0]
    check_one_voice(channels)
    most_speech = max(channel.n_speech for channel in channels)
    return max((c for c in channels if c.n_speech >= 0.8 * most_speech), key=snr_db)


def check_one_voice(channels: Sequence[Frames]) -> None:
    for (i, left), (j, right) in combinations(enumerate(channels), 2):
        if balance_swing_db(left, right) > _MAX_BALANCE_SWING_DB:
            raise AmbiguousChannels(
                f"Channels {i} and {j} carry different speech, as in a call recording. "
                f"Say whose voice to use with channel={i} or channel={j}."
            )


def balance_swing_db(left: Frames, right: Frames) -> float:
    """How far the balance moves between moments when each channel holds loud speech.

    One voice keeps one balance, whatever the wiring. Two voices pull it to opposite sides, even
    through crosstalk and even when they talk at once.
    """
    (left_power, left_loud), (right_power, right_loud) = _envelope(left), _envelope(right)
    if min(left_loud.sum(), right_loud.sum()) < _MIN_TURN_FRAMES:
        return 0.0
    delay = _delay_frames(np.sqrt(left_power), np.sqrt(right_power))
    n = len(left_power)
    early, late = slice(max(-delay, 0), n - max(delay, 0)), slice(max(delay, 0), n + min(delay, 0))
    balance_db = 10 * np.log10(left_power[early] / right_power[late])
    to_left, to_right = balance_db[left_loud[early]], -balance_db[right_loud[late]]
    if min(len(to_left), len(to_right)) < _MIN_TURN_FRAMES:
        return 0.0
    return _sustained_peak(to_left) + _sustained_peak(to_right)


def _envelope(frames: Frames) -> tuple[Floats, Flags]:
    """Smoothed power, and where it is speech that stands clear of noise and echo."""
    if not frames.n_speech:
        return frames.power("voice"), frames.is_speech
    margin = len(_SMOOTHING) // 2
    power = np.convolve(frames.power("voice"), _SMOOTHING)[margin:-margin]
    peak = quantile(power[frames.is_speech], 0.95)
    is_loud = frames.is_speech & (power > max(peak / 30, 4 * quantile(power, 0.05)))
    return power + np.float32(peak * 1e-6 + 1e-30), is_loud


def _delay_frames(left: Floats, right: Floats) -> int:
    """By how much the right channel lags."""
    reach = min(_MAX_DELAY_FRAMES, len(left) // 4)
    return int(np.correlate(np.pad(right, reach), left).argmax()) - reach


def _sustained_peak(values: Floats) -> float:
    rank = max(_MIN_TURN_FRAMES, len(values) // 6)
    return float(np.partition(values, -rank)[-rank])
