"""Finds the ONNX file that a user names: on disk, by a known name, or in a hub repository."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import httpx2
import pooch

from app.errors import SetupError

# The hub's client reads this as it loads. Otherwise it reports on the tools that are installed.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

from huggingface_hub import hf_hub_download, model_info
from huggingface_hub.errors import LocalEntryNotFoundError

_TIMEOUT_S = 10


class Pinned(NamedTuple):
    repository: str
    file: str
    revision: str
    sha256: str


KNOWN = {
    "campplus": Pinned(
        "csukuangfj/speaker-embedding-models",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    ),
    "wespeaker-resnet34": Pinned(
        "Wespeaker/wespeaker-resnet34-LM",
        "voxceleb_resnet34_LM.onnx",
        "f0c48c298fd835726c27956a5d617bad7115627e",
        "7bb2f06e9df17cdf1ef14ee8a15ab08ed28e8d0ef5054ee135741560df2ec068",
    ),
    "wespeaker-campplus": Pinned(
        "Wespeaker/wespeaker-voxceleb-campplus-LM",
        "voxceleb_CAM++_LM.onnx",
        "c5e01c6fcffcce160861e7e79782828320192b5c",
        "1068e4ac3a76bb9c769e6816ef30bf89363f6e966f1d938210cb8ed4038f8e93",
    ),
}


def usual_name(source: str) -> str:
    """A known name itself, or else the last part of a repository or path."""
    return Path(source).name.removesuffix(".onnx")


def obtain(source: str, file: str | None, downloads: Path) -> Path:
    """The path of the network. `file` picks one in a repository, and it goes to `downloads`."""
    if Path(source).is_file():
        return Path(source)
    if source in KNOWN:
        pinned = KNOWN[source]
        if file:
            return _download(pinned.repository, file, downloads, pinned.revision)
        return _checked(
            _download(pinned.repository, pinned.file, downloads, pinned.revision), pinned
        )
    # A mistyped path must not be sent to the hub.
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) and not source.lower().endswith(".onnx"):
        return _download(source, file, downloads)
    raise SetupError(
        f"There is no file {source!r}. Give an ONNX file, a hub repository as OWNER/NAME, "
        f"or one of {', '.join(KNOWN)}."
    )


def _checked(path: Path, pinned: Pinned) -> Path:
    if (found := pooch.file_hash(str(path))) != pinned.sha256:
        raise SetupError(
            f"{pinned.file} from {pinned.repository} has the SHA-256 {found}, not {pinned.sha256}. "
            "It is damaged or was replaced. Try again, or with another HF_ENDPOINT."
        )
    return path


def _download(
    repository: str, file: str | None, downloads: Path, revision: str | None = None
) -> Path:
    try:
        file = file or _only_file(repository)
        return Path(hf_hub_download(repository, file, revision=revision, local_dir=downloads))
    # The hub's Xet transport raises RuntimeError.
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:
        # This one blames the connection, whatever its cause was.
        is_vague = isinstance(error, LocalEntryNotFoundError) and error.__cause__
        reason = " ".join(str(error.__cause__ if is_vague else error).split())
        raise SetupError(
            f"Could not download from {repository}: {reason} Check the name and the network "
            "(HF_ENDPOINT names a mirror, HF_TOKEN opens a private repository), or download the "
            "ONNX file elsewhere and give its path."
        ) from None


def _only_file(repository: str) -> str:
    listed = model_info(repository, timeout=_TIMEOUT_S).siblings or []
    files = [each.rfilename for each in listed if each.rfilename.endswith(".onnx")]
    if not files:
        raise SetupError(f"{repository} holds no ONNX file. Choose a repository that does.")
    if len(files) > 1:
        raise SetupError(f"{repository} holds {files}. Choose one with --file.")
    return files[0]
