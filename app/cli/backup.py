"""`voxprint backup` and `voxprint restore`."""

import shutil
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli.printing import counted


def backup(
    file: Annotated[
        Path,
        typer.Argument(dir_okay=False, allow_dash=True, help="A new file, or - for the output."),
    ],
) -> None:
    """Copy the database and the added models to one file, while the service runs."""
    from app.settings import load_settings
    from app.store.backup import back_up
    from app.store.database import open_existing_database

    settings = load_settings()
    models_dir, is_piped = settings.data_dir / "models", str(file) == "-"
    with closing(open_existing_database(settings)) as database:
        if is_piped:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".backup-", dir=settings.data_dir) as folder:
                n_speakers = back_up(database, models_dir, draft := Path(folder) / "backup")
                with draft.open("rb") as whole:
                    shutil.copyfileobj(whole, sys.stdout.buffer)
                sys.stdout.flush()
        else:
            n_speakers = back_up(database, models_dir, file)
    typer.echo(
        f"Backed up {counted(n_speakers, 'speaker')}.\nThe backup does not hold the encryption "
        "key, and cannot be restored without it. Keep the key somewhere else: "
        "`voxprint keys show --encryption` prints it.",
        err=is_piped,
    )


def restore(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A backup, or - for the input.")],
) -> None:
    """Load a backup into an unused database, SQLite or PostgreSQL. Stop the service first.

    The backup's encryption key must be in VOXPRINT_ENCRYPTION_KEY, or in encryption.key in the
    data folder.
    """
    from app.key_files import encryption_secret
    from app.settings import load_settings
    from app.store import backup

    settings = load_settings()
    n_speakers = backup.restore(file, settings, encryption_secret(settings))
    typer.echo(f"Restored {counted(n_speakers, 'speaker')}.")
