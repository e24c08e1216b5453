"""Chooses and measures a model's cohort."""

from collections.abc import Sequence

import numpy as np

from app.arrays import Floats
from app.audio.band import as_band
from app.audio.recording import speech_in
from app.audio.speech import SAMPLE_RATE_HZ, Band, Speech
from app.errors import SetupError
from app.lab import degrade
from app.lab.conditions import Condition, Sounds
from app.lab.corpus import Speaker
from app.lab.material import WORD_S, Take, read_takes, spread
from app.lab.parallel import parallel_map
from app.models.protocol import Model
from app.scoring.bands import measure_bands, merge
from app.scoring.cohort import Cohort
from app.scoring.scorer import Scorer
from app.scoring.statistics import SufficientStats

MIN_COHORT_SPEAKERS = 10

_SIZE_RANGE = (200, 1000)
# Every request is scored against the whole cohort, so large voiceprints get fewer members.
_MAX_VALUES = 400_000
_MEMBER_S = 12.0
_MAX_MEMBERS_PER_SPEAKER = 6
# Two strangers on a channel that no member shares look alike, so members come from many.
_ELSEWHERE_SHARE = 0.25
_MOBILE_SHARE = 0.2
# So do two who enrol and verify with single words.
_WORD_BY_WORD_SHARE = 0.2


def scorer_with(model: Model, cohort: Cohort) -> Scorer:
    """Not yet calibrated."""
    return Scorer(model, cohort, is_narrow_only=Band.WIDE not in cohort.bands)


def choose_members(model: Model, speakers: Sequence[Speaker], seed: int) -> list[Speaker]:
    """A random choice that leans towards speakers with more audio, but keeps short clips too."""
    size = _cohort_size(model)
    if len(speakers) <= size:
        return list(speakers)
    sizes = np.array([sum(path.stat().st_size for path in each.files[:4]) for each in speakers])
    weights = np.minimum(sizes + 1.0, np.quantile(sizes, 0.75) + 1)
    rng = np.random.default_rng(seed)
    chosen = rng.choice(len(speakers), size, replace=False, p=weights / weights.sum())
    return [speakers[index] for index in sorted(chosen.tolist())]


def measure_members(
    model: Model, speakers: Sequence[Speaker], sounds: Sounds, seed: int
) -> tuple[dict[Band, Floats], int]:
    """Statistics (n_members, n_statistics) for each band that enough speakers have.

    Few speakers give several members each: the second value is the most that one gives.
    """
    n_each = np.clip(_SIZE_RANGE[0] // max(len(speakers), 1), 1, _MAX_MEMBERS_PER_SPEAKER)
    members = [
        (speaker, start)
        for speaker in speakers
        for start in spread(range(len(speaker.files)), n_each)
    ]

    def measure(index: int) -> dict[Band, SufficientStats]:
        rng = np.random.default_rng([seed, index])
        speaker, start = members[index]
        takes = list(read_takes(speaker.files[start:], speaker.channel, _MEMBER_S, _MEMBER_S))
        return _measure_member(Scorer(model), takes, rng, sounds)

    measured = parallel_map(measure, range(len(members)), "Measuring the cohort")
    rows = {band: [each[band].statistics for each in measured if band in each] for band in Band}
    n_speakers = {
        band: len(
            {who.name for (who, _), each in zip(members, measured, strict=True) if band in each}
        )
        for band in Band
    }
    if n_speakers[Band.NARROW] < MIN_COHORT_SPEAKERS:
        raise SetupError(
            f"Speech was found for {n_speakers[Band.NARROW]} cohort speakers, and at least "
            f"{MIN_COHORT_SPEAKERS} are needed. Give a corpus with more speakers."
        )
    statistics = {
        b: np.stack(each) for b, each in rows.items() if n_speakers[b] >= MIN_COHORT_SPEAKERS
    }
    return statistics, int(min(n_each, max(len(speaker.files) for speaker in speakers)))


def _measure_member(
    scorer: Scorer, takes: Sequence[Take], rng: np.random.Generator, sounds: Sounds
) -> dict[Band, SufficientStats]:
    if rng.random() < _ELSEWHERE_SHARE:
        moved = [Condition.everyday(rng, sounds).apply(take.samples, rng) for take in takes]
        takes = [Take(samples, speech_in(samples)) for samples in moved]
    speeches = [take.speech for take in takes]
    if rng.random() < _WORD_BY_WORD_SHARE:
        speeches = [
            Speech(word, speech.band)
            for speech in speeches
            for word in np.array_split(speech.samples, max(round(speech.seconds / WORD_S), 1))
        ]
    totals = merge(measure_bands(scorer, speech) for speech in speeches)
    if rng.random() < _MOBILE_SHARE:
        calls = [as_band(speech_in(degrade.cellular(take.samples)), Band.NARROW) for take in takes]
        totals |= merge(measure_bands(scorer, call) for call in calls)
    return totals


def _cohort_size(model: Model) -> int:
    if not model.is_linear:
        return _SIZE_RANGE[0]
    hiss = np.random.default_rng(0).normal(0, 0.05, SAMPLE_RATE_HZ).astype(np.float32)
    n_statistics = len(model.measure(Speech(hiss, Band.NARROW)))
    return int(np.clip(_MAX_VALUES // n_statistics, *_SIZE_RANGE))
