"""`voxprint keys`: works on the data folder and the database, so the service need not run."""

from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated

import typer

from app.cli.printing import print_table

keys = typer.Typer(help="Show, issue, revoke and rotate keys.", no_args_is_help=True)


@keys.command()
def show(
    encryption: Annotated[bool, typer.Option("--encryption", help="The encryption key.")] = False,
) -> None:
    """Print the administrator's key."""
    from app.key_files import administrator_key, encryption_secret
    from app.settings import load_settings

    settings = load_settings()
    typer.echo(encryption_secret(settings) if encryption else administrator_key(settings))


@keys.command()
def create(
    permission: Annotated[
        list[str] | None, typer.Option(help="enrol, verify or identify. Repeat for each.")
    ] = None,
    group: Annotated[str | None, typer.Option(help="Confine the key to one group.")] = None,
    label: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
) -> None:
    """Issue a key and print it, this once. Without permissions it reads models and metrics."""
    from pydantic import ValidationError

    from app.api.forms import KeyForm
    from app.api.problems import invalid_fields
    from app.service.admin import access
    from app.settings import load_settings
    from app.store.database import open_existing_database

    try:
        fields = {"permissions": permission or [], "group": group, "label": label}
        form = KeyForm.model_validate(fields)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
    with closing(open_existing_database(load_settings())) as database:
        key, secret = access.issue_key(
            database, access.ADMINISTRATOR, form.label, form.permissions, form.group
        )
    typer.echo(f"Issued key {key.key_id}. It is not stored, and cannot be shown again.", err=True)
    typer.echo(secret)


@keys.command("list")
def list_keys() -> None:
    """List the keys that were issued."""
    from app.service.admin import access
    from app.settings import load_settings
    from app.store.database import open_existing_database

    with closing(open_existing_database(load_settings())) as database:
        issued = access.list_keys(database)
    print_table(
        ["Id", "Label", "Permissions", "Group", "Issued", "Revoked"],
        [
            [key.key_id, key.label, " ".join(key.permissions), key.group]
            + [
                at and datetime.fromtimestamp(at, UTC).date()
                for at in (key.created_at, key.revoked_at)
            ]
            for key in issued
        ],
    )


@keys.command()
def revoke(key_id: str) -> None:
    """Revoke a key, at once and on every replica."""
    from app.service.admin import access
    from app.settings import load_settings
    from app.store.database import open_existing_database

    with closing(open_existing_database(load_settings())) as database:
        access.revoke_key(database, access.ADMINISTRATOR, key_id)
    typer.echo(f"Revoked {key_id}.")


@keys.command()
def rotate(
    encryption: Annotated[
        bool, typer.Option("--encryption", help="Re-encrypt all data under a new key instead.")
    ] = False,
) -> None:
    """Replace the administrator's key. Stop the service first, and start it afterwards."""
    from app.cli import rotation
    from app.settings import load_settings

    replace = rotation.replace_encryption_key if encryption else rotation.replace_administrator_key
    typer.echo(replace(load_settings()))
