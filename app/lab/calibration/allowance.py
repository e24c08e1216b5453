"""Fits what a band's thresholds must allow for strangers in shared conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from operator import itemgetter

import numpy as np
from scipy.special import expit

from app.arrays import Floats
from app.audio.assessment import N_SHIFTS
from app.audio.speech import Band
from app.lab.calibration.shared import AS_RECORDED, Panel
from app.lab.calibration.tail import SAME_SEX_SHARE
from app.lab.conditions import LINES
from app.scoring.calibration import ANCHOR_RATE, Calibration

#: Conditions that were not tried need more than those that were: so much more weight, and steps.
SAFETY_FACTOR, SAFETY_MARGIN = 1.4, 0.08
_WEIGHTS = (2 ** np.arange(1, 8.1, 0.5)).tolist()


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
        return cls(_score_at(panels, 0.5), _score_at(panels, ANCHOR_RATE))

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
    """The weight that turns fewest speakers away, with the margin that the hardest kind needs."""
    plain = _as_recorded(panels)
    scale = Scale.of(plain)
    kinds = [[p for p in panels if p.kind == kind] for kind in {p.kind for p in panels}]
    # Ordinary audio and ordinary calls are what most users have, and so count for most.
    counted = list(filter(None, [plain, plain, [p for p in panels if p.kind in LINES], panels]))

    def cost(weight: float, index: int) -> tuple[float, Allowance]:
        discount = weight * scale.step, index
        threshold = max(_score_at(kind, ANCHOR_RATE, *discount) for kind in kinds)
        targets = [np.concatenate([p.scores(*discount)[0] for p in each]) for each in counted]
        # Smoothed, since there are few targets.
        misses = np.mean([expit(4 * (threshold - each) / scale.step).mean() for each in targets])
        margin = (threshold - scale.anchor) / scale.step
        # A model that needs a wide margin refuses most speakers already, and gets less added.
        margin += np.clip(0.1 * (1 - margin), 0, SAFETY_MARGIN)
        return misses, Allowance(round(weight * SAFETY_FACTOR, 3), round(float(margin), 3), index)

    tried = [cost(weight, index) for weight, index in product(_WEIGHTS, range(N_SHIFTS))]
    return min(tried, key=itemgetter(0))[1], scale


def held_out_distances(panels: Sequence[Panel]) -> Iterator[tuple[Panel, Floats, Floats]]:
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


def distances(panel: Panel, allowance: Allowance, scale: Scale) -> tuple[Floats, Floats]:
    """Targets and impostors in the units of a `Tail`, so that the threshold for 1% is at 1."""
    targets, impostors = (
        (scores - scale.median) / scale.step - allowance.margin
        for scores in panel.scores(allowance.weight * scale.step, allowance.degradation_index)
    )
    return targets, impostors


def same_sex_share(panel: Panel) -> float:
    return 1.0 if panel.pool.sex else SAME_SEX_SHARE


def _score_at(panels: Sequence[Panel], rate: float, weight: float = 0.0, index: int = 0) -> float:
    """The score that a share `rate` of these panels' same-sex impostors reach."""
    scores = np.concatenate([panel.scores(weight, index)[1] for panel in panels])
    share = np.mean([same_sex_share(panel) for panel in panels])
    return float(np.quantile(scores, 1 - rate * share))


def _as_recorded(panels: Sequence[Panel]) -> list[Panel]:
    return [panel for panel in panels if panel.kind == AS_RECORDED]
