"""Reads tables as spreadsheets save them, and writes CSV that they open safely.

Nothing numeric is imported, so that the command-line client starts quickly.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_path

from app.errors import SetupError

_DELIMITERS = "\t|;, "
_N_SAMPLE_LINES = 200
# Where semicolons separate cells, a spreadsheet starts one after each, even inside quotes.
_FORMULA_START = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@\t\r])')


def read_rows(path: Path, is_understood: Callable[[list[str]], object]) -> list[list[str]]:
    """The cells of each line, parted by the delimiter that leaves most rows understood."""
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise SetupError(f"{path} is not text. Save it as tab-separated text, in UTF-8.")
    lines = str(text).splitlines()

    def n_understood(delimiter: str) -> int:
        return sum(bool(is_understood(_cells(line, delimiter))) for line in lines[:_N_SAMPLE_LINES])

    delimiter = max(_DELIMITERS, key=n_understood)
    return [_cells(line, delimiter) for line in lines]


@contextmanager
def csv_rows(path: Path) -> Iterator[Callable[[Iterable[object]], None]]:
    """A function that adds a row. Each line reaches the file at once, in case the run is cut."""
    # Without the byte-order mark, Excel takes UTF-8 for a local code page.
    with path.open("w", buffering=1, newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_STRINGS)
        yield lambda row: writer.writerow(
            _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell for cell in row
        )


def _cells(line: str, delimiter: str) -> list[str]:
    """Of one line, so that a stray quote in a name costs one row at most."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]
