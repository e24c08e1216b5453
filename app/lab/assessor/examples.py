"""Records groups of speakers in one condition, and measures what it does to them all alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from app.arrays import Floats
from app.audio.assessment import N_SHIFTS, Fault, summary_of
from app.audio.band import as_band
from app.audio.pcm import Encoding, PcmFormat
from app.audio.recording import speech_in
from app.audio.speech import SAMPLE_RATE_HZ, Band, Speech, shared_band
from app.lab import degrade
from app.lab.conditions import KINDS, LINES, Condition, Sounds
from app.lab.material import Take, excerpt
from app.lab.vad import sounds as synthetic_sounds
from app.models.protocol import Model

GROUP_SIZE = 5
#: Stands for no fault among the values of `Fault`.
NATURAL = len(Fault)
#: The rates that are mistaken for one another give these speeds.
_WRONG_SPEEDS = {Fault.SLOW: (0.3, 0.62), Fault.FAST: (1.65, 3.1)}
# Between the deepest voices and children's. No listener could tell such a rate to be wrong.
_NATURAL_SPEEDS = (0.72, 1.42)
_FAULT_CHANCES = {Fault.SLOW: 0.04, Fault.FAST: 0.03, Fault.GARBLED: 0.015, Fault.WHISPER: 0.025}
_CUT_RANGE_S = (0.2, 4.0)


@dataclass(frozen=True)
class Voice:
    """A clip, and each model's unit vector for it in each band."""

    take: Take
    vectors: dict[Band, list[Floats]]

    @classmethod
    def of(cls, take: Take, models: Sequence[Model]) -> Voice:
        return cls(take, {band: _vectors(models, as_band(take.speech, band)) for band in Band})


@dataclass(frozen=True)
class Group:
    """Summaries (n, n_inputs) that share their labels."""

    kinds: tuple[str, ...]
    summaries: Floats
    degradation: Floats
    fault: int


def as_recorded(voice: Voice, band: Band, rng: np.random.Generator) -> list[Floats]:
    """Summaries of the clip with nothing done to it."""
    return [summary_of(cut) for cut in _cuts(as_band(voice.take.speech, band), rng)]


def varied_noises(noises: Sequence[Floats], rng: np.random.Generator) -> list[Floats]:
    """The recordings at other speeds and through filters, and synthetic music, tones and calls."""
    synthetic = [draw(rng).astype(np.float32) for draw in synthetic_sounds.ALL for _ in range(50)]
    altered = [
        Condition.draw([kind], rng).apply(at_speed(noise, 2 ** rng.uniform(-1.5, 1)), rng)
        for noise in noises
        for kind in ("microphone", "filter", "hall")
    ]
    return [*noises, *altered, *synthetic]


def record_group(
    voices: Sequence[Voice], models: Sequence[Model], sounds: Sounds, rng: np.random.Generator
) -> list[Group]:
    """One group for each band that the recordings are heard in."""
    chosen = [voices[int(index)] for index in rng.choice(len(voices), GROUP_SIZE, replace=False)]
    chances = [*_FAULT_CHANCES.values(), 1 - sum(_FAULT_CHANCES.values())]
    fault = int(rng.choice(len(chances), p=chances))
    condition, speed = _draw_condition(rng, sounds), _draw_speed(fault, rng)
    recordings = [each.take.samples for each in chosen]
    if fault == Fault.WHISPER:
        recordings = [degrade.whispered(samples, rng) for samples in recordings]
    recordings = [at_speed(condition.apply(samples, rng), speed) for samples in recordings]
    if fault == Fault.GARBLED:
        laws = rng.permutation([Encoding.MULAW, Encoding.ALAW])
        recordings = [miscompanded(each * rng.uniform(0.3, 2), *laws) for each in recordings]
    heard = [speech_in(samples) for samples in recordings]
    bands = [shared_band(speech.band for speech in heard)]
    if bands == [Band.WIDE] and rng.random() < 0.3:
        bands.append(Band.NARROW)
    groups = []
    for band in bands:
        speeches = [as_band(speech, band) for speech in heard]
        summaries = [summary_of(cut) for speech in speeches for cut in _cuts(speech, rng)]
        degradation = _shared_shift(models, chosen, speeches)
        groups.append(Group(condition.kinds, np.array(summaries), degradation, fault))
    return groups


