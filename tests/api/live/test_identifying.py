from tests.calling import SECOND, decisions, dial, ended, pcm, sqlite_only, whole_call

LINDA = pcm("linda-2", "linda-3")
# Her enrolment clip, which any model knows. A search has no reuse guard.
UNMISTAKABLY_LINDA = pcm("linda-1") * 3
JOHN = pcm("john-1", "john-2", "john-3")


def named(message):
    return message["speaker_id"]


@sqlite_only
def test_a_watchlist_catches_someone_late_and_keeps_them(service):
    key = service.new_key("identify")
    messages = whole_call(service, JOHN * 2 + UNMISTAKABLY_LINDA + JOHN, key=key, group="customers")
    first = next(filter(named, messages))
    assert first["checkpoint"] and first["end_seconds"] > len(JOHN * 2) / SECOND
    assert {named(m) for m in messages[messages.index(first) :]} == {"linda"}
    assert messages[0]["candidates"] == [] and first["threshold"] > messages[9]["threshold"]
    assert [event["speaker_id"] for event in decisions(service)] == ["linda"]
    assert named(ended(service, first["call_id"])["result"]) == "linda"


@sqlite_only
def test_only_the_group_is_searched(service):
    service.enrol("john", "john-1", group="staff")
    final = whole_call(service, UNMISTAKABLY_LINDA, key=service.new_key("identify", group="staff"))[
        -1
    ]
    assert (named(final), final["searched"], final["reasons"]) == (None, 1, ["below_threshold"])
    assert [event["accepted"] for event in decisions(service)] == [False]
    with dial(service, service.new_key("identify", group="staff"), group="customers") as caller:
        assert caller.problem() == ("forbidden", 1008)


def test_a_search_follows_another_replica(serve):
    service, other = serve(), serve()
    with dial(service) as caller:
        caller.say(LINDA[: 3 * SECOND])
        caller.until(lambda m: m["searched"] == 0)
        other.enrol("linda", "linda-1")
        caller.say(UNMISTAKABLY_LINDA)
        call_id = caller.until(named)["call_id"]
        assert named(other.get(f"/calls/{call_id}").json()["result"]) == "linda"
        other.delete("/speakers/linda")
        final = caller.stop()[-1]
    assert (named(final), final["candidates"]) == (None, [])
    assert "linda" not in other.get(f"/calls/{call_id}").text


@sqlite_only
def test_a_kept_result_names_nobody_but_the_speaker_it_is_erased_with(service):
    service.enrol("john", "john-1")
    final = whole_call(service, UNMISTAKABLY_LINDA)[-1]
    assert [each["speaker_id"] for each in final["candidates"]] == ["linda", "john"]
    assert "john" not in service.get(f"/calls/{final['call_id']}").text
    service.delete("/speakers/linda")
    assert service.get(f"/calls/{final['call_id']}").status_code == 404


def test_enrolling_from_a_call(serve):
    service = serve()
    with dial(service, service.new_key("enrol", group="staff"), identify=False) as caller:
        caller.say(JOHN[: 14 * SECOND])
        caller.send({"event": "enrol", "speaker_id": "john", "name": "John"})
        *_, enrolled, final = caller.stop()
    assert (enrolled["event"], enrolled["name"], enrolled["group"]) == (
        "enrolment",
        "John",
        "staff",
    )
    assert enrolled["speech_seconds"] >= 10 and final["final"]
    assert ended(service, final["call_id"])["enrolled_speaker_id"] == "john"
    assert service.verify("john", "john-3")["accepted"]
    assert service.verify("john", "john-1")["reasons"] == ["reused_audio"]


@sqlite_only
def test_enrolments_that_are_refused(service):
    for key, audio, speaker_id, code in [
        (service.new_key("verify"), JOHN, "john", "forbidden"),
        (service.new_key("enrol"), JOHN[: 2 * SECOND], "john", "not_enough_speech"),
        (service.new_key("enrol"), JOHN, "linda", "speaker_exists"),
    ]:
        with dial(service, key, identify=False) as caller:
            caller.say(audio)
            caller.send({"event": "enrol", "speaker_id": speaker_id})
            assert caller.problem() == (code, 1008)
    assert service.get("/speakers/john").status_code == 404


@sqlite_only
def test_a_deletion_wins_against_a_call_that_began_before_it(service):
    with dial(service, identify=False) as caller:
        caller.say(LINDA)
        caller.until(lambda m: m["speech_seconds"] >= 5)
        service.delete("/speakers/linda")
        caller.send({"event": "enrol", "speaker_id": "linda"})
        assert caller.problem() == ("speaker_not_found", 1008)
