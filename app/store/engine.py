"""Connections and transactions: all that differs between SQLite and PostgreSQL."""

import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, exc, make_url

from app.errors import SetupError, Unavailable
from app.settings import Settings

WAIT_S = 10
# Any number will do, so long as every replica asks for the same one.
SETUP_LOCK = 0x766F78
# Without these, a server that vanishes from the network holds a request for minutes.
_POSTGRESQL_DEFAULTS = {
    "connect_timeout": str(WAIT_S),
    "tcp_user_timeout": str(WAIT_S * 1000),
    "keepalives_idle": str(WAIT_S),
    "client_encoding": "utf8",
}
# Row locks put writes in order, and a stricter level, which may be the server's default, would
# fail them instead. A replica that freezes while it holds locks must not stop the others.
_BEGIN_POSTGRESQL = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{WAIT_S}s'; "
    "SET LOCAL idle_in_transaction_session_timeout = '60s'"
)
# A read-only server, as after a failover, raises InternalError.
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return sqlite_url(settings.data_dir / "voxprint.db")
    try:
        url = make_url(settings.database_url.get_secret_value())
    except exc.ArgumentError, ValueError:
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
    if (
        url.get_backend_name() == "sqlite"
        and url.database not in (None, "", ":memory:")
        and not url.query
    ):
        return sqlite_url(Path(str(url.database)).expanduser())
    raise SetupError(
        "VOXPRINT_DATABASE_URL must be postgresql://… or sqlite:///FILE with no query."
    )


def is_missing_file(url: URL) -> bool:
    """Whether opening this database would create an SQLite file."""
    return url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists()


class Engine:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._one_writer: Callable[[], AbstractContextManager[None]] = nullcontext
        if self.is_sqlite:
            _require_returning()
            path = Path(str(url.database))
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            self._one_writer = partial(_turn_to_write, path.parent)
        try:
            self._pool = create_engine(
                url,
                # Transactions are begun by hand, so that a plain read costs no round trips.
                isolation_level="AUTOCOMMIT",
                connect_args={"timeout": WAIT_S} if self.is_sqlite else {},
                hide_parameters=True,
                pool_size=6,
                max_overflow=4,
                pool_timeout=WAIT_S,
            )
        except ImportError:
            raise SetupError("PostgreSQL needs Voxprint's `postgres` extra installed.") from None
        if self.is_sqlite:
            event.listen(self._pool, "connect", _configure_sqlite)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection on which each statement sees the last committed write."""
        try:
            with self._pool.connect() as connection:
                yield connection
        except _OUTAGES as error:
            raise Unavailable(
                "The database cannot be reached or its disk is full. Try again shortly.", 2
            ) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        begin = "BEGIN IMMEDIATE" if self.is_sqlite else _BEGIN_POSTGRESQL
        with self._one_writer(), self._transaction(begin) as connection:
            yield connection

    def snapshot(self) -> AbstractContextManager[Connection]:
        """Every statement sees the same moment, and no writer is held up."""
        return self._transaction(
            "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        )

    @contextmanager
    def write_alone(self) -> Iterator[Connection]:
        """A transaction for setting up, at which replicas that start together take turns."""
        with self.write() as connection:
            if not self.is_sqlite:
                _require_utf8(connection)
                # Another replica's migration may take long.
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({SETUP_LOCK})")
            yield connection

    def scrub(self) -> bool:
        """Empty SQLite's write-ahead log, which still holds what was deleted.

        False when a reader, such as a backup, is in the way.
        """
        if not self.is_sqlite:
            return True
        with self._one_writer(), self.connect() as connection:
            # Writers wait while this does, so give up early and let the caller try again.
            connection.exec_driver_sql("PRAGMA busy_timeout = 500")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_S * 1000}")

    def close(self) -> None:
        self._pool.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        # On an error, both drivers roll back when the connection returns to the pool.
        with self.connect() as connection:
            connection.exec_driver_sql(begin)
            yield connection
            connection.commit()


@contextmanager
def _turn_to_write(folder: Path) -> Iterator[None]:
    """One writer or checkpoint at a time, across threads and processes.

    SQLite's own lock makes a second writer sleep and poll. And before 3.51.3, a checkpoint that
    starts as another process commits can lose that commit: the WAL-reset bug.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _require_returning() -> None:
    """Python uses the system's SQLite, which on RHEL 9 or Debian 11 has no RETURNING."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise SetupError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 is needed. Use a Python "
            "with a newer one, the Docker image, or PostgreSQL."
        )


def _require_utf8(connection: Connection) -> None:
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding != "UTF8":
        raise SetupError(
            f"The database's encoding is {encoding}, which cannot hold ids in every script. "
            "Create one with `createdb --encoding UTF8 --template template0`."
        )


def _configure_sqlite(connection: Any, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
