"""Speaker rows, and the revision count by which other processes follow them."""

import json
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import RowMapping, Select, bindparam, delete, or_, select, update

from app.store import answers
from app.store.database import Session
from app.store.tables import changes, erasures, speakers


@dataclass(frozen=True)
class Speaker:
    key: int
    speaker_id: str
    created_at: float
    name: str | None = None
    group: str | None = None
    consent: str | None = None
    consent_recorded_at: float | None = None
    expires_at: float | None = None
    failed_attempts: int = 0
    locked_until: float | None = None
    #: Replays since the last success.
    replays: int = 0


_SEALED_FIELDS = ("name", "consent", "consent_recorded_at")
_ATTEMPT_FIELDS = ("failed_attempts", "locked_until", "replays")
_PLAIN_FIELDS = ("key", "speaker_id", "created_at", "expires_at", *_ATTEMPT_FIELDS)

# Someone whose date has passed is gone at once, though their erasure comes a moment later.
_CURRENT = select(speakers).where(
    or_(speakers.c.expires_at.is_(None), speakers.c.expires_at > bindparam("now"))
)
_BY_ID = _CURRENT.where(speakers.c.speaker_id.in_(bindparam("ids", expanding=True)))
_BY_KEY = _CURRENT.where(speakers.c.key.in_(bindparam("keys", expanding=True)))
# Always in key order, so that two transactions cannot each hold what the other waits for.
_LOCK = _BY_KEY.order_by(speakers.c.key).with_for_update()
_UPDATE = update(speakers).where(speakers.c.key == bindparam("speaker_key"))
_REVISION = select(changes.c.revision)
_ADVANCE = (
    update(changes)
    .values(revision=changes.c.revision + bindparam("count"))
    .returning(changes.c.revision)
)


def revision(session: Session) -> int:
    return session.value(_REVISION)


def next_revision(session: Session, count: int = 1) -> int:
    """Count a change. Other writers of speakers wait until this transaction ends."""
    return session.value(_ADVANCE, count=count)


def by_id(session: Session, speaker_ids: Iterable[str]) -> list[Speaker]:
    return _speakers(session, session.rows(_BY_ID, ids=list(speaker_ids), now=time.time()))


def by_key(session: Session, keys: Iterable[int]) -> list[Speaker]:
    return _speakers(session, session.rows(_BY_KEY, keys=list(keys), now=time.time()))


def lock(session: Session, keys: Iterable[int]) -> list[Speaker]:
    """Read speakers, and keep others from changing them until this transaction ends."""
    return _speakers(session, session.rows(_LOCK, keys=list(keys), now=time.time()))


def page(
    session: Session, group: str | None, after_id: str | None, limit: int, prefix: str | None
) -> list[Speaker]:
    query = _CURRENT.order_by(speakers.c.speaker_id).limit(limit)
    if prefix is not None:
        last = prefix + chr(sys.maxunicode)
        query = query.where(speakers.c.speaker_id >= prefix, speakers.c.speaker_id <= last)
    if group is not None:
        query = query.where(speakers.c.group_name == group)
    if after_id is not None:
        query = query.where(speakers.c.speaker_id > after_id)
    return _speakers(session, session.rows(query, now=time.time()))


def is_taken(session: Session, speaker_id: str) -> bool:
    query = select(speakers.c.key).where(speakers.c.speaker_id == speaker_id)
    return session.value(query) is not None


def has_expired(session: Session, speaker_id: str | None) -> bool:
    """Whether this speaker, or with None anyone, is past their date and still stored."""
    return session.value(_expired(speaker_id).limit(1)) is not None


def erase_expired(session: Session, speaker_id: str | None, limit: int) -> list[str]:
    """Delete some of those, and give their ids. Nothing is decrypted, so no damage stops it.

    Unlike `erase`, it does not stop a new enrolment under the same id.
    """
    query = _expired(speaker_id).limit(limit).with_for_update(skip_locked=speaker_id is None)
    rows = session.rows(query)
    for row in rows:
        session.run(delete(speakers).where(speakers.c.key == row["key"]))
        answers.remove_about(session, row["key"])
        note = {"speaker_key": row["key"], "revision": next_revision(session)}
        session.insert(erasures, {**note, "created_at": time.time()})
    return [row["speaker_id"] for row in rows]


