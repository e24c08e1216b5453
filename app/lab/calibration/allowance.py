"""Fits what a band's thresholds must allow for strangers in shared conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import expit

from app.arrays import Doubles
from app.audio.assessment import N_SHIFTS
from app.audio.speech import Band
from app.lab.calibration.shared import AS_RECORDED, Panel
from app.lab.calibration.tail import SAME_SEX_SHARE
from app.lab.conditions import LINES
from app.scoring.calibration import ANCHOR_RATE, Calibration

#: No single condition may pass more of its strangers than this, when its kind passes 1%.
PANEL_RATE = 0.02
#: Conditions that were not tried need more than those that were: so much more weight, and steps.
SAFETY_FACTORS, SAFETY_MARGIN = {Band.WIDE: 2.0, Band.NARROW: 1.5}, 0.05
#: A condition can go unnoticed, as a ticking clock does, and yet raise strangers' scores by this
#: share of what a hard one does. So audio that seems clean is allowed as much.
UNNOTICED_SHARE = 0.5
# By telephone only a model that conditions move by more than these steps was seen to need it.
_HARMLESS_STEPS = {Band.WIDE: 0.0, Band.NARROW: 0.5}
_HARD_QUANTILE = 0.95
_WEIGHTS = 2 ** np.arange(-1, 5.1, 0.5)


@dataclass(frozen=True)
class Allowance:
    """In steps from the impostors' median to their anchor, on audio as recorded.

    A threshold lies over the anchor by `margin`, and by `weight` times the trial's exposure.
    """

    weight: float = 0.0
    margin: float = 0.0
    degradation_index: int = 0


@dataclass(frozen=True)
class Scale:
    """The impostors' median and anchor in some panels."""

    median: float
    anchor: float

    @classmethod
    def of(cls, panels: Sequence[Panel]) -> Scale:
        return cls(float(_score_at(panels, 0.5)), float(_score_at(panels, ANCHOR_RATE)))

    @property
    def step(self) -> float:
        return max(self.anchor - self.median, 1e-6)


def fit_allowances(panels: Sequence[Panel]) -> dict[Band, Allowance]:
    """For each band that has panels as recorded."""
    by_band = {band: [panel for panel in panels if panel.band is band] for band in Band}
    return {band: fit_allowance(own)[0] for band, own in by_band.items() if _as_recorded(own)}


def allowances_of(calibration: Calibration) -> dict[Band, Allowance]:
    return {
        band: Allowance(tables.exposure_weight or 0, tables.shared_margin, tables.degradation_index)
        for band, tables in calibration.bands.items()
    }


def fit_allowance(panels: Sequence[Panel]) -> tuple[Allowance, Scale]:
    """The weight that turns fewest speakers away, with the margin that the hardest panel needs."""
    plain = _as_recorded(panels)
    scale = Scale.of(plain)
    misses, margins = np.stack([_costs(panels, scale, index) for index in range(N_SHIFTS)], axis=1)
    index, place = map(int, np.unravel_index(misses.argmin(), misses.shape))
    band = plain[0].band
    weight, margin = SAFETY_FACTORS[band] * _WEIGHTS[place], margins[index, place] + SAFETY_MARGIN
    hard = np.quantile([_score_at([panel], PANEL_RATE) for panel in panels], _HARD_QUANTILE)
    unnoticed = UNNOTICED_SHARE * ((hard - scale.anchor) / scale.step - _HARMLESS_STEPS[band])
    clean = np.quantile(np.concatenate([p.exposure(index).ravel() for p in plain]), 0.25)
    margin = max(margin, unnoticed - weight * clean)
    return Allowance(round(float(weight), 3), round(float(margin), 3), index), scale


def _costs(panels: Sequence[Panel], scale: Scale, index: int) -> tuple[Doubles, Doubles]:
    """For each of `_WEIGHTS`, the share of speakers refused and the margin that is needed."""
    discount = _WEIGHTS * scale.step, index
    kinds = [[p for p in panels if p.kind == kind] for kind in {p.kind for p in panels}]
    needed = [_score_at(kind, ANCHOR_RATE, *discount) for kind in kinds]
    needed += [_score_at([panel], PANEL_RATE, *discount) for panel in panels]
    thresholds = np.max(needed, axis=0)
    # Ordinary audio and ordinary calls are what most users have, and so count for most.
    plain, calls = _as_recorded(panels), [p for p in panels if p.kind in LINES]
    counted = filter(None, [plain, plain, calls, panels])
    targets = [np.hstack([panel.scores(*discount)[0] for panel in each]) for each in counted]
    # Smoothed, since there are few targets.
    misses = [expit(4 * (thresholds[:, None] - each) / scale.step).mean(axis=1) for each in targets]
    return np.mean(misses, axis=0), (thresholds - scale.anchor) / scale.step


def held_out_distances(panels: Sequence[Panel]) -> Iterator[tuple[Panel, Doubles, Doubles]]:
    """Each panel of one band with its targets and impostors, in the units of a `Tail`.

    The fit behind each knows neither the panel's speakers nor its kind of condition.
    """
    for half, kind in sorted({(p.pool.half, p.kind) for p in panels if p.kind != AS_RECORDED}):
        known = [p for p in panels if p.pool.half != half and p.kind != kind]
        if not _as_recorded(known):
            continue
        allowance, scale = fit_allowance(known)
        for panel in (p for p in panels if (p.pool.half, p.kind) == (half, kind)):
            yield panel, *distances(panel, allowance, scale)


def distances(panel: Panel, allowance: Allowance, scale: Scale) -> tuple[Doubles, Doubles]:
    """Targets and impostors in the units of a `Tail`, so that the threshold for 1% is at 1."""
    targets, impostors = (
        (scores - scale.median) / scale.step - allowance.margin
        for scores in panel.scores(allowance.weight * scale.step, allowance.degradation_index)
    )
    return targets, impostors


def same_sex_share(panel: Panel) -> float:
    return 1.0 if panel.pool.sex else SAME_SEX_SHARE


def _score_at(
    panels: Sequence[Panel], rate: float, weight: float | Doubles = 0.0, index: int = 0
) -> Doubles:
    """The score that a share `rate` of these panels' same-sex impostors reach, for each weight."""
    scores = np.hstack([panel.scores(weight, index)[1] for panel in panels])
    share = fmean(map(same_sex_share, panels))
    return np.quantile(scores, 1 - rate * share, axis=-1)


def _as_recorded(panels: Sequence[Panel]) -> list[Panel]:
    return [panel for panel in panels if panel.kind == AS_RECORDED]
