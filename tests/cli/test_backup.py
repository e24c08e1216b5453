import io
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select

from app.errors import SetupError
from app.models.registry import SHIPPED
from app.settings import Settings
from app.store import rotation
from app.store.backup import back_up, restore
from app.store.database import open_database
from app.store.tables import metadata
from tests.operating import output, refusal, run, score, service
from tests.serving import ENCRYPTION_KEY, bearer


def scores(client):
    return [score(client, name, "linda-3") for name in ("linda", "john")]


def every_row(settings):
    with closing(open_database(settings)) as database, database.read() as session:
        return {
            table.name: sorted(map(repr, session.connection.execute(select(table))))
            for table in metadata.sorted_tables
        }


@pytest.fixture
def backup(start, tmp_path, monkeypatch):
    """The bytes of a backup, copied in many pages, from the database of `make_settings`."""
    monkeypatch.setattr(rotation, "_PAGE_ROWS", 3)
    monkeypatch.setattr(rotation, "_PAGE_SAMPLES", 1)
    client = start(models=["gmm", "gaussian"])
    client.enrol("linda", "linda-1", name="Linda")
    client.enrol("john", "john-1")
    client.verify("linda", "linda-2", threshold=-1000, headers={"Idempotency-Key": "once"})
    client.new_key("verify")
    (model := tmp_path / "data" / "models" / "own").mkdir(parents=True)
    (model / "weights").write_bytes(b"as backed up")
    assert back_up(client.app.state.service.database, model.parent, tmp_path / "backup") == 2
    return (tmp_path / "backup").read_bytes()


def test_a_running_service_is_backed_up_while_it_is_written_to(tmp_path, database_url):
    data, restored, file = tmp_path / "data", tmp_path / "restored", tmp_path / "backup"
    shutil.copytree(SHIPPED / "gmm", data / "models" / "own")
    with service(data, database_url=database_url, models="own") as client:
        client.enrol("linda", "linda-1", name="Linda Example")
        client.enrol("john", "john-1")
        before, key = scores(client), client.new_key("verify")
        with ThreadPoolExecutor() as pool:
            copying = pool.submit(output, data, "backup", file, database_url=database_url)
            for number in range(100):
                client.enrol(f"copy-{number}", "john-1")
                if copying.done():
                    break
    assert "does not hold the encryption key" in copying.result()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for secret in (ENCRYPTION_KEY, key, "Linda Example"):
        assert secret.encode() not in file.read_bytes()

    output(restored, "restore", file)
    with service(restored, models="own") as client:
        assert scores(client) == before
        assert client.get("/models", headers=bearer(key)).json()["models"][0]["rebuilding"] == 0
        copies = client.identify("linda-3", top_k=1000)["candidates"]
        assert len(copies) == len(client.get("/speakers?limit=1000").json()["speakers"]) > 2
        assert sorted(each["score"] for each in copies if each["speaker_id"] != "linda") == (
            pytest.approx([before[1]] * (len(copies) - 1), abs=1e-3)
        )


def test_data_moves_to_postgresql_and_back_through_pipes(tmp_path, postgres_url):
    with service(tmp_path / "first") as client:
        client.enrol("linda", "linda-1")
        before = score(client, "linda")

    piped = run(tmp_path / "first", "backup", "-").stdout
    output(tmp_path / "second", "restore", "-", stdin=piped, database_url=postgres_url)
    with service(tmp_path / "second", database_url=postgres_url) as client:
        assert score(client, "linda") == before
        client.enrol("john", "john-1")
        both = scores(client)

    piped = run(tmp_path / "second", "backup", "-", database_url=postgres_url).stdout
    assert output(tmp_path / "third", "restore", "-", stdin=piped) == "Restored 2 speakers."
    with service(tmp_path / "third") as client:
        assert scores(client) == both


def test_every_row_comes_back_even_after_a_first_start(backup, make_settings, tmp_path):
    target = Settings(data_dir=tmp_path / "new", encryption_key=ENCRYPTION_KEY)
    open_database(target).close()
    restore(io.BytesIO(backup), target, ENCRYPTION_KEY)
    assert every_row(target) == every_row(make_settings())


def test_a_used_database_is_left_alone(backup, make_settings):
    before = every_row(make_settings())
    with pytest.raises(SetupError, match="in use"):
        restore(io.BytesIO(backup), make_settings(), ENCRYPTION_KEY)
    assert every_row(make_settings()) == before


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
class TestRefusals:
    def test_the_key_is_checked_before_anything_is_written(self, backup, tmp_path):
        for key, message in (("another-long-secret", "not the one"), (None, "is missing")):
            assert message in refusal(tmp_path / "new", "restore", "backup", encryption_key=key)
            assert not list(tmp_path.glob("new/*"))

    def test_damage_is_noticed(self, backup, tmp_path):
        middle = len(backup) // 2
        flipped = backup[:middle] + bytes([backup[middle] ^ 1]) + backup[middle + 1 :]
        live = (tmp_path / "data" / "voxprint.db").read_bytes()
        for damaged in (b"", b"some text", backup[:middle], backup[:-1], flipped, live):
            with pytest.raises(SetupError, match="damaged"):
                restore(io.BytesIO(damaged), Settings(data_dir=tmp_path / "new"), ENCRYPTION_KEY)
            assert not list(tmp_path.glob("new/*"))

    def test_a_different_model_is_not_overwritten(self, backup, tmp_path):
        (weights := tmp_path / "new" / "models" / "own" / "weights").parent.mkdir(parents=True)
        weights.write_bytes(b"trained since")
        target = Settings(data_dir=tmp_path / "new", encryption_key=ENCRYPTION_KEY)
        with pytest.raises(SetupError, match="differs"):
            restore(io.BytesIO(backup), target, ENCRYPTION_KEY)
        assert weights.read_bytes() == b"trained since"
        assert every_row(target)["speakers"] == []

    def test_a_backup_replaces_no_file_and_creates_no_database(self, backup, tmp_path):
        assert "exists already" in refusal(tmp_path / "data", "backup", "backup")
        assert (tmp_path / "backup").read_bytes() == backup
        assert "no database" in refusal(tmp_path / "elsewhere", "backup", "another")
        assert not (tmp_path / "elsewhere").exists()
