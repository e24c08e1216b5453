"""Giving a retry the first answer, instead of taking it for a replay."""

import hashlib

from app.audio.decoding import AudioSource
from app.service.access import Caller
from app.service.context import Service
from app.service.deciding import Terms
from app.service.results import Decision
from app.store import answers

KEPT_S = 24 * 3600


def retry_name(caller: Caller, terms: Terms, source: AudioSource, *request: object) -> str | None:
    """Equal only for the same caller, idempotency key, audio and fields."""
    if not terms.idempotency_key:
        return None
    source.file.seek(0)
    digest = hashlib.file_digest(source.file, "sha256")  # type: ignore[call-overload]
    source.file.seek(0)
    reading = {name: value for name, value in vars(source).items() if name != "file"}
    digest.update(repr((caller.key_id, terms, reading, request)).encode())
    return f"retry:{digest.hexdigest()}"


def first_answer[Answer: Decision](
    service: Service, kind: type[Answer], retry_name: str | None
) -> Answer | None:
    if retry_name is None:
        return None
    with service.database.read() as session:
        stored = answers.load(session, retry_name)
    return kind.model_validate_json(stored) if stored else None
