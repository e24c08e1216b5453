import io
import json
import time
import unicodedata
import zipfile
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import numpy as np
import pytest
import soundfile

from app.models.neural import NeuralModel
from app.service.speakers import enrolment, intake
from tests import clips
from tests.clips import excerpt
from tests.serving import ENCRYPTION_KEY, eventually, problem, running_service


def test_a_speaker_is_enrolled_read_changed_and_deleted(client):
    enrolled = client.enrol("linda", "linda-1", name="Linda", group="staff", consent="Form 7")
    assert 5 < enrolled["speech_seconds"] < 7.5
    assert enrolled["more_speech_seconds"] == pytest.approx(
        30 - enrolled["speech_seconds"], abs=0.1
    )
    read = client.get("/speakers/linda").json()
    assert read == {name: enrolled[name] for name in read}
    assert (read["name"], read["group"], read["consent"]) == ("Linda", "staff", "Form 7")
    assert read["consent_recorded_at"]

    changed = client.patch("/speakers/linda", data={"name": "L", "group": ""}).json()
    assert (changed["name"], changed["group"]) == ("L", "staff")
    changed = client.patch("/speakers/linda", json={"group": None, "name": "M"}).json()
    assert (changed["name"], changed["group"]) == ("M", None)

    assert problem(client.upload("/speakers", "john-1", speaker_id="linda")) == (
        409,
        "speaker_exists",
    )
    assert client.delete("/speakers/linda").status_code == 204
    assert problem(client.get("/speakers/linda")) == (404, "speaker_not_found")
    assert problem(client.delete("/speakers/linda")) == (404, "speaker_not_found")


def test_pages_hold_every_speaker_once(client):
    ids = ["b", "Z", "a", "é", "a b", "ab"]
    for index, speaker_id in enumerate(ids):
        client.enrol(speaker_id, "john-3", group="odd" if index % 2 else "")

    def listed(**query):
        seen, cursor = [], ""
        while cursor is not None:
            page = client.get("/speakers", params={"limit": 2, "cursor": cursor, **query}).json()
            seen += [speaker["speaker_id"] for speaker in page["speakers"]]
            cursor = page["next_cursor"]
        return seen

    assert listed(group="") == sorted(ids)
    assert listed(group="odd") == sorted(ids[1::2])
    assert listed(prefix="a") == ["a", "a b", "ab"]
    assert problem(client.get("/speakers?cursor=AA==")) == (422, "invalid_request")


@pytest.fixture
def real_client(tmp_path, database_url):
    """Starlette's test client decodes a path twice, which would hide what a server does."""
    settings = {"database_url": database_url, "encryption_key": ENCRYPTION_KEY}
    with running_service(tmp_path / "data", **settings) as client:
        yield client


def test_an_accepted_id_works_on_every_route(real_client):
    client = real_client
    for speaker_id in [
        "李 雷",
        "a+b@c.org",
        "o'b\"r; --",
        "100%2F?#",
        "<img src=x>",
        "محمد",
        "Zoë",
    ]:
        path = f"/speakers/{quote(speaker_id, safe='')}"
        client.enrol(unicodedata.normalize("NFD", speaker_id), "john-1", name=speaker_id)
        assert client.get(path).json()["name"] == speaker_id
        added = client.upload(f"{path}/samples", "john-2").json()["samples"][1]["sample_id"]
        assert client.verify(speaker_id, "john-3")["accepted"]
        assert client.identify("john-3")["speaker_id"] == speaker_id
        assert client.get("/audit", params={"speaker_id": speaker_id}).json()["events"]
        assert client.delete(f"{path}/samples/{added}").status_code == 204
        assert client.delete(path).status_code == 204


def test_an_id_that_would_not_work_everywhere_is_refused_with_the_rule(client):
    for speaker_id in ["a/b", "..", " a", "a\\b", "a\0b", "a\nb", "x" * 257]:
        response = client.upload("/speakers", "john-1", speaker_id=speaker_id)
        assert problem(response) == (422, "invalid_request")
        assert "speaker_id" in response.json()["detail"]


def test_deleting_a_sample_leaves_no_trace_in_the_voiceprint(start):
    client = start(keep_audio=False)
    client.enrol("linda", "linda-1")
    alone = client.verify("linda", "linda-3", dry_run=True)["score"]
    first, second = client.upload("/speakers/linda/samples", "linda-2").json()["samples"]
    assert client.verify("linda", "linda-3", dry_run=True)["score"] != alone

    assert client.delete(f"/speakers/linda/samples/{second['sample_id']}").status_code == 204
    assert client.verify("linda", "linda-3", dry_run=True)["score"] == alone
    assert problem(client.delete(f"/speakers/linda/samples/{second['sample_id']}"))[0] == 404
    assert problem(client.delete(f"/speakers/linda/samples/{first['sample_id']}"))[0] == 422


def test_enrolment_protects_the_voiceprint_unless_forced(client):
    mixed = clips.joined("linda-1", "john-1")
    assert problem(client.upload("/speakers", mixed)) == (422, "mixed_voices")
    assert problem(client.upload("/speakers", "linda-1", "john-1")) == (422, "mixed_voices")
    assert problem(client.upload("/speakers", "john-1", "john-1")) == (409, "duplicate_sample")
    assert client.get("/speakers").json()["speakers"] == []

    client.enrol("linda", "linda-1")
    path = "/speakers/linda/samples"
    assert problem(client.upload(path, "john-2")) == (422, "different_voice")
    as_mp3 = clips.saved(clips.samples_of("linda-1") * 0.5, 44_100, "MP3")
    assert problem(client.upload(path, as_mp3)) == (409, "duplicate_sample")
    assert len(client.upload(path, "john-2", force=True).json()["samples"]) == 2
    client.enrol("both", mixed, force=True)


