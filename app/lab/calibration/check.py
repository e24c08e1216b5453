"""Measures a calibration's error rates on speakers that it was not fitted to."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from statistics import fmean

import numpy as np

from app.arrays import Flags
from app.audio.speech import Band
from app.lab.calibration.allowance import held_out_distances, same_sex_share
from app.lab.calibration.shared import Panel
from app.lab.calibration.tables import Allowances, Trials, fit_tables
from app.lab.calibration.trials import SETTINGS, SHARED_PROBE_S
from app.lab.metrics import equal_error_rate
from app.scoring.calibration import ENROLMENT_SECONDS, PROBE_SECONDS, Calibration, ErrorRates, Tail

REPORTED_RATES = (0.01, 0.001)
REPORTED_SECONDS = (2.0, 5.0, 20.0)

_N_GROUPS = 4
_SHARED_NAMES = {Band.WIDE: "shared", Band.NARROW: "shared, by telephone"}


def cross_validate(
    trials: Trials, base: Calibration, far: Tail | None, allowances: Allowances | None = None
) -> list[ErrorRates]:
    """Error rates with the longest enrolment, pooled over folds."""
    folds = [
        (
            fit_tables(fitted, base, far, allowances),
            tested.where(enrolment_length=len(ENROLMENT_SECONDS) - 1),
        )
        for fitted, tested in split_in_halves(trials)
    ]
    reports = []
    for setting, seconds in product(range(len(SETTINGS)), REPORTED_SECONDS):
        cell = {"setting": setting, "probe_length": PROBE_SECONDS.index(seconds)}
        whole = trials.where(**cell, enrolment_length=len(ENROLMENT_SECONDS) - 1)
        parts = [(calibration, tested.where(**cell)) for calibration, tested in folds]
        if not (len(whole.targets) and any(len(part.impostors) for _, part in parts)):
            continue
        measured = {f"{rate:g}": realised_rates(parts, rate) for rate in REPORTED_RATES}
        reports.append(
            ErrorRates(
                condition=SETTINGS[setting].name,
                seconds=seconds,
                eer=round(equal_error_rate(whole.targets, whole.rows["z"][~whole.is_target]), 4),
                miss={rate: round(miss, 4) for rate, (miss, _) in measured.items()},
                false_accept={rate: round(passed, 5) for rate, (_, passed) in measured.items()},
            )
        )
    return reports


def cross_validate_shared(panels: Sequence[Panel], tail: Tail) -> list[ErrorRates]:
    """Error rates in each band, pooled over kinds of condition that are left out in turn."""
    reports = []
    for band, name in _SHARED_NAMES.items():
        if not (tested := list(held_out_distances([p for p in panels if p.band is band]))):
            continue
        targets = np.concatenate([scores for _, scores, _ in tested])
        impostors = np.concatenate([scores for _, _, scores in tested])
        n_same_sex = sum(same_sex_share(panel) * len(scores) for panel, _, scores in tested)
        limits = {f"{rate:g}": tail.distance_at(rate) for rate in REPORTED_RATES}
        reports.append(
            ErrorRates(
                condition=name,
                seconds=SHARED_PROBE_S,
                eer=round(fmean(equal_error_rate(*panel.scores()) for panel, _, _ in tested), 4),
                miss={rate: round(fmean(targets < at), 4) for rate, at in limits.items()},
                false_accept={
                    rate: round(np.sum(impostors >= at) / n_same_sex, 5)
                    for rate, at in limits.items()
                },
            )
        )
    return reports


def split_in_halves(trials: Trials) -> Iterator[tuple[Trials, Trials]]:
    """(to fit, to test), six ways, such that every pair of speakers is tested at least once."""
    is_enrolled = np.isin(np.arange(len(trials.sexes)), trials.rows["enrolled"])
    groups = np.argsort(np.lexsort((is_enrolled, trials.sexes))) % _N_GROUPS
    for held_out in combinations(range(_N_GROUPS), _N_GROUPS // 2):
        is_held_out = np.isin(groups, held_out)
        prober, enrolled = is_held_out[trials.rows["prober"]], is_held_out[trials.rows["enrolled"]]
        yield trials.select(~prober & ~enrolled), trials.select(prober & enrolled)


def realised_rates(parts: list[tuple[Calibration, Trials]], rate: float) -> tuple[float, float]:
    """The shares of targets refused and of same-sex impostors accepted when `rate` is asked for."""
    n_missed = n_targets = n_passed = n_impostors = 0.0
    for calibration, trials in parts:
        passes = passing(calibration, trials, rate)
        n_missed += np.sum(trials.is_target & ~passes)
        n_targets += np.sum(trials.is_target)
        n_passed += np.sum((trials.same_sex > 0) & passes)
        n_impostors += float(trials.same_sex.sum())
    return float(n_missed / max(n_targets, 1)), float(n_passed / max(n_impostors, 1))


def passing(calibration: Calibration, trials: Trials, rate: float) -> Flags:
    """The trials that reach the threshold for `rate`."""
    tables = [calibration.bands[setting.band] for setting in SETTINGS]
    medians = np.array([each.impostor_median for each in tables])
    anchors = np.array([each.impostor_anchor for each in tables])
    weights = np.array([each.exposure_weight or 0 for each in tables])
    rows = trials.rows
    cell = rows["setting"], rows["probe_length"], rows["enrolment_length"]
    needed = calibration.tail.distance_at(rate) + weights[rows["setting"]] * rows["exposure"]
    return rows["z"] >= medians[cell] + (anchors - medians)[cell] * needed
