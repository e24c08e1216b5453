"""Sums trials up as error rates, with intervals from resampling the speakers."""

import numpy as np
from pydantic import BaseModel

from app.arrays import Doubles, Flags, Integers
from app.lab.evaluation.scenario import Scenario
from app.lab.evaluation.trials import Experiment, Trials, is_refused, ranking_scores
from app.lab.metrics import RankedTrials, cllr, error_curve

N_RESAMPLES = 500
# With fewer, resamples mostly repeat one another, and an interval would only look precise.
MIN_SPEAKERS_FOR_INTERVALS = 5
OPERATING_RATES = (0.1, 0.01, 0.001, 0.0001)
# A false-accept rate is listed only if it stands for at least this many trials.
MIN_FALSE_ACCEPTS = 10


class Rates(BaseModel):
    """`miss_rate` and `false_accept_rate` are at the service's threshold, if the model has one."""

    eer: float
    miss_rate: float | None = None
    false_accept_rate: float | None = None
    target_trials: int
    impostor_trials: int


class OperatingPoint(BaseModel):
    """The lowest fixed threshold that holds false accepts to a rate on these trials."""

    false_accept_rate: float
    threshold: float
    miss_rate: float


class Setup(BaseModel):
    model: str
    seconds: float | None
    conditions: list[str]
    line: str | None
    both_sides: bool
    snr_db: float | None


class Result(Rates, Setup):
    """One model under one scenario. Rates are fractions; `intervals` cover 95%."""

    min_dcf: float
    top1: float | None = None
    cllr: float | None = None
    calibration: str | None
    intervals: dict[str, tuple[float, float]]
    by_sex: dict[str, Rates]
    operating_points: list[OperatingPoint]
    enrolled_speakers: int
    probes: int
    refused_probes: int
    refused_enrolments: int
    unreadable_files: int


def summarise(model: str, scenario: Scenario, trials: Trials, experiment: Experiment) -> Result:
    figures = _Figures(trials)
    return Result.model_validate(
        {
            **_rates(trials.rows, trials.calibration is not None).model_dump(),
            **figures.of(np.ones(figures.n_speakers)),
            "model": model,
            "seconds": scenario.seconds,
            "calibration": trials.calibration,
            "intervals": figures.intervals(experiment.seed),
            "by_sex": _by_sex(trials),
            "operating_points": _operating_points(trials.rows),
            "line": scenario.line,
            "conditions": scenario.kinds,
            "both_sides": scenario.both_sides,
            "snr_db": scenario.snr_db if scenario.is_noisy else None,
            "enrolled_speakers": len({each.speaker for each in trials.enrolments}),
            "probes": len(trials.clips),
            "refused_probes": sum(is_refused(clip, experiment.settings) for clip in trials.clips),
            "refused_enrolments": len({name for name, _ in experiment.refused_enrolments}),
            "unreadable_files": len(experiment.unreadable),
        }
    )


def resampled_copies(n_speakers: int, seed: int) -> Doubles:
    """(n_resamples, n_speakers): how often each speaker is drawn, with replacement."""
    chances = np.full(n_speakers, 1 / n_speakers)
    return np.random.default_rng(seed).multinomial(n_speakers, chances, N_RESAMPLES).astype(float)


def _identified(trials: Trials) -> tuple[Integers, Flags]:
    """For each clip of an enrolled speaker: its target trial, and whether that beat all others."""
    rows, scores = trials.rows, ranking_scores(trials.rows)
    best_impostor = np.full(len(trials.clips), -np.inf, np.float32)
    np.maximum.at(best_impostor, rows["clip"], np.where(rows["is_target"], -np.inf, scores))
    targets = np.flatnonzero(rows["is_target"])
    return targets, scores[targets] > best_impostor[rows["clip"][targets]]


