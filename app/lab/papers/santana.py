"""Sant'Ana, Coelho and Alcaim (2004): Table 1, the DET curves, and model size and computation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path

from matplotlib.figure import Figure

from app.audio.band import as_band, joined
from app.audio.speech import Band, Speech
from app.lab.corpus import Speaker
from app.lab.evaluation import plots
from app.lab.evaluation.clips import first_seconds
from app.lab.evaluation.plan import Plan, ProbeFile, plan_of
from app.lab.evaluation.scenario import Scenario
from app.lab.evaluation.summary import Result, summarise
from app.lab.evaluation.trials import Experiment, Trials
from app.lab.evaluation.variants import PAPER_TRAINING_S, Variant, fit_as_in_paper, paper_background
from app.lab.material import read_takes
from app.lab.papers.findings import CLAIM_HEADINGS, Findings, cpu_ms, verdict
from app.lab.table import Table
from app.models.fbm import FbmModel
from app.models.gmm import GmmModel
from app.models.protocol import Model
from app.settings import Settings

PAPER = "Sant'Ana, Coelho and Alcaim 2004"
SECONDS = (20, 10, 5)
LINES = ("fixed", "cellular")
FBM, GMM = "fBm", "GMM-32"
#: The paper's Table 1: 100 - EER, in percent, at each of `SECONDS`.
PUBLISHED = {
    (FBM, "fixed"): (98.08, 98.31, 97.62),
    (GMM, "fixed"): (98.00, 97.59, 97.27),
    (FBM, "cellular"): (95.06, 94.67, 94.34),
    (GMM, "cellular"): (94.93, 94.63, 94.32),
}
# LibriSpeech's and VoxCeleb's utterances average under 10 s, and the longest test needs 20.
_FILES_PER_PROBE = 4
_TIMED_PROBE_S = 5

Results = Mapping[tuple[str, Scenario], Result]
Costs = Mapping[str, Mapping[str, float]]


def rerun(
    speakers: Sequence[Speaker], background: Sequence[Speaker], settings: Settings, seed: int
) -> Findings:
    plan = _with_long_probes(plan_of(speakers))
    settings = settings.model_copy(update={"max_enrol_seconds": PAPER_TRAINING_S})
    variants = {
        FBM: Variant(FbmModel, FbmModel.RECIPES["paper"]),
        GMM: Variant(GmmModel, GmmModel.RECIPES["paper"]),
    }
    scored, results = {}, {}
    for line in LINES:
        scorers = fit_as_in_paper(variants, background, line, seed)
        experiment = Experiment(scorers, [_scenario(line, s) for s in SECONDS], settings, seed=seed)
        for key, trials in experiment.run(plan).items():
            scored[key], results[key] = trials, summarise(*key, trials, experiment)
    speech = _a_minute_of(paper_background(background))
    costs = {name: _costs(scorer.model, speech) for name, scorer in scorers.items()}
    return Findings(
        PAPER,
        [_table_1(results), _cost_table(costs), _claims(results, costs)],
        {
            f"det-{line}.png": (f"DET curves, {line} line", _det_figure(scored, line))
            for line in LINES
        },
        {"table_1": [each.model_dump(mode="json") for each in results.values()], "costs": costs},
    )


def _scenario(line: str, seconds: float) -> Scenario:
    return Scenario(seconds, (line,), both_sides=True)


def _with_long_probes(plan: Plan) -> Plan:
    """Join consecutive utterances of a session. A file named as a probe stays as it is."""

    def session(file: ProbeFile) -> Path:
        stands_alone = file.path.name.lower().startswith("probe")
        return (
            file.path if stands_alone or file.path.parent.name == file.speaker else file.path.parent
        )

    probes = []
    for _, group in groupby(plan.probes, session):
        files = list(group)
        for start in range(0, max(len(files) - _FILES_PER_PROBE, 0) + 1, _FILES_PER_PROBE):
            first, *rest = files[start : start + _FILES_PER_PROBE]
            probes.append(replace(first, sequel=tuple(file.path for file in rest)))
    return replace(plan, probes=probes)


def _a_minute_of(speakers: Sequence[Speaker]) -> Speech:
    paths = [path for speaker in speakers for path in speaker.files]
    takes = read_takes(paths, None, PAPER_TRAINING_S, PAPER_TRAINING_S)
    return joined([as_band(take.speech, Band.NARROW) for take in takes])


def _costs(model: Model, speech: Speech) -> dict[str, float]:
    """From telephone speech to a speaker's model, and to one raw score."""
    probe = first_seconds(speech, _TIMED_PROBE_S)
    voiceprint = model.voiceprint(model.measure(speech), speech.band)
    return {
        "voiceprint_numbers": voiceprint.size,
        "enrol_ms": cpu_ms(lambda: model.voiceprint(model.measure(speech), speech.band)),
        "test_ms": cpu_ms(
            lambda: model.score(model.probe(model.measure(probe), probe.band), voiceprint[None])
        ),
    }


