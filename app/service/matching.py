"""Scoring speech against voiceprints, and the threshold that each score must pass."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from app.arrays import Floats
from app.audio.band import as_band
from app.audio.speech import Band, Speech
from app.errors import Forbidden, InvalidRequest
from app.scoring.bands import trial_band
from app.scoring.measurement import Measurement
from app.scoring.scorer import Probe, Scorer
from app.service.access import Caller
from app.settings import Settings
from app.store.voiceprints import Voiceprints


@dataclass(frozen=True)
class Match:
    """One trial: its scores, and the two sides as they were compared."""

    score: float
    raw_score: float
    probe: Probe
    voiceprint: Floats


class Prober:
    """Some speech under one model, measured in a band when a trial first needs that band."""

    def __init__(self, scorer: Scorer, band: Band, measure: Callable[[Band], Measurement]) -> None:
        self.scorer = scorer
        self.band = scorer.band_for(band)
        self.probe = cache(lambda band: scorer.probe(measure(band)))

    @classmethod
    def of(cls, scorer: Scorer, speech: Speech) -> Prober:
        return cls(scorer, speech.band, lambda band: scorer.measure(as_band(speech, band)))

    def match(self, enrolled: Mapping[int, Voiceprints]) -> dict[int, Match]:
        """Exact scores, by the speakers' keys."""
        matches = {}
        bands = {key: trial_band(self.band, by_band) for key, by_band in enrolled.items()}
        for band in set(bands.values()):
            keys = [key for key in bands if bands[key] is band]
            probe, vectors = self.probe(band), np.stack([enrolled[key][band] for key in keys])
            scores = self.scorer.score(probe, vectors)
            for key, llr, raw in zip(keys, scores.llr, scores.raw, strict=True):
                # Not a row of `vectors`, which would keep them all in memory with the match.
                vector = enrolled[key][band]
                matches[key] = Match(round(float(llr), 4), round(float(raw), 5), probe, vector)
        return matches


@dataclass(frozen=True)
class Bar:
    """A threshold and the false-accept rate that it stands for."""

    threshold: float
    false_accept_rate: float
    extrapolated: bool


@dataclass(frozen=True)
class Policy:
    """How strict to be: a fixed threshold if there is one, or else a false-accept rate."""

    threshold: float | None
    false_accept_rate: float
    #: The operator's policy, for a caller who may tighten it but not loosen it.
    floor: Policy | None = None

    @classmethod
    def of(
        cls, settings: Settings, caller: Caller, threshold: float | None, rate: float | None
    ) -> Policy:
        configured = cls(settings.threshold, settings.false_accept_rate)
        if threshold is not None and rate is not None:
            raise InvalidRequest("Give `threshold` or `false_accept_rate`, not both.")
        if threshold is None and rate is None:
            return configured
        floor = None if caller.is_administrator else configured
        return cls(threshold, rate or settings.false_accept_rate, floor)

    def bar(self, scorer: Scorer, probe: Probe, voiceprint: Floats | None, chances: int = 1) -> Bar:
        """`chances` counts the trials that share the rate: speakers searched times looks taken."""
        threshold, rate = self.threshold, self.false_accept_rate
        if threshold is None:
            threshold = round(scorer.threshold(probe, rate, chances, voiceprint), 4)
        else:
            rate = scorer.false_accept_rate(probe, threshold, chances, voiceprint)
        if self.floor:
            least = self.floor.bar(scorer, probe, voiceprint, chances).threshold
            if threshold < least:
                raise Forbidden(
                    f"Only the administrator's key may loosen the threshold, which is {least} here."
                )
        return Bar(threshold, rate, scorer.is_extrapolated(rate, chances))
