"""`voxprint evaluate`: error rates on a corpus."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.calibrate import current_scorer
from app.cli.options import Channel, Models, Seed, in_panel, parse_overrides
from app.cli.outputs import check_writable
from app.cli.printing import print_tables
from app.errors import InvalidRequest

if TYPE_CHECKING:
    from app.lab.evaluation.scenario import Scenario

_AUDIO, _MODELS, _OUTPUT = "Test conditions", "Other versions of the classical models", "Output"


def _folder(panel: str, text: str) -> Any:
    return in_panel(panel, text, exists=True, file_okay=False)


def evaluate(
    corpus: Annotated[Path, typer.Argument(help="One folder per speaker.")],
    model: Models = None,
    trials: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A VoxCeleb-style list of pairs of files."),
    ] = None,
    channel: Channel = None,
    false_accept_rate: Annotated[
        float | None,
        typer.Option(min=1e-9, max=0.5, help="Try the service's threshold for this rate."),
    ] = None,
    seed: Seed = 0,
    seconds: Annotated[
        list[float] | None,
        in_panel(_AUDIO, "Probe length; repeatable. Default: whole files.", min=0.1, max=3600),
    ] = None,
    condition: Annotated[
        list[str] | None,
        in_panel(
            _AUDIO,
            "Record probes in a condition of this kind, such as room, hiss, microphone or codec; "
            "repeatable. A wrong name lists them all.",
            metavar="KIND",
        ),
    ] = None,
    line: Annotated[
        Literal["fixed", "cellular", "voip"] | None,
        in_panel(_AUDIO, "Send probes through a G.711, GSM or Opus telephone line."),
    ] = None,
    both_sides: Annotated[
        bool,
        in_panel(_AUDIO, "Give enrolments the very same room, noise and line.", "--both-sides"),
    ] = False,
    snr: Annotated[
        float | None, in_panel(_AUDIO, "Add noise at this SNR, in dB.", min=-30, max=90)
    ] = None,
    noise: Annotated[
        Path | None, _folder(_AUDIO, "Noise recordings, added at --snr (10 dB unless given).")
    ] = None,
    rooms: Annotated[Path | None, _folder(_AUDIO, "Impulse responses of rooms to apply.")] = None,
    microphones: Annotated[
        Path | None, _folder(_AUDIO, "Impulse responses of microphones to apply.")
    ] = None,
    recipe: Annotated[
        Literal["tuned", "paper"], in_panel(_MODELS, "Our parameters, or exactly the paper's.")
    ] = "tuned",
    overrides: Annotated[
        list[str] | None,
        in_panel(_MODELS, "Change a parameter; repeatable.", "--set", metavar="NAME=VALUE"),
    ] = None,
    background: Annotated[
        Path | None, _folder(_MODELS, "Other speakers, to fit the background and cohort to.")
    ] = None,
    as_json: Annotated[bool, in_panel(_OUTPUT, "Print JSON instead of tables.", "--json")] = False,
    report: Annotated[Path | None, in_panel(_OUTPUT, "Write an HTML page with plots.")] = None,
    scores: Annotated[
        Path | None, in_panel(_OUTPUT, "Write every trial's score as CSV.", "--scores", "--csv")
    ] = None,
) -> None:
    """Measure error rates on a corpus, through the code that the service runs."""
    from app.lab.conditions import Sounds
    from app.lab.corpus import read_corpus
    from app.lab.evaluation.plan import plan_of, read_trial_list
    from app.lab.evaluation.summary import summarise
    from app.lab.evaluation.tables import result_tables
    from app.lab.evaluation.trials import Experiment
    from app.lab.evaluation.variants import choose_variants, fit_as_in_paper, separate_background
    from app.models.registry import models_in_use
    from app.settings import load_settings

    implied = {"room": rooms, "microphone": microphones, "noise": noise, line: line}
    kinds = [*(condition or []), *(kind for kind, given in implied.items() if kind and given)]
    scenarios = _scenarios(seconds, kinds, both_sides, snr)
    check_writable(report)
    check_writable(scores)
    settings = load_settings()
    if false_accept_rate:
        chosen = {"false_accept_rate": false_accept_rate, "threshold": None}
        settings = settings.model_copy(update=chosen)
    speakers = read_corpus(corpus, channel) if not trials or background else []
    description = f"{typer.format_filename(corpus)}: {scenarios[0].treatment}. Seed {seed}."

    if recipe == "paper" or overrides or background:
        if trials and not background:
            raise InvalidRequest("A trial list has no speakers to spare: give --background too.")
        variants = choose_variants(model, settings, recipe, parse_overrides(overrides or []))
        speakers, others = separate_background(speakers, background, channel)
        plan = read_trial_list(trials, corpus) if trials else plan_of(speakers)
        if recipe == "paper":
            scorers = fit_as_in_paper(variants, others, line, seed)
        else:
            scorers = {name: each.fit_as_shipped(others, seed) for name, each in variants.items()}
        changes = ", ".join([f"Recipe {recipe}", *(overrides or [])])
        source = typer.format_filename(background or f"{len(others)} speakers set aside")
        description += f" {changes}; background from {source}; not calibrated."
    else:
        plan = read_trial_list(trials, corpus) if trials else plan_of(speakers)
        scorers = {
            name: current_scorer(name, settings) for name in model or models_in_use(settings)
        }

    experiment = Experiment(
        scorers, scenarios, settings, Sounds.read(noise, rooms, microphones), seed, channel
    )
    scored = experiment.run(plan)
    results = [summarise(*key, each, experiment) for key, each in scored.items()]
    tables = result_tables(results, settings)
    typer.echo(f"{description}\n", err=as_json)
    if as_json:
        typer.echo(json.dumps([result.model_dump(mode="json") for result in results], indent=2))
    else:
        print_tables(tables)
    if report or scores:
        from app.lab.evaluation.report import trial_figures, write_page, write_scores

        if report:
            write_page(report, "Voxprint evaluation", description, tables, trial_figures(scored))
        if scores:
            write_scores(scores, corpus, scored)


def _scenarios(
    seconds: list[float] | None, kinds: list[str], both_sides: bool, snr_db: float | None
) -> list[Scenario]:
    from app.lab.conditions import require_kinds
    from app.lab.evaluation.scenario import Scenario

    require_kinds(kinds)
    whole = Scenario(None, tuple(dict.fromkeys(kinds)), both_sides)
    if snr_db is not None:
        noise = () if whole.is_noisy else ("noise",)
        whole = replace(whole, kinds=whole.kinds + noise, snr_db=snr_db)
    if both_sides and not whole.kinds:
        raise InvalidRequest("--both-sides needs something to share: add --line or --condition.")
    return [replace(whole, seconds=length) for length in dict.fromkeys(seconds or [])] or [whole]
