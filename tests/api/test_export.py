"""An export holds one person's data, and nobody else's."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from app.store import tables


def exported(client, speaker_id):
    """The kept answers and the audit events."""
    with ZipFile(BytesIO(client.get(f"/speakers/{speaker_id}/export").content)) as archive:
        events = map(json.loads, archive.read("audit.jsonl").splitlines())
        return json.loads(archive.read("derived.json"))["kept_answers"], list(events)


@pytest.mark.parametrize("audio", ["john-2", "cori-2"])
def test_an_answer_about_two_speakers_shows_only_one_and_goes_with_either(client, audio):
    client.enrol("john", "john-1")
    client.enrol("linda", "linda-1")
    both = {"speaker_ids": ["john", "linda"], "headers": {"Idempotency-Key": "1"}}
    scores = {c["speaker_id"]: c["score"] for c in client.identify(audio, **both)["candidates"]}

    [answer], events = exported(client, "john")
    assert answer["candidates"] == [{"speaker_id": "john", "score": scores["john"]}]
    assert [event["score"] for event in events if event["score"]] == [scores["john"]]
    assert "john" not in str(exported(client, "linda"))

    client.delete("/speakers/linda")
    assert exported(client, "john")[0] == []
    with client.app.state.service.database.read() as session:
        assert not session.rows(select(tables.answers))


def test_an_id_that_was_someone_elses_brings_none_of_their_events(client):
    client.enrol("4711", "john-1")
    client.verify("4711", "john-2")
    client.delete("/speakers/4711")
    client.enrol("4711", "linda-1")
    score = client.verify("4711", "linda-2")["score"]
    events = [(event["action"], event["score"]) for event in exported(client, "4711")[1]]
    assert events == [("export", None), ("verify", score), ("enrol", None)]
