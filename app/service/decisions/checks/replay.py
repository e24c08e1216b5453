"""Refuses audio that a speaker was enrolled or accepted with before."""

from functools import cached_property

from app.audio import reuse
from app.audio.replays import Disguises
from app.service.context import Service
from app.service.decisions.policy import DecisionOptions
from app.service.decisions.verdict import Evidence, Reason
from app.store import accepted_audio, samples
from app.store.database import Session

REUSED_AUDIO = Reason(
    "reused_audio",
    "The voice matches, but this audio was used before, to enrol or in an accepted attempt, so it "
    "may be a replay. Record fresh speech; to try things out, the administrator can send "
    "dry_run=true.",
)


class ReplayCheck:
    def __init__(self, service: Service, _options: DecisionOptions, evidence: Evidence) -> None:
        self._evidence, self._last_number = evidence, 0
        self._is_on, self._is_reused = service.settings.reject_reused_audio, False
        if self._is_on:
            with service.database.read() as session:
                enrolled = samples.audio_fingerprints(session, evidence.speaker.key)
                earlier = [*enrolled.values(), *self._newly_accepted(session)]
            self._is_reused = self._repeats(earlier)

    def objection(self, session: Session) -> Reason | None:
        """Refuse a copy, also of what was accepted since the check was made."""
        if self._is_on and not self._is_reused:
            self._is_reused = self._repeats(self._newly_accepted(session))
        return REUSED_AUDIO if self._is_reused else None

    def _newly_accepted(self, session: Session) -> list[bytes]:
        key = self._evidence.speaker.key
        accepted = accepted_audio.audio_fingerprints(session, key, self._last_number)
        self._last_number = max(accepted, default=self._last_number)
        return list(accepted.values())

    def _repeats(self, earlier: list[bytes]) -> bool:
        return bool(earlier) and (
            reuse.is_reused(self._evidence.audio_fingerprint, earlier)
            or self._disguises.are_among(earlier)
        )

    @cached_property
    def _disguises(self) -> Disguises:
        return Disguises(self._evidence.recording)
