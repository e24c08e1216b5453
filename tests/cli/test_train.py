import json

import numpy as np
import pytest
import soundfile

from app.audio.band import as_band
from app.audio.recording import speech_in
from app.audio.speech import Band
from app.errors import SetupError, VoxprintError
from app.lab.degrade import fixed_line
from app.lab.training import backend
from app.models.registry import find_model
from app.scoring.scorer import Scorer
from app.settings import load_settings
from tests.clips import by_telephone, samples_of
from tests.lab.corpora import run, three_speakers, write

SMALL = ["--model", "gmm", "--set", "n_components=4", "--set", "nuisance_rank=0"]


def narrow_threshold(folder):
    """For john-2 against john-1, both in the telephone band."""
    scorer = Scorer.load(folder)
    enrolment, probe = (
        scorer.measure(as_band(speech_in(samples_of(name)), Band.NARROW))
        for name in ("john-1", "john-2")
    )
    index = scorer.calibration.bands[Band.NARROW].degradation_index
    exposure = probe.degradation[index] * enrolment.degradation[index]
    lengths = probe.seconds, enrolment.seconds
    return scorer.calibration.thresholds(Band.NARROW, *lengths, 0.01, exposure).item()


def test_a_trained_model_is_served_under_its_name(thirty_voices, start):
    output = run("train", thirty_voices, *SMALL, "--name", "mine").output
    assert "error rates on speakers left out" in output
    folder = find_model("mine", load_settings().data_dir)
    assert [path.name for path in folder.parent.iterdir()] == ["mine"]
    assert json.loads((folder / "model.json").read_text())["parameters"]["n_components"] == 4
    assert Scorer.load(folder).calibration.speakers == 20

    client = start(models=["mine"])
    client.enrol("john", "john-1", force=True)
    assert client.verify("john", "john-2")["score"] > client.verify("john", "linda-2")["score"]


def test_a_failed_run_leaves_the_old_model_alone(thirty_voices, tmp_path, monkeypatch):
    folder = tmp_path / "models" / "old"
    folder.mkdir(parents=True)
    (folder / "model.json").write_text("as it was")

    def interrupt(*_):
        raise OSError("disk full")

    monkeypatch.setattr(backend, "save_cohort", interrupt)
    with pytest.raises(OSError, match="disk full"):
        run("train", thirty_voices, *SMALL, "--output", folder)
    assert [path.name for path in folder.parent.rglob("*")] == ["old", "model.json"]
    assert (folder / "model.json").read_text() == "as it was"


def test_a_folder_of_other_files_is_never_replaced(thirty_voices, tmp_path):
    (tmp_path / "notes.txt").write_text("precious")
    with pytest.raises(SetupError, match="not a model folder"):
        run("train", thirty_voices, *SMALL, "--output", tmp_path)
    assert (tmp_path / "notes.txt").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "svm"], "no kind of model"),
        (["--model", "gmm", "--name", "../up"], "cannot name a model"),
        (["--model", "gmm", "--set", "colour=red"], "colour"),
        (["--model", "gmm", "--set", "n_components=0"], "n_components"),
        (["--model", "gmm", "--steps", "5"], "for a network"),
        (["--model", "neural", "--recipe", "paper"], "classical"),
    ],
)
def test_bad_options_are_named(thirty_voices, options, message):
    with pytest.raises(VoxprintError, match=message):
        run("train", thirty_voices, *options)


def test_cohort_and_trials_share_no_speaker(thirty_voices, tmp_path):
    others, tested = backend.split_speakers(thirty_voices, thirty_voices)
    assert (len(others), len(tested)) == (10, 20)
    assert not set(others) & set(tested)
    for speaker in tested[:3]:
        (tmp_path / speaker.name).symlink_to(thirty_voices / speaker.name)
    others, _ = backend.split_speakers(thirty_voices, tmp_path)
    assert len(others) == 27


@pytest.mark.parametrize("command", ["calibrate", "train"])
def test_too_few_speakers_are_refused(tmp_path, command):
    with pytest.raises(SetupError, match="at least 20"):
        run(command, three_speakers(tmp_path / "few"), "--model", "gmm")


@pytest.mark.parametrize("database_url", [None])
def test_a_model_fitted_to_calls_hears_everything_as_a_call(thirty_voices, tmp_path, start, caplog):
    for path in thirty_voices.glob("*/*.wav"):
        call = tmp_path / "calls" / path.relative_to(thirty_voices)
        write(call, fixed_line(soundfile.read(path, dtype="float32")[0]))
    run("train", tmp_path / "calls", *SMALL, "--name", "calls")
    assert "telephone band" in caplog.text

    client = start(models=["calls"])
    assert client.identify("john-2")["speaker_id"] is None
    client.enrol("john", "john-1", force=True)
    client.enrol("linda", "linda-1", force=True)
    wideband = client.verify("john", "john-2", dry_run=True)
    by_line = client.verify("john", by_telephone("john-2"), dry_run=True)
    assert wideband["raw_score"] == pytest.approx(by_line["raw_score"], rel=0.2)
    folder = find_model("calls", load_settings().data_dir)
    assert wideband["threshold"] == pytest.approx(narrow_threshold(folder), abs=0.001)
    assert client.identify("john-2")["candidates"][0]["score"] == wideband["score"]
    assert client.upload("/compare", "john-1", "john-2").json()["score"] == wideband["score"]
    assert client.upload("/speakers/john/samples", "john-3").status_code == 201

    # A line adds degradation, and the allowance for that is all that parts the two thresholds.
    calibration = json.loads((folder / "calibration.json").read_text())
    calibration["bands"]["narrow"]["exposure_weight"] = 0
    (folder / "calibration.json").write_text(json.dumps(calibration))
    client = start(models=["calls"])
    wideband = client.verify("john", "john-2", dry_run=True)
    by_line = client.verify("john", by_telephone("john-2"), dry_run=True)
    assert wideband["threshold"] == pytest.approx(by_line["threshold"], abs=0.1)


def test_both_sexes_set_the_thresholds_however_the_folders_sort(tmp_path):
    for index in range(40):
        for name in ("1.wav", "2.wav"):
            write(tmp_path / f"{index:02}" / name, np.zeros(100 + index))
    rows = [f"{index:02}\t{'FM'[index >= 20]}" for index in range(40)]
    (tmp_path / "speakers.tsv").write_text("\n".join(rows))
    for half in backend.split_speakers(tmp_path, tmp_path):
        assert [each.sex for each in half].count("F") == 10
