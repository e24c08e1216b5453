import shutil

import numpy as np
import pytest
import soundfile

from app.cli.calibrate import current_scorer
from app.errors import InvalidRequest, SetupError
from app.settings import load_settings
from tests.lab.corpora import run
from tests.serving import ENCRYPTION_KEY


def test_a_running_service_follows_calibrate_and_its_reset(
    thirty_voices, start, database_url, monkeypatch
):
    client = start()
    client.enrol("john", "john-1")
    monkeypatch.setenv("VOXPRINT_MODELS", "neural")
    monkeypatch.setenv("VOXPRINT_ENCRYPTION_KEY", ENCRYPTION_KEY)
    monkeypatch.setenv("VOXPRINT_DATABASE_URL", database_url or "")
    before = client.verify("john", "john-2", dry_run=True)

    assert "the old threshold" in run("calibrate", thirty_voices).output
    after = client.verify("john", "john-2", dry_run=True)
    assert after["threshold"] != before["threshold"]
    assert after["raw_score"] == before["raw_score"]
    assert current_scorer("neural", load_settings()).calibration.speakers == 30

    assert "calibration of neural" in run("calibrate", "--reset").output
    assert "no calibration" in run("calibrate", "--reset").output
    assert client.verify("john", "john-2", dry_run=True)["threshold"] == before["threshold"]


def test_a_dry_run_skips_bad_files_and_creates_nothing(thirty_voices, tmp_path, caplog):
    copy = shutil.copytree(thirty_voices, tmp_path / "copy")
    speakers = sorted(copy.iterdir())
    (speakers[0] / "probe.wav").write_text("not audio")
    soundfile.write(speakers[1] / "enrol.wav", np.zeros(16_000), 16_000)
    assert "Nothing was saved" in run("calibrate", copy, "--model", "gmm", "--dry-run").output
    assert caplog.text.count("Left out") == 2
    assert not load_settings().data_dir.exists()


def test_calibrate_needs_a_corpus_or_reset(thirty_voices):
    for arguments in ([], [thirty_voices, "--reset"]):
        with pytest.raises(InvalidRequest, match="or else --reset"):
            run("calibrate", *arguments)


def test_a_reset_in_the_wrong_data_folder_is_no_success():
    with pytest.raises(SetupError, match="no database"):
        run("calibrate", "--reset", "--model", "gmm")
    assert not load_settings().data_dir.exists()


def test_a_mislabelled_corpus_is_not_saved(thirty_voices, tmp_path):
    folders = sorted(thirty_voices.iterdir())
    for own, other in zip(folders, np.random.default_rng(0).permutation(folders), strict=True):
        shutil.copytree(own, tmp_path / "mixed" / own.name)
        shutil.copy(other / "probe.wav", tmp_path / "mixed" / own.name)
    with pytest.raises(SetupError, match="hardly tell"):
        run("calibrate", tmp_path / "mixed", "--model", "gmm")
    assert not load_settings().data_dir.exists()
