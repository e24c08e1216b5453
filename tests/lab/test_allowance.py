"""Panels of normal scores, whose strangers gain a known amount for each unit of exposure."""

import numpy as np
import pytest
from scipy import stats

from app.audio.assessment import N_SHIFTS
from app.audio.speech import Band
from app.lab.calibration.allowance import (
    SAFETY_FACTORS,
    SAFETY_MARGIN,
    UNNOTICED_SHARE,
    fit_allowance,
    held_out_distances,
)
from app.lab.calibration.shared import AS_RECORDED, Panel, Pool

STEP = stats.norm.isf(0.01)
TELLING = 1


def panel(rng, kind, half, degradation, gain_steps, band):
    """Only one of the degradations tells how much is gained."""
    z = rng.standard_normal((150, 150)) + 4 * np.eye(150) + gain_steps * STEP
    degradations = np.tile(rng.uniform(0, 0.6, N_SHIFTS), (150, 1))
    degradations[:, TELLING] = degradation
    return Panel(kind, band, Pool(half, "F", []), z, degradations, degradations)


def panels(weight, hidden_steps=0.0, band=Band.NARROW):
    rng = np.random.default_rng(0)
    kinds = [(AS_RECORDED, 0, 0), ("hidden", 0, hidden_steps)]
    kinds += [(f"kind {d}", d, weight * d) for d in (0.1, 0.2, 0.3, 0.5)]
    return [panel(rng, kind, half, *rest, band) for half in (0, 1) for kind, *rest in kinds]


@pytest.fixture
def all_noticed(monkeypatch):
    """Leaves the fit without the least margin, which would hide what it found."""
    monkeypatch.setattr("app.lab.calibration.allowance.UNNOTICED_SHARE", 0)


@pytest.mark.parametrize("weight", [2, 16])
def test_the_weight_and_the_telling_degradation_are_found(weight, all_noticed):
    allowance, scale = fit_allowance(panels(weight))
    assert allowance.weight == SAFETY_FACTORS[Band.NARROW] * weight
    assert allowance.degradation_index == TELLING
    assert scale.step == pytest.approx(STEP, rel=0.03)
    assert allowance.margin == pytest.approx(SAFETY_MARGIN, abs=0.05)


def test_what_no_degradation_shows_goes_into_the_margin(all_noticed):
    plain, hidden = (fit_allowance(panels(8, steps))[0].margin for steps in (0, 0.5))
    assert hidden - plain == pytest.approx(0.5, abs=0.05)


def test_one_hard_panel_does_not_hide_among_the_others_of_its_kind(all_noticed):
    rng = np.random.default_rng(1)
    easy = [panel(rng, "hidden", 0, 0, 0, Band.NARROW) for _ in range(30)]
    allowance, _ = fit_allowance(panels(8, 0.5) + easy)
    passed = stats.norm.sf(STEP * (1 + allowance.margin - SAFETY_MARGIN - 0.5))
    assert passed == pytest.approx(0.02, rel=0.15)


@pytest.mark.parametrize(("band", "harmless_steps"), [(Band.WIDE, 0), (Band.NARROW, 0.5)])
def test_audio_that_seems_clean_is_allowed_a_share_of_the_hardest_condition(band, harmless_steps):
    hardest_steps = 4 * 0.5 + stats.norm.isf(0.02) / STEP - 1 - harmless_steps
    allowance, _ = fit_allowance(panels(4, band=band))
    assert allowance.margin == pytest.approx(UNNOTICED_SHARE * hardest_steps, abs=0.03)


def test_a_kind_is_judged_by_a_fit_that_never_met_it(all_noticed):
    passed = {p.kind: np.mean(scores >= 1) for p, _, scores in held_out_distances(panels(8, 0.5))}
    assert passed["kind 0.1"] < 0.01
    assert passed["hidden"] == pytest.approx(stats.norm.sf(STEP * (0.5 + SAFETY_MARGIN)), rel=0.15)
