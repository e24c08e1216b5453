"""A speaker's samples, and what each model measured in them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass

from sqlalchemy import bindparam, delete, exists, select

from app.audio.speech import Band
from app.scoring.statistics import SufficientStats
from app.store.database import Session
from app.store.tables import measurements, samples


@dataclass(frozen=True)
class Sample:
    key: int
    speaker_key: int
    band: str
    speech_seconds: float
    created_at: float


_OWNED = samples.c.speaker_key == bindparam("speaker_key")
_IDENTITY = (samples.c.key, samples.c.speaker_key)
_LIST = (
    select(*_IDENTITY, samples.c.band, samples.c.speech_seconds, samples.c.created_at)
    .where(samples.c.speaker_key.in_(bindparam("keys", expanding=True)))
    .order_by(samples.c.key)
)
_TRACES = select(*_IDENTITY, samples.c.trace).where(_OWNED)
_MEASURED = (
    select(measurements)
    .join(samples)
    .where(_OWNED, measurements.c.fingerprint == bindparam("fingerprint"))
    .order_by(samples.c.key)
)
_UNMEASURED = select(samples.c.key).where(
    _OWNED,
    samples.c.speech.is_not(None),
    ~select(measurements.c.sample_key)
    .where(measurements.c.sample_key == samples.c.key)
    .where(measurements.c.fingerprint == bindparam("fingerprint"))
    .exists(),
)


def insert(
    session: Session,
    sample: Sample,
    audio_fingerprint: bytes,
    speech: bytes | None,
    by_fingerprint: Mapping[str, Mapping[Band, SufficientStats]],
) -> None:
    session.insert(samples, {**asdict(sample), "trace": audio_fingerprint, "speech": speech})
    for fingerprint, by_band in by_fingerprint.items():
        insert_measurements(session, sample.key, fingerprint, by_band)


def remove(session: Session, key: int) -> None:
    session.run(delete(samples).where(samples.c.key == key))


def of_speakers(session: Session, speaker_keys: Iterable[int]) -> dict[int, list[Sample]]:
    found = defaultdict(list)
    for row in session.rows(_LIST, keys=list(speaker_keys)):
        found[row["speaker_key"]].append(Sample(**row))
    return found


def audio_fingerprints(session: Session, speaker_key: int) -> dict[int, bytes]:
    """The fingerprint of each of a speaker's samples, by the sample's key."""
    rows = session.rows(_TRACES, speaker_key=speaker_key)
    return {row["key"]: session.cipher.open(samples.c.trace, row) for row in rows}


def kept_speech(session: Session, key: int) -> tuple[bytes, Band] | None:
    query = select(*_IDENTITY, samples.c.band, samples.c.speech)
    for row in session.rows(query.where(samples.c.key == key, samples.c.speech.is_not(None))):
        return session.cipher.open(samples.c.speech, row), Band(row["band"])
    return None


def insert_measurements(
    session: Session, sample_key: int, fingerprint: str, by_band: Mapping[Band, SufficientStats]
) -> None:
    place = {"sample_key": sample_key, "fingerprint": fingerprint}
    rows = [
        {**place, "band": band.value, "statistics": measurement.to_bytes()}
        for band, measurement in by_band.items()
    ]
    session.insert(measurements, *rows)


def measured(
    session: Session, speaker_key: int, fingerprint: str
) -> dict[int, dict[Band, SufficientStats]]:
    """One model's measurements of each sample that it has measured, by the sample's key."""
    found: dict[int, dict[Band, SufficientStats]] = defaultdict(dict)
    for row in session.rows(_MEASURED, speaker_key=speaker_key, fingerprint=fingerprint):
        data, band = session.cipher.open(measurements.c.statistics, row), Band(row["band"])
        found[row["sample_key"]][band] = SufficientStats.from_bytes(data, band)
    return dict(found)


def unmeasured(session: Session, speaker_key: int, fingerprint: str) -> list[int]:
    """Keys of the samples that a model has yet to measure, and can, since their speech is kept."""
    rows = session.rows(_UNMEASURED, speaker_key=speaker_key, fingerprint=fingerprint)
    return [row["key"] for row in rows]


def has_speaker_bound_to(session: Session, fingerprint: str, successor: str) -> bool:
    """Whether one model knows someone whom its successor cannot know, for want of kept speech."""
    other, other_measurements = samples.alias(), measurements.alias()
    is_measured = exists().where(
        other_measurements.c.sample_key == other.c.key,
        other_measurements.c.fingerprint == successor,
    )
    can_follow = exists().where(
        other.c.speaker_key == samples.c.speaker_key, other.c.speech.is_not(None) | is_measured
    )
    bound = select(samples.c.key).join(measurements).where(~can_follow)
    return (
        session.value(bound.where(measurements.c.fingerprint == fingerprint).limit(1)) is not None
    )


def of_every_model(session: Session, speaker_key: int) -> list[tuple[int, str, str, bytes]]:
    """Sample key, fingerprint, band and stored form of each measurement."""
    rows = session.rows(select(measurements).join(samples).where(_OWNED), speaker_key=speaker_key)
    column = measurements.c.statistics
    return [
        (row["sample_key"], row["fingerprint"], row["band"], session.cipher.open(column, row))
        for row in rows
    ]
