"""Where a user's model goes, and how it gets there whole or not at all."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from app.errors import SetupError
from app.models.registry import DESCRIPTION


def folder_for(name: str, data_dir: Path) -> Path:
    """Where a user's model of that name goes."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise SetupError(
            f"{name!r} cannot name a model. Use up to 64 letters, digits, dots, hyphens and "
            "underscores, starting with a letter or digit."
        )
    return data_dir / "models" / name


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `destination` if the block ends without an error."""
    is_replaceable = not destination.exists() or (
        destination.is_dir()
        and ((destination / DESCRIPTION).is_file() or not any(destination.iterdir()))
    )
    if not is_replaceable:
        raise SetupError(f"{destination} exists and is not a model folder. Choose another place.")
    destination = destination.resolve()
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        # The leading dot hides it from the list of models.
        workspace = Path(tempfile.mkdtemp(prefix=".staged-", dir=destination.parent))
    except OSError as error:
        raise SetupError(f"Cannot write in {destination.parent}: {error.strerror}.") from None
    try:
        (workspace / "new").mkdir()
        yield workspace / "new"
        if destination.exists():
            destination.rename(workspace / "old")
        (workspace / "new").rename(destination)
    finally:
        shutil.rmtree(workspace)
