import threading

import pytest
from sqlalchemy import update

from app.errors import Unavailable
from app.service.admin import upkeep
from app.store import tables
from app.store.rotation import rotate
from tests import clips
from tests.serving import eventually, problem

VOICES = ["linda", "john", "cori"]


@pytest.fixture
def may_rebuild(monkeypatch):
    """Holds the background rebuild back until set."""
    event, rebuild_some = threading.Event(), upkeep.rebuild_some
    monkeypatch.setattr(upkeep, "rebuild_some", lambda *a: event.is_set() and rebuild_some(*a))
    return event


def status(client):
    return client.get("/models").json()["models"][0]


def test_a_new_model_is_built_from_kept_speech(start, may_rebuild):
    old, new = start(), start(models=["gmm"])
    for voice in VOICES:
        old.enrol(voice, f"{voice}-1")
    old.enrol("caller", clips.by_telephone("cori-3"))
    new.enrol("fresh", "john-1")

    assert status(new)["rebuilding"] == 4
    rebuilt = new.verify("john", "john-2", dry_run=True)
    assert rebuilt["score"] == new.verify("fresh", "john-2", dry_run=True)["score"]
    assert status(new)["rebuilding"] == 3
    refused = new.upload("/identify", "linda-2")
    assert problem(refused) == (503, "rebuilding") and refused.headers["Retry-After"]

    may_rebuild.set()
    eventually(lambda: status(new)["rebuilding"] == 0)
    assert new.identify("linda-2")["candidates"][0]["speaker_id"] == "linda"
    assert new.identify("linda-2")["searched"] == old.identify("linda-2")["searched"] == 5


def test_a_sample_changed_on_one_replica_reaches_the_others_model(start, may_rebuild):
    old, new = start(), start(models=["gmm"])
    new.enrol("john", "john-1")
    new.enrol("twin", "john-1", "john-2")
    before = new.verify("john", "john-3", dry_run=True)["score"]

    added = old.upload("/speakers/john/samples", "john-2").json()["samples"][1]["sample_id"]
    scores = [candidate["score"] for candidate in new.identify("john-3")["candidates"]]
    assert scores[0] == pytest.approx(scores[1], abs=0.001) and scores[0] != before
    old.delete(f"/speakers/john/samples/{added}")
    assert new.verify("john", "john-3", dry_run=True)["score"] == before


def test_without_kept_speech_a_new_enrolment_is_asked_for(start):
    old, new = start(keep_audio=False), start(models=["gmm"])
    for voice in VOICES:
        old.enrol(voice, f"{voice}-1")
    assert problem(new.upload("/verify", "john-2", speaker_id="john")) == (409, "enrolment_needed")
    eventually(lambda: status(new)["enrolment_needed"] == sorted(VOICES))
    assert problem(new.upload("/identify", "john-2")) == (409, "enrolment_needed")

    new.delete("/speakers/linda")
    new.delete("/speakers/cori")
    assert new.upload("/speakers/john/samples", "john-2", force=True).status_code == 201
    assert new.identify("john-3")["speaker_id"] == "john"


def test_damaged_speech_is_named_and_holds_up_nothing_else(start):
    old = start()
    old.enrol("linda", "linda-1")
    with old.app.state.service.database.write() as session:
        session.run(update(tables.samples).values(speech=bytes(64)))
    old.enrol("john", "john-1")

    new = start(models=["gmm", "gaussian"])
    eventually(lambda: not any(m["rebuilding"] for m in new.get("/models").json()["models"]))
    assert status(new)["enrolment_needed"] == ["linda"]
    new.delete("/speakers/linda")
    assert new.identify("john-2")["searched"] == 1


def test_a_key_rotation_is_not_taken_for_damaged_speech(start, monkeypatch):
    rebuild_some = upkeep.rebuild_some
    monkeypatch.setattr(upkeep, "rebuild_some", lambda *_: False)
    start().enrol("john", "john-1")
    stale = start(models=["gmm"]).app.state.service
    rotate(stale.database, "another-encryption-key")
    with pytest.raises(Unavailable, match="rotated"):
        rebuild_some(stale, threading.Event())
    assert not stale.model().backlog.unbuildable
