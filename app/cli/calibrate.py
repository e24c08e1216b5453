"""`voxprint calibrate`: fit a model's thresholds to a corpus."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.options import Channel, Microphones, Models, Noise, Rooms, Seed
from app.cli.printing import print_tables
from app.errors import InvalidRequest, SetupError

if TYPE_CHECKING:
    from app.lab.conditions import Sounds
    from app.scoring.scorer import Scorer
    from app.settings import Settings

# Thresholds from such a corpus would refuse nearly everyone.
_USELESS_EER = 0.3


def calibrate(
    corpus: Annotated[
        Path | None, typer.Argument(help="One folder per speaker, each from two occasions.")
    ] = None,
    model: Models = None,
    channel: Channel = None,
    noise: Noise = None,
    rooms: Rooms = None,
    microphones: Microphones = None,
    seed: Seed = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, but save nothing.")] = False,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the thresholds that the model came with.")
    ] = False,
) -> None:
    """Refit scores and thresholds to your own audio, and say how far the old ones were off.

    Use speakers that the model was not trained on. The result goes into the database, and every
    running replica follows it at once.
    """
    from app.lab.conditions import Sounds
    from app.models.registry import models_in_use
    from app.settings import load_settings

    if reset == (corpus is not None) or (reset and dry_run):
        raise InvalidRequest("Give a corpus to calibrate on, or else --reset.")
    settings = load_settings()
    scorers = {name: current_scorer(name, settings) for name in model or models_in_use(settings)}
    if corpus is None:
        _reset(settings, scorers)
        return
    sounds = Sounds.read(noise, rooms, microphones)
    refitted = _refit(scorers, corpus, channel, sounds, seed, settings)
    if dry_run:
        typer.echo("Nothing was saved.")
    else:
        _save(settings, refitted)


def current_scorer(name: str, settings: Settings) -> Scorer:
    """A model with the calibration that the service would use. This creates no database."""
    from app.models.registry import find_model
    from app.scoring.scorer import Scorer
    from app.store.calibrations import load_calibration
    from app.store.database import open_database
    from app.store.engine import database_url, is_missing_file

    scorer = Scorer.load(find_model(name, settings.data_dir))
    if is_missing_file(database_url(settings)):
        return scorer
    with closing(open_database(settings)) as database:
        return scorer.with_stored_calibration(
            load_calibration(database, scorer.statistics_fingerprint)
        )


def _refit(
    scorers: dict[str, Scorer],
    corpus: Path,
    channel: int | None,
    sounds: Sounds,
    seed: int,
    settings: Settings,
) -> dict[str, str]:
    """Print each model's report, and return its new calibration by fingerprint."""
    from app.lab.calibration.fitting import fit_calibration
    from app.lab.calibration.report import change_table, error_rate_table
    from app.lab.corpus import read_corpus
    from app.models.registry import find_model
    from app.scoring.scorer import Scorer

    speakers = read_corpus(corpus, channel)
    refitted = {}
    for name, current in scorers.items():
        # Starting from the folder's calibration keeps earlier runs from leaving their mark.
        original = Scorer.load(find_model(name, settings.data_dir))
        new, trials = fit_calibration(
            original, speakers, corpus, original.calibration.tail, sounds, seed
        )
        change = change_table(name, current.calibration, new, trials, settings.false_accept_rate)
        print_tables([change, error_rate_table(name, new)])
        if min((each.eer for each in new.error_rates), default=0) > _USELESS_EER:
            raise SetupError(
                f"{name} can hardly tell these speakers apart, so nothing was saved. Check that "
                "each folder holds one person, that nobody has two, and any --channel."
            )
        refitted[current.statistics_fingerprint] = new.model_dump_json()
    return refitted


def _save(settings: Settings, calibrations: dict[str, str]) -> None:
    from app.store.calibrations import save_calibration
    from app.store.database import open_database

    with closing(open_database(settings)) as database:
        for fingerprint, text in calibrations.items():
            save_calibration(database, fingerprint, text)
    typer.echo(
        f"Saved in {_where(settings)}. A service on that database follows at once, and "
        "`voxprint calibrate --reset` undoes it.\nFor a rate other than "
        f"{settings.false_accept_rate:g}, set VOXPRINT_FALSE_ACCEPT_RATE and restart the service."
    )


def _reset(settings: Settings, scorers: dict[str, Scorer]) -> None:
    from app.store.calibrations import load_calibration, save_calibration
    from app.store.database import open_existing_database

    with closing(open_existing_database(settings)) as database:
        names = [
            name
            for name, s in scorers.items()
            if load_calibration(database, s.statistics_fingerprint)
        ]
        for name in names:
            save_calibration(database, scorers[name].statistics_fingerprint, None)
    outcome = (
        f"Removed the calibration of {', '.join(names)}" if names else "There is no calibration"
    )
    typer.echo(f"{outcome} in {_where(settings)}.")


def _where(settings: Settings) -> str:
    from app.store.engine import database_url

    url = database_url(settings)
    return f"{url.database} on {url.host}" if url.host else str(url.database)
