"""Options that several client commands share. The service checks their values."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.options import in_panel
from app.cli.printing import note
from app.errors import InvalidRequest

_AUDIO, _DECISION, _OUTPUT = "Reading the audio", "Deciding", "Service and output"
DEFAULT_JOBS = 4


Url = Annotated[
    str | None, in_panel(_OUTPUT, "The service.", show_default="VOXPRINT_URL, or local")
]
AsJson = Annotated[bool, in_panel(_OUTPUT, "Print JSON.", "--json")]
Jobs = Annotated[int, in_panel(_OUTPUT, "Requests at a time, for many files.", min=1, max=64)]

Channel = Annotated[int | None, in_panel(_AUDIO, "The channel to use, from 0.")]
StartSeconds = Annotated[float | None, in_panel(_AUDIO, "Use the audio from here.")]
EndSeconds = Annotated[float | None, in_panel(_AUDIO, "Use the audio up to here.")]
Encoding = Annotated[
    str | None, in_panel(_AUDIO, "Without a header: pcm_s16le, pcm_s16be, pcm_f32le, mulaw, alaw.")
]
SampleRate = Annotated[int | None, in_panel(_AUDIO, "Without a header: the rate in Hz.")]

Model = Annotated[str | None, in_panel(_DECISION, "Instead of the service's default model.")]
Threshold = Annotated[float | None, in_panel(_DECISION, "The score to reach.")]
FalseAcceptRate = Annotated[
    float | None,
    in_panel(
        _DECISION,
        "Instead of a threshold: how often a stranger may pass, such as 0.001.",
        "--false-accept-rate",
        "--rate",
    ),
]
DryRun = Annotated[
    bool, in_panel(_DECISION, "Skip the reuse and attempt guards, to try things out.", "--dry-run")
]

_READING = ("channel", "start_seconds", "end_seconds", "encoding", "sample_rate")
_DECIDING = ("model", "threshold", "false_accept_rate", "dry_run")


def request_fields(context: typer.Context, *own: str) -> dict[str, Any]:
    """The command's parameters that are fields of its request: the shared ones, and `own`."""
    names = (*_READING, *_DECIDING, *own)
    return {name: value for name, value in context.params.items() if name in names}


def recordings_in(paths: Sequence[Path]) -> list[Path]:
    """The files that were named, and the audio under the folders that were."""
    from app.lab.corpus import audio_files

    files = []
    for path in paths:
        found = audio_files(path) if path.is_dir() else [path]
        name_skipped(path, found, "it is not audio")
        if not found:
            raise InvalidRequest(f"There are no audio files in {str(path)!r}.")
        files += found
    return list(dict.fromkeys(files))


def name_skipped(folder: Path, taken: Sequence[Path], why: str) -> None:
    """Say which of the folder's files are not used."""
    from app.lab.corpus import visible_files

    for path in sorted(set(visible_files(folder)) - set(taken)):
        note(f"Skipped {str(path)!r}: {why}.")
