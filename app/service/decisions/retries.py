"""Giving a retry the first answer, instead of taking it for a replay."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.audio.decoding import AudioSource
from app.service.decisions.verdict import Verdict
from app.service.results import Decision
from app.store import answers, voiceprints
from app.store.database import Session
from app.store.speakers import Speaker


class AlreadyAnswered(Exception):
    """Ends the work on a retry. `stored` is the first answer, as JSON."""

    def __init__(self, stored: bytes) -> None:
        self.stored = stored


@dataclass(frozen=True)
class Retry:
    """Where one request's answer is kept, and how it is made from a verdict."""

    name: str
    answer: Callable[[Verdict], Decision]

    def keep(
        self, session: Session, model_fingerprint: str, claimed: Sequence[Speaker], verdict: Verdict
    ) -> None:
        """Store the answer until one of the claimed speakers is erased or loses a sample."""
        if speaker := verdict.accepted:
            trial = verdict.result.best_first[speaker]
            current = voiceprints.load(session, model_fingerprint, [speaker.key])
            voiceprint = current.get(speaker.key, {}).get(trial.probe.band, np.zeros(0))
            # The voice was replaced while this request ran, so its answer is void already.
            if not np.array_equal(voiceprint, trial.voiceprint, equal_nan=True):
                return
        owner_first = dict.fromkeys([verdict.result.named or claimed[0], *claimed])
        stored = self.answer(verdict).model_dump_json().encode()
        answers.save(session, self.name, [speaker.key for speaker in owner_first], stored)


def retry_name(source: AudioSource, *request: object) -> str:
    """Equal only for the same audio, read in the same way, and the same `request`."""
    source.file.seek(0)
    digest = hashlib.file_digest(source.file, "sha256")  # type: ignore[call-overload]
    source.file.seek(0)
    reading = {name: value for name, value in vars(source).items() if name != "file"}
    digest.update(repr((reading, request)).encode())
    return f"retry:{digest.hexdigest()}"
