"""A trial: choose the band, score speech against a voiceprint, and find the threshold.

The service, the lab and the benchmarks all score through here.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from app.arrays import Doubles, Floats
from app.audio.band import as_band
from app.audio.speech import Band, Speech
from app.errors import Forbidden
from app.scoring.bands import trial_band
from app.scoring.scorer import Probe, Scorer, Scores
from app.scoring.statistics import SufficientStats


@dataclass(frozen=True)
class Trial:
    """The scores of one trial, and its two sides as they were compared."""

    score: float
    raw_score: float
    probe: Probe
    voiceprint: Floats


class Batch(NamedTuple):
    """The trials that are made in one band. `indices` are their places among the enrolled."""

    indices: list[int]
    probe: Probe
    voiceprints: Floats
    scores: Scores


class ProbeScorer:
    """Some speech under one model, measured in a band when a trial first needs that band."""

    def __init__(
        self, scorer: Scorer, band: Band, measure: Callable[[Band], SufficientStats]
    ) -> None:
        self.scorer = scorer
        self.band = scorer.band_for(band)
        self.probe = cache(lambda band: scorer.probe(measure(band)))

    @classmethod
    def of(cls, scorer: Scorer, speech: Speech) -> ProbeScorer:
        return cls(scorer, speech.band, lambda band: scorer.measure(as_band(speech, band)))

    def batches(self, enrolled: Sequence[Mapping[Band, Floats]]) -> Iterator[Batch]:
        """Score against each speaker's voiceprint in the widest band that both sides have."""
        bands = [trial_band(self.band, by_band) for by_band in enrolled]
        for band in dict.fromkeys(bands):
            indices = [index for index, each in enumerate(bands) if each is band]
            probe, voiceprints = self.probe(band), np.stack([enrolled[i][band] for i in indices])
            yield Batch(indices, probe, voiceprints, self.scorer.score(probe, voiceprints))

    def trials(self, enrolled: Sequence[Mapping[Band, Floats]]) -> list[Trial]:
        """A trial for each of the enrolled, in order, rounded as answers give it."""
        found = {}
        for indices, probe, _, scores in self.batches(enrolled):
            for index, llr, raw in zip(indices, scores.llr, scores.raw, strict=True):
                # Not a row of the batch, which would keep them all in memory with the trial.
                voiceprint = enrolled[index][probe.band]
                found[index] = Trial(round(float(llr), 4), round(float(raw), 5), probe, voiceprint)
        return [found[index] for index in range(len(enrolled))]


@dataclass(frozen=True)
class OperatingPoint:
    """A threshold and the false-accept rate that it stands for."""

    threshold: float
    false_accept_rate: float
    extrapolated: bool


@dataclass(frozen=True)
class Policy:
    """How strict to be: a fixed threshold if there is one, or else a false-accept rate.

    `n_comparisons` counts the trials that share the rate: speakers searched times checkpoints.
    """

    threshold: float | None
    false_accept_rate: float
    #: The operator's policy, for a caller who may tighten it but not loosen it.
    floor: Policy | None = None

    def thresholds(
        self, scorer: Scorer, probe: Probe, voiceprints: Floats | None, n_comparisons: int = 1
    ) -> Doubles:
        """The score to reach against each voiceprint; without any, for each enrolment length."""
        if self.threshold is not None:
            return np.array([self.threshold])
        rate = self.false_accept_rate / n_comparisons
        return scorer.thresholds(probe, rate, voiceprints).round(4)

    def operating_point(
        self, scorer: Scorer, probe: Probe, voiceprint: Floats | None, n_comparisons: int = 1
    ) -> OperatingPoint:
        """Where one trial is decided. Raises `Forbidden` if that is under the floor."""
        trial = scorer, probe, voiceprint, n_comparisons
        threshold, rate = float(self.thresholds(*trial).max()), self.false_accept_rate
        if self.threshold is not None:
            rate = scorer.false_accept_rate(probe, threshold, n_comparisons, voiceprint)
        if self.floor and threshold < (least := float(self.floor.thresholds(*trial).max())):
            raise Forbidden(
                f"Only the administrator's key may loosen the threshold, which is {least} here."
            )
        return OperatingPoint(threshold, rate, scorer.is_extrapolated(rate, n_comparisons))
