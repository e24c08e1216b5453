import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.audio import reuse
from tests import alterations, clips
from tests.serving import problem

ANY_SCORE_PASSES = -1000


def failures(client, speaker_id="john"):
    return client.get(f"/speakers/{speaker_id}").json()["failed_attempts"]


def test_reused_audio_matches_but_is_not_accepted(client):
    client.enrol("john", "john-1")
    assert client.verify("john", "john-2")["accepted"]
    client.verify("john", "cori-1")
    quieter_mp3 = clips.saved(clips.samples_of("john-2")[9001:70_000] * 0.3, 44_100, "MP3")
    for replay in ("john-1", clips.excerpt("john-1", 2.03, 6), "john-2", quieter_mp3):
        answer = client.verify("john", replay)
        assert (answer["match"], answer["accepted"]) == (True, False)
        assert answer["reasons"] == ["reused_audio"] and "dry_run" in answer["detail"]
    assert failures(client) == 1


def test_a_dry_run_leaves_no_mark(client):
    client.enrol("john", "john-1")
    assert client.verify("john", "john-1", dry_run=True)["accepted"]
    client.verify("john", "cori-1", dry_run=True)
    client.verify("john", "john-2", dry_run=True)
    assert failures(client) == 0
    assert client.verify("john", "john-2")["accepted"]


def test_a_retry_gets_the_first_answer_on_any_replica(start):
    replicas = [start(), start()]
    replicas[0].enrol("john", "john-1")

    def attempt(index, audio="john-2", key="one"):
        return replicas[index % 2].verify("john", audio, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(attempt, range(4)))
    assert answers[0]["accepted"] and answers == [attempt(0)] * 4
    assert attempt(0, key="two")["reasons"] == ["reused_audio"]
    assert not attempt(0, "cori-1")["accepted"] and not attempt(1, "cori-1")["accepted"]
    assert failures(replicas[0]) == 1


def test_one_recording_sent_at_once_is_accepted_once(start):
    replicas = [start(), start()]
    replicas[0].enrol("john", "john-1")

    def attempt(index):
        answer = replicas[index % 2].upload("/verify", "john-2", speaker_id="john").json()
        return answer.get("code") or next(iter(answer["reasons"]), "accepted")

    with ThreadPoolExecutor(8) as pool:
        outcomes = Counter(pool.map(attempt, range(8)))
    assert outcomes == {"accepted": 1, "reused_audio": 5, "too_many_attempts": 2}


def test_five_attempts_get_through_however_many_come_at_once(start):
    replicas = [start(), start()]
    replicas[0].enrol("john", "john-1")

    def attempt(index):
        return replicas[index % 2].upload("/verify", "cori-3", speaker_id="john").status_code

    with ThreadPoolExecutor(12) as pool:
        assert Counter(pool.map(attempt, range(12))) == {200: 5, 429: 7}