def other_sound(samples: Floats, rng: np.random.Generator) -> Group:
    """What is not speech has no fault, and no trial in which its degradation could matter."""
    summaries = [summary_of(cut) for cut in _cuts(speech_in(samples), rng)]
    return Group((), np.array(summaries), np.full(N_SHIFTS, np.nan, np.float32), NATURAL)


def at_speed(samples: Floats, speed: float) -> Floats:
    return soxr.resample(samples, SAMPLE_RATE_HZ * speed, SAMPLE_RATE_HZ) if speed != 1 else samples


def miscompanded(samples: Floats, written: str, read: str) -> Floats:
    """Written at 8 kHz under one law of G.711, and read under the other."""
    right, wrong = (PcmFormat(law, 8000).decode(bytes(range(256))) for law in (written, read))
    order = np.argsort(right)
    places = np.searchsorted(right[order], at_speed(samples, 2)).clip(max=255)
    return at_speed(wrong[order[places]], 0.5)


def _draw_condition(rng: np.random.Generator, sounds: Sounds) -> Condition:
    by_telephone, choice = rng.random() < 0.2, rng.random()
    if choice < 0.25:
        return Condition.everyday(rng, sounds, by_telephone)
    n_kinds = 0 if choice < 0.45 else 1 if choice < 0.9 else 2
    kinds = rng.choice([kind for kind in KINDS if kind not in LINES], n_kinds).tolist()
    # Sounds differ most from one another, and microphones are hardest to tell from voices.
    kinds += [kind for kind in ("noise", "microphone") if n_kinds and rng.random() < 0.15]
    kinds += [rng.choice(LINES, p=[0.5, 0.35, 0.15])] * by_telephone
    recorded = sounds if rng.random() < 0.6 else Sounds(sounds.noises)
    return Condition.draw(kinds, rng, recorded, rng.uniform(3, 35))


def _draw_speed(fault: int, rng: np.random.Generator) -> float:
    if fault in (Fault.SLOW, Fault.FAST):
        return rng.uniform(*_WRONG_SPEEDS[Fault(fault)])
    return rng.uniform(*_NATURAL_SPEEDS) if rng.random() < 0.08 else 1


def _cuts(speech: Speech, rng: np.random.Generator) -> list[Speech]:
    """The whole, and two shorter parts."""
    least_s, most_s = _CUT_RANGE_S
    lengths_s = np.minimum(least_s * (most_s / least_s) ** rng.random(2), speech.seconds)
    return [speech, *(excerpt(speech, rng.uniform(0, speech.seconds - s), s) for s in lengths_s)]


def _shared_shift(
    models: Sequence[Model], voices: Sequence[Voice], speeches: Sequence[Speech]
) -> Floats:
    """For each model, how far the condition moves all of the voices in one direction."""
    after = [_vectors(models, speech) for speech in speeches]
    before = [voice.vectors[speeches[0].band] for voice in voices]
    lengths = []
    for index in range(len(models)):
        shifts = np.array([a[index] - b[index] for a, b in zip(after, before, strict=True)])
        # Between different voices only, so that what differs from clip to clip averages out.
        lengths.append((shifts @ shifts.T)[np.triu_indices(len(shifts), 1)].mean())
    return np.sqrt(np.maximum(lengths, 0), dtype=np.float32)


def _vectors(models: Sequence[Model], speech: Speech) -> list[Floats]:
    return [model.voiceprint(model.measure(speech), speech.band) for model in models]
