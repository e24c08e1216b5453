import re

import pytest

from app.scoring.scorer import Scorer
from app.service.admin import upkeep
from tests.serving import bearer, problem


def test_only_health_and_the_docs_are_open(client):
    spec = client.get("/openapi.json", headers={"Authorization": ""}).json()
    assert len(spec["paths"]) > 15
    for path, operations in spec["paths"].items():
        for method in operations:
            for header in ("", "Bearer wrong", "Basic abc"):
                url = re.sub(r"\{\w+\}", "x", path)
                response = client.request(method, url, headers={"Authorization": header})
                if path.startswith("/health"):
                    assert response.status_code == 200
                else:
                    assert problem(response) == (401, "unauthorized"), (method, path)


def test_each_permission_opens_its_own_routes_only(client):
    client.enrol("john", "john-1")
    calls = {
        "enrol": lambda key: client.upload("/speakers", "cori-1", key=key),
        "verify": lambda key: client.upload("/verify", "john-2", speaker_id="john", key=key),
        "identify": lambda key: client.upload("/identify", "john-2", key=key),
    }
    for permission in calls:
        key = client.new_key(permission)
        assert {name for name, call in calls.items() if call(key).is_success} == {permission}
        deleted = client.delete("/speakers/nobody", headers=bearer(key))
        assert deleted.status_code == (404 if permission == "enrol" else 403)


def test_some_things_are_for_the_administrator_alone(client):
    client.enrol("john", "john-1")
    key = client.new_key("enrol", "verify", "identify")
    claim = {"speaker_id": "john", "key": key}
    for response in [
        *(client.get(p, headers=bearer(key)) for p in ("/speakers", "/audit", "/keys")),
        client.get("/speakers/john/export", headers=bearer(key)),
        client.post("/keys", headers=bearer(key)),
        client.delete("/speakers/john/attempts", headers=bearer(key)),
        client.upload("/speakers", "cori-1", force=True, key=key),
        client.upload("/speakers/john/samples", "cori-1", force=True, key=key),
        client.upload("/verify", "cori-1", dry_run=True, **claim),
        client.upload("/verify", "cori-1", threshold=-100, **claim),
        client.upload("/verify", "cori-1", false_accept_rate=0.02, **claim),
        client.upload("/identify", "cori-1", threshold=-100, key=key),
        client.upload("/identify", "cori-1", threshold=-100, window_seconds=3, key=key),
    ]:
        assert problem(response) == (403, "forbidden"), response.request
    assert client.verify("john", "john-2", false_accept_rate=0.005, key=key)["accepted"]
    assert client.identify("cori-1", key=key)["candidates"] == []
    assert client.identify("cori-1", key=key, window_seconds=3)["candidates"] == []
    assert client.identify("cori-1")["candidates"] != []


def test_a_confined_key_sees_one_group(client):
    client.enrol("john", "john-1", group="theirs")
    key = client.new_key("enrol", "verify", "identify", group="mine")
    twin = client.enrol("twin", "john-2", key=key)
    assert (twin["group"], twin["similar_speakers"]) == ("mine", [])
    assert [c["speaker_id"] for c in client.identify("john-3", key=key)["candidates"]] == ["twin"]
    for response in [
        client.get("/speakers/john", headers=bearer(key)),
        client.patch("/speakers/john", data={"group": "mine"}, headers=bearer(key)),
        client.delete("/speakers/john", headers=bearer(key)),
        client.upload("/speakers/john/samples", "john-3", key=key),
        client.upload("/verify", "john-3", speaker_id="john", key=key),
        client.upload("/identify", "john-3", speaker_ids="john", key=key),
    ]:
        assert problem(response) == (404, "speaker_not_found")
    for response in [
        client.upload("/speakers", "cori-1", group="theirs", key=key),
        client.upload("/identify", "john-3", group="theirs", key=key),
        client.patch("/speakers/twin", data={"group": "theirs"}, headers=bearer(key)),
    ]:
        assert problem(response) == (403, "forbidden")
    cleared = client.patch("/speakers/twin", json={"group": None}, headers=bearer(key))
    assert cleared.json()["group"] == "mine"


def test_a_revoked_key_stops_working_on_every_replica(start):
    one, other = start(), start()
    issued = one.post("/keys", json={"label": "metrics"}).json()
    assert other.get("/metrics", headers=bearer(issued["key"])).is_success
    assert issued["key"] not in one.get("/keys").text
    assert one.delete(f"/keys/{issued['key_id']}").status_code == 204
    assert problem(other.get("/metrics", headers=bearer(issued["key"]))) == (401, "unauthorized")


def test_the_audit_trail_says_who_did_what(client):
    issued = client.post("/keys", data={"permissions": "verify"}).json()
    client.enrol("john", "john-1", name="A Private Name")
    answer = client.verify("john", "cori-1", key=issued["key"], headers={"X-Request-ID": "r-1"})
    client.verify("john", "john-1", dry_run=True)
    client.delete("/speakers/john")

    first = client.get("/audit?limit=3").json()
    rest = client.get("/audit", params={"cursor": first["next_cursor"]}).json()
    events = first["events"] + rest["events"]
    assert [e["action"] for e in events] == ["delete", "verify", "verify", "enrol", "issue_key"]
    assert rest["next_cursor"] is None and events[1]["dry_run"]
    assert (events[2]["key_id"], events[2]["request_id"]) == (issued["key_id"], "r-1")
    for name in ("model", "score", "threshold", "accepted", "reasons"):
        assert events[2][name] == answer[name]
    assert "Private" not in str(events)


@pytest.mark.parametrize(
    ("method", "path", "audio"),
    [
        ("PUT", "/speakers/john/samples", ["linda-1"]),
        ("POST", "/speakers/john/samples", ["john-2"]),
        ("POST", "/speakers", ["linda-1"]),
        ("POST", "/verify?speaker_id=john", ["john-2"]),
        ("POST", "/identify", ["john-2"]),
        ("POST", "/compare", ["john-2", "john-3"]),
    ],
)
def test_a_key_revoked_while_its_request_runs_commits_nothing(
    start, monkeypatch, method, path, audio
):
    client, other, measure = start(), start(), Scorer.measure
    client.enrol("john", "john-1")
    issued = client.post("/keys", json={"permissions": ["enrol", "verify", "identify"]}).json()
    before = client.get("/speakers").json()

    def revoke_meanwhile(scorer, speech):
        other.delete(f"/keys/{issued['key_id']}")
        return measure(scorer, speech)

    monkeypatch.setattr(Scorer, "measure", revoke_meanwhile)
    response = client.upload(path, *audio, method=method, key=issued["key"])
    assert problem(response) == (401, "unauthorized")
    assert client.get("/speakers").json() == before


def test_a_confined_key_learns_nothing_of_other_groups_from_metrics_or_models(start, monkeypatch):
    monkeypatch.setattr(upkeep, "rebuild_some", lambda *_: False)
    start().enrol("john", "john-1", group="theirs")
    client = start(models=["gaussian"])

    def rebuilding(group):
        headers = bearer(client.new_key(group=group))
        return client.get("/models", headers=headers).json()["models"][0]["rebuilding"]

    assert (rebuilding("mine"), rebuilding("theirs")) == (0, 1)
    response = client.get("/metrics", headers=bearer(client.new_key("verify", group="mine")))
    assert problem(response) == (403, "forbidden")
