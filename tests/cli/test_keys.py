import os
import pty
import runpy
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import select

from app.cli import rotation as steps
from app.errors import SetupError
from app.key_files import ensure_secret
from app.store import rotation
from app.store.database import open_database
from app.store.encryption import sealed_columns
from app.store.tables import metadata
from tests.operating import output, refusal, refusal_to_serve, score, service
from tests.real_speech import ROOT
from tests.serving import ENCRYPTION_KEY, VOXPRINT, bearer, environment, free_port, problem

GENERATED = {"api_key": None, "encryption_key": None}
NEW_KEY = "the-key-after-the-rotation"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def opened_values(settings):
    with closing(open_database(settings)) as database, database.read() as session:
        return {
            str(column): sorted(
                database.cipher.open(column, row)
                for row in session.rows(select(table).where(column.is_not(None)))
            )
            for table in metadata.sorted_tables
            for column in sealed_columns(table)
        }


def test_the_first_start_makes_private_keys_and_logs_neither(tmp_path, monkeypatch):
    data = tmp_path / "data"
    monkeypatch.setenv("SHOW_KEY_COMMAND", "ask the container")
    with service(data, **GENERATED) as client:
        key = output(data, "keys", "show", **GENERATED)
        assert problem(client.get("/speakers")) == (401, "unauthorized")
        assert client.get("/speakers", headers=bearer(key)).status_code == 200
        assert {"api.key", "encryption.key", "voxprint.db"} <= {f.name for f in data.iterdir()}
        assert (mode(data), {mode(file) for file in data.iterdir()}) == (0o700, {0o600})
    log = client.log.read_text()
    assert "ask the container" in log
    assert key not in log
    assert output(data, "keys", "show", "--encryption", **GENERATED) not in log


def test_a_terminal_is_shown_the_key(tmp_path):
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [VOXPRINT, "serve", "--port", str(free_port()), "--workers", "1"],
        env=environment(tmp_path / "data", models="gmm", api_key=None),
        stdout=terminal,
    )
    os.close(terminal)
    with process, os.fdopen(screen) as lines:
        try:
            shown = next(line for line in lines if line.startswith("Key:"))
        finally:
            process.terminate()
    assert shown.split()[1] == (tmp_path / "data" / "api.key").read_text().strip()


def test_a_wrong_or_missing_key_stops_the_start(tmp_path, make_settings, database_url):
    open_database(make_settings()).close()
    for key, message in (("another-long-secret", "not the one"), (None, "is missing")):
        assert message in refusal_to_serve(
            tmp_path / "data", 2, database_url=database_url, api_key=None, encryption_key=key
        )
        assert not list(tmp_path.glob("data/*.key"))
    open_database(make_settings()).close()


def test_no_key_is_generated_for_postgresql(tmp_path, postgres_url):
    message = refusal_to_serve(tmp_path / "data", database_url=postgres_url, **GENERATED)
    assert "give it to every replica" in message
    assert not (tmp_path / "data").exists()


def test_issued_keys_work_until_they_are_revoked(tmp_path):
    data = tmp_path / "data"
    with service(data) as client:
        key = output(data, "keys", "create", "--permission", "enrol", "--label", "[bold]desk")
        client.enrol("linda", "linda-1", key=key)
        key_id, label, permission, _ = output(data, "keys", "list").splitlines()[1].split()
        assert (label, permission) == ("[bold]desk", "enrol")
        output(data, "keys", "revoke", key_id)
        assert problem(client.get("/models", headers=bearer(key))) == (401, "unauthorized")


def test_the_administrators_key_is_rotated_only_where_it_is(tmp_path):
    file = tmp_path / "data" / "api.key"
    assert "There is no key" in refusal(file.parent, "keys", "rotate", api_key=None)
    old = ensure_secret(file)
    assert "VOXPRINT_API_KEY" in refusal(file.parent, "keys", "rotate")
    output(file.parent, "keys", "rotate", api_key=None)
    assert file.read_text().strip() not in (old, "")
    assert mode(file) == 0o600


def test_rotation_keeps_scores_and_shuts_out_the_old_key(tmp_path, database_url):
    data, settings = tmp_path / "data", {"database_url": database_url, "encryption_key": None}
    ensure_secret(data / "encryption.key", ENCRYPTION_KEY)
    with service(data, **settings) as outlived:
        outlived.enrol("linda", "linda-1", name="Linda")
        before = score(outlived, "linda")
        output(data, "keys", "rotate", "--encryption", **settings)
        for response in (
            outlived.upload("/speakers", "john-1", speaker_id="john", group="nobody-yet"),
            outlived.patch("/speakers/linda", data={"name": "Changed"}),
        ):
            assert problem(response) == (503, "unavailable")

    assert "not the one" in refusal_to_serve(data, database_url=database_url)
    assert [file.read_text().strip() for file in data.glob("encryption.key.*")] == [ENCRYPTION_KEY]
    with service(data, **settings) as client:
        assert [each["name"] for each in client.get("/speakers").json()["speakers"]] == ["Linda"]
        assert score(client, "linda") == before


def test_rotation_reseals_every_value(start, make_settings, monkeypatch):
    monkeypatch.setattr(rotation, "_PAGE_ROWS", 3)
    for name, keep_audio in (("linda", True), ("john", False)):
        client = start(models=["gmm"], keep_audio=keep_audio)
        client.enrol(name, f"{name}-1")
        client.verify(name, f"{name}-2", threshold=-1000, headers={"Idempotency-Key": name})
    before = opened_values(make_settings())
    assert all(values for column, values in before.items() if column != "tickets.terms")

    with pytest.raises(SetupError, match=steps.NEW_KEY_VARIABLE):
        steps.replace_encryption_key(make_settings())
    monkeypatch.setenv(steps.NEW_KEY_VARIABLE, NEW_KEY)
    steps.replace_encryption_key(make_settings())
    assert opened_values(make_settings(encryption_key=NEW_KEY)) == before


@pytest.mark.parametrize("has_committed", [False, True])
def test_a_rotation_cut_short_is_finished_by_the_next(tmp_path, make_settings, has_committed):
    data, settings = tmp_path / "data", make_settings(encryption_key=None)
    ensure_secret(data / "encryption.key", ENCRYPTION_KEY)
    ensure_secret(data / "encryption.key.next", NEW_KEY)
    with closing(open_database(settings)) as database:
        if has_committed:
            rotation.rotate(database, NEW_KEY)

    steps.replace_encryption_key(settings)
    open_database(settings).close()
    assert ensure_secret(data / "encryption.key") != ENCRYPTION_KEY
    kept = {file.read_text().strip() for file in data.glob("encryption.key*")}
    assert kept >= {ENCRYPTION_KEY, NEW_KEY}


def test_compose_generates_secrets_once_and_never_replaces_a_lost_key(tmp_path, monkeypatch):
    data, secrets = tmp_path / "data", tmp_path / "secrets"
    monkeypatch.setattr(sys, "argv", ["generate_secrets.py", str(data), str(secrets)])

    def generate():
        runpy.run_path(ROOT / "docker" / "generate_secrets.py")
        return {file.name: (file.read_text(), mode(file)) for file in tmp_path.glob("*/*")}

    first = generate()
    assert first["pgpass"] == ("*:*:*:*:" + first["postgres-password"][0], 0o600)
    assert generate() == first
    (data / "encryption.key").unlink()
    assert "encryption.key" not in generate()
