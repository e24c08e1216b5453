"""`voxprint train`: fit a model to a corpus."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.options import Channel, Microphones, Noise, Rooms, Seed, parse_overrides
from app.cli.printing import print_tables
from app.errors import InvalidRequest


def train(
    corpus: Annotated[Path, typer.Argument(help="One folder per speaker.")],
    model: Annotated[str, typer.Option(help="The kind, such as neural, gmm, gaussian or fbm.")],
    name: Annotated[
        str | None,
        typer.Option(help="Its name in the data folder. Default: the kind, replacing our model."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write the model folder here, not in the data folder.")
    ] = None,
    calibrate: Annotated[
        Path | None,
        typer.Option(help="Other speakers, to set thresholds on. Default: a part of the corpus."),
    ] = None,
    channel: Channel = None,
    noise: Noise = None,
    rooms: Rooms = None,
    microphones: Microphones = None,
    recipe: Annotated[
        Literal["tuned", "paper"], typer.Option(help="Our parameters, or exactly the paper's.")
    ] = "tuned",
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a parameter; repeatable."),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps of a network.")] = None,
    seed: Seed = 0,
) -> None:
    """Train a network or a background model, with its cohort and thresholds.

    An interrupted network resumes when the command is repeated.
    """
    from app.lab.calibration.report import error_rate_table
    from app.lab.conditions import Sounds
    from app.lab.training.folders import folder_for
    from app.lab.training.run import Training, parameters_for
    from app.settings import load_settings

    if name and output:
        raise InvalidRequest("Give --name or --output, not both: a folder's name is its model's.")
    parameters = parameters_for(model, recipe, parse_overrides(overrides or []), steps)
    destination = output or folder_for(name or model, load_settings().data_dir)
    training = Training(
        model, corpus, calibrate, Sounds.read(noise, rooms, microphones), seed, parameters, channel
    )
    calibration = training.run(destination)
    print_tables([error_rate_table(destination.name, calibration)])
    typer.echo(f"Wrote {typer.format_filename(destination)}.")
    if not output:
        typer.echo(
            f"To use it, have {destination.name} in VOXPRINT_MODELS and restart the service, "
            "which rebuilds the voiceprints from stored speech."
        )