def _expired(speaker_id: str | None) -> Select[int, str]:
    query = select(speakers.c.key, speakers.c.speaker_id).where(
        speakers.c.expires_at <= time.time()
    )
    return query if speaker_id is None else query.where(speakers.c.speaker_id == speaker_id)


def reserve_keys(session: Session, count: int = 1) -> range:
    """Keys for new speakers. Each is also their first revision, so none is ever used twice."""
    last = next_revision(session, count)
    return range(last - count + 1, last + 1)


def insert(session: Session, *new: Speaker) -> None:
    session.insert(speakers, *(_row(speaker, speaker.key) for speaker in new))


def save(session: Session, speaker: Speaker) -> None:
    """Write back a locked speaker, and tell other processes that they or their voice changed."""
    row = session.seal(speakers, _row(speaker, next_revision(session)))
    session.run(_UPDATE, speaker_key=row.pop("key"), **row)


def save_attempts(session: Session, speaker: Speaker) -> None:
    """Write back only the counts and the lock, which other processes need not follow."""
    counts = {name: getattr(speaker, name) for name in _ATTEMPT_FIELDS}
    session.run(_UPDATE, speaker_key=speaker.key, **counts)


def erase(session: Session, speaker_id: str, group: str | None) -> bool:
    """Delete a speaker with every row that hangs on them; False if there was none.

    Either way the request is noted, so that an enrolment still running under this id fails.
    With a `group`, only a speaker or enrolment in that group is affected.
    """
    query = delete(speakers).where(speakers.c.speaker_id == speaker_id).returning(speakers.c.key)
    if group is not None:
        query = query.where(speakers.c.group_name == group)
    key = session.value(query)
    number = next_revision(session)
    # An enrolment may have committed while this waited for the revision.
    key = key or session.value(query)
    if key:
        answers.remove_about(session, key)
    note = {"speaker_key": key, "speaker_id": speaker_id, "group_name": group}
    session.insert(erasures, {**note, "revision": number, "created_at": time.time()})
    return key is not None


def was_erased_since(session: Session, speaker: Speaker, since_revision: int) -> bool:
    query = select(erasures.c.revision).where(
        erasures.c.speaker_id == speaker.speaker_id,
        erasures.c.revision > since_revision,
        or_(erasures.c.group_name.is_(None), erasures.c.group_name == speaker.group),
    )
    return session.value(query) is not None


def erased_keys(session: Session, since_revision: int) -> list[int]:
    query = select(erasures.c.speaker_key).where(
        erasures.c.revision > since_revision, erasures.c.speaker_key.is_not(None)
    )
    return list(session.connection.scalars(query))


def changed_keys(session: Session, since_revision: int) -> list[int]:
    query = select(speakers.c.key).where(speakers.c.revision > since_revision)
    return list(session.connection.scalars(query))


def forget_erased_ids(session: Session, before: float) -> None:
    """What is left of a note is the key, by which galleries follow. One without a key goes."""
    is_old = erasures.c.speaker_id.is_not(None) & (erasures.c.created_at < before)
    session.run(delete(erasures).where(is_old, erasures.c.speaker_key.is_(None)))
    session.run(update(erasures).where(is_old).values(speaker_id=None, group_name=None))


def _row(speaker: Speaker, number: int) -> dict[str, Any]:
    details = {name: getattr(speaker, name) for name in _SEALED_FIELDS}
    return {
        **{name: getattr(speaker, name) for name in _PLAIN_FIELDS},
        "group_name": speaker.group,
        "revision": number,
        "details": json.dumps(details).encode(),
    }


def _speakers(session: Session, rows: Sequence[RowMapping]) -> list[Speaker]:
    return [
        Speaker(
            **{name: row[name] for name in _PLAIN_FIELDS},
            **json.loads(session.cipher.open(speakers.c.details, row)),
            group=row["group_name"],
        )
        for row in rows
    ]
