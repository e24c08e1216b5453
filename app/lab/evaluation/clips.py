"""Turns files into the speech that the service would hear under a test condition."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.audio.recording import hear_samples, speech_in
from app.audio.speech import SAMPLE_RATE_HZ, Speech
from app.errors import NoSpeech
from app.lab import degrade
from app.lab.evaluation.conditions import Condition, Line
from app.lab.evaluation.plan import ProbeFile

SECOND_CUT_S = 10
# Lossy codecs can leave a file a few milliseconds short of its nominal length.
_CUT_TOLERANCE_S = 0.1
_LEAST_SPEECH_S = 0.1
_LINES = {Line.FIXED: degrade.fixed_line, Line.CELLULAR: degrade.cellular}


@dataclass(frozen=True)
class Clip:
    """The part of a probe file that is tested. `speech_s` is 0 if no speech was found in it."""

    file: ProbeFile
    start_s: int
    speech_s: float


def hear_enrolment(
    recordings: Iterable[Floats], line: Line | None, max_speech_s: float
) -> Iterator[tuple[Speech, float]]:
    """Each recording's speech and the seconds found, until there is what the service would use."""
    for samples in recordings:
        speech, found_s = _speech_and_seconds(through(line, samples))
        yield first_seconds(speech, max_speech_s), found_s
        max_speech_s -= speech.seconds
        if max_speech_s < _LEAST_SPEECH_S:
            return


def first_seconds(speech: Speech, seconds: float) -> Speech:
    return Speech(speech.samples[: round(seconds * SAMPLE_RATE_HZ)], speech.band)


def hear_probe(
    file: ProbeFile, samples: Floats, condition: Condition, noises: Sequence[Floats], seed: int
) -> list[tuple[Clip, Speech]]:
    """The speech in each of a probe's parts. No clip is refused."""
    heard = []
    for start_s, part in probe_parts(file, samples, condition, noises, seed):
        speech, speech_s = _speech_and_seconds(part)
        heard.append((Clip(file, start_s, speech_s), speech))
    return heard


def probe_parts(
    file: ProbeFile, samples: Floats, condition: Condition, noises: Sequence[Floats], seed: int
) -> Iterator[tuple[int, Floats]]:
    """(start_s, part): cut, with noise added, and passed through the line."""
    for start_s, part in cuts(samples, condition.seconds):
        if condition.snr_db is not None:
            # The same noise for a clip wherever the corpus lies and whatever else is evaluated.
            name = Path(file.speaker, file.path.name).as_posix().encode(errors="replace")
            rng = np.random.default_rng([seed, zlib.crc32(name), start_s])
            part = degrade.add_noise(part, condition.snr_db, rng, noises)
        yield start_s, through(condition.line, part)


def cuts(samples: Floats, seconds: float | None) -> list[tuple[int, Floats]]:
    """(start_s, part): the whole file, or `seconds` from its start and, if they fit, from 10 s."""
    if seconds is None:
        return [(0, samples)]
    left_s = len(samples) / SAMPLE_RATE_HZ - SECOND_CUT_S
    fits_twice = left_s > 0 and seconds <= min(SECOND_CUT_S, left_s + _CUT_TOLERANCE_S)
    return [
        (start_s, samples[start_s * SAMPLE_RATE_HZ :][: round(seconds * SAMPLE_RATE_HZ)])
        for start_s in ([0, SECOND_CUT_S] if fits_twice else [0])
    ]


def through(line: Line | None, samples: Floats) -> Floats:
    return _LINES[line](samples) if line else samples


def _speech_and_seconds(samples: Floats) -> tuple[Speech, float]:
    try:
        speech = hear_samples(samples).speech
    except NoSpeech:
        return speech_in(samples), 0.0
    return speech, speech.seconds
