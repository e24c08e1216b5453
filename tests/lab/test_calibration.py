"""The fit is given normal scores, for which every answer has a closed form."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from app.audio.speech import Band
from app.lab.calibration.check import cross_validate, split_in_halves
from app.lab.calibration.report import change_table
from app.lab.calibration.tables import MARGIN, SHAPE, Trials, fit_line, fit_tables
from app.lab.calibration.tail import joined, tail_of
from app.lab.calibration.trials import SETTINGS, TRIAL
from app.scoring.calibration import Calibration

ANCHOR = stats.norm.isf(0.01)
TARGET_MEAN = 4.0


def normal_trials(shifts=(0, 0, 0, 0), sexes_are_known=True, n_speakers=60, n_probes=4):
    """Same-sex impostors are N(shift of the setting, 1); the other sex scores far lower."""
    rng, sexes = np.random.default_rng(0), np.resize(["F", "M"], n_speakers)
    grid = np.indices((len(SETTINGS), *SHAPE, n_speakers, n_speakers, n_probes)).reshape(6, -1)
    rows = np.zeros(grid.shape[1], TRIAL)
    for name, column in zip(TRIAL.names[:5], grid, strict=False):
        rows[name] = column
    rows["z"] = (
        rng.standard_normal(len(rows))
        + np.take(shifts, rows["setting"])
        + TARGET_MEAN * (rows["prober"] == rows["enrolled"])
        - 6 * (sexes[rows["prober"]] != sexes[rows["enrolled"]])
    )
    return Trials(rows, sexes if sexes_are_known else np.full(n_speakers, ""))


def normalised_threshold(calibration, band, rate):
    slope, offset = calibration.line(band, 5, 60)
    return ((calibration.thresholds(band, 5, 60, rate) - offset) / slope)[0]


def test_line_is_the_log_ratio_of_two_normal_densities():
    rng = np.random.default_rng(0)
    targets, impostors = rng.normal(3, 1, 20_000), rng.normal(0, 1, 60_000)
    line = fit_line(targets, impostors)
    assert line == pytest.approx((3, -4.5), rel=0.03)
    scores = np.append(targets, impostors)[:, None]
    peer = LogisticRegression(C=1e6, class_weight="balanced")
    peer.fit(scores, np.arange(len(scores)) < len(targets))
    assert line == pytest.approx((peer.coef_[0, 0], peer.intercept_[0]), rel=0.01)


def test_classes_that_never_overlap_give_a_modest_slope():
    slope, _ = fit_line(np.linspace(5, 6, 50), np.linspace(-1, 1, 500))
    assert 0.5 < slope < 5


def test_each_band_follows_its_hardest_setting():
    calibration = fit_tables(normal_trials(shifts=(0, 1, -3, -2)), Calibration.neutral(), None)
    for (band, shift), rate in product([(Band.WIDE, 1), (Band.NARROW, -2)], (0.1, 0.01, 0.0025)):
        expected = shift + stats.norm.isf(rate) + MARGIN * ANCHOR
        assert normalised_threshold(calibration, band, rate) == pytest.approx(expected, abs=0.15)


def test_unknown_sexes_still_hold_the_rate_for_the_same_sex():
    calibration = fit_tables(normal_trials(sexes_are_known=False), Calibration.neutral(), None)
    assert 0.003 < stats.norm.sf(normalised_threshold(calibration, Band.WIDE, 0.01)) < 0.01


def test_a_band_without_trials_keeps_its_tables():
    base = Calibration.neutral()
    calibration = fit_tables(normal_trials().where(setting=2), base, None)
    assert calibration.bands[Band.WIDE] == base.bands[Band.WIDE]
    assert calibration.bands[Band.NARROW] != base.bands[Band.NARROW]


def test_tail_of_normal_scores_extends_to_the_normal_quantiles():
    tail = tail_of(np.random.default_rng(0).normal(3, 2, 2_000_000), 1, smallest_rate=1e-4)
    for rate in (0.2, 1e-3, 1e-6, 1e-9):
        assert tail.distance_at(rate) == pytest.approx(stats.norm.isf(rate) / ANCHOR, rel=0.04)


def test_joined_tail_is_as_strict_as_the_stricter_part():
    rng = np.random.default_rng(0)
    light = tail_of(rng.standard_normal(500_000), 1, 1e-3)
    heavy = tail_of(rng.standard_t(5, 500_000), 1, 1e-3)
    assert joined(light, heavy, 1e-3).distance_at(1e-5) > 1.2 * light.distance_at(1e-5)
    assert joined(heavy, light, 1e-3).distance_at(1e-3) >= heavy.distance_at(1e-3) - 1e-3


def test_folds_never_test_a_speaker_that_they_fit_and_test_every_pair():
    pairs = set()
    for fitted, tested in split_in_halves(normal_trials(n_speakers=10, n_probes=1)):
        known = {*fitted.rows["prober"], *fitted.rows["enrolled"]}
        assert not known & {*tested.rows["prober"], *tested.rows["enrolled"]}
        pairs |= set(zip(tested.rows["prober"], tested.rows["enrolled"], strict=True))
    assert len(pairs) == 100


def test_cross_validated_rates_match_the_closed_form():
    reports = cross_validate(normal_trials(), Calibration.neutral(), None)
    threshold = ANCHOR * (1 + MARGIN)
    assert len(reports) == 12
    passed = np.mean([report.false_accept["0.01"] for report in reports])
    missed = np.mean([report.miss["0.01"] for report in reports])
    assert passed == pytest.approx(stats.norm.sf(threshold), rel=0.25)
    assert missed == pytest.approx(stats.norm.cdf(threshold - TARGET_MEAN), rel=0.3)


def test_report_says_how_far_the_old_threshold_was_off():
    trials, old = normal_trials(shifts=(1, 1, 1, 1)), Calibration.neutral()
    table = change_table("model", old, fit_tables(trials, old, None), trials, 0.01)
    _, _, false_accepts, _, threshold, off_by = table.rows[0]
    assert float(false_accepts) == pytest.approx(100 * stats.norm.sf(ANCHOR - 1), rel=0.15)
    assert float(threshold) == pytest.approx(ANCHOR, abs=0.01)
    assert float(off_by) == pytest.approx(-1 - MARGIN * ANCHOR, abs=0.15)
