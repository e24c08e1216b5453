"""What an attempt writes to the audit trail. No speaker's event holds another's score."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import TooManyAttempts
from app.service.admin.access import Caller
from app.service.decisions.verdict import Verdict
from app.store.database import Session
from app.store.speakers import Speaker


@dataclass(frozen=True)
class Trail:
    caller: Caller
    action: str
    claimed: Sequence[Speaker]
    dry_run: bool
    call_id: str | None

    def verdict(self, session: Session, verdict: Verdict) -> None:
        """An event for the speaker who matched, or else for each of those who were claimed."""
        result, reason = verdict.result, verdict.reason
        about = [result.named] if self.claimed and result.named else self.claimed
        for speaker in [*about] if about else [verdict.accepted]:
            self._add(
                session,
                speaker,
                model=verdict.model_name,
                score=result.best_first[speaker].score if speaker else result.best_score,
                threshold=result.point.threshold,
                reasons=[reason.code] if reason else [],
            )

    def repeat(self, session: Session, stored: bytes) -> None:
        """A kept answer was given again. Its scores are in the first events."""
        answer = json.loads(stored)
        facts = {name: answer[name] for name in ("model", "threshold", "reasons")}
        for speaker in self.claimed:
            if answer["speaker_id"] in (None, speaker.speaker_id):
                self._add(session, speaker, **facts, subject="retry")

    def refusal(self, session: Session, speaker: Speaker) -> None:
        """An attempt met the speaker's lock."""
        self._add(session, speaker, reasons=[TooManyAttempts.code])

    def lock(self, session: Session, speaker: Speaker) -> None:
        """An attempt set the speaker's lock."""
        facts = {"speaker_key": speaker.key, "subject": self.call_id}
        self.caller.record(session, "lock", speaker.speaker_id, **facts)

    def _add(self, session: Session, speaker: Speaker | None, **facts: object) -> None:
        facts = {"subject": self.call_id, "dry_run": self.dry_run} | facts
        # A call can outlast its speaker, and end when their id is someone else's.
        facts |= {"accepted": not facts["reasons"], "speaker_key": speaker and speaker.key}
        speaker_id = speaker.speaker_id if speaker else None
        self.caller.record(session, self.action, speaker_id or None, **facts)
