"""Finds model folders and loads the kind of model that each describes."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from app.errors import SetupError
from app.models.protocol import Model
from app.settings import Settings

SHIPPED = Path(__file__).parent / "shipped"
DESCRIPTION = "model.json"

# Named rather than imported, so that a service pays only for the kinds it uses.
KINDS = {
    "neural": "app.models.neural:NeuralModel",
    "gmm": "app.models.gmm:GmmModel",
    "gaussian": "app.models.gaussian:GaussianModel",
    "fbm": "app.models.fbm:FbmModel",
}


def model_folders(data_dir: Path) -> dict[str, Path]:
    """Every model by name. One in the data folder replaces a shipped one of the same name."""
    descriptions = [
        *sorted(SHIPPED.glob(f"*/{DESCRIPTION}")),
        *sorted((data_dir / "models").glob(f"[!.]*/{DESCRIPTION}")),
    ]
    return {path.parent.name: path.parent for path in descriptions}


def models_in_use(settings: Settings) -> list[str]:
    """VOXPRINT_MODELS. Unless that is set, added networks come before them, the latest first."""
    if "models" in settings.model_fields_set:
        return settings.models
    folders = model_folders(settings.data_dir)
    added = [(since, name) for name in folders if (since := _field(folders[name], "default_since"))]
    return list(dict.fromkeys([name for _, name in sorted(added, reverse=True)] + settings.models))


def find_model(name: str, data_dir: Path) -> Path:
    folders = model_folders(data_dir)
    if name not in folders:
        raise SetupError(
            f"There is no model named {name!r}. Choose from {', '.join(folders)}, "
            "or add one with `voxprint models add`."
        )
    return folders[name]


def model_class(kind: str) -> type[Model]:
    return resolve_name(KINDS[kind])


def read_description(folder: Path) -> tuple[str, dict[str, Any]]:
    """The kind of model in a folder, and its parameters."""
    description = json.loads((folder / DESCRIPTION).read_text())
    return description["kind"], description["parameters"]


def predecessor_of(folder: Path) -> Path | None:
    """The folder beside this one that holds the weights which an earlier release gave its name."""
    name = _field(folder, "replaces")
    return folder.with_name(name) if name and folder.with_name(name).is_dir() else None


def write_description(folder: Path, kind: str, parameters: Mapping[str, Any], **more: Any) -> None:
    text = json.dumps({"kind": kind, "parameters": dict(parameters), **more}, indent=2)
    (folder / DESCRIPTION).write_text(text + "\n")


def load_model(folder: Path) -> Model:
    kind, parameters = read_description(folder)
    return model_class(kind)(folder, parameters)


def digest_of(*parts: object) -> str:
    """A fingerprint of files' contents and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            digest.update(part.read_bytes())
        else:
            digest.update(json.dumps(part, sort_keys=True).encode())
    return digest.hexdigest()[:16]


def _field(folder: Path, name: str) -> Any:
    """None too if the description is damaged, which is reported where the model is loaded."""
    try:
        return json.loads((folder / DESCRIPTION).read_bytes())[name]
    except ValueError, KeyError, TypeError:
        return None
