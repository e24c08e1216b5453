import subprocess
import sys

import pytest

from app.errors import SetupError
from app.lab.corpus import read_corpus


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def roles(root):
    return {
        speaker.name: ([p.name for p in speaker.enrolment], [p.name for p in speaker.probes])
        for speaker in read_corpus(root)
    }


def test_names_decide_and_a_speaker_with_only_probes_is_a_stranger(tmp_path):
    make(tmp_path, "a/Enrollment.WAV", "a/deep/er/probe-1.flac", "a/other.wav", "b/probe.opus")
    assert roles(tmp_path) == {
        "a": (["Enrollment.WAV"], ["probe-1.flac"]),
        "b": ([], ["probe.opus"]),
    }
    assert len(read_corpus(tmp_path)[0].files) == 3


def test_without_names_the_first_session_enrols(tmp_path):
    make(tmp_path, "a/s1/1.wav", "a/s1/2.wav", "a/s2/3.wav", "b/4.wav", "b/5.wav", "c/s1/6.wav")
    assert roles(tmp_path) == {
        "a": (["1.wav", "2.wav"], ["3.wav"]),
        "b": (["4.wav"], ["5.wav"]),
        "c": (["6.wav"], []),
    }


def test_stray_and_hidden_files_are_not_audio(tmp_path):
    make(tmp_path, "a/1.wav", "a/._0.wav", "a/.trash/0.wav", "a/0.txt", "a/Thumbs.db", "loose.wav")
    make(tmp_path, ".git/x.wav", "__MACOSX/a/._1.wav", "notes/readme.md")
    assert roles(tmp_path) == {"a": (["1.wav"], [])}


@pytest.mark.parametrize("given", [".", "dev-clean"])
def test_librispeech_as_downloaded(tmp_path, given):
    make(tmp_path, "dev-clean/84/1/84-1-0.flac", "dev-clean/84/1/84-1.trans.txt")
    make(tmp_path, "dev-clean/84/2/84-2-0.flac", "dev-clean/174/3/174-3-0.flac")
    (tmp_path / "SPEAKERS.TXT").write_text(
        "; Some comment, with commas\n;ID  |SEX| SUBSET |MINUTES| NAME\n"
        "84   | F | dev-clean | 8.02 | A Reader\n174  | M | dev-clean | 8.04 | |Odd|Name\n"
    )
    assert roles(tmp_path / given)["84"] == (["84-1-0.flac"], ["84-2-0.flac"])
    assert {s.name: s.sex for s in read_corpus(tmp_path / given)} == {"84": "F", "174": "M"}


def test_voxceleb_as_downloaded(tmp_path):
    make(tmp_path, "wav/id1/video1/1.wav", "wav/id1/video2/2.wav", "wav/id2/video3/3.wav")
    assert roles(tmp_path) == {"id1": (["1.wav"], ["2.wav"]), "id2": (["3.wav"], [])}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("speaker\tsex\nzoë\tF\n007\tM\n", "utf-8"),
        ("Speaker\tSex\r\nzoë\tf \r\n7\tm\r\n\t\r\n", "utf-8-sig"),
        ('"Gender"\t"Age"\t"Speaker"\r\n"Female"\t30\t"zoë"\r\n"Male"\t\t7\r\n', "utf-16"),
        ("zoë\tF\r007\tM\rnew\r", "cp1252"),
        ("speaker,sex\nZOË,w\n007,M\n", "utf-8"),
        ("speaker;sex\nzoë;F\n007;M\nnew;?\n", "utf-8"),
        ("Our callers, 2024\n\nsex\tspeaker\nF\tzoe\u0308\nM\t007\n", "utf-8"),
    ],
)
def test_speaker_tables_as_spreadsheets_save_them(tmp_path, text, encoding):
    make(tmp_path, "zoë/1.wav", "007/1.wav", "new/1.wav")
    (tmp_path / "speakers.tsv").write_bytes(text.encode(encoding))
    assert {s.name: s.sex for s in read_corpus(tmp_path)} == {"zoë": "F", "007": "M", "new": None}


def test_a_table_that_names_nobody_is_reported(tmp_path, caplog):
    make(tmp_path, "zoe/1.wav")
    (tmp_path / "speakers.tsv").write_text("speaker\tsex\nZoe Smith\tF\n")
    assert read_corpus(tmp_path)[0].sex is None
    assert "such as 'zoe'" in caplog.text


def test_rows_that_cannot_be_used_are_named(tmp_path, caplog):
    make(tmp_path, "ann/1.wav", "bo/1.wav", "cy/1.wav")
    (tmp_path / "speakers.tsv").write_text("speaker\tsex\nann\tF\nbob\tM\ncy\t2\n")
    assert [each.sex for each in read_corpus(tmp_path)] == ["F", None, None]
    assert "['bob', 'cy']" in caplog.text


def test_what_is_not_a_corpus_is_explained(tmp_path):
    with pytest.raises(SetupError, match="not a folder"):
        read_corpus(tmp_path / "missing")
    with pytest.raises(SetupError, match="one folder per speaker"):
        read_corpus(make(tmp_path, "loose.wav"))
    with pytest.raises(SetupError, match="Speech Commands"):
        read_corpus(make(tmp_path, "yes/0a_nohash_0.wav"))


def test_reading_a_corpus_needs_no_numeric_stack():
    check = "import sys, app.lab.corpus; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
