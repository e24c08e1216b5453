"""What `voxprint calibrate` and `voxprint train` print."""

from itertools import product

from app.lab.calibration.check import REPORTED_RATES, REPORTED_SECONDS, realised_rates
from app.lab.calibration.tables import Trials
from app.lab.calibration.trials import SETTINGS
from app.lab.table import Table
from app.scoring.calibration import ENROLMENT_SECONDS, PROBE_SECONDS, Calibration


def error_rate_table(name: str, calibration: Calibration) -> Table:
    rates = [f"{rate:g}" for rate in REPORTED_RATES]
    headings = [
        f"{kind} % at {rate:.1%}" for rate in REPORTED_RATES for kind in ("False accepts", "Misses")
    ]
    return Table(
        f"{name}: error rates on speakers left out of the fit",
        f"{calibration.speakers} speakers, halved six ways. False accepts count impostors of the "
        f"same sex. Rates under {calibration.smallest_measured_rate:.2%} are extrapolated.",
        ["Condition", "Probe", "EER %", *headings],
        [
            [each.condition, f"{each.seconds:g} s", f"{100 * each.eer:.1f}"]
            + [
                text
                for rate in rates
                for text in (f"{100 * each.false_accept[rate]:.2f}", f"{100 * each.miss[rate]:.1f}")
            ]
            for each in calibration.error_rates
        ],
    )


def change_table(
    name: str, old: Calibration, new: Calibration, trials: Trials, rate: float
) -> Table:
    """What the old thresholds did on these trials, and where the new ones lie."""
    rows = []
    longest = trials.where(enrolment_length=len(ENROLMENT_SECONDS) - 1)
    for (index, setting), seconds in product(enumerate(SETTINGS), REPORTED_SECONDS):
        cell = longest.where(setting=index, probe_length=PROBE_SECONDS.index(seconds))
        if not len(cell.rows):
            continue
        miss, false_accept = realised_rates([(old, cell)], rate)
        where = setting.band, seconds, ENROLMENT_SECONDS[-1]
        (old_slope, old_offset), (slope, offset) = old.line(*where), new.line(*where)
        old_threshold, threshold = (each.thresholds(*where, rate) for each in (old, new))
        on_old_scale = (threshold - offset) / slope * old_slope + old_offset
        rows.append(
            [
                *(setting.name, f"{seconds:g} s", f"{100 * false_accept:.2f}", f"{100 * miss:.1f}"),
                *(f"{old_threshold[0]:.2f}", f"{(old_threshold - on_old_scale)[0]:+.2f}"),
            ]
        )
    return Table(
        f"{name}: the old threshold for {100 * rate:g}% false accepts, on this audio",
        "Off by: above zero it was stricter than the new one, below zero more lenient, in the old "
        "units of score.",
        ["Condition", "Probe", "False accepts %", "Misses %", "Old threshold", "Off by"],
        rows,
    )
