"""Panels of normal scores, whose strangers gain a known amount for each unit of exposure."""

import numpy as np
import pytest
from scipy import stats

from app.audio.assessment import N_SHIFTS
from app.audio.speech import Band
from app.lab.calibration.allowance import (
    SAFETY_FACTOR,
    SAFETY_MARGIN,
    fit_allowance,
    held_out_distances,
)
from app.lab.calibration.shared import AS_RECORDED, Panel, Pool

STEP = stats.norm.isf(0.01)
TELLING = 1


def panel(rng, kind, half, degradation, gain_steps):
    """Only one of the degradations tells how much is gained."""
    z = rng.standard_normal((150, 150)) + 4 * np.eye(150) + gain_steps * STEP
    degradations = np.tile(rng.uniform(0, 0.6, N_SHIFTS), (150, 1))
    degradations[:, TELLING] = degradation
    return Panel(kind, Band.WIDE, Pool(half, "F", []), z, degradations, degradations)


def panels(weight, hidden_steps=0.0):
    rng = np.random.default_rng(0)
    made = []
    for half in (0, 1):
        made += [panel(rng, AS_RECORDED, half, 0, 0), panel(rng, "hidden", half, 0, hidden_steps)]
        made += [panel(rng, f"kind {d}", half, d, weight * d * d) for d in (0.1, 0.2, 0.3, 0.5)]
    return made


@pytest.mark.parametrize("weight", [4, 32])
def test_the_weight_and_the_telling_degradation_are_found(weight):
    allowance, scale = fit_allowance(panels(weight))
    assert (allowance.weight, allowance.degradation_index) == (SAFETY_FACTOR * weight, TELLING)
    assert scale.step == pytest.approx(STEP, rel=0.03)
    assert allowance.margin == pytest.approx(SAFETY_MARGIN, abs=0.05)


def test_what_no_degradation_shows_goes_into_the_margin():
    plain, hidden = (fit_allowance(panels(8, steps))[0].margin for steps in (0, 0.5))
    assert hidden - plain == pytest.approx(0.5, abs=0.05)


def test_a_kind_is_judged_by_a_fit_that_never_met_it():
    passed = {p.kind: np.mean(scores >= 1) for p, _, scores in held_out_distances(panels(8, 0.5))}
    assert passed["kind 0.1"] < 0.01
    assert passed["hidden"] == pytest.approx(stats.norm.sf(STEP * (0.5 + SAFETY_MARGIN)), rel=0.15)
