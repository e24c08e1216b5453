import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from app.errors import VoxprintError
from app.lab.papers.santana import is_clearly_lower
from app.lab.papers.words import VOCABULARY, read_words
from tests.lab.corpora import in_sessions, run, shifted_voices, write


def speech_commands(root):
    """Laid out as downloaded. Each voice's "words" are slices of its sentences."""
    for name, recordings in shifted_voices([100]).items():
        for index, word in enumerate(VOCABULARY):
            for take, samples in enumerate(recordings):
                write(root / word / f"{name}_nohash_{take}.wav", samples[4000 * index :][:9000])
    write(root / "yes" / "visitor_nohash_0.wav", samples[:9000])
    write(root / "_background_noise_" / "hiss.wav", samples[:9000])
    return root


def test_speech_commands_gives_two_takes_to_enrol_and_the_third_to_test(tmp_path):
    speakers = read_words(speech_commands(tmp_path))
    assert [speaker.name for speaker in speakers] == ["cori100", "john100", "linda100"]
    assert {path.name for path in speakers[0].probes} == {"cori100_nohash_2.wav"}
    assert (len(speakers[0].enrolment), len(speakers[0].probes)) == (20, 10)


def test_both_papers_rerun_on_corpora_as_downloaded(tmp_path):
    readers = in_sessions(tmp_path / "readers", [100])
    background = in_sessions(tmp_path / "background", [85, 115])
    words = speech_commands(tmp_path / "words")
    output = run(
        "papers", "--readers", readers, "--background", background, "--words", words
    ).stdout
    assert "Table 1" in output and "Figure 3" in output

    folder = Path("paper-results")
    assert (
        len(list(folder.glob("*.png"))) == (folder / "report.html").read_text().count("<img") == 4
    )
    second, first = json.loads((folder / "results.json").read_text()).values()
    assert len(second["table_1"]) == 2 * 2 * 3
    # Each speaker's two short utterances are joined into one probe.
    assert {row["probes"] for row in second["table_1"] if row["seconds"] == 20} == {3}
    assert all(row["top1"] == 1 for row in second["table_1"] if row["model"] == "GMM-32")
    assert second["costs"]["GMM-32"]["voiceprint_numbers"] == 32 * 15
    assert first["identifications"] == 30
    accuracy = {
        row["n_cepstra"]: row["with_fractal"]
        for row in first["figure_3"]
        if row["protocol"] == "One model per speaker"
    }
    assert accuracy[3] < accuracy[17] > 0.8


def test_missing_or_unsuitable_corpora_are_explained(tmp_path):
    with pytest.raises(VoxprintError, match="--readers, --words or both"):
        run("papers")
    write(tmp_path / "few" / "yes" / "a_nohash_0.wav", [0.0])
    with pytest.raises(VoxprintError, match="whole of Speech Commands"):
        run("papers", "--words", tmp_path / "few")


@pytest.mark.parametrize(("other_eer", "is_lower"), [(0.168, False), (0.22, False), (0.3, True)])
def test_a_lead_inside_either_interval_does_not_count(other_eer, is_lower):
    one = SimpleNamespace(eer=0.153, intervals={"eer": (0.09, 0.21)})
    other = SimpleNamespace(eer=other_eer, intervals={"eer": (other_eer - 0.09, other_eer + 0.07)})
    assert is_clearly_lower(one, other, "eer") is is_lower
    assert not is_clearly_lower(other, one, "eer")
