import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from app.errors import SetupError
from app.settings import Settings
from app.store.database import open_database
from app.store.engine import Engine, database_url, sqlite_url
from tests.conftest import POSTGRES
from tests.serving import ENCRYPTION_KEY, scratch_database


def test_an_old_sqlite_stops_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"3\.35 is needed"):
        Engine(sqlite_url(tmp_path / "voxprint.db"))


def test_an_sqlite_url_is_only_a_path():
    url = database_url(Settings(database_url="sqlite+aiosqlite:///~/voices.db"))
    assert url == sqlite_url(Path.home() / "voices.db")
    with pytest.raises(SetupError, match="sqlite:///FILE"):
        database_url(Settings(database_url="sqlite:///file:voices.db?uri=true"))


def test_a_urls_own_timeout_stands():
    url = database_url(Settings(database_url="postgres:///voices?connect_timeout=60"))
    assert (url.query["connect_timeout"], url.query["keepalives_idle"]) == ("60", "10")


def test_writes_do_not_take_the_servers_isolation_level(postgres_url):
    strict = f"{postgres_url}?options=-cdefault_transaction_isolation%3Dserializable"
    engine = Engine(database_url(Settings(database_url=strict)))
    with closing(engine):
        with engine.connect() as connection:
            assert (
                connection.exec_driver_sql("SHOW transaction_isolation").scalar() == "serializable"
            )
        with engine.write() as connection:
            assert (
                connection.exec_driver_sql("SHOW transaction_isolation").scalar()
                == "read committed"
            )


@pytest.mark.usefixtures("postgres_url")
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_in_another_encoding_stops_the_start(encoding):
    options = f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
    with scratch_database(POSTGRES, options) as url, pytest.raises(SetupError, match=encoding):
        open_database(Settings(database_url=url, encryption_key=ENCRYPTION_KEY))
