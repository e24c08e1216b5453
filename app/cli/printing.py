"""Output for terminals. Names and paths are never taken as markup or escape sequences."""

import json
import re
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from shutil import get_terminal_size

import typer

from app.lab.table import Table

_FIGURE = re.compile(r"[-+\d.,%() ]*( s)?")
_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def plain(text: object) -> str:
    """Spell out the characters that a terminal would obey, or cannot encode."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or character in _DIRECTION_OVERRIDES
        else character
        for character in str(text)
    )


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def note(text: str) -> None:
    typer.echo(plain(text), err=True)


def print_headline(word: str, rest: str, *, is_good: bool) -> None:
    typer.echo(f"{typer.style(word, 'green' if is_good else 'red', bold=True)} {plain(rest)}")


def print_facts(facts: Mapping[str, object]) -> None:
    """One line for each fact that is known, and for each item of a list."""
    for name, fact in facts.items():
        for each in fact if isinstance(fact, list) else [fact]:
            if each is not None:
                typer.echo(f"  {typer.style(f'{name:<10}', dim=True)} {plain(each)}")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """After the first column, those that hold only figures are aligned to the right."""
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    cells = [["" if cell is None else plain(cell) for cell in row] for row in rows]
    grid = Grid(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        is_figures = index and all(_FIGURE.fullmatch(row[index]) for row in cells)
        grid.add_column(Text(heading), justify="right" if is_figures else "left", overflow="fold")
    for row in cells:
        grid.add_row(*map(Text, row))
    # In a pipe, one line for each row, for grep.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as drawn:
        console.print(grid)
    typer.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def print_tables(tables: Iterable[Table]) -> None:
    for table in tables:
        typer.secho(plain(table.title), bold=True)
        print_table(table.headings, table.rows)
        note = textwrap.fill(plain(table.note), get_terminal_size().columns, break_long_words=False)
        typer.secho(f"{note}\n", dim=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: str | None) -> str | None:
    return moment and f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
