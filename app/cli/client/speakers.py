"""`voxprint speakers`."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import typer

from app.cli.client import options
from app.cli.client.answers import Answer
from app.cli.client.connection import Connection, connect, speaker_path
from app.cli.printing import counted, local_time, plain, print_facts, print_json, print_table
from app.errors import InvalidRequest

_PAGE_SIZE = 1000

Group = Annotated[str | None, typer.Option(help="This group only.")]
Prefix = Annotated[str | None, typer.Option(help="Ids that start with this only.")]
Limit = Annotated[int | None, typer.Option(min=1, help="At most this many.", show_default="all")]

speakers = typer.Typer(help="List, show, unlock and delete speakers. By itself, it lists them.")


@speakers.callback(invoke_without_command=True)
def _list_by_default(
    context: typer.Context,
    group: Group = None,
    prefix: Prefix = None,
    limit: Limit = None,
    url: options.Url = None,
    as_json: options.AsJson = False,
) -> None:
    if context.invoked_subcommand is None:
        list_speakers(group, prefix, limit, url, as_json)
    elif any(context.params.values()):
        # An ignored --url would delete from the wrong service.
        raise InvalidRequest(f"Put the options after `{context.invoked_subcommand}`.")


@speakers.command("list")
def list_speakers(
    group: Group = None,
    prefix: Prefix = None,
    limit: Limit = None,
    url: options.Url = None,
    as_json: options.AsJson = False,
) -> None:
    """List speakers in order of id."""
    with connect(url, as_json) as service:
        page_size = min(limit or _PAGE_SIZE, _PAGE_SIZE)
        people = list(islice(_every_speaker(service, group, prefix, page_size), limit))
    if as_json:
        print_json(people)
    elif people:
        print_table(["Id", "Name", "Group", "Samples", "Speech", "Enrolled"], map(_row, people))
    else:
        typer.echo("No speakers match." if group or prefix else "Nobody is enrolled yet.")


@speakers.command()
def show(speaker_id: str, url: options.Url = None, as_json: options.AsJson = False) -> None:
    """Show a speaker and their samples."""
    with connect(url, as_json) as service:
        person = service.get(speaker_path(speaker_id))
    if as_json:
        print_json(person)
        return
    n_failed = person["failed_attempts"]
    typer.secho(plain(person["speaker_id"]), bold=True)
    print_facts(
        {
            "Name": person["name"],
            "Group": person["group"],
            "Speech": f"{person['speech_seconds']:.1f} s",
            "Enrolled": local_time(person["created_at"]),
            "Consent": person["consent"],
            "Expires": local_time(person["expires_at"]),
            "Failed": f"{counted(n_failed, 'attempt')} in a row" if n_failed else None,
            "Locked to": local_time(person["locked_until"]),
        }
    )
    typer.echo()
    print_table(
        ["Sample", "Speech", "Band", "Added"],
        [
            (each["sample_id"], _seconds(each), each["band"], local_time(each["created_at"]))
            for each in person["samples"]
        ],
    )


@speakers.command()
def delete(
    speaker_id: str,
    sample: Annotated[str | None, typer.Option(help="Erase only this sample of theirs.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask in a terminal.")] = False,
    url: options.Url = None,
    as_json: options.AsJson = False,
) -> None:
    """Erase a speaker and everything derived from their voice, or one sample."""
    path, what = speaker_path(speaker_id), plain(speaker_id)
    if sample is not None:
        if not sample.isdecimal():
            raise InvalidRequest("A sample's id is a number that `voxprint speakers show` prints.")
        path, what = f"{path}/samples/{sample}", f"sample {sample} of {what}"
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Erase {what} for good?", abort=True, err=True)
    with connect(url, as_json) as service:
        service.delete(path)
    if as_json:
        print_json({"deleted": True, "speaker_id": speaker_id, "sample_id": sample})
    else:
        typer.echo(f"Erased {what}.")


@speakers.command()
def unlock(speaker_id: str, url: options.Url = None) -> None:
    """Forget a speaker's failed attempts, and lift their delay."""
    with connect(url, as_json=False) as service:
        service.delete(f"{speaker_path(speaker_id)}/attempts")
    typer.echo(f"Unlocked {plain(speaker_id)}.")


def _every_speaker(
    service: Connection, group: str | None, prefix: str | None, page_size: int
) -> Iterator[Answer]:
    cursor = ""
    while cursor is not None:
        page = service.get("/speakers", group=group, prefix=prefix, limit=page_size, cursor=cursor)
        yield from page["speakers"]
        cursor = page["next_cursor"]


def _row(person: Answer) -> list[object]:
    details = [person[name] for name in ("speaker_id", "name", "group")]
    return [*details, len(person["samples"]), _seconds(person), local_time(person["created_at"])]


def _seconds(owner: Answer) -> str:
    return f"{owner['speech_seconds']:.1f} s"
