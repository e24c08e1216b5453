"""Finds the ONNX file that a user names: on disk, by a known name, or in a hub repository."""

import os
import re
from pathlib import Path

import httpx2

from app.errors import SetupError

# The hub's client reads this as it loads. Otherwise it reports on the tools that are installed.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

from huggingface_hub import hf_hub_download, model_info
from huggingface_hub.errors import LocalEntryNotFoundError

_TIMEOUT_S = 10

#: Name: (repository, file).
KNOWN = {
    "wespeaker-resnet34": ("Wespeaker/wespeaker-resnet34-LM", "voxceleb_resnet34_LM.onnx"),
    "wespeaker-campplus": ("Wespeaker/wespeaker-voxceleb-campplus-LM", "voxceleb_CAM++_LM.onnx"),
}


def obtain(source: str, file: str | None, downloads: Path) -> Path:
    """The path of the network. `file` picks one in a repository, and it goes to `downloads`."""
    if Path(source).is_file():
        return Path(source)
    if source in KNOWN:
        repository, usual = KNOWN[source]
        return _download(repository, file or usual, downloads)
    # A mistyped path must not be sent to the hub.
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) and not source.lower().endswith(".onnx"):
        return _download(source, file, downloads)
    raise SetupError(
        f"There is no file {source!r}. Give an ONNX file, a hub repository as OWNER/NAME, "
        f"or one of {', '.join(KNOWN)}."
    )


def _download(repository: str, file: str | None, downloads: Path) -> Path:
    try:
        return Path(
            hf_hub_download(repository, file or _only_file(repository), local_dir=downloads)
        )
    except (OSError, ValueError, httpx2.HTTPError) as error:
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
