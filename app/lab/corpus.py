"""Reads a corpus: one folder per speaker, with audio at any depth.

Nothing numeric is imported at first, so that the command-line client starts quickly.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from app.errors import SetupError, VoxprintError
from app.lab.speaker_table import read_sexes

# These count as audio even when they cannot be decoded, so that the reason is reported.
_AUDIO_SUFFIXES = frozenset(
    {".3gp", ".aac", ".aif", ".aifc", ".aiff", ".amr", ".au", ".caf", ".flac", ".m4a", ".mka"}
    | {".mp3", ".mp4", ".oga", ".ogg", ".opus", ".sph", ".wav", ".wave", ".weba", ".webm", ".wma"}
    | {".al", ".alaw", ".g711", ".g722", ".g729", ".gsm", ".mulaw", ".pcm", ".pcma", ".pcmu"}
    | {".raw", ".sln", ".sln16", ".ul", ".ulaw", ".avi", ".mkv", ".mov"}
)
_VOXCELEB_WRAPPERS = (["wav"], ["aac"])


@dataclass(frozen=True)
class Speaker:
    """One speaker's audio files, in a fixed order. A stranger has no `enrolment`."""

    name: str
    sex: str | None  # "F" or "M"
    files: tuple[Path, ...]
    enrolment: tuple[Path, ...]
    probes: tuple[Path, ...]
    #: The channel that holds their voice, in files that have several.
    channel: int | None = None


def read_corpus(root: Path, channel: int | None = None) -> list[Speaker]:
    """Every speaker under `root` who has audio, sorted by name."""
    if not root.is_dir():
        raise SetupError(f"{root} is not a folder. Give a corpus: one folder per speaker.")
    folders = {folder: files for folder in _speaker_folders(root) if (files := audio_files(folder))}
    if not folders:
        raise SetupError(
            f"No folder in {root} holds audio. A corpus is one folder per speaker, "
            f"such as {root / 'alice' / 'enrol.wav'}."
        )
    if any("_nohash_" in files[0].name for files in folders.values()):
        raise SetupError(
            f"{root} looks like Speech Commands, whose folders are words, not speakers. "
            "`voxprint papers --words` reads it as it is."
        )
    sexes = read_sexes(root, [folder.name for folder in folders])
    speakers = [
        Speaker(folder.name, sexes.get(folder.name), tuple(files), *_split(folder, files), channel)
        for folder, files in folders.items()
    ]
    return sorted(speakers, key=lambda speaker: speaker.name)


def audio_files(folder: Path) -> list[Path]:
    """The files under a folder that are named as audio, or that hold some whatever their name."""
    return [
        path
        for path in visible_files(folder)
        if path.suffix.lower() in _AUDIO_SUFFIXES or _holds_audio(path)
    ]


def visible_files(folder: Path) -> list[Path]:
    """At any depth, sorted. Hidden files and folders are left out."""
    found = []
    for parent, children, names in os.walk(folder, followlinks=True):
        children[:] = [child for child in children if not child.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def _holds_audio(path: Path) -> bool:
    from app.audio.containers import read_frames

    if path.is_file():  # Opening a pipe would wait for ever.
        with suppress(VoxprintError, OSError), path.open("rb") as file:
            return any(read_frames(file))
    return False


def _speaker_folders(root: Path) -> list[Path]:
    """LibriSpeech unpacks with its subsets above the speakers, and VoxCeleb with `wav` or `aac`."""
    folders = _subfolders(root)
    is_librispeech = (root / "SPEAKERS.TXT").is_file() and not any(
        folder.name.isdigit() for folder in folders
    )
    if is_librispeech or [folder.name for folder in folders] in _VOXCELEB_WRAPPERS:
        return [speaker for folder in folders for speaker in _subfolders(folder)]
    return folders


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def _split(folder: Path, files: list[Path]) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """(enrolment, probes): by name if any file is named for it, else the first session enrols."""
    enrolment = tuple(path for path in files if path.name.lower().startswith("enrol"))
    probes = tuple(path for path in files if path.name.lower().startswith("probe"))
    if enrolment or probes:
        return enrolment, probes
    sessions = _sessions(folder, files)
    return (
        tuple(path for path in files if sessions[path] == sessions[files[0]]),
        tuple(path for path in files if sessions[path] != sessions[files[0]]),
    )


def _sessions(folder: Path, files: list[Path]) -> dict[Path, Path]:
    """A session is a subfolder (a chapter, a video). A file outside any is a session by itself."""
    return {path: path if path.parent == folder else path.parent for path in files}
