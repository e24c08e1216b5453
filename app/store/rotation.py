"""Re-encrypting everything under a new key."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, RowMapping, Table, and_, bindparam, select, tuple_, update

from app.store.database import Database, keyring_row, new_cipher
from app.store.encryption import sealed_columns
from app.store.tables import keyring, metadata, samples

_PAGE_ROWS = 1000
# A sample can hold megabytes of speech.
_PAGE_SAMPLES = 20


def pages(connection: Connection, table: Table) -> Iterator[list[RowMapping]]:
    """Every row of a table in key order, a bounded amount at a time."""
    key = list(table.primary_key)
    first = select(table).order_by(*key).limit(_PAGE_SAMPLES if table is samples else _PAGE_ROWS)
    query = first
    while rows := list(connection.execute(query).mappings()):
        yield rows
        query = first.where(tuple_(*key) > tuple(rows[-1][column.name] for column in key))


def rotate(database: Database, new_secret: str) -> None:
    """Re-encrypt in one transaction: after a crash, the old key or the new opens everything."""
    old, new = database.cipher, new_cipher(new_secret)
    with database.write() as session:
        session.confirm_key()
        # First, so that from here on any other writer of sealed rows waits and is then refused.
        session.run(update(keyring).values(keyring_row(new)))
        for table in metadata.sorted_tables:
            columns = sealed_columns(table)
            if table is keyring or not columns:
                continue
            change = update(table).where(
                and_(*(column == bindparam(f"at_{column.name}") for column in table.primary_key))
            )
            for rows in pages(session.connection, table):
                values: list[dict[str, Any]] = []
                for row in rows:
                    opened = {c.name: row[c.name] and old.open(c, row) for c in columns}
                    sealed = new.seal(table, {**row, **opened})
                    place = {f"at_{column.name}": row[column.name] for column in table.primary_key}
                    values.append(place | {name: sealed[name] for name in opened})
                session.connection.execute(change, values)
    database.engine.scrub()
