"""What a decision comes to. Answers and audit events are both built from it."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from app.audio import reuse
from app.audio.recording import Recording
from app.scoring.ranking import SearchResult
from app.service.results import SpeechSpan
from app.store.speakers import Speaker


class Reason(NamedTuple):
    """Why nobody was accepted."""

    code: str
    detail: str


BELOW_THRESHOLD = Reason(
    "below_threshold", "The score is below the threshold: this voice was not recognised."
)
AWAITING_CHECKPOINT = Reason(
    "awaiting_checkpoint",
    "The score passes for now, but a call accepts only at checkpoints. Keep talking, or send "
    "`stop` for the final answer.",
)


@dataclass(frozen=True)
class Verdict:
    model_name: str
    result: SearchResult[Speaker]
    span: SpeechSpan
    #: What speaks against accepting, apart from the score.
    objection: Reason | None = None

    @property
    def reason(self) -> Reason | None:
        return self.objection or (None if self.result.named else BELOW_THRESHOLD)

    @property
    def accepted(self) -> Speaker | None:
        return None if self.objection else self.result.named

    def fields(self) -> dict[str, Any]:
        """What every kind of answer says of it."""
        why = {"reasons": [self.reason.code], "detail": self.reason.detail} if self.reason else {}
        return {"model": self.model_name, **why, **asdict(self.result.point), **dict(self.span)}


@dataclass(frozen=True)
class Evidence:
    """What the checks examine: a speaker who matched, and speech that they have yet to see."""

    speaker: Speaker
    recording: Recording

    @cached_property
    def audio_fingerprint(self) -> bytes:
        return reuse.audio_fingerprint(self.recording)
