"""What a release stored still works. `pin.py` made the folders here, in that release."""

import json
import shutil
import time
import zipfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import soundfile
from alembic import command
from alembic.config import Config

from app.models.registry import read_description, write_description
from app.service.calls.tickets import redeem_ticket
from app.store import tables, tickets
from app.store.database import Session, keyring_row, new_cipher
from app.store.engine import Engine, database_url
from app.store.migrate import SCRIPTS
from tests import clips, operating
from tests.releases import outputs
from tests.releases.pin import MODELS, enrolment
from tests.serving import ENCRYPTION_KEY, bearer, clip, eventually, problem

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
    used = {"linda": clip("linda-2"), "cori": clip("cori-2"), "john": enrolment("john")}
    for voice, audio in used.items():
        assert client.verify(voice, audio)["reasons"] == ["reused_audio"]
        backwards = clips.saved(soundfile.read(BytesIO(audio))[0][::-1])
        assert client.verify(voice, backwards, threshold=-1000)["reasons"] == ["reused_audio"]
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


def test_a_call_and_a_ticket_from_schema_0001_still_open(make_settings, start):
    """Written as release 0.1.0 wrote them: the pinned ones would have expired."""
    settings = make_settings()
    terms = {"model": None, "threshold": None, "false_accept_rate": 0.001, "dry_run": False}
    order = {"call_id": "CA1", "speaker_id": "linda", "is_pinned": True, "terms": terms}
    call = {"call_id": "CA0", "status": "ended", "error": "no_speech"}
    kept = {"group": "staff", "permissions": ["verify"], "call": call}
    cipher, now = new_cipher(ENCRYPTION_KEY), time.time()
    with closing(Engine(database_url(settings))) as engine, engine.write_alone() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(SCRIPTS))
        command.upgrade(config, "0001")
        session = Session(connection, cipher)
        session.insert(tables.changes, {"key": 1, "revision": 0})
        connection.execute(tables.keyring.insert(), keyring_row(cipher))
        row = {"name": "call:CA0", "created_at": now, "answer": json.dumps(kept).encode()}
        session.insert(tables.answers, row)
        stored = json.dumps(["administrator", ["verify"], None, order]).encode()
        tickets.insert(session, "secret", now + 600, stored)

    client = start()
    headers = bearer(client.new_key("verify", group="staff"))
    assert client.get("/calls/CA0", headers=headers).json()["error"] == "no_speech"
    _, redeemed = redeem_ticket(client.app.state.service, "secret", "")
    assert redeemed.options.false_accept_rate == 0.001
