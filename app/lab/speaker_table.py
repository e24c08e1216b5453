"""Each speaker's sex, from `speakers.tsv` or from LibriSpeech's own `SPEAKERS.TXT`."""

import csv
import logging
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from charset_normalizer import from_path

from app.errors import SetupError

_SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}
_SPEAKER_HEADINGS = ("speaker", "speaker_id", "speaker id", "id")
_SEX_HEADINGS = ("sex", "gender")

logger = logging.getLogger(__name__)


def read_sexes(root: Path, names: Sequence[str]) -> dict[str, str]:
    """The sex, F or M, of those of `names` that the table covers."""
    tables = [root / "speakers.tsv", root / "SPEAKERS.TXT", root.resolve().parent / "SPEAKERS.TXT"]
    table = next((path for path in tables if path.is_file()), None)
    listed = _parse(read_text(table)) if table else {}
    # A spreadsheet turns the speaker 0042 into 42.
    found = {name: listed.get(_key(name)) or listed.get(name.lstrip("0") or "0") for name in names}
    if table == tables[0] and not any(found.values()):
        logger.warning(
            "%r gives no speaker's sex. It needs a column `speaker` with the folders' names, such "
            "as %r, and a column `sex` with F or M.",
            str(table),
            names[0],
        )
    return {name: sex for name, sex in found.items() if sex}


def read_text(path: Path) -> str:
    """In any of the encodings that spreadsheets save."""
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise SetupError(f"{path} is not text. Save it as tab-separated text, in UTF-8.")
    return str(text)


def _parse(text: str) -> dict[str, str]:
    """The columns are found by their headings; without headings they are the first two."""
    delimiter = max("\t|;,", key=text.count)
    # Line by line, so that a stray quote in a name costs one row at most.
    lines = (next(csv.reader([line], delimiter=delimiter)) for line in text.splitlines())
    rows = [[cell.strip() for cell in cells] for cells in lines]
    lowered = ([cell.lower() for cell in row] for row in rows)
    headings = next((row for row in lowered if set(row) & set(_SEX_HEADINGS)), [])
    speaker = next((headings.index(word) for word in _SPEAKER_HEADINGS if word in headings), 0)
    sex = next((headings.index(word) for word in _SEX_HEADINGS if word in headings), 1)
    return {
        _key(row[speaker]): _SEXES[row[sex].lower()]
        for row in rows
        if len(row) > max(speaker, sex) and row[sex].lower() in _SEXES
    }


def _key(name: str) -> str:
    """macOS spells the accented letters of a folder's name in its own way."""
    return unicodedata.normalize("NFC", name)
