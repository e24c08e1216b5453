"""`voxprint models`: see the models on this machine, and add a pretrained network."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli.options import Channel, Microphones, Noise, Rooms, Seed
from app.cli.printing import print_tables
from app.errors import SetupError
from app.lab.table import Table

models = typer.Typer(help="List the models, or add a pretrained network.", no_args_is_help=True)


@models.command("list")
def list_models() -> None:
    """Show the shipped and added models, and which of them the service uses."""
    from app.models.registry import SHIPPED, model_folders, models_in_use, read_description
    from app.settings import load_settings

    settings = load_settings()
    in_use = models_in_use(settings)
    uses = dict.fromkeys(in_use, "yes") | {in_use[0]: "default"}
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
            help="campplus, wespeaker-resnet34, wespeaker-campplus, a Hugging Face repository "
            "(OWNER/NAME), or an ONNX file."
        ),
    ],
    name: Annotated[
        str | None, typer.Option(help="What to call it. Default: the last part of SOURCE.")
    ] = None,
    calibrate: Annotated[
        Path | None,
        typer.Option(
            help="A corpus of 20 speakers or more, for the thresholds. Your own audio is best. "
            "Default: LibriSpeech's development sets, a download of 650 MB."
        ),
    ] = None,
    default: Annotated[
        bool, typer.Option(help="Make it the default model, unless VOXPRINT_MODELS is set.")
    ] = True,
    file: Annotated[
        str | None, typer.Option(help="Which ONNX file, if the repository has several.")
    ] = None,
    quantise: Annotated[
        bool, typer.Option(help="Run it in eight bits, if its embeddings stay nearly the same.")
    ] = True,
    replace: Annotated[bool, typer.Option("--replace", help="Even if the name is taken.")] = False,
    channel: Channel = None,
    noise: Noise = None,
    rooms: Rooms = None,
    microphones: Microphones = None,
    seed: Seed = 0,
) -> None:
    """Add a pretrained network, which is more accurate than the shipped one."""
    from app.lab.calibration.report import error_rate_table
    from app.lab.conditions import Sounds
    from app.lab.pretrained.adding import add_network
    from app.lab.pretrained.librispeech import fetch_librispeech
    from app.lab.pretrained.sources import usual_name
    from app.lab.training.folders import folder_for
    from app.models.registry import model_folders, models_in_use
    from app.settings import load_settings

    settings, name = load_settings(), name or usual_name(source)
    data_dir = settings.data_dir
    destination = folder_for(name, data_dir)
    if name in model_folders(data_dir) and not replace:
        raise SetupError(f"There is a model named {name}. Choose another name, or add --replace.")
    with ExitStack() as cleanup:

        def corpus() -> Path:
            if calibrate:
                return calibrate
            # Not the system's temporary folder, which is often small and held in memory.
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch = cleanup.enter_context(TemporaryDirectory(prefix=".corpus-", dir=data_dir))
            return fetch_librispeech(
                settings.librispeech_url, data_dir / "downloads", Path(scratch)
            )

        added = add_network(
            source,
            corpus,
            destination,
            as_default=default,
            file=file,
            channel=channel,
            quantise=quantise,
            sounds=Sounds.read(noise, rooms, microphones),
            seed=seed,
        )
    print_tables([error_rate_table(name, added.calibration)])
    if added.agreement is None:
        typer.echo("It runs as published.")
    else:
        typer.echo(f"It runs in eight bits, and agrees with the original to {added.agreement:.3f}.")
    first = (
        "" if models_in_use(settings)[0] == name else f"put {name} first in VOXPRINT_MODELS and "
    )
    typer.echo(
        f"Wrote {typer.format_filename(destination)}. To make it the default, {first}restart the "
        "service, which rebuilds the voiceprints from stored speech."
    )
