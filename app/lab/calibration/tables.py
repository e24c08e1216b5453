"""Fits a calibration's tables to scored trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from app.arrays import Flags, Floats
from app.audio.speech import Band
from app.lab.calibration.allowance import Allowance
from app.lab.calibration.tail import SAME_SEX_SHARE, joined, tail_of
from app.lab.calibration.trials import SETTINGS
from app.scoring.calibration import (
    ANCHOR_RATE,
    ENROLMENT_SECONDS,
    PROBE_SECONDS,
    BandTables,
    Calibration,
    Tail,
)

SHAPE = (len(PROBE_SECONDS), len(ENROLMENT_SECONDS))
# Strangers who share an accent or a text score higher than those of the calibration corpus.
# Thresholds rise by at least this share of the step from the impostors' median to their anchor.
MARGIN = 0.08
# A whole word, which an impostor can choose, scores higher than as much cut from running speech.
# So shorter probes get no lower a threshold than this length.
_LEAST_TRUSTED = PROBE_SECONDS.index(2.0)

_MIN_SLOPE = 0.05
_MAX_FITTED_IMPOSTORS = 4000

Allowances = Mapping[Band, Allowance]


@dataclass(frozen=True)
class Trials:
    """`rows` is an array of `TRIAL`; `sexes` holds "F", "M" or "" for each speaker."""

    rows: np.ndarray
    sexes: np.ndarray

    def where(self, **values: int) -> Trials:
        return self.select(np.all([self.rows[name] == v for name, v in values.items()], axis=0))

    def select(self, chosen: Flags) -> Trials:
        return Trials(self.rows[chosen], self.sexes)

    def discounted(self, weight: float) -> Trials:
        rows = self.rows.copy()
        rows["z"] -= weight * rows["exposure"]
        return Trials(rows, self.sexes)

    @cached_property
    def is_target(self) -> Flags:
        return self.rows["prober"] == self.rows["enrolled"]

    @cached_property
    def same_sex(self) -> Floats:
        """The chance that each trial is of an impostor of the enrolled speaker's sex."""
        is_known = self.sexes != ""
        pairs = np.where(
            np.outer(is_known, is_known), np.equal.outer(self.sexes, self.sexes), SAME_SEX_SHARE
        ).astype(np.float32)
        np.fill_diagonal(pairs, 0)
        return pairs[self.rows["prober"], self.rows["enrolled"]]

    @property
    def targets(self) -> Floats:
        return self.rows["z"][self.is_target]

    @property
    def impostors(self) -> Floats:
        """Scores of the impostors that may be of the same sex."""
        return self.rows["z"][self.same_sex > 0]

    @property
    def same_sex_share(self) -> float:
        return float(self.same_sex[self.same_sex > 0].mean())

    def impostor_score_at(self, rate: float) -> float:
        return float(np.quantile(self.impostors, 1 - rate * self.same_sex_share))

    def count_pairs(self) -> float:
        """Pairs of different speakers of the same sex that meet in a trial."""
        pairs = np.zeros((len(self.sexes), len(self.sexes)))
        pairs[self.rows["prober"], self.rows["enrolled"]] = self.same_sex
        return float(np.maximum(pairs, pairs.T).sum() / 2)


def fit_tables(
    trials: Trials, base: Calibration, far: Tail | None, allowances: Allowances | None = None
) -> Calibration:
    """`base` with new tables for the bands that `trials` covers, and a new tail."""
    bands, distances = dict(base.bands), []
    for band in Band:
        settings = [index for index, setting in enumerate(SETTINGS) if setting.band is band]
        chosen = trials.select(np.isin(trials.rows["setting"], settings))
        if len(chosen.rows):
            bands[band], standardised = _fit_band(
                chosen, settings, (allowances or {}).get(band, Allowance())
            )
            distances += standardised
    smallest_rate = min(3 / trials.count_pairs(), ANCHOR_RATE)
    tail = tail_of(np.concatenate(distances), trials.same_sex_share, smallest_rate)
    return base.model_copy(
        update={
            "bands": bands,
            "tail": joined(tail, far, smallest_rate) if far else tail,
            "smallest_measured_rate": float(f"{smallest_rate:.2g}"),
        }
    )


def fit_line(targets: Floats, impostors: Floats) -> tuple[float, float]:
    """Slope and offset of the log-likelihood ratio: logistic regression with equal priors.

    Labels are softened by one trial in each class's count (Platt, 1999), so that classes that do
    not overlap still give a finite slope.
    """
    scores = np.concatenate([targets, impostors]).astype(float)
    counts = np.array([len(targets), len(impostors)])
    labels = np.repeat([1 - 1 / (counts[0] + 2), 1 / (counts[1] + 2)], counts)
    weights = np.repeat(0.5 / counts, counts)

    def cost(line: np.ndarray) -> tuple[float, np.ndarray]:
        llrs = line[0] * scores + line[1]
        errors = weights * (expit(llrs) - labels)
        loss = weights @ (np.logaddexp(0, llrs) - labels * llrs)
        return loss, np.array([errors @ scores, errors.sum()])

    fitted = minimize(cost, [1.0, 0.0], jac=True, bounds=[(_MIN_SLOPE, None), (None, None)])
    return float(fitted.x[0]), float(fitted.x[1])


def _fit_band(
    trials: Trials, settings: Sequence[int], allowance: Allowance
) -> tuple[BandTables, list[Floats]]:
    """The tables, and each cell's impostor scores in the units of a `Tail`."""
    values, distances = np.empty((4, *SHAPE)), []
    for row, column in product(*map(range, SHAPE)):
        cell = trials.where(probe_length=row, enrolment_length=column)
        parts = [part for s in settings if len((part := cell.where(setting=s)).impostors)]
        marks = [
            (part.impostor_score_at(0.5), part.impostor_score_at(ANCHOR_RATE)) for part in parts
        ]
        distances += [(p.impostors - m) / (a - m) for p, (m, a) in zip(parts, marks, strict=True)]
        # The first setting is the closest to the audio as recorded.
        median, anchor = marks[0]
        step = anchor - median
        weight = allowance.weight * step
        hardest = max(part.discounted(weight).impostor_score_at(ANCHOR_RATE) for part in parts)
        threshold = max(hardest + MARGIN * step, anchor + allowance.margin * step)
        impostors = cell.rows["z"][~cell.is_target]
        line = fit_line(cell.targets, impostors[:: len(impostors) // _MAX_FITTED_IMPOSTORS + 1])
        values[:, row, column] = *line, threshold - step, threshold
    shortfall = np.maximum(values[3, _LEAST_TRUSTED] - values[3, :_LEAST_TRUSTED], 0)
    values[2:, :_LEAST_TRUSTED] += shortfall
    slope, offset, medians, anchors = values.round(4).tolist()
    tables = BandTables(
        slope=slope,
        offset=offset,
        impostor_median=medians,
        impostor_anchor=anchors,
        exposure_weight=allowance.weight,
        shared_margin=allowance.margin,
        degradation_index=allowance.degradation_index,
    )
    return tables, distances
