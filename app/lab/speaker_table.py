"""Each speaker's sex, from `speakers.tsv` or from LibriSpeech's own `SPEAKERS.TXT`."""

import logging
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from app.lab.spreadsheets import read_rows

_SEXES = dict.fromkeys(["f", "w", "female", "woman"], "F") | dict.fromkeys(
    ["m", "male", "man"], "M"
)
_SPEAKER_HEADINGS = ("speaker", "speaker_id", "speaker id", "id")
_SEX_HEADINGS = ("sex", "gender")
_MAX_NAMED = 10

logger = logging.getLogger(__name__)


def read_sexes(root: Path, names: Sequence[str]) -> dict[str, str]:
    """The sex, F or M, of those of `names` that the table covers."""
    tables = [root / "speakers.tsv", root / "SPEAKERS.TXT", root.resolve().parent / "SPEAKERS.TXT"]
    if (table := next((path for path in tables if path.is_file()), None)) is None:
        return {}
    listed = _read_columns(table)
    by_key = {_key(name): sex for name, sex in listed.items()}
    found = {name: listed.get(name) or by_key.get(_key(name), "") for name in names}
    sexes = {name: _SEXES[sex] for name, sex in found.items() if sex in _SEXES}
    if table != tables[0]:
        return sexes
    folders = {_key(name) for name in [*names, *(path.name for path in root.iterdir())]}
    unused = [n for n, sex in listed.items() if _key(n) not in folders or sex not in {*_SEXES, ""}]
    if unused or not sexes:
        logger.warning(
            "%r needs a column `speaker` with the folders' names, such as %r, and a column `sex` "
            "with F or M. It gives %d speakers' sex, and %d rows were left out: %r",
            *(str(table), names[0], len(sexes), len(unused), unused[:_MAX_NAMED]),
        )
    return sexes


def _read_columns(table: Path) -> dict[str, str]:
    """Sex by speaker. The columns are found by their headings, or else are the first two."""
    rows = read_rows(table, lambda row: any(cell.lower() in _SEXES for cell in row))
    lowered = ([cell.lower() for cell in row] for row in rows)
    headings = next((row for row in lowered if set(row) & set(_SEX_HEADINGS)), [])
    speaker = next((headings.index(word) for word in _SPEAKER_HEADINGS if word in headings), 0)
    sex = next((headings.index(word) for word in _SEX_HEADINGS if word in headings), 1)
    return {
        row[speaker]: row[sex].lower()
        for row in rows
        if len(row) > max(speaker, sex) and row[speaker] and row[sex].lower() not in _SEX_HEADINGS
    }


def _key(name: str) -> str:
    """macOS spells accented letters in its own way, and a spreadsheet turns 0042 into 42."""
    return unicodedata.normalize("NFC", name).casefold().lstrip("0")
