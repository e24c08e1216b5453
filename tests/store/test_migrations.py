import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from app.errors import SetupError
from app.store.database import open_database
from app.store.engine import Engine, database_url
from app.store.migrate import SCRIPTS, migrate
from app.store.tables import SCHEMA_REVISION, metadata
from tests.operating import score, service
from tests.serving import eventually


def test_the_schema_revision_is_the_only_head():
    assert ScriptDirectory(str(SCRIPTS)).get_heads() == [SCHEMA_REVISION]


def test_migrations_make_the_declared_tables(make_settings):
    with closing(open_database(make_settings())) as database, database.engine.connect() as link:
        assert compare_metadata(MigrationContext.configure(link), metadata) == []
        # Alembic does not compare primary keys.
        for name, table in metadata.tables.items():
            made = inspect(link).get_pk_constraint(name)["constrained_columns"]
            assert made == table.primary_key.columns.keys()


def test_an_interrupted_migration_leaves_nothing(make_settings):
    with closing(Engine(database_url(make_settings()))) as engine:
        with pytest.raises(InterruptedError), engine.write_alone() as connection:
            migrate(connection)
            assert "speakers" in inspect(connection).get_table_names()
            raise InterruptedError
        with engine.connect() as connection:
            assert inspect(connection).get_table_names() == []


def test_a_newer_schema_is_refused(make_settings):
    with closing(open_database(make_settings())) as database, database.engine.write() as link:
        link.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer Voxprint"):
        open_database(make_settings())


def test_opening_a_new_database_together_sets_it_up_once(make_settings):
    settings, barrier = make_settings(), threading.Barrier(6)

    def salt(_):
        barrier.wait()
        with closing(open_database(settings)) as database:
            return database.cipher.salt

    with ThreadPoolExecutor(barrier.parties) as pool:
        assert len(set(pool.map(salt, range(barrier.parties)))) == 1


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_replicas_that_start_together_share_one_database(tmp_path, make_settings, postgres_url):
    waiting = """SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
        WHERE NOT granted AND datname = current_database()"""
    engine = Engine(database_url(make_settings()))
    with closing(engine), ExitStack() as running, ThreadPoolExecutor() as pool:
        # Held until both want it, so that they do meet at the empty database.
        with engine.write_alone() as connection:
            replicas = [service(tmp_path / name, database_url=postgres_url) for name in "ab"]
            starting = pool.map(running.enter_context, replicas)
            eventually(lambda: connection.exec_driver_sql(waiting).scalar() == 2)
        first, second = starting
        first.enrol("linda", "linda-1")
        assert score(second, "linda") == score(first, "linda")