def test_the_delay_grows_until_a_success_or_the_administrator_ends_it(start, monkeypatch):
    client = start(max_failed_attempts=2)
    client.enrol("john", "john-1")

    def wait_s():
        response = client.upload("/verify", "john-2", speaker_id="john")
        assert problem(response) == (429, "too_many_attempts")
        return int(response.headers["Retry-After"])

    def pass_time(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    client.verify("john", "cori-1")
    client.verify("john", "cori-1")
    assert 0 < wait_s() <= 30
    assert client.verify("john", "john-2", dry_run=True)["accepted"]
    pass_time(31)
    assert client.verify("john", "john-1")["reasons"] == ["reused_audio"]
    client.verify("john", "cori-1")
    assert 30 < wait_s() <= 60
    pass_time(61)
    assert client.verify("john", "john-2")["accepted"] and failures(client) == 0

    client.verify("john", "cori-1")
    client.verify("john", "cori-1")
    assert client.delete("/speakers/john/attempts").status_code == 204
    assert client.verify("john", "john-3")["accepted"]


def test_naming_speakers_to_identify_is_no_way_round(start):
    client = start(max_failed_attempts=2)
    client.enrol("john", "john-1")
    client.enrol("linda", "linda-1")
    both = {"speaker_ids": ["john", "linda"]}
    replayed = client.identify("john-1", **both)
    assert (replayed["speaker_id"], replayed["reasons"]) == (None, ["reused_audio"])
    assert client.identify("john-2", **both)["speaker_id"] == "john"
    assert failures(client, "linda") == 0
    assert client.verify("john", "john-2")["reasons"] == ["reused_audio"]

    client.identify("john-3", speaker_ids="linda")
    client.identify("john-3", speaker_ids="linda")
    assert problem(client.upload("/identify", "linda-2", **both)) == (429, "too_many_attempts")
    assert problem(client.upload("/verify", "linda-2", speaker_id="linda"))[0] == 429


def test_the_guards_can_be_turned_off(start):
    client = start(max_failed_attempts=0, reject_reused_audio=False)
    client.enrol("john", "john-1")
    for _ in range(6):
        client.verify("john", "cori-3")
    assert client.verify("john", "john-1")["accepted"]


def test_the_oldest_attempts_are_forgotten(start):
    client = start(reuse_history=1)
    client.enrol("john", "john-1")
    accepted = [client.verify("john", f"john-{n}")["accepted"] for n in (2, 3, 3, 2, 1)]
    assert accepted == [True, True, False, True, False]


def trail(client, speaker_id):
    """Oldest first, after the enrolment."""
    return client.get("/audit", params={"speaker_id": speaker_id}).json()["events"][-2::-1]


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("name", ["john-1", "john-2"])
def test_a_disguised_copy_of_an_enrolled_or_accepted_clip_is_reused(start, name):
    client = start(max_failed_attempts=0, threshold=ANY_SCORE_PASSES)
    client.enrol("john", "john-1")
    assert client.verify("john", "john-2")["accepted"]
    for way, alter in alterations.DISGUISES.items():
        copy = clips.saved(alter(clips.samples_of(name)))
        assert client.verify("john", copy)["reasons"] == ["reused_audio"], way
    raw = clips.as_pcm(clips.saved(clips.samples_of(name)))
    misread = client.verify("john", raw, encoding="pcm_s16le", sample_rate=16_500)
    assert misread["reasons"] == ["reused_audio"]
    assert client.verify("john", "john-3")["accepted"]


def test_replays_in_a_row_end_in_a_lock(start):
    replicas = [start(), start()]
    client = replicas[0]
    client.enrol("john", "john-1")

    def replay(index):
        return replicas[index % 2].upload("/verify", "john-1", speaker_id="john").status_code

    assert list(map(replay, range(4))) == [200] * 4 and failures(client) == 0
    assert client.verify("john", "john-2")["accepted"]
    with ThreadPoolExecutor(8) as pool:
        assert Counter(pool.map(replay, range(8))) == {200: 5, 429: 3}
    assert failures(client) == 5
    client.delete("/speakers/john/attempts")
    assert [replay(0), replay(1), failures(client)] == [200, 200, 0]


def test_a_deleted_sample_stays_used_up(client):
    enrolled = client.enrol("john", "john-1", "john-2")
    client.delete(f"/speakers/john/samples/{enrolled['samples'][1]['sample_id']}")
    assert client.verify("john", "john-2")["reasons"] == ["reused_audio"]


@pytest.mark.parametrize("route", ["/verify", "/identify"])
@pytest.mark.parametrize("change", ["replace", "delete_sample"])
def test_a_kept_answer_is_audited_when_repeated_and_goes_with_the_voice(client, route, change):
    first_sample = client.enrol("john", "john-1")["samples"][0]["sample_id"]
    client.enrol("cori", "cori-1")
    named = {"speaker_id": "john"} if route == "/verify" else {"speaker_ids": ["cori", "john"]}

    def attempt():
        return client.upload(route, "john-2", headers={"Idempotency-Key": "1"}, **named).json()

    assert attempt()["reasons"] == attempt()["reasons"] == []
    events = [(event["accepted"], event["subject"]) for event in trail(client, "john")]
    assert events == [(True, None), (True, "retry")]
    if change == "replace":
        client.upload("/speakers/john/samples", "linda-1", method="PUT").raise_for_status()
    else:
        client.upload("/speakers/john/samples", "linda-1", force=True).raise_for_status()
        client.delete(f"/speakers/john/samples/{first_sample}").raise_for_status()
    assert attempt()["reasons"] == ["below_threshold"]


def test_an_answer_is_not_kept_if_the_voice_was_replaced_while_it_was_made(start, monkeypatch):
    client, other, is_reused = start(), start(), reuse.is_reused
    client.enrol("john", "john-1")

    def replace_meanwhile(*arguments):
        monkeypatch.setattr(reuse, "is_reused", is_reused)
        other.upload("/speakers/john/samples", "linda-1", method="PUT").raise_for_status()
        return is_reused(*arguments)

    monkeypatch.setattr(reuse, "is_reused", replace_meanwhile)
    assert client.verify("john", "john-2", headers={"Idempotency-Key": "1"})["accepted"]
    assert not client.verify("john", "john-2", headers={"Idempotency-Key": "1"})["accepted"]


def test_each_failure_and_the_lock_are_in_each_speakers_trail(client):
    scores = {}
    for speaker_id in ("john", "linda"):
        client.enrol(speaker_id, f"{speaker_id}-1")
    for _ in range(5):
        answer = client.identify("cori-3", speaker_ids=["john", "linda"], threshold=1000)
        scores = {each["speaker_id"]: each["score"] for each in answer["candidates"]}
    assert client.upload("/identify", "cori-3", speaker_ids=["john", "linda"]).status_code == 429
    for speaker_id, score in scores.items():
        assert client.upload("/verify", "cori-3", speaker_id=speaker_id).status_code == 429
        assert client.post("/tickets", json={"speaker_id": speaker_id}).status_code == 429
        events = [(e["action"], *e["reasons"], e["score"]) for e in trail(client, speaker_id)]
        assert Counter(events) == {
            ("identify", "below_threshold", score): 5,
            ("lock", None): 1,
            ("identify", "too_many_attempts", None): 1,
            ("verify", "too_many_attempts", None): 2,
        }
    assert len(set(scores.values())) == 2
