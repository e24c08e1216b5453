import threading

from app.service.admin import upkeep
from app.store.engine import Engine, sqlite_url


def test_the_log_gives_the_databases_own_reason_for_an_outage(tmp_path, caplog):
    engine, stop = Engine(sqlite_url(tmp_path / "voxprint.db")), threading.Event()

    def chore():
        stop.set()
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
            connection.exec_driver_sql("CREATE TABLE notes (note)")

    upkeep._repeat(chore, 0, stop)
    engine.close()
    assert [record.cause for record in caplog.records] == ["database or disk is full"]
