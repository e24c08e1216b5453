"""Options that the commands which work on a corpus share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from app.errors import InvalidRequest

Channel = Annotated[
    int | None, typer.Option(min=0, help="The speaker's channel in two-channel calls, from 0.")
]
Models = Annotated[
    list[str] | None, typer.Option(help="Repeatable. Default: those of VOXPRINT_MODELS.")
]
Noise = Annotated[
    Path | None,
    typer.Option(exists=True, file_okay=False, help="Noise recordings. Default: synthetic noise."),
]
Rooms = Annotated[
    Path | None,
    typer.Option(exists=True, file_okay=False, help="Rooms' impulse responses, besides simulated."),
]
Microphones = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="The same for microphones.")
]
Seed = Annotated[int, typer.Option(min=0, help="For every random choice.")]


def in_panel(panel: str, text: str, *names: str, **more: Any) -> Any:
    """An option that `--help` shows under a heading."""
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def parse_overrides(overrides: list[str]) -> dict[str, Any]:
    """`NAME=VALUE` pairs. A value is JSON if it can be, and otherwise text."""
    values = {}
    for override in overrides:
        name, equals, text = override.partition("=")
        if not equals:
            raise InvalidRequest(f"--set {override!r} has no value. Write --set NAME=VALUE.")
        try:
            values[name] = json.loads(text)
        except ValueError:
            values[name] = text
    return values
