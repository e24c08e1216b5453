"""The guards on a claim to be a speaker: a limit on failed attempts, and no reused audio."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from app.audio import reuse
from app.audio.recording import Recording
from app.errors import SpeakerNotFound, TooManyAttempts
from app.settings import Settings
from app.store import accepted_audio, samples, speakers
from app.store.database import Session
from app.store.speakers import Speaker

FIRST_DELAY_S = 30
LONGEST_DELAY_S = 24 * 3600

BELOW_THRESHOLD = "below_threshold"
REUSED_AUDIO = "reused_audio"
EXPLANATIONS = {
    BELOW_THRESHOLD: "The score is below the threshold: this voice was not recognised.",
    REUSED_AUDIO: "The voice matches, but this audio was used before, to enrol or in an accepted "
    "attempt, so it may be a replay. Record fresh speech; to try things out, the administrator "
    "can send dry_run=true.",
}


def refuse_if_locked(people: Sequence[Speaker]) -> None:
    for person in people:
        wait_s = math.ceil((person.locked_until or 0) - time.time())
        if wait_s > 0:
            raise TooManyAttempts(
                f"{person.failed_attempts} attempts in a row have failed for the speaker "
                f"{person.speaker_id!r}. Wait {wait_s} s, or have the administrator clear them.",
                wait_s,
            )


@dataclass(frozen=True)
class Attempt:
    """An attempt that stands counted as failed until it is refunded or succeeds."""

    speaker_key: int
    #: The lock that counting it put on the speaker, if it did.
    locked_until: float | None


def count_attempts(
    session: Session, settings: Settings, people: Sequence[Speaker]
) -> list[Attempt]:
    """Count an attempt on each speaker, and hold their rows until the transaction ends.

    No score may leave the service before this has committed.
    """
    current = speakers.lock(session, [person.key for person in people])
    if len(current) < len(people):
        raise SpeakerNotFound("The speaker was deleted while this request ran.")
    if not settings.max_failed_attempts:
        return []
    refuse_if_locked(current)
    attempts = []
    for person in current:
        failed = person.failed_attempts + 1
        excess = min(failed - settings.max_failed_attempts, 20)
        delay_s = min(FIRST_DELAY_S * 2.0**excess, LONGEST_DELAY_S)
        attempts.append(Attempt(person.key, time.time() + delay_s if excess >= 0 else None))
        speakers.save_attempts(session, person.key, failed, attempts[-1].locked_until)
    return attempts


def refund(session: Session, settings: Settings, attempts: Sequence[Attempt]) -> None:
    """Take attempts back, and leave standing the failures before them."""
    own_locks = {attempt.speaker_key: attempt.locked_until for attempt in attempts}
    for person in speakers.lock(session, own_locks) if attempts else []:
        failed = max(person.failed_attempts - 1, 0)
        is_free = failed < settings.max_failed_attempts
        is_free |= person.locked_until == own_locks[person.key]
        speakers.save_attempts(
            session, person.key, failed, None if is_free else person.locked_until
        )


class ReuseCheck:
    """Whether a recording repeats audio that one speaker was enrolled or accepted with."""

    def __init__(self, settings: Settings, speaker_key: int, recording: Recording) -> None:
        self.speaker_key = speaker_key
        self._settings = settings
        self._trace = reuse.trace(recording) if settings.reject_reused_audio else None
        self._is_reused = False
        self._last_number: int | None = None

    def look(self, session: Session) -> bool:
        """Look once outside any lock; a second look reads only what was accepted since."""
        if self._trace is not None and not self._is_reused:
            enrolled = (
                samples.traces(session, self.speaker_key) if self._last_number is None else {}
            )
            accepted = accepted_audio.traces(session, self.speaker_key, self._last_number or 0)
            self._last_number = max(accepted, default=self._last_number or 0)
            earlier = [*enrolled.values(), *accepted.values()]
            self._is_reused = bool(earlier) and reuse.is_reused(self._trace, earlier)
        return self._is_reused

    def remember(self, session: Session) -> None:
        """After a look, with the speaker's row locked."""
        if self._trace is not None:
            number, keep = (self._last_number or 0) + 1, self._settings.reuse_history
            accepted_audio.append(session, self.speaker_key, number, self._trace, keep)


def remember_samples(session: Session, settings: Settings, speaker_key: int) -> None:
    """Before a locked speaker's samples are replaced, perhaps because a recording has leaked."""
    if settings.reject_reused_audio:
        first = max(accepted_audio.traces(session, speaker_key), default=0) + 1
        for number, trace in enumerate(samples.traces(session, speaker_key).values(), first):
            accepted_audio.append(session, speaker_key, number, trace, settings.reuse_history)


def settle(
    session: Session, settings: Settings, attempts: Sequence[Attempt], matched: ReuseCheck
) -> bool:
    """Close attempts in which one speaker matched, whose row is locked. True if accepted.

    Reused audio is neither a success nor a failure. Nor is one speaker's success a failure of the
    others who were named with them.
    """
    if matched.look(session):
        refund(session, settings, attempts)
        return False
    refund(session, settings, [a for a in attempts if a.speaker_key != matched.speaker_key])
    speakers.save_attempts(session, matched.speaker_key, 0, None)
    matched.remember(session)
    return True
