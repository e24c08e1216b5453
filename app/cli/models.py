"""`voxprint models`: see the models on this machine, and add a pretrained network."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import Channel, Noise, Seed
from app.cli.printing import print_tables
from app.errors import SetupError
from app.lab.table import Table

models = typer.Typer(help="List the models, or add a pretrained network.", no_args_is_help=True)


@models.command("list")
def list_models() -> None:
    """Show the shipped and added models, and which of them the service uses."""
    from app.models.registry import SHIPPED, model_folders, read_description
    from app.settings import load_settings

    settings = load_settings()
    uses = dict.fromkeys(settings.models, "yes") | {settings.models[0]: "default"}
    rows = [
        [
            name,
            read_description(folder)[0],
            "shipped" if folder.parent == SHIPPED else "added",
            uses.get(name, "no"),
        ]
        for name, folder in model_folders(settings.data_dir).items()
    ]
    note = f"VOXPRINT_MODELS chooses those in use. Added ones are in {settings.data_dir / 'models'}"
    print_tables([Table("Models", note, ["Name", "Kind", "Origin", "In use"], rows)])


@models.command()
def add(
    source: Annotated[
        str,
        typer.Argument(
            help="wespeaker-resnet34, wespeaker-campplus, a Hugging Face repository "
            "(OWNER/NAME), or an ONNX file."
        ),
    ],
    name: Annotated[str, typer.Option(help="What to call it in VOXPRINT_MODELS and in requests.")],
    calibrate: Annotated[
        Path,
        typer.Option(
            help="A corpus of 20 speakers or more, for the thresholds. Your own audio "
            "is best. Otherwise unpack LibriSpeech's dev-clean and dev-other "
            "(https://www.openslr.org/12) in one place, and give the LibriSpeech folder."
        ),
    ],
    file: Annotated[
        str | None, typer.Option(help="Which ONNX file, if the repository has several.")
    ] = None,
    quantise: Annotated[
        bool, typer.Option(help="Run it in eight bits, if its embeddings stay nearly the same.")
    ] = True,
    replace: Annotated[bool, typer.Option("--replace", help="Even if the name is taken.")] = False,
    channel: Channel = None,
    noise: Noise = None,
    seed: Seed = 0,
) -> None:
    """Add a pretrained network, which is more accurate than the shipped one."""
    from app.lab.calibration.report import error_rate_table
    from app.lab.degrade import read_noises
    from app.lab.pretrained.adding import add_network
    from app.lab.training.folders import folder_for
    from app.models.registry import model_folders
    from app.settings import load_settings

    data_dir = load_settings().data_dir
    destination = folder_for(name, data_dir)
    if name in model_folders(data_dir) and not replace:
        raise SetupError(f"There is a model named {name}. Choose another name, or add --replace.")
    noises = read_noises(noise) if noise else ()
    added = add_network(
        source,
        calibrate,
        destination,
        file=file,
        channel=channel,
        quantise=quantise,
        noises=noises,
        seed=seed,
    )
    print_tables([error_rate_table(name, added.calibration)])
    if added.agreement is None:
        typer.echo("It runs as published.")
    else:
        typer.echo(f"It runs in eight bits, and agrees with the original to {added.agreement:.3f}.")
    typer.echo(
        f"Wrote {typer.format_filename(destination)}. To use it, set VOXPRINT_MODELS={name} and "
        "restart the service, which rebuilds the voiceprints from stored speech."
    )
