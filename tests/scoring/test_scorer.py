import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from app.audio.speech import Band
from app.errors import SetupError
from app.models.registry import SHIPPED
from app.scoring.bands import merge, trial_band
from app.scoring.cohort import Cohort
from app.scoring.scorer import Scorer
from app.scoring.statistics import SufficientStats
from tests.scoring.toys import Cosine, Manhattan, measurement, sloping_calibration, toy_scorer


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("model", [Cosine(), Manhattan()])
def test_normalised_score_follows_the_definition_of_adaptive_s_norm(model, rng):
    members = rng.standard_normal((100, 32), np.float32)
    scorer = Scorer(model, Cohort(model, {Band.WIDE: members}))
    tested, enrolled = measurement(rng), measurement(rng)

    def raw(first, second):
        return model.score(model.probe(first, None), model.voiceprint(second, None)[None])[0]

    score = raw(tested.statistics, enrolled.statistics)
    closest = [
        sorted(raw(tested.statistics, member) for member in members)[-40:],
        sorted(raw(member, enrolled.statistics) for member in members)[-40:],
    ]
    usual = np.median(
        [np.std(sorted(raw(m, other) for other in members)[-41:-1]) for m in members[::5]]
    )
    expected = np.mean([(score - np.mean(side)) / max(np.std(side), usual) for side in closest])

    scores = scorer.score(scorer.probe(tested), scorer.voiceprints([enrolled]))
    assert scores.raw[0] == pytest.approx(score, abs=1e-5)
    assert scores.llr[0] == pytest.approx(expected, abs=1e-3)


def test_a_bare_scorer_passes_raw_scores_through(rng):
    scorer = Scorer(Cosine())
    voiceprints = scorer.voiceprints([measurement(rng) for _ in range(5)])
    scores = scorer.score(scorer.probe(measurement(rng)), voiceprints)
    np.testing.assert_allclose(scores.llr, scores.raw, atol=1e-6)


@pytest.mark.parametrize(
    ("probe_s", "enrolment_s", "product"),
    [(3, 7, 21), (0.5, 60, 30), (0.1, 0.2, 0.5), (90, 900, 1200)],
)
def test_lengths_are_interpolated_and_held_beyond_the_table(rng, probe_s, enrolment_s, product):
    scorer = Scorer(Cosine(), None, sloping_calibration())
    probe = scorer.probe(measurement(rng, probe_s))
    raw, llr = scorer.score(probe, scorer.voiceprints([measurement(rng, enrolment_s)]))
    size = np.log(product)
    assert llr[0] == pytest.approx((1 + 0.1 * size) * raw[0] - 0.2 * size, abs=1e-5)


@pytest.mark.parametrize(("enrolled", "exposure"), [(0, 0), (0.2, 0.1), (np.nan, 0.25)])
def test_a_threshold_gains_steps_for_the_degradation_that_both_sides_have(rng, enrolled, exposure):
    sides = [
        replace(measurement(rng, 1), degradation=np.float32([9, d, 9])) for d in (0.5, enrolled)
    ]
    plain, raised = (
        scorer.threshold(scorer.probe(sides[0]), 0.01, 1, scorer.voiceprint(sides[1]))
        for scorer in (Scorer(Cosine(), None, sloping_calibration(weight)) for weight in (0, 2))
    )
    # At 1 s each, the slope is 1 and the step from median to anchor is 3.
    assert raised - plain == pytest.approx(2 * 3 * exposure, abs=1e-5)


def test_degradation_is_the_mean_over_the_speech(rng):
    first, second = measurement(rng, 1), measurement(rng, 3)
    expected = np.average([first.degradation, second.degradation], axis=0, weights=[1, 3])
    np.testing.assert_allclose((first + second).degradation, expected, rtol=1e-6)


