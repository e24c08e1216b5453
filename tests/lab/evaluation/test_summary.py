from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

from app.lab.evaluation.clips import Clip
from app.lab.evaluation.plan import Enrolment, ProbeFile
from app.lab.evaluation.scenario import Scenario
from app.lab.evaluation.summary import summarise
from app.lab.evaluation.trials import TRIAL, Experiment, Trials
from app.settings import Settings


def summary_of(scores, owners, sexes=None, calibration="a corpus", refused=()):
    """`scores` is (n_clips, n_enrolled) and `owners` each clip's speaker. The threshold is 0."""
    scores, owners = np.array(scores), np.array(owners)
    sexes = sexes or [None] * (owners.max() + 1)
    rows = np.zeros(scores.shape, TRIAL)
    rows["clip"], rows["enrolment"] = np.indices(scores.shape)
    rows["llr"], rows["is_target"] = scores, rows["enrolment"] == owners[:, None]
    rows["is_refused"][list(refused)] = True
    trials = Trials(
        [Enrolment(str(n), str(n), sexes[n], ()) for n in range(scores.shape[1])],
        [
            Clip(ProbeFile(Path(), str(n), sexes[n]), 0, 0.15 * (i + 1))
            for i, n in enumerate(owners)
        ],
        rows.ravel(),
        identifies=True,
        calibration=calibration,
    )
    return summarise("model", Scenario(), trials, Experiment({}, [], Settings()))


def test_a_case_worked_by_hand():
    scores = [[2, -1, -3], [1, -2, -3], [-1, 3, -3], [-1, -1, 0], [5, -1, -1]]
    result = summary_of(scores, owners=[0, 1, 1, 2, 3], sexes="FFMM")  # 3 is a stranger
    assert (result.target_trials, result.impostor_trials) == (4, 11)
    assert (result.top1, result.miss_rate, result.false_accept_rate) == (3 / 4, 1 / 4, 2 / 11)
    women, men = result.by_sex["F"], result.by_sex["M"]
    assert (women.miss_rate, women.false_accept_rate) == (1 / 3, 1 / 3)
    assert (men.target_trials, men.impostor_trials, men.eer) == (1, 1, 0)
    assert (result.refused_probes, result.intervals) == (1, {})


def test_a_refused_probe_is_a_miss_however_it_would_have_scored():
    result = summary_of(10 * np.eye(4) - 5, range(4), refused=[0])
    assert (result.miss_rate, result.top1, result.false_accept_rate) == (1 / 4, 3 / 4, 0)
    assert result.eer == pytest.approx(1 / 4)


def test_a_tie_is_not_an_identification():
    assert summary_of(np.ones((2, 2)), [0, 1]).top1 == 0


def test_uncalibrated_scores_get_no_figures_that_need_calibration():
    result = summary_of(np.eye(6), range(6), calibration=None)
    assert (result.cllr, result.miss_rate, result.false_accept_rate) == (None, None, None)
    assert set(result.intervals) == {"eer", "min_dcf", "top1"}


def gaussian_scores(n_speakers):
    return np.random.default_rng(0).normal(size=(n_speakers, n_speakers)) + np.eye(n_speakers)


def test_the_interval_of_independent_misses_is_the_binomial_one():
    result = summary_of(gaussian_scores(100), range(100))
    error = np.sqrt(result.miss_rate * (1 - result.miss_rate) / 100)
    expected = norm.interval(0.95, result.miss_rate, error)
    assert result.intervals["miss_rate"] == pytest.approx(expected, abs=0.015)


def test_more_trials_from_the_same_speakers_do_not_narrow_the_interval():
    once = summary_of(gaussian_scores(20), range(20))
    repeated = summary_of(np.tile(gaussian_scores(20), (5, 1)), np.tile(range(20), 5))
    assert repeated.intervals["eer"] == pytest.approx(once.intervals["eer"])


def test_a_listed_threshold_gives_its_rates():
    scores = gaussian_scores(40).astype(np.float32)
    points = summary_of(scores, range(40)).operating_points
    assert [point.false_accept_rate for point in points] == [0.1, 0.01]  # 1,560 impostor trials
    for point in points:
        passed = np.sum(scores[~np.eye(40, dtype=bool)] >= point.threshold)
        assert passed == int(point.false_accept_rate * 1560)
        assert np.mean(np.diag(scores) < point.threshold) == pytest.approx(point.miss_rate)
