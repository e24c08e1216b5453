"""Every call's record comes to an end, and belongs to one group."""

import time

from app.errors import Unavailable
from app.service.calls import records
from app.store.engine import Engine
from tests.calling import (
    SECOND,
    accepted,
    dial,
    dial_twilio,
    ended,
    new_ticket,
    pcm,
    sqlite_only,
    whole_call,
)
from tests.serving import ENCRYPTION_KEY, bearer, eventually, problem, running_service

LINDA = pcm("linda-2", "linda-3")


def pass_time(monkeypatch, seconds):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + seconds)


@sqlite_only
def test_a_killed_workers_call_ends_without_its_acceptance(service, tmp_path, monkeypatch):
    settings = {"encryption_key": ENCRYPTION_KEY}
    with (
        running_service(tmp_path / "data", **settings) as doomed,
        dial(doomed, speaker_id="linda") as caller,
    ):
        caller.say(LINDA)
        call_id = caller.until(accepted)["call_id"]
        assert service.get(f"/calls/{call_id}").json()["result"]["accepted"]
        doomed.kill()
    pass_time(monkeypatch, 11)
    call = service.get(f"/calls/{call_id}").json()
    assert (call["status"], call["error"], call["result"]) == ("ended", "unavailable", None)


def test_a_quiet_call_stays_live_and_one_cut_by_an_outage_ends(serve, monkeypatch):
    monkeypatch.setattr(records, "LEASE_S", 2)
    service = serve()
    service.enrol("linda", "linda-1")

    def lost(_engine):
        raise Unavailable("The database cannot be reached.")

    with dial(service, speaker_id="linda") as caller:
        caller.say(LINDA)
        call_id = caller.until(accepted)["call_id"]
        time.sleep(2 * records.LEASE_S)
        eventually(lambda: service.get(f"/calls/{call_id}").json()["status"] == "live")
        with monkeypatch.context() as outage:
            outage.setattr(Engine, "connect", lost)
            caller.say(bytes(3 * SECOND))
            assert caller.problem() == ("unavailable", 1013)
    call = ended(service, call_id)
    assert (call["error"], call["result"]) == ("unavailable", None)


@sqlite_only
def test_a_ticket_that_is_refused_or_never_used_ends_its_call(service, monkeypatch):
    def error_of(ticket):
        call = service.get(f"/calls/{ticket['call_id']}").json()
        assert call["status"] == "ended"
        return call["error"]

    for query, code in [
        ({"dry_run": True}, "forbidden"),
        ({"speaker_id": "john"}, "forbidden"),
        ({"encoding": "opus"}, "invalid_request"),
        ({"sample_rate": 1}, "invalid_request"),
    ]:
        ticket = new_ticket(service, speaker_id="linda")
        with dial(service, ticket=ticket["ticket"], **query) as caller:
            assert caller.problem() == (code, 1008)
        assert error_of(ticket) == code
    ticket, unused = new_ticket(service), new_ticket(service)
    with dial_twilio(service) as twilio:
        twilio.start(encoding="audio/opus", ticket=ticket["ticket"])
        twilio.rest()
    assert error_of(ticket) == "invalid_request"
    pass_time(monkeypatch, 61)
    assert error_of(unused) == "unauthorized"


def test_each_group_has_call_ids_of_its_own(service):
    ours, theirs = (service.new_key("verify", "identify", group=g) for g in ("customers", "staff"))

    def read(key=None, **query):
        return service.get("/calls/CA1", params=query, headers=bearer(key) if key else {})

    ticket = new_ticket(service, ours, speaker_id="linda", call_id="CA1")
    assert problem(read(theirs)) == (404, "not_found") and read().json()["status"] == "waiting"
    new_ticket(service, theirs, call_id="CA1")
    whole_call(service, LINDA, ticket=ticket["ticket"])
    assert read(ours).json()["result"]["accepted"] and read(theirs).json()["status"] == "waiting"
    assert problem(read()) == (422, "invalid_request")
    assert read(group="customers").json() == read(ours).json()
    assert problem(read(theirs, group="customers")) == (403, "forbidden")

    # A key that sees every group finds the call that it asked for, whatever ids others take.
    new_ticket(service, group="guests", call_id="CA1")
    assert read().json() == read(group="guests").json()
    again = service.post("/tickets", json={"call_id": "CA1"}, headers=bearer(theirs))
    assert problem(again) == (422, "invalid_request")
