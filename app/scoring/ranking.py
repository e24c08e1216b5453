"""Speakers in order of score, and who of them pass. A verification is a ranking of one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from app.arrays import Floats
from app.audio.speech import Band
from app.scoring.scorer import Probe, Scorer
from app.scoring.trial import OperatingPoint, Policy, ProbeScorer, Trial


@dataclass(frozen=True)
class SearchResult[Who]:
    """A ranking held against its threshold, which is the best candidate's."""

    best_first: dict[Who, Trial]
    n_searched: int
    point: OperatingPoint
    #: Those who reach that threshold and their own, best first.
    passing: list[Who]

    @property
    def named(self) -> Who | None:
        return next(iter(self.passing), None)

    @property
    def best_score(self) -> float | None:
        return next((trial.score for trial in self.best_first.values()), None)

    def of_named_alone(self) -> SearchResult[Who]:
        """The same result without the other candidates."""
        named = {who: self.best_first[who] for who in self.passing[:1]}
        return replace(self, best_first=named, passing=list(named))


@dataclass(frozen=True)
class Ranking[Who]:
    best_first: dict[Who, Trial]
    n_searched: int
    scorer: Scorer
    #: As the best candidate met it.
    probe: Probe

    def judge(self, policy: Policy, n_checkpoints: int = 1) -> SearchResult[Who]:
        """Find who passes, when `n_checkpoints` such searches share the false-accept rate."""
        n_comparisons = max(self.n_searched, 1) * n_checkpoints
        best = next(iter(self.best_first.values()), None)
        voiceprint = best.voiceprint if best else None
        point = policy.operating_point(self.scorer, self.probe, voiceprint, n_comparisons)

        def passes(trial: Trial) -> bool:
            # A runner-up who shares the probe's conditions may need more than the best does.
            return trial.score >= point.threshold and (
                trial is best
                or trial.score
                >= policy.thresholds(self.scorer, trial.probe, trial.voiceprint, n_comparisons)[0]
            )

        passing = [who for who, trial in self.best_first.items() if passes(trial)]
        return SearchResult(self.best_first, self.n_searched, point, passing)


def rank[Who](
    probe_scorer: ProbeScorer,
    enrolled: Mapping[Who, Mapping[Band, Floats]],
    top_k: int | None = None,
    n_searched: int | None = None,
) -> Ranking[Who]:
    """Score all of `enrolled`, who may be a shortlist of `n_searched`. Ties keep their order."""
    scored = zip(enrolled, probe_scorer.trials(list(enrolled.values())), strict=True)
    best_first = sorted(scored, key=lambda pair: -pair[1].score)[:top_k]
    probe = best_first[0][1].probe if best_first else probe_scorer.probe(probe_scorer.band)
    return Ranking(dict(best_first), n_searched or len(enrolled), probe_scorer.scorer, probe)
