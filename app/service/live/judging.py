"""What verifying and identifying in a live call have in common."""

import math
from dataclasses import dataclass, replace
from typing import Any

from app.service.access import Caller
from app.service.context import ServedModel, Service
from app.service.deciding import Outcome
from app.service.live.checkpoints import WINDOW_S
from app.service.matching import Policy
from app.service.results import Decision
from app.store.database import Session

AWAITING_CHECKPOINT = "awaiting_checkpoint"
VOICE_CHANGED = "voice_changed"
_EXPLANATIONS = {
    AWAITING_CHECKPOINT: "The score passes for now, but a call accepts only at checkpoints. Keep "
    "talking, or send `stop` for the final answer.",
    VOICE_CHANGED: "The speaker was accepted earlier in this call, but someone else seems to have "
    "been talking since.",
}


@dataclass(frozen=True)
class CallContext:
    """All that stays the same throughout a call."""

    service: Service
    caller: Caller
    call_id: str
    model: ServedModel
    policy: Policy
    dry_run: bool

    @property
    def window_s(self) -> int:
        return max(WINDOW_S, math.ceil(self.service.settings.min_verify_seconds))

    def record(self, session: Session, outcome: Outcome[Any]) -> None:
        outcome.record(session, self.caller, subject=self.call_id, dry_run=self.dry_run)

    def record_now(self, outcome: Outcome[Any]) -> None:
        with self.service.database.write() as session:
            self.record(session, outcome)


def held_back[Answer: Decision](
    outcome: Outcome[Answer], reason: str, **refusal: object
) -> Outcome[Answer]:
    """The same scores, with nobody accepted."""
    update = refusal | {"reasons": [reason], "detail": _EXPLANATIONS[reason]}
    return replace(outcome, answer=outcome.answer.model_copy(update=update), matched=None)