def _table_1(results: Results) -> Table:
    def cell(name: str, line: str, seconds: float) -> str:
        result = results[name, _scenario(line, seconds)]
        ends = [f"{100 * (1 - end):.0f}" for end in reversed(result.intervals.get("eer", ()))]
        return f"{100 * (1 - result.eer):.1f}" + (f" ({'-'.join(ends)})" if ends else "")

    rows = [
        [f"{line}, {seconds} s"]
        + [f"{PUBLISHED[name, line][index]:.2f}" for name in (FBM, GMM)]
        + [cell(name, line, seconds) for name in (FBM, GMM)]
        for line, (index, seconds) in product(LINES, enumerate(SECONDS))
    ]
    return Table(
        f"{PAPER}, Table 1: 100 - EER, in percent",
        "Enrolment, probes and the background all pass through the line. "
        f"In brackets, 95% intervals from resampling the {_n_speakers(results)} enrolled speakers.",
        ["Test", f"Paper's {FBM}", "Paper's GMM", f"Our {FBM}", "Our GMM"],
        rows,
    )


def _cost_table(costs: Costs) -> Table:
    return Table(
        f"{PAPER}: size and computation",
        "CPU time on one thread from telephone speech, features included.",
        ["Model", "Numbers in a voiceprint", "Enrol (ms)", f"Test {_TIMED_PROBE_S} s (ms)"],
        [
            [name, f"{c['voiceprint_numbers']:,}", f"{c['enrol_ms']:.1f}", f"{c['test_ms']:.2f}"]
            for name, c in costs.items()
        ],
    )


def _claims(results: Results, costs: Costs) -> Table:
    scenarios = [_scenario(*each) for each in product(LINES, SECONDS)]

    def leads(claim: str, published: str, measure: str) -> list[str]:
        won, lost = (
            sum(is_clearly_lower(results[a, s], results[b, s], measure) for s in scenarios)
            for a, b in ((FBM, GMM), (GMM, FBM))
        )
        half = len(scenarios) / 2
        here = f"of {len(scenarios)} tests, lower in {won} and higher in {lost}"
        return [claim, published, here, verdict(won - half, half - lost)]

    def costs_less(claim: str, measure: str) -> list[str]:
        ratio = costs[FBM][measure] / costs[GMM][measure]
        return [claim, "not timed", f"{ratio:.2f} times the GMM's", verdict(1 - ratio, 1 - ratio)]

    n_fbm = 3 * FbmModel.RECIPES["paper"]["n_cepstra"]  # a mean, a variance and H for each row
    n_gmm = costs[GMM]["voiceprint_numbers"]
    saved = n_gmm - n_fbm
    return Table(
        f"{PAPER}: the claims",
        "A test counts only if each figure lies outside the other's interval, which rests on "
        f"{_n_speakers(results)} speakers. fBm is scored through histograms drawn from its "
        "parameters. Our GMM adapts only its means, so its weights and variances are not counted.",
        CLAIM_HEADINGS,
        [
            leads("fBm has the lower EER", "6 of 6 tests", "eer"),
            leads("fBm has the lower minDCF", "by DET curves", "min_dcf"),
            ["fBm has fewer parameters", "45", f"{n_fbm} against {n_gmm}", verdict(saved, saved)],
            costs_less("fBm enrols in less time", "enrol_ms"),
            costs_less("fBm tests in less time", "test_ms"),
        ],
    )


def is_clearly_lower(one: Result, other: Result, measure: str) -> bool:
    """Whether each figure lies beyond the other's interval."""
    if measure not in one.intervals or measure not in other.intervals:
        return False
    is_below = getattr(one, measure) < other.intervals[measure][0]
    return is_below and one.intervals[measure][1] < getattr(other, measure)


def _n_speakers(results: Results) -> int:
    return min(result.enrolled_speakers for result in results.values())


def _det_figure(scored: Mapping[tuple[str, Scenario], Trials], line: str) -> Figure:
    figure, panels = plots.panels(len(SECONDS), 3.9, 4.0)
    for axes, seconds in zip(panels, SECONDS, strict=True):
        curves = {name: scored[name, _scenario(line, seconds)] for name in (FBM, GMM)}
        plots.draw_det(axes, curves, f"{line.capitalize()} line, {seconds} s")
    return figure
