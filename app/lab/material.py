"""Reads the speech that models and thresholds are fitted to."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.audio.channels import choose_channel
from app.audio.crosstalk import leaked_frames
from app.audio.decoding import read_channels
from app.audio.frames import Frames, scan
from app.audio.recording import extract_speech_from_samples
from app.audio.spectrum import FRAME_SIZE
from app.audio.speech import SAMPLE_RATE_HZ, Speech, at_standard_level
from app.errors import AmbiguousChannels, NoSpeech, SetupError, VoxprintError

#: About the speech in one spoken word.
WORD_S = 0.6
# Kept after the last speech that is wanted, so that its detection does not change.
_MARGIN_S = 0.3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Take:
    """The start of one file. `samples` still has its pauses, which noise and echo will fill."""

    samples: Floats
    speech: Speech


def read_voice(path: Path, channel: int | None) -> Floats | None:
    """A corpus file as mono samples. One that cannot be read is reported, and gives None.

    Of several channels it takes `channel`, with crosstalk silenced, or else the service's choice.
    """
    try:
        with path.open("rb") as file:
            channels = read_channels(file)
    except (VoxprintError, OSError) as error:
        _leave_out(path, error)
        return None
    if len(channels) == 1:
        return channels[0]
    scanned = [scan(samples) for samples in channels]
    if channel is None:
        return channels[_clearest(path, scanned)].copy()
    if channel >= len(channels):
        raise SetupError(f"{str(path)!r} has {len(channels)} channels, numbered from 0.")
    samples = channels[channel].copy()
    is_leak = leaked_frames(scanned, channel)
    samples[: len(is_leak) * FRAME_SIZE].reshape(-1, FRAME_SIZE)[is_leak] = 0
    return samples


def read_takes(
    paths: Iterable[Path], channel: int | None, file_s: float, total_s: float
) -> Iterator[Take]:
    """Up to `file_s` of each file's speech, until there is `total_s`. Bad files are reported."""
    for path in paths:
        if total_s < _MARGIN_S:
            return
        if (samples := read_voice(path, channel)) is None:
            continue
        try:
            recording = extract_speech_from_samples(samples)
        except NoSpeech as error:
            _leave_out(path, error)
            continue
        speech = excerpt(recording.speech, 0, min(file_s, total_s))
        total_s -= speech.seconds
        end_s = recording.time_after(speech.seconds) + _MARGIN_S
        yield Take(samples[: round(end_s * SAMPLE_RATE_HZ)].copy(), speech)


def excerpt(speech: Speech, start_s: float, seconds: float) -> Speech:
    start = round(start_s * SAMPLE_RATE_HZ)
    samples = speech.samples[start : start + round(seconds * SAMPLE_RATE_HZ)]
    return Speech(at_standard_level(samples), speech.band)


def spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spaced."""
    positions = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[round(position)] for position in positions]


def _clearest(path: Path, scanned: Sequence[Frames]) -> int:
    try:
        chosen = choose_channel(scanned)
    except AmbiguousChannels:
        # Not left out like a bad file: most of the corpus will be the same.
        raise SetupError(
            f"{str(path)!r} has different people on different channels, as a call recording does. "
            "Say which is the speaker's, with --channel 0 or --channel 1."
        ) from None
    return [frames is chosen for frames in scanned].index(True)


def _leave_out(path: Path, error: Exception) -> None:
    logger.warning("Left out %r. %s", str(path), error)
