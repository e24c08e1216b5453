import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.lab.evaluation.plan import read_trial_list
from app.lab.spreadsheets import csv_rows


@pytest.mark.parametrize(
    "text",
    [
        "1 ann/1.wav ann/2,b.wav\n0  ann/1.wav  bob/1.wav\n",
        "1 {root}/ann/1.wav {root}/ann/2,b.wav\n0 {root}/ann/1.wav {root}/bob/1.wav\n",
        "ann/1.wav ann/2,b.wav target\nann/1.wav ./bob/1.wav nontarget\n",
        'label,enrol,test\r\n1.0,ann/1.wav,"ann/2,b.wav"\r\n0.0,ann/1.wav,bob/1.wav\r\n,,\r\n',
        '"Enrol";"Test";"Same"\nann/1.wav;ann/2,b.wav;TRUE;\nann/1.wav;bob/1.wav;FALSE;\n',
    ],
)
def test_trial_lists_as_people_save_them(tmp_path, text):
    for name in ("ann/1.wav", "ann/2,b.wav", "bob/1.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "trials").write_text(text.format(root=tmp_path))
    plan = read_trial_list(tmp_path / "trials", tmp_path)
    assert [(each.speaker, *each.files) for each in plan.enrolments] == [
        ("ann", tmp_path / "ann/1.wav")
    ]
    assert [(each.speaker, *each.claims.values()) for each in plan.probes] == [
        ("ann", True),
        ("bob", False),
    ]


@settings(derandomize=True, max_examples=300)
@given(st.text('a1ë;,"=+-@ \t\n', max_size=8))
def test_text_is_no_formula_whichever_character_separates_cells(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with csv_rows(path) as write:
        write(["x", text, -1.5])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    for delimiter in ";\t,":
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file, delimiter=delimiter))
        assert not any(c.startswith(tuple("=+-@")) for row in rows for c in row if c != "-1.5")
    assert [[cell.replace("'", "") for cell in row] for row in rows] == [["x", text, "-1.5"]]
