"""The last step of every decision: guards, audit and the kept answer, in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from app.audio.recording import Recording
from app.service import guards
from app.service.access import Caller
from app.service.context import Service
from app.service.results import Decision, Verification
from app.store import answers, speakers
from app.store.database import Session
from app.store.speakers import Speaker


@dataclass(frozen=True)
class Terms:
    """How the caller wants a decision made."""

    model: str | None = None
    threshold: float | None = None
    false_accept_rate: float | None = None
    dry_run: bool = False
    idempotency_key: str | None = None


@dataclass(frozen=True)
class Outcome[Answer: Decision]:
    """An answer before the guards have seen it."""

    action: str
    answer: Answer
    #: The best score, even where the caller may not see it.
    score: float | None
    #: Whom the caller named. The guards apply only if there is someone.
    claimed: Sequence[Speaker] = ()
    matched: Speaker | None = None

    def refused_as_reused(self) -> Outcome[Answer]:
        is_verification = isinstance(self.answer, Verification)
        refusal: dict[str, Any] = {"accepted": False} if is_verification else {"speaker_id": None}
        answer = self.answer.model_copy(update=refusal | because(guards.REUSED_AUDIO))
        return replace(self, answer=answer)

    def record(self, session: Session, caller: Caller, **facts: object) -> None:
        subject = self.matched or (self.claimed[0] if len(self.claimed) == 1 else None)
        caller.record(
            session,
            self.action,
            subject.speaker_id if subject else None,
            model=self.answer.model,
            score=self.score,
            threshold=self.answer.threshold,
            accepted=not self.answer.reasons,
            reasons=self.answer.reasons,
            **facts,
        )


def because(reason: str | None) -> dict[str, Any]:
    return {"reasons": [reason], "detail": guards.EXPLANATIONS[reason]} if reason else {}


def admit(service: Service, caller: Caller, terms: Terms, claimed: Sequence[Speaker]) -> None:
    """Refuse what is bound to be refused, before any work is done."""
    if terms.dry_run:
        caller.require_administrator("use dry_run")
    elif service.settings.max_failed_attempts:
        guards.refuse_if_locked(claimed)


def record_unguarded[Answer: Decision](
    service: Service, caller: Caller, terms: Terms, outcome: Outcome[Answer]
) -> Answer:
    with service.database.write() as session:
        outcome.record(session, caller, dry_run=terms.dry_run)
    return outcome.answer


def conclude[Answer: Decision](
    service: Service,
    caller: Caller,
    terms: Terms,
    outcome: Outcome[Answer],
    recording: Recording,
    retry_name: str | None = None,
) -> Answer:
    """Put an outcome through the guards and into the audit trail.

    The attempt is counted, and refunded if it succeeds, under the speakers' locks and before the
    score is released. Parallel requests on any replicas thus fare as if they had come one by one.
    """
    settings, database = service.settings, service.database
    if terms.dry_run or not outcome.claimed:
        return record_unguarded(service, caller, terms, outcome)

    check = outcome.matched and guards.ReuseCheck(settings, outcome.matched.key, recording)
    if check:
        with database.read() as session:
            check.look(session)
    with database.write() as session:
        if retry_name:
            # A retry that overtook its original waits here for the original's answer.
            speakers.lock(session, [person.key for person in outcome.claimed])
            if stored := answers.load(session, retry_name):
                return outcome.answer.model_validate_json(stored)
        attempts = guards.count_attempts(session, settings, outcome.claimed)
        if check and not guards.settle(session, settings, attempts, check):
            outcome = outcome.refused_as_reused()
        outcome.record(session, caller)
        if retry_name:
            owner = outcome.matched or outcome.claimed[0]
            answers.save(session, retry_name, owner.key, outcome.answer.model_dump_json().encode())
    return outcome.answer
