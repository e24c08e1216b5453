"""Turns files into the speech that the service would hear in a scenario."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from app.arrays import Floats
from app.audio.budget import SpeechBudget
from app.audio.frames import scan
from app.audio.naturalness import evidence_of
from app.audio.pcm import as_floats
from app.audio.recording import MIN_SPEECH_FRAMES, Excerpt, extract_speech_from_samples, speech_in
from app.audio.speech import SAMPLE_RATE_HZ, Speech
from app.errors import NoSpeech
from app.lab.conditions import Condition, Sounds
from app.lab.evaluation.plan import ProbeFile
from app.lab.evaluation.scenario import Place, Scenario, generator_for

SECOND_CUT_S = 10
# Lossy codecs can leave a file a few milliseconds short of its nominal length.
_CUT_TOLERANCE_S = 0.1


@dataclass(frozen=True)
class Clip:
    """The part of a probe file that is tested. `speech_s` is 0 if it has no natural speech."""

    file: ProbeFile
    start_s: int
    speech_s: float


def extract_enrolment(
    recordings: Iterable[Floats], max_speech_s: float
) -> list[tuple[Speech, float]]:
    """The speech that the service would use of each recording, and the seconds that count.

    Without any speech, the first recording stands in whole.
    """
    budget = SpeechBudget(max_speech_s)
    stand_in: list[tuple[Speech, float]] = []
    for samples in recordings:
        frames = scan(as_floats(samples))
        if frames.n_speech >= MIN_SPEECH_FRAMES:
            budget.add(Excerpt(frames, len(samples) / SAMPLE_RATE_HZ))
        elif not stand_in:
            stand_in = [_speech_and_seconds(samples, max_speech_s)]
    speeches = [excerpt.recording().speech for excerpt in budget.excerpts]
    return [(speech, _natural_seconds(speech)) for speech in speeches] or stand_in


def first_seconds(speech: Speech, seconds: float) -> Speech:
    return Speech(speech.samples[: round(seconds * SAMPLE_RATE_HZ)], speech.band)


def extract_probe(
    file: ProbeFile, parts: Iterable[tuple[int, Floats]], max_speech_s: float
) -> list[tuple[Clip, Speech]]:
    """The speech in each of a probe's parts. One without any stands in for it whole."""
    heard = []
    for start_s, part in parts:
        speech, speech_s = _speech_and_seconds(part, max_speech_s)
        heard.append((Clip(file, start_s, speech_s), speech))
    return heard


def place_of(file: ProbeFile, scenario: Scenario, seed: int) -> Place:
    """Where the enrolments that this probe meets were recorded."""
    return scenario.places[generator_for(seed, _name_of(file)).integers(len(scenario.places))]


def probe_parts(
    file: ProbeFile, samples: Floats, scenario: Scenario, sounds: Sounds, seed: int
) -> Iterator[tuple[int, Floats]]:
    """(start_s, part): cut, and recorded where its enrolments were or in a condition of its own."""
    name, place = _name_of(file), place_of(file, scenario, seed)
    for start_s, part in cuts(samples, scenario.seconds):
        if scenario.both_sides:
            yield start_s, place.record(part, sounds, seed, f"{name}@{start_s}")
        else:
            rng = generator_for(seed, name, start_s)
            condition = Condition.draw(scenario.kinds, rng, sounds, scenario.snr_db)
            yield start_s, condition.apply(part, rng)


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


def _name_of(file: ProbeFile) -> str:
    return f"{file.speaker}/{file.path.name}"


def _speech_and_seconds(samples: Floats, max_speech_s: float) -> tuple[Speech, float]:
    try:
        speech = first_seconds(extract_speech_from_samples(samples).speech, max_speech_s)
    except NoSpeech:
        return first_seconds(speech_in(samples), max_speech_s), 0.0
    return speech, _natural_seconds(speech)


def _natural_seconds(speech: Speech) -> float:
    return speech.seconds if evidence_of([speech]).fault is None else 0.0
