"""The guards last for the whole of a call, and a call decides as an upload does."""

import json
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pytest

from app.audio.band import telephone_filter
from tests import alterations, clips
from tests.calling import (
    SECOND,
    accepted,
    anything,
    coded,
    decisions,
    dial,
    ended,
    failures,
    pcm,
    sqlite_only,
    wav,
    whole_call,
)

LINDA = pcm("linda-2", "linda-3")
ENROLMENT = pcm("linda-1")
JOHN = pcm("john-1", "john-2", "john-3")


def reasons(service):
    return [event["reasons"] for event in decisions(service)]


def as_pcm(samples):
    return clips.as_pcm(clips.saved(samples))


def test_a_replay_does_not_undo_a_failed_checkpoint(service):
    final = whole_call(service, JOHN[: 4 * SECOND] + ENROLMENT * 2, speaker_id="linda")[-1]
    assert final["reasons"] == ["reused_audio"]
    assert failures(service, "linda") == 1
    assert reasons(service) == [["below_threshold"], ["reused_audio"]]


@sqlite_only
def test_replayed_calls_end_in_a_lock(service):
    for _ in range(5):
        whole_call(service, ENROLMENT[: 4 * SECOND], speaker_id="linda", threshold=-1000)
    with dial(service, speaker_id="linda") as caller:
        caller.send({"event": "stop"})
        assert caller.problem() == ("too_many_attempts", 1008)
    assert reasons(service) == [["reused_audio"]] * 5 + [["too_many_attempts"]]


@pytest.mark.parametrize("replay", ["enrolment", "faster", "this call"])
def test_a_replay_after_acceptance_ends_it(service, replay):
    faster = as_pcm(alterations.at_speed(clips.samples_of("linda-1"), 1.03))
    audio = {"enrolment": ENROLMENT, "faster": faster, "this call": LINDA}[replay]
    messages = whole_call(service, LINDA + audio, speaker_id="linda")
    assert any(map(accepted, messages)) and messages[-1]["reasons"] == ["reused_audio"]
    assert not ended(service, messages[-1]["call_id"])["result"]["accepted"]
    assert reasons(service) == [[], ["reused_audio"]]


@sqlite_only
def test_a_call_is_remembered_to_its_end_in_few_entries(serve):
    service = serve(max_verify_seconds=3, reuse_history=1)
    service.enrol("linda", "linda-1")
    assert whole_call(service, LINDA, speaker_id="linda")[-1]["accepted"]
    for name in ("linda-2", "linda-3"):
        assert service.verify("linda", name, threshold=-1000)["reasons"] == ["reused_audio"]


def test_tries_after_a_change_of_voice_are_counted_until_the_lock(serve):
    service = serve(max_failed_attempts=3)
    service.enrol("linda", "linda-1")
    with dial(service, speaker_id="linda") as caller:
        caller.say(LINDA + JOHN * 5)
        caller.send({"event": "stop"})
        *messages, last = caller.rest()
    assert last["code"] == "too_many_attempts" and failures(service, "linda") == 3
    # The withdrawal, and then two attempts of four checkpoints.
    assert len({m["score"] for m in messages if m["reasons"] == ["voice_changed"]}) <= 9
    assert reasons(service) == [[], *[["voice_changed"]] * 3, ["too_many_attempts"]]
    assert not ended(service, messages[0]["call_id"])["result"]["accepted"]


def test_a_claim_can_be_taken_up_again_after_another(service):
    service.enrol("john", "john-1")
    with dial(service, speaker_id="linda") as caller:
        caller.say(LINDA)
        for speaker_id in ("john", "linda"):
            caller.send({"event": "claim", "speaker_id": speaker_id})
        assert caller.stop()[-1]["accepted"]
    assert reasons(service) == [[], ["below_threshold"], []]
    # In another call, that speech is a replay.
    assert whole_call(service, LINDA, speaker_id="linda")[-1]["reasons"] == ["reused_audio"]


@sqlite_only
def test_a_call_that_outlasts_its_speaker_is_not_in_their_successors_export(service):
    with dial(service, speaker_id="linda") as caller:
        caller.say(JOHN[: 2 * SECOND])
        call_id = caller.until(anything)["call_id"]
        service.delete("/speakers/linda")
        service.enrol("linda", "cori-1")
    ended(service, call_id)
    with ZipFile(BytesIO(service.get("/speakers/linda/export").content)) as archive:
        events = map(json.loads, archive.read("audit.jsonl").splitlines())
    assert [event["action"] for event in events] == ["export", "enrol"]


@sqlite_only
@pytest.mark.parametrize("name", ["linda-2", "linda-3", "john-1"])
@pytest.mark.parametrize("encoding", ["pcm_s16le", "mulaw"])
def test_a_call_and_an_upload_agree_on_the_same_speech(service, name, encoding):
    rate_hz, audio = (8000, coded(pcm(name))) if encoding == "mulaw" else (16_000, pcm(name))
    fields = {"encoding": encoding, "sample_rate": rate_hz, "dry_run": True}
    upload = service.verify("linda", audio, **fields)
    claim = whole_call(service, audio, speaker_id="linda", **fields)[-1]
    [candidate] = whole_call(service, audio, **fields)[-1]["candidates"]
    # A call cannot look as far ahead, so a few frames at the edges of words may differ.
    assert claim["score"] == candidate["score"] == pytest.approx(upload["score"], abs=0.1)
    assert claim["quality"]["band"] == upload["quality"]["band"]


@sqlite_only
@pytest.mark.parametrize("first", ["narrow", "wide"])
def test_the_band_follows_the_evidence(service, first):
    wide = np.concatenate([clips.samples_of(f"linda-{n}") for n in (2, 3, 1)])
    early, late = (telephone_filter(wide), wide)[:: 1 if first == "narrow" else -1]
    audio = as_pcm(np.concatenate([early[:32_000], late[32_000:]]))
    bands = [message["quality"]["band"] for message in whole_call(service, audio)]
    assert bands[0] == first != bands[-1]
    assert bands[-1] == service.identify(wav(audio[4 * SECOND :]))["quality"]["band"]
