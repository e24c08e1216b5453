"""Fingerprints of how each group's latest enrolment recordings opened."""

import time
from dataclasses import asdict, dataclass

from sqlalchemy import ColumnElement, delete, select

from app.store.database import Session
from app.store.tables import new_key, openings, speakers

KEPT_PER_GROUP = 30


@dataclass(frozen=True)
class Opening:
    audio_fingerprint: bytes
    #: False once an announcement has been cut from the sample, or if there is no sample.
    is_in_sample: bool
    sample_key: int | None = None
    speaker_key: int | None = None


def of_group(session: Session, group: str | None) -> list[Opening]:
    """A group's openings, without those of speakers who have since moved to another."""
    has_stayed = openings.c.speaker_key.is_(None) | (speakers.c.group_name == group)
    return _where(session, _in_group(group) & has_stayed)


def of_speaker(session: Session, speaker_key: int) -> list[Opening]:
    return _where(session, openings.c.speaker_key == speaker_key)


def append(session: Session, group: str | None, opening: Opening) -> None:
    row = {"key": new_key(), "group_name": group, "created_at": time.time()}
    row |= asdict(opening)
    session.insert(openings, {"trace": row.pop("audio_fingerprint"), **row})
    keys = select(openings.c.key).where(_in_group(group))
    newest_spent = session.value(
        keys.order_by(openings.c.key.desc()).offset(KEPT_PER_GROUP).limit(1)
    )
    if newest_spent:
        # Rows that another transaction is deleting are left to it, so that neither waits.
        spent = keys.where(openings.c.key <= newest_spent).with_for_update(skip_locked=True)
        session.run(delete(openings).where(openings.c.key.in_(spent)))


def remove_refused(session: Session, before: float) -> None:
    """Forget the older ones that have no sample."""
    is_old = openings.c.sample_key.is_(None), openings.c.created_at < before
    session.run(delete(openings).where(*is_old))


def _in_group(group: str | None) -> ColumnElement[bool]:
    return openings.c.group_name == group


def _where(session: Session, condition: ColumnElement[bool]) -> list[Opening]:
    query = select(openings).outerjoin(speakers).where(condition)
    return [
        Opening(
            session.cipher.open(openings.c.trace, row),
            *(row[name] for name in ("is_in_sample", "sample_key", "speaker_key")),
        )
        for row in session.rows(query)
    ]
