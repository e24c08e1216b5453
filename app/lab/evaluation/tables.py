"""The results of an evaluation as tables."""

from collections.abc import Sequence

from app.lab.evaluation.scenario import Scenario
from app.lab.evaluation.summary import MIN_FALSE_ACCEPTS, Result
from app.lab.metrics import TARGET_PRIOR
from app.lab.table import Table
from app.settings import Settings

MISSING = "-"


def result_tables(results: Sequence[Result], settings: Settings) -> list[Table]:
    tables = [
        _accuracy(results),
        _at_threshold(results, settings),
        _by_sex(results),
        _operating_points(results),
        _counts(results, settings),
    ]
    return [table for table in tables if table.rows]


def _accuracy(results: Sequence[Result]) -> Table:
    return Table(
        "Accuracy",
        "In brackets, 95% intervals from resampling the speakers, if five or more are tested. "
        f"minDCF takes {TARGET_PRIOR:.0%} of trials for targets, with equal costs.",
        ["Model", "Probe", "EER %", "minDCF", "Top-1 %"],
        [
            [*_name(r), _cell(r, "eer"), _cell(r, "min_dcf", 1, 2), _cell(r, "top1")]
            for r in results
        ],
    )


def _at_threshold(results: Sequence[Result], settings: Settings) -> Table:
    calibrated = [result for result in results if result.calibration]
    corpora = "; ".join(sorted({str(result.calibration) for result in calibrated}))
    return Table(
        f"At the service's threshold, set for {100 * settings.false_accept_rate:g}% false accepts"
        if settings.threshold is None
        else f"At the service's fixed threshold of {settings.threshold:g}",
        "This is what the service would do. The first of VOXPRINT_MODELS is its default model, and "
        "VOXPRINT_FALSE_ACCEPT_RATE its rate; --false-accept-rate tries another. "
        "Thresholds are set on impostors of the same sex, who are the harder ones. "
        f"Calibrated on: {corpora}. Evaluating on those same speakers flatters these figures. "
        "`voxprint calibrate` fits thresholds to your own audio.",
        ["Model", "Probe", "Misses %", "False accepts %", "Cllr"],
        [
            [
                *_name(r),
                _cell(r, "miss_rate"),
                _cell(r, "false_accept_rate", 100, 2),
                _cell(r, "cllr", 1, 2),
            ]
            for r in calibrated
        ],
    )


def _by_sex(results: Sequence[Result]) -> Table:
    return Table(
        "By sex",
        "Trials with that sex on both sides. Misses and false accepts are at the same threshold.",
        ["Model", "Probe", "Sex", "EER %", "Misses %", "False accepts %", "Targets"],
        [
            [
                *_name(result),
                sex,
                _number(rates.eer),
                _number(rates.miss_rate),
                _number(rates.false_accept_rate, 100, 2),
                f"{rates.target_trials:,}",
            ]
            for result in results
            for sex, rates in result.by_sex.items()
        ],
    )


def _operating_points(results: Sequence[Result]) -> Table:
    points = [{point.false_accept_rate: point for point in r.operating_points} for r in results]
    rates = sorted({rate for each in points for rate in each}, reverse=True)
    return Table(
        "Best case: misses at a threshold picked on these very trials",
        "For comparing models. The rate is over all pairs, of either sex, so the service refuses "
        "more at the same setting. In brackets, that threshold. Rates that would stand for under "
        f"{MIN_FALSE_ACCEPTS} trials are left out.",
        ["Model", "Probe", *(f"At {100 * rate:g}%" for rate in rates)],
        [
            _name(result)
            + [
                f"{each[rate].miss_rate:.1%} ({each[rate].threshold:.2f})"
                if rate in each
                else MISSING
                for rate in rates
            ]
            for result, each in zip(results, points, strict=True)
            if each
        ],
    )


def _counts(results: Sequence[Result], settings: Settings) -> Table:
    """The counts are the same for every model."""
    return Table(
        "Trials",
        f"The service would refuse probes with under {settings.min_verify_seconds:g} s of natural "
        f"speech, and {results[0].refused_enrolments} of the enrolments for having under "
        f"{settings.min_enrol_seconds:g} s. Their trials count as rejected. "
        f"Unreadable files left out: {results[0].unreadable_files}."
        + ("" if results[0].by_sex else " For rates by sex, give the corpus a speakers.tsv."),
        ["Probe", "Enrolled", "Probes", "Refused", "Targets", "Impostors"],
        [
            [Scenario(r.seconds).length]
            + [f"{n:,}" for n in (r.enrolled_speakers, r.probes, r.refused_probes)]
            + [f"{n:,}" for n in (r.target_trials, r.impostor_trials)]
            for r in results
            if r.model == results[0].model
        ],
    )


def _name(result: Result) -> list[str]:
    return [result.model, Scenario(result.seconds).length]


def _cell(result: Result, field: str, scale: int = 100, decimals: int = 1) -> str:
    value = _number(getattr(result, field), scale, decimals)
    ends = [_number(end, scale, decimals) for end in result.intervals.get(field, ())]
    return f"{value} ({'-'.join(ends)})" if ends else value


def _number(value: float | None, scale: int = 100, decimals: int = 1) -> str:
    return MISSING if value is None else f"{scale * value:.{decimals}f}"