class _Figures:
    """The headline figures for any number of copies of each speaker.

    Trials that share a speaker fail together, so resampling trials would give intervals that are
    far too narrow. A trial between two speakers is repeated for every pair of their copies.
    """

    def __init__(self, trials: Trials) -> None:
        self._rows = rows = trials.rows
        names = [each.speaker for each in trials.enrolments]
        names += [clip.file.speaker for clip in trials.clips]
        speakers, numbers = np.unique(names, return_inverse=True)
        self.n_speakers = len(speakers)
        self._enrolled = numbers[rows["enrolment"]]
        self._tested = numbers[len(trials.enrolments) + rows["clip"]]
        self._ranked = RankedTrials(ranking_scores(rows), rows["is_target"])
        self._identified = _identified(trials) if trials.identifies else None
        self._is_calibrated = trials.calibration is not None

    def of(self, copies: Doubles) -> dict[str, float]:
        """Empty if these speakers make no target trial or no impostor trial."""
        weights = copies[self._tested]
        weights *= np.where(self._enrolled == self._tested, 1, copies[self._enrolled])
        is_target = self._rows["is_target"]
        if not (weights[is_target].any() and weights[~is_target].any()):
            return {}
        curve = self._ranked.curve(weights)
        figures = {"eer": curve.eer, "min_dcf": curve.min_dcf}
        if self._is_calibrated:
            # A refusal says nothing either way.
            llrs = np.where(self._rows["is_refused"], 0, self._rows["llr"])
            figures["cllr"] = cllr(llrs, is_target, weights)
            figures |= _errors_at_threshold(self._rows, weights)
        if self._identified:
            targets, is_first = self._identified
            figures["top1"] = float(np.average(is_first, weights=weights[targets]))
        return figures

    def intervals(self, seed: int) -> dict[str, tuple[float, float]]:
        if len(np.unique(self._tested[self._rows["is_target"]])) < MIN_SPEAKERS_FOR_INTERVALS:
            return {}
        draws = resampled_copies(self.n_speakers, seed)
        resamples = [figures for copies in draws if (figures := self.of(copies))]
        values = {name: [each[name] for each in resamples] for name in resamples[0]}
        return {
            name: (float(np.percentile(own, 2.5)), float(np.percentile(own, 97.5)))
            for name, own in values.items()
        }


def _errors_at_threshold(rows: np.ndarray, weights: Doubles) -> dict[str, float]:
    is_target, is_accepted = rows["is_target"], ranking_scores(rows) >= rows["threshold"]
    return {
        "miss_rate": float(np.average(~is_accepted, weights=weights * is_target)),
        "false_accept_rate": float(np.average(is_accepted, weights=weights * ~is_target)),
    }


def _rates(rows: np.ndarray, is_calibrated: bool) -> Rates:
    return Rates(
        eer=error_curve(ranking_scores(rows), rows["is_target"]).eer,
        target_trials=rows["is_target"].sum(),
        impostor_trials=(~rows["is_target"]).sum(),
        **(_errors_at_threshold(rows, np.ones(len(rows))) if is_calibrated else {}),
    )


def _by_sex(trials: Trials) -> dict[str, Rates]:
    """Trials with that sex on both sides: impostors of the other sex are too easy."""
    rates = {}
    for sex in "FM":
        enrolled = np.array([each.sex == sex for each in trials.enrolments])
        tested = np.array([clip.file.sex == sex for clip in trials.clips])
        rows = trials.rows[enrolled[trials.rows["enrolment"]] & tested[trials.rows["clip"]]]
        if 0 < rows["is_target"].sum() < len(rows):
            rates[sex] = _rates(rows, trials.calibration is not None)
    return rates


def _operating_points(rows: np.ndarray) -> list[OperatingPoint]:
    curve = error_curve(ranking_scores(rows), rows["is_target"])
    n_impostors = np.count_nonzero(~rows["is_target"])
    points = []
    for rate in OPERATING_RATES:
        first = np.argmax(curve.false_accept <= rate + 1e-12)
        threshold, miss = curve.thresholds[first], curve.miss[first]
        if rate * n_impostors >= MIN_FALSE_ACCEPTS and np.isfinite(threshold):
            points.append(
                OperatingPoint(false_accept_rate=rate, threshold=threshold, miss_rate=miss)
            )
    return points
