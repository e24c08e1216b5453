"""The schema. A change here needs a migration in `migrations/versions`.

Times are seconds since the Unix epoch. A sealed column is encrypted and bound to its table and to
the row's values in the columns it names. A `trace` is an audio fingerprint.
"""

import secrets
import time
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

SCHEMA_REVISION = "0002"

metadata = MetaData()

# SQLite stores a table in key order only when the key's type is spelled INTEGER.
Key = BigInteger().with_variant(Integer(), "sqlite")
# In code-point order whatever PostgreSQL's locale, as in SQLite.
Ordered = Text().with_variant(Text(collation="C"), "postgresql")


def new_key() -> int:
    """A row key in time order that is never reused, and is known before the row is sealed."""
    return (time.time_ns() // 1000) << 11 | secrets.randbits(11)


def _column(name: str, kind: Any, *extras: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *extras, **{"nullable": False, **options})


def _key(name: str = "key") -> Column[Any]:
    return _column(name, Key, primary_key=True, autoincrement=False)


def _owner(table: str = "speaker", **options: Any) -> Column[Any]:
    return _column(f"{table}_key", Key, ForeignKey(f"{table}s.key", ondelete="CASCADE"), **options)


def _sealed(name: str, *bound_to: str, **options: Any) -> Column[Any]:
    return _column(name, LargeBinary, info={"bound_to": bound_to}, **options)


# One row, which counts changes to speakers. A sequence would commit out of order.
changes = Table("changes", metadata, _key(), _column("revision", BigInteger))

# One row, which tells a wrong encryption key from the right one.
keyring = Table("keyring", metadata, _key(), _column("salt", LargeBinary), _sealed("proof", "key"))

speakers = Table(
    "speakers",
    metadata,
    _key(),
    _column("speaker_id", Ordered, unique=True),
    _column("group_name", Text, nullable=True),
    _column("revision", BigInteger, unique=True),
    _column("created_at", Double),
    _column("expires_at", Double, nullable=True, index=True),
    _column("failed_attempts", Integer),
    _column("locked_until", Double, nullable=True),
    _sealed("details", "key", "speaker_id"),
    _column("replays", Integer, server_default="0"),
    Index("ix_speakers_group", "group_name", "speaker_id"),
)

samples = Table(
    "samples",
    metadata,
    _key(),
    _owner(index=True),
    _column("band", Text),
    _column("speech_seconds", Double),
    _column("created_at", Double),
    _sealed("trace", "key", "speaker_key"),
    # Last, so that SQLite reads the other columns without paging through it.
    _sealed("speech", "key", "speaker_key", nullable=True),
)

# What each model measured in each sample: a voiceprint can be remade without the audio.
measurements = Table(
    "measurements",
    metadata,
    _owner("sample", primary_key=True),
    _column("fingerprint", Text, primary_key=True),
    _column("band", Text, primary_key=True),
    _sealed("statistics", "sample_key", "fingerprint", "band"),
)

# How recent enrolment recordings opened. A refused one has no sample, and perhaps no speaker.
openings = Table(
    "openings",
    metadata,
    _key(),
    _owner(nullable=True, index=True),
    _owner("sample", nullable=True, index=True),
    _column("group_name", Text, nullable=True, index=True),
    _column("is_in_sample", Boolean),
    _column("created_at", Double),
    _sealed("trace", "key"),
)

voiceprints = Table(
    "voiceprints",
    metadata,
    _owner(primary_key=True),
    _column("fingerprint", Text, primary_key=True),
    _column("band", Text, primary_key=True),
    _column("is_widest", Boolean),
    _sealed("vector", "speaker_key", "fingerprint", "band"),
)

# Tells galleries in memory whom to forget, and enrolments still running that they came too late.
erasures = Table(
    "erasures",
    metadata,
    _key("revision"),
    _column("speaker_key", BigInteger, nullable=True),
    _column("speaker_id", Text, nullable=True, index=True),
    _column("group_name", Text, nullable=True),
    _column("created_at", Double),
)

accepted_audio = Table(
    "accepted_audio",
    metadata,
    _owner(primary_key=True),
    _column("number", BigInteger, primary_key=True),
    _sealed("trace", "speaker_key", "number"),
)

# Answers to be given again: to a retry, or to whoever asks about a call.
answers = Table(
    "answers",
    metadata,
    _column("name", Text, primary_key=True),
    _owner(nullable=True, index=True),
    _column("created_at", Double, index=True),
    _sealed("answer", "name"),
    _column("call_id", Text, nullable=True, index=True),
    # Past this time, a call that has not ended was cut off or never came.
    _column("leased_until", Double, nullable=True),
)

# The speakers that an answer names besides its owner. Erasing one of them erases it too.
answer_mentions = Table(
    "answer_mentions",
    metadata,
    _column("name", Text, ForeignKey("answers.name", ondelete="CASCADE"), primary_key=True),
    _column("speaker_key", BigInteger, primary_key=True, index=True),
)

tickets = Table(
    "tickets",
    metadata,
    _column("digest", Text, primary_key=True),
    _column("expires_at", Double),
    _sealed("terms", "digest"),
)

api_keys = Table(
    "api_keys",
    metadata,
    _column("key_id", Text, primary_key=True),
    _column("digest", Text, unique=True),
    _column("label", Text, nullable=True),
    _column("permissions", Text),
    _column("group_name", Text, nullable=True),
    _column("created_at", Double),
    _column("revoked_at", Double, nullable=True),
)

audit = Table(
    "audit",
    metadata,
    _key(),
    _column("created_at", Double, index=True),
    _column("action", Text),
    _column("key_id", Text),
    _column("speaker_id", Text, nullable=True),
    _column("facts", Text),
    Index("ix_audit_speaker", "speaker_id", "key"),
)

calibrations = Table(
    "calibrations",
    metadata,
    _column("fingerprint", Text, primary_key=True),
    _column("calibration", Text),
)
