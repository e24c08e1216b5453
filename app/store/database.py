"""An open, migrated and unlocked database."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Executable, RowMapping, Table, exc, select

from app.errors import SetupError, Unavailable
from app.key_files import ENCRYPTION_KEY_FILE, encryption_secret
from app.settings import Settings
from app.store.encryption import Cipher, sealed_columns
from app.store.engine import Engine, database_url, is_missing_file
from app.store.migrate import migrate
from app.store.tables import changes, keyring

_CURRENT_SALT = select(keyring.c.salt).with_for_update(read=True)


@dataclass
class Session:
    """A connection with the key to its sealed columns."""

    connection: Connection
    cipher: Cipher
    _key_is_confirmed: bool = False

    def rows(self, statement: Executable, **values: Any) -> Sequence[RowMapping]:
        return self.connection.execute(statement, values).mappings().all()

    def value(self, statement: Executable, **values: Any) -> Any:
        return self.connection.execute(statement, values).scalar()

    def run(self, statement: Executable, **values: Any) -> int:
        """Execute a change, and count the rows that it touched."""
        return self.connection.execute(statement, values).rowcount

    def insert(self, table: Table, *rows: Mapping[str, Any]) -> None:
        if rows:
            self.connection.execute(table.insert(), [self.seal(table, row) for row in rows])

    def seal(self, table: Table, row: Mapping[str, Any]) -> dict[str, Any]:
        if sealed_columns(table):
            self.confirm_key()
        return self.cipher.seal(table, row)

    def confirm_key(self) -> None:
        """A process that outlived a key rotation must not write what nobody could read."""
        if not self._key_is_confirmed and self.value(_CURRENT_SALT) != self.cipher.salt:
            raise Unavailable("The encryption key was rotated. Restart with the new key.")
        self._key_is_confirmed = True


@dataclass(frozen=True)
class Database:
    engine: Engine
    cipher: Cipher

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.engine.connect() as connection:
            yield Session(connection, self.cipher)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on disk when the block ends."""
        with self.engine.write() as connection:
            yield Session(connection, self.cipher)

    def close(self) -> None:
        self.engine.close()


def open_database(settings: Settings) -> Database:
    engine = Engine(database_url(settings))
    try:
        with engine.write_alone() as connection:
            migrate(connection)
            if connection.execute(select(keyring)).first() is None:
                secret = encryption_secret(settings, generate=engine.is_sqlite)
                connection.execute(changes.insert(), {"key": 1, "revision": 0})
                connection.execute(keyring.insert(), keyring_row(new_cipher(secret)))
            return Database(engine, unlock(connection, encryption_secret(settings)))
    except Unavailable as error:
        cause = getattr(error.__cause__, "orig", error.__cause__)
        raise SetupError(f"The database cannot be opened: {cause}") from None
    except exc.DBAPIError as error:
        raise SetupError(f"The database cannot be opened: {error.orig}") from None


def open_existing_database(settings: Settings) -> Database:
    """Open the database for a command, to which a missing file means the wrong data folder."""
    url = database_url(settings)
    if is_missing_file(url):
        raise SetupError(
            f"There is no database at {url.database}. Start the service once, or set "
            "VOXPRINT_DATA_DIR as the service has it."
        )
    return open_database(settings)


def new_cipher(secret: str) -> Cipher:
    return Cipher(secret, salt=os.urandom(16))


def keyring_row(cipher: Cipher) -> dict[str, Any]:
    return cipher.seal(keyring, {"key": 1, "salt": cipher.salt, "proof": b"voxprint"})


def unlock(connection: Connection, secret: str) -> Cipher:
    row = connection.execute(select(keyring)).mappings().one()
    cipher = Cipher(secret, row["salt"])
    try:
        cipher.open(keyring.c.proof, row)
    except Unavailable:
        raise SetupError(
            "The encryption key is not the one that this data was stored under. Check "
            f"VOXPRINT_ENCRYPTION_KEY, or the {ENCRYPTION_KEY_FILE}* files in the data folder."
        ) from None
    return cipher
