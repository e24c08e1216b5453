"""Fingerprints of the audio that each speaker has used up, numbered in order."""

from sqlalchemy import bindparam, delete, func, select

from app.store.database import Session
from app.store.tables import accepted_audio

# About a minute of audio.
_MAX_CONTINUED_BYTES = 16_000

_OWNED = accepted_audio.c.speaker_key == bindparam("speaker_key")
_LAST = select(func.max(accepted_audio.c.number)).where(_OWNED)
_AFTER = select(accepted_audio).where(_OWNED, accepted_audio.c.number > bindparam("after"))
_TAKE = (
    delete(accepted_audio)
    .where(_OWNED, accepted_audio.c.number == bindparam("number"))
    .where(func.length(accepted_audio.c.trace) < _MAX_CONTINUED_BYTES)
    .returning(accepted_audio)
)
_NEWEST_SPENT = (
    select(accepted_audio.c.number)
    .where(_OWNED)
    .order_by(accepted_audio.c.number.desc())
    .offset(bindparam("keep"))
    .limit(1)
)
_DROP = delete(accepted_audio).where(_OWNED, accepted_audio.c.number <= bindparam("through"))


def audio_fingerprints(
    session: Session, speaker_key: int, after_number: int = 0
) -> dict[int, bytes]:
    rows = session.rows(_AFTER, speaker_key=speaker_key, after=after_number)
    return {row["number"]: session.cipher.open(accepted_audio.c.trace, row) for row in rows}


def append(
    session: Session,
    speaker_key: int,
    audio_fingerprint: bytes,
    keep: int,
    continues: int | None = None,
) -> int:
    """Add to a locked speaker's history, of which `keep` entries stay. Returns the entry's number.

    It absorbs the entry that it `continues`, so that one call does not fill the history.
    """
    number = (session.value(_LAST, speaker_key=speaker_key) or 0) + 1
    for row in session.rows(_TAKE, speaker_key=speaker_key, number=continues) if continues else []:
        audio_fingerprint = session.cipher.open(accepted_audio.c.trace, row) + audio_fingerprint
    entry = {"speaker_key": speaker_key, "number": number, "trace": audio_fingerprint}
    session.insert(accepted_audio, entry)
    if number > keep and (last := session.value(_NEWEST_SPENT, speaker_key=speaker_key, keep=keep)):
        session.run(_DROP, speaker_key=speaker_key, through=last)
    return number
