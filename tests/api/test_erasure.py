import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from app.audio.speech import Band
from app.service.admin import upkeep
from app.service.speakers import intake
from app.store import speakers, tables
from app.store.encryption import sealed_columns
from tests.serving import eventually, problem

PERSONAL = [t for t in tables.metadata.sorted_tables if sealed_columns(t) and t.name != "keyring"]


def rows_held(client):
    with client.app.state.service.database.read() as session:
        return {t.name: session.value(select(func.count()).select_from(t)) for t in PERSONAL}


def test_deleting_a_speaker_empties_every_table_and_every_replicas_memory(start):
    one, other = start(), start()
    one.enrol("john", "john-1", name="John")
    one.verify("john", "john-2", headers={"Idempotency-Key": "1"})
    other.identify("john-3")
    gallery = other.app.state.service.model().caches[Band.WIDE].galleries[Band.WIDE]
    assert gallery.count() == 1
    assert [name for name, count in rows_held(one).items() if not count] == ["tickets"]

    one.delete("/speakers/john")
    assert not any(rows_held(one).values())
    eventually(lambda: gallery.count() == 0)


@pytest.mark.parametrize("database_url", [None])
def test_nothing_of_a_deleted_speaker_is_left_in_sqlites_files(client, tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in (tmp_path / "data").glob("voxprint.db*"))

    def ciphertext():
        """Pieces short enough that most lie within one page."""
        with client.app.state.service.database.read() as session:
            columns = [column for table in PERSONAL for column in sealed_columns(table)]
            values = [v for column in columns for v in session.connection.scalars(select(column))]
        return {value[at : at + 24] for value in values for at in range(0, len(value) - 24, 2000)}

    for index in range(12):
        client.enrol(f"speaker {index}", "john-3", name="Johann Sebastian")
        client.verify(f"speaker {index}", "john-2")
    before, files = ciphertext(), on_disk()
    assert b"Johann" not in files and b"fLaC" not in files
    assert sum(piece in files for piece in before) > 0.9 * len(before)

    for index in range(0, 12, 2):
        client.delete(f"/speakers/speaker {index}")
    erased, files = before - ciphertext(), on_disk()
    assert erased and not any(piece in files for piece in erased)


@pytest.mark.parametrize("route", ["/speakers?speaker_id=john", "/speakers/john/samples"])
def test_a_deletion_wins_against_an_enrolment_still_running(start, monkeypatch, route):
    one, other = start(), start()
    if "samples" in route:
        one.enrol("john", "john-1")
    is_running, is_deleted, pack = threading.Event(), threading.Event(), intake.pack

    def slow_pack(speech):
        is_running.set()
        is_deleted.wait(30)
        return pack(speech)

    monkeypatch.setattr(intake, "pack", slow_pack)
    with ThreadPoolExecutor() as pool:
        late = pool.submit(one.upload, route, "john-2")
        assert is_running.wait(30)
        other.delete("/speakers/john")
        is_deleted.set()
    assert problem(late.result()) == (404, "speaker_not_found")
    assert not any(rows_held(one).values())
    one.enrol("john", "john-2")


def test_old_audit_events_are_forgotten(start):
    client = start()
    client.enrol("john", "john-1")
    start(audit_retention_days=1e-9)
    eventually(lambda: client.get("/audit").json()["events"] == [])


def overwrite(client, table, **values):
    with client.app.state.service.database.write() as session:
        session.run(update(table).values(values))


def test_an_expired_id_can_be_enrolled_again_at_once(start, monkeypatch):
    monkeypatch.setattr(upkeep, "erase", lambda service: False)
    client = start()
    client.enrol("john", "john-1", name="Before")
    overwrite(client, tables.speakers, expires_at=1)
    assert client.enrol("john", "john-2")["name"] is None
    actions = [event["action"] for event in client.get("/audit").json()["events"]]
    assert actions == ["enrol", "expire", "enrol"]
    assert client.identify("john-3")["searched"] == 1


def test_damaged_rows_do_not_hold_up_expiry(client):
    client.enrol("john", "john-1")
    overwrite(client, tables.voiceprints, vector=bytes(64))
    assert problem(client.upload("/identify", "john-2")) == (503, "unavailable")
    overwrite(client, tables.speakers, details=bytes(64), expires_at=1)
    eventually(lambda: not any(rows_held(client).values()))


def test_deleted_ids_are_forgotten_and_unknown_ones_leave_no_row(client):
    client.enrol("john", "john-1")
    client.delete("/speakers/john")
    client.delete("/speakers/nobody")
    with client.app.state.service.database.write() as session:
        speakers.forget_erased_ids(session, before=time.time())
        [note] = session.rows(select(tables.erasures))
    assert note["speaker_key"] and note["speaker_id"] is None