def test_speech_is_summed_over_files_and_silent_files_are_left_out(client):
    halves = [clips.excerpt("john-1", 0, 2.5), clips.excerpt("john-2", 0, 2.5)]
    assert problem(client.upload("/speakers", halves[0])) == (422, "not_enough_speech")
    speaker = client.enrol("john", halves[0], clips.silence(2), halves[1])
    assert len(speaker["samples"]) == 2
    assert [part is None for part in speaker["heard"]] == [False, True, False]

    response = client.upload("/speakers", "john-1", b"not audio")
    assert problem(response) == (415, "unreadable_audio")
    assert "File 2 of 2" in response.json()["detail"]


def test_enrolment_reports_speakers_who_sound_the_same(client):
    client.enrol("john", "john-1")
    assert client.enrol("linda", "linda-1")["similar_speakers"] == []
    similar = client.enrol("alias", "john-2")["similar_speakers"]
    assert [each["speaker_id"] for each in similar] == ["john"]


def test_a_failing_model_leaves_no_half_enrolled_speaker(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(NeuralModel, "voiceprint", lambda *_: 1 / 0)
        response = client.upload("/speakers", "john-1", speaker_id="john", force=True)
        assert problem(response) == (500, "internal_error")
    assert client.get("/speakers").json()["speakers"] == []
    assert client.get("/audit").json()["events"] == []
    client.enrol("john", "john-1")


def test_a_speaker_is_erased_when_their_date_passes(client):
    past = client.upload("/speakers", "john-1", expires_at="2001-01-01")
    assert problem(past) == (422, "invalid_request")
    client.enrol("john", "john-1", expires_at="2400-01-01")
    soon = datetime.now(UTC) + timedelta(seconds=2)
    assert client.patch("/speakers/john", data={"expires_at": soon.isoformat()}).is_success

    eventually(lambda: client.get("/audit").json()["events"][0]["action"] == "expire")
    assert time.time() >= soon.timestamp()
    assert problem(client.get("/speakers/john")) == (404, "speaker_not_found")
    client.enrol("john", "john-1")


def test_an_export_holds_everything_about_one_person_and_nobody_else(client):
    speaker = client.enrol("john", "john-1", name="John")
    client.enrol("linda", "linda-1")
    client.verify("john", "john-2")

    archive = zipfile.ZipFile(io.BytesIO(client.get("/speakers/john/export").content))
    assert json.loads(archive.read("speaker.json"))["name"] == "John"
    wav = archive.read(f"samples/{speaker['samples'][0]['sample_id']}.wav")
    speech, rate_hz = soundfile.read(io.BytesIO(wav))
    assert len(speech) / rate_hz == pytest.approx(speaker["speech_seconds"], abs=0.001)
    assert client.verify("john", wav, dry_run=True)["match"]
    derived = json.loads(archive.read("derived.json"))
    assert {each["band"] for each in derived["voiceprints"]} == {"wide", "narrow"}
    assert np.isfinite(derived["voiceprints"][0]["vector"]).all()
    assert len(derived["accepted_traces"]) == 1
    events = [json.loads(line) for line in archive.read("audit.jsonl").splitlines()]
    assert [event["action"] for event in events] == ["export", "verify", "enrol"]


def test_replacing_samples_gives_a_fresh_enrolment_or_changes_nothing(client):
    def replace(audio, **fields):
        return client.upload("/speakers/x/samples", audio, method="PUT", **fields)

    def score(speaker_id):
        return client.verify(speaker_id, "linda-2", dry_run=True)["score"]

    client.enrol("x", "john-1", "john-2", name="Kept")
    client.enrol("fresh", "linda-1")
    before = score("x")
    assert problem(replace(excerpt("linda-1", 0, 2))) == (422, "not_enough_speech")
    assert problem(replace("linda-1", key=client.new_key("verify"))) == (403, "forbidden")
    assert problem(replace("linda-1", key=client.new_key("enrol", group="other")))[0] == 404
    assert problem(replace("linda-1", key=client.new_key("enrol"), force=True))[0] == 403
    assert score("x") == before

    answer = replace("linda-1").json()
    assert (answer["name"], len(answer["samples"])) == ("Kept", 1)
    assert client.get("/audit").json()["events"][0]["action"] == "replace_samples"
    assert score("x") == score("fresh")
    assert client.identify("john-3")["speaker_id"] is None

    assert replace("linda-3").is_success
    assert client.verify("x", "linda-1")["reasons"] == ["reused_audio"]


def test_a_sample_checked_against_a_replaced_voice_is_not_added(start, monkeypatch):
    one, other = start(), start()
    one.enrol("x", "john-1")

    def replace_meanwhile(*arguments):
        intake.refuse_different_voice(*arguments)
        assert other.upload("/speakers/x/samples", "cori-1", method="PUT").is_success

    monkeypatch.setattr(enrolment, "refuse_different_voice", replace_meanwhile)
    assert problem(one.upload("/speakers/x/samples", "john-2")) == (422, "invalid_request")
    assert not one.verify("x", "john-3")["match"]