@pytest.mark.parametrize(("rate", "searched"), [(0.1, 1), (0.01, 1), (0.01, 1000), (1e-9, 10**6)])
def test_threshold_for_normal_impostors_is_the_normal_quantile(rng, rate, searched):
    scorer = Scorer(Cosine())
    threshold = scorer.threshold(scorer.probe(measurement(rng)), rate, searched)
    assert threshold == pytest.approx(stats.norm.isf(rate / searched), abs=1e-4)


def test_rate_and_threshold_are_inverses(rng):
    scorer = toy_scorer(Cosine(), rng)
    for index in range(100):
        probe = scorer.probe(measurement(rng, rng.uniform(0.3, 60)))
        voiceprint = scorer.voiceprint(measurement(rng, rng.uniform(1, 99))) if index % 2 else None
        rate, searched = 10 ** rng.uniform(-8, -0.4), int(10 ** rng.uniform(0, 6))
        threshold = scorer.threshold(probe, rate, searched, voiceprint)
        back = scorer.false_accept_rate(probe, threshold, searched, voiceprint)
        assert back == pytest.approx(rate, rel=1e-6)


def test_extreme_thresholds_give_rates_within_bounds(rng):
    scorer = toy_scorer(Cosine(), rng)
    probe = scorer.probe(measurement(rng))
    assert 0 < scorer.false_accept_rate(probe, 1e6) < 1e-12
    assert scorer.false_accept_rate(probe, -1e6, searched=50) == 1


def test_a_search_extrapolates_sooner_than_a_verification(rng):
    scorer = toy_scorer(Cosine(), rng)
    scorer = scorer.with_calibration(
        scorer.calibration.model_copy(update={"smallest_measured_rate": 0.002})
    )
    assert not scorer.is_extrapolated(0.01)
    assert scorer.is_extrapolated(0.001)
    assert scorer.is_extrapolated(0.01, searched=10)


def test_a_measurement_survives_storage(rng):
    original = measurement(rng, 2.5)
    restored = SufficientStats.from_bytes(original.to_bytes(), original.band)
    assert restored.seconds == 2.5
    np.testing.assert_array_equal(restored.statistics, original.statistics)


def test_each_band_sums_the_samples_that_have_it(rng):
    wide = {band: measurement(rng, 2, band=band) for band in Band}
    narrow = {Band.NARROW: measurement(rng, 3, band=Band.NARROW)}
    merged = merge([wide, narrow])
    assert {band: each.seconds for band, each in merged.items()} == {"wide": 2, "narrow": 5}
    with pytest.raises(ValueError, match="cannot add"):
        wide[Band.WIDE] + narrow[Band.NARROW]


def test_a_trial_is_wide_only_when_both_sides_are():
    assert trial_band(Band.WIDE, list(Band)) is Band.WIDE
    assert trial_band(Band.WIDE, [Band.NARROW]) is Band.NARROW
    assert trial_band(Band.NARROW, list(Band)) is Band.NARROW


def test_a_folder_without_a_back_end_is_named(tmp_path):
    shutil.copytree(SHIPPED / "gmm", tmp_path, dirs_exist_ok=True)
    (tmp_path / "cohort.npz").unlink()
    with pytest.raises(SetupError, match=r"cohort\.npz"):
        Scorer.load(tmp_path)


def test_a_speaker_in_the_cohort_scores_as_if_they_were_not(rng):
    others = rng.standard_normal((100, 32), np.float32)
    tested = measurement(rng)
    enrolled, *own = (tested.statistics + 0.2 * rng.standard_normal((4, 32))).astype(np.float32)

    def score(members, n_own):
        scorer = Scorer(Cosine(), Cohort(Cosine(), {Band.WIDE: members}, n_own))
        scorer.cohort._least_spread[Band.WIDE] = 0  # It differs with the members, whoever they are.
        voiceprints = scorer.voiceprints([SufficientStats(enrolled, 5, Band.WIDE)])
        return scorer.score(scorer.probe(tested), voiceprints).llr[0]

    assert score(np.vstack([others, own]), 3) == pytest.approx(score(others, 0))
    assert score(np.vstack([others, own]), 0) < score(others, 0) / 2
