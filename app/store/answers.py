"""Answers kept for a while under a name, and erased with any speaker that they are about."""

import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, exc, select, update
from sqlalchemy.dialects import postgresql, sqlite

from app.store.database import Session
from app.store.tables import answer_mentions, answers

KEPT_S = 24 * 3600

_LOAD = select(answers).where(answers.c.name == bindparam("name"))


def load(session: Session, name: str) -> bytes | None:
    for row in session.rows(_LOAD, name=name):
        return session.cipher.open(answers.c.answer, row)
    return None


def of_call(session: Session, call_id: str) -> list[tuple[bytes, float | None]]:
    """The record of each call with this id and the end of its lease, oldest first."""
    query = select(answers).where(answers.c.call_id == call_id).order_by(answers.c.created_at)
    rows = session.rows(query)
    return [(session.cipher.open(answers.c.answer, row), row["leased_until"]) for row in rows]


def save(
    session: Session, name: str, speaker_keys: Sequence[int], answer: bytes, **columns: Any
) -> None:
    """Keep or replace an answer about these locked speakers, of whom the first owns it."""
    owner, others = next(iter(speaker_keys), None), speaker_keys[1:]
    row = {"name": name, "speaker_key": owner, "created_at": time.time(), "answer": answer}
    sealed = session.seal(answers, row | columns)
    dialect = sqlite if session.connection.dialect.name == "sqlite" else postgresql
    insert = dialect.insert(answers).values(sealed)
    session.run(insert.on_conflict_do_update(index_elements=["name"], set_=sealed))
    if others:
        mentions = [{"name": name, "speaker_key": key} for key in others]
        session.run(dialect.insert(answer_mentions).values(mentions).on_conflict_do_nothing())


def reserve(session: Session, name: str, answer: bytes, **columns: Any) -> bool:
    """Keep a first answer. False if the name is taken; the transaction is then spoilt."""
    row = {"name": name, "speaker_key": None, "created_at": time.time(), "answer": answer}
    try:
        session.insert(answers, row | columns)
    except exc.IntegrityError:
        return False
    return True


def renew_leases(session: Session, names: Collection[str], until: float) -> None:
    # A row that is being written gets its lease from that write.
    free = select(answers.c.name).where(answers.c.name.in_(names)).with_for_update(skip_locked=True)
    session.run(update(answers).where(answers.c.name.in_(free)).values(leased_until=until))


def owned_by(session: Session, speaker_key: int) -> list[bytes]:
    rows = session.rows(select(answers).where(answers.c.speaker_key == speaker_key))
    return [session.cipher.open(answers.c.answer, row) for row in rows]


def remove_about(session: Session, speaker_key: int) -> None:
    session.run(delete(answers).where(_is_about(speaker_key)))


def remove_retries_about(session: Session, speaker_key: int) -> None:
    session.run(delete(answers).where(_is_about(speaker_key), answers.c.call_id.is_(None)))


def remove_older(session: Session, before: float) -> None:
    session.run(delete(answers).where(answers.c.created_at < before))


def _is_about(speaker_key: int) -> ColumnElement[bool]:
    owned = select(answers.c.name).where(answers.c.speaker_key == speaker_key)
    mentioning = select(answer_mentions.c.name).where(answer_mentions.c.speaker_key == speaker_key)
    return answers.c.name.in_(owned.union(mentioning))
