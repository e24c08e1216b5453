"""What a release stored still works. `pin.py` made the folders here, in that release."""

import json
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from app.models.registry import read_description, write_description
from tests import clips, operating
from tests.releases import outputs
from tests.releases.pin import MODELS, enrolment
from tests.serving import eventually, problem

RELEASE = Path(__file__).with_name("0.1.0")
ANSWERS = json.loads((RELEASE / "answers.json").read_text())
SHIPPED = ["neural", "gmm", "gaussian", "fbm"]

sqlite_only = pytest.mark.parametrize("database_url", [None])


@pytest.fixture
def data(tmp_path):
    """The release's database, as an upgrade finds it."""
    (tmp_path / "data").mkdir()
    shutil.copy(RELEASE / "voxprint.db", tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def restored(tmp_path, database_url):
    operating.output(tmp_path / "data", "restore", RELEASE / "backup", database_url=database_url)


def statuses(client):
    eventually(lambda: not any(m["rebuilding"] for m in client.get("/models").json()["models"]))
    return {model["name"]: model for model in client.get("/models").json()["models"]}


@pytest.mark.parametrize("folder", outputs.FOLDERS, ids=lambda folder: folder.name)
def test_what_a_model_computes_changes_only_with_its_fingerprint(folder):
    pinned = json.loads(outputs.PATH.read_text())
    for fingerprint, values in outputs.outputs_of(folder).items():
        assert fingerprint in pinned, "a new fingerprint: run `python -m tests.releases.outputs`"
        scale = np.abs(pinned[fingerprint])[:, :6].max()
        np.testing.assert_allclose(values, pinned[fingerprint], rtol=0.01, atol=0.003 * scale)


def test_a_backup_gives_the_same_voices_under_every_model(restored, start):
    client = start(models=list(MODELS))
    assert client.get("/speakers").json()["speakers"] == ANSWERS["speakers"]
    assert client.get("/audit").json()["events"] == ANSWERS["audit"]
    for model, by_voice in ANSWERS["verifications"].items():
        for voice, before in by_voice.items():
            now = client.verify(voice, f"{voice}-3", model=model, dry_run=True)
            assert now["raw_score"] == pytest.approx(before["raw_score"], abs=2e-3), (model, voice)


@sqlite_only
def test_a_database_keeps_its_keys_speakers_and_traces(data, start):
    client, key = start(models=SHIPPED), ANSWERS["keys"]["staff"]
    assert client.verify("linda", "linda-3", key=key)["accepted"]
    assert problem(client.upload("/verify", "john-2", speaker_id="john", key=key))[0] == 404
    assert client.verify("cori", "cori-3")["accepted"]
    for voice, audio in (("linda", "linda-2"), ("cori", "cori-2"), ("john", enrolment("john"))):
        assert client.verify(voice, audio)["reasons"] == ["reused_audio"]
    statuses(client)
    assert client.identify("john-3")["speaker_id"] == "john"
    with zipfile.ZipFile(BytesIO(client.get("/speakers/cori/export").content)) as archive:
        json.loads(archive.read("derived.json"), parse_constant=pytest.fail)


@sqlite_only
def test_new_weights_wait_for_speakers_whose_speech_was_not_kept(data, start):
    client = start(keep_audio=False)
    models = statuses(client)
    assert list(models) == ["neural", "neural-next"] and models["neural"]["default"]
    assert "earlier weights" in models["neural"]["notices"][0]
    assert models["neural-next"]["enrolment_needed"] == ["cori"]

    assert client.upload("/speakers/cori/samples", "cori-1", method="PUT").is_success
    later = start()
    assert statuses(later) == {"neural": statuses(later)["neural"] | {"notices": []}}
    assert statuses(later)["neural"]["fingerprint"] == models["neural-next"]["fingerprint"]
    assert later.verify("cori", "cori-3")["accepted"]


def test_an_added_network_becomes_the_default_only_if_it_loses_nobody(data):
    shutil.copytree(outputs.SHIPPED / "neural", data / "models" / "later")
    kind, parameters = read_description(data / "models" / "later")
    write_description(data / "models" / "later", kind, parameters, default_since=1)
    with operating.service(data, models=None) as service:
        assert service.verify("cori", "cori-3")["model"] == "neural"
        assert "not the default yet" in statuses(service)["later"]["notices"][0]
        service.delete("/speakers/cori")
    with operating.service(data, models=None) as service:
        assert service.verify("linda", "linda-3")["model"] == "later"


@sqlite_only
def test_outdated_thresholds_are_named_and_keep_strangers_out(restored, start, tmp_path):
    client = start(models=list(MODELS))
    outdated = [n for n, m in statuses(client).items() if "share a room" in " ".join(m["notices"])]
    assert outdated == ["gmm", "trained", "added"]
    client.enrol("noisy", clips.in_hiss("cori-1", seed=1), force=True)
    for model in outdated:
        answer = client.verify("noisy", clips.in_hiss("linda-2", seed=2), model=model, dry_run=True)
        assert not answer["match"], model
    with operating.service(tmp_path / "data", models="trained") as service:
        assert "voxprint calibrate CORPUS --model trained" in service.log.read_text()
