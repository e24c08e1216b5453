"""What a live call says as it goes, and what is kept of it for whoever asks by its id."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.errors import Forbidden, InvalidRequest, NotFound, Unauthorized, Unavailable
from app.service.admin.access import Caller, Permission
from app.service.context import Service
from app.service.results import Enrolment, Identification, Result, Verification
from app.store import answers, speakers
from app.store.database import Session
from app.store.speakers import Speaker

#: A call whose process has not vouched for it in so long has been cut off.
LEASE_S = 10.0


class Running(Result):
    call_id: str
    final: bool = Field(description="The last answer of the call.")
    checkpoint: bool = Field(description="This answer was one of those that may accept.")
    pending: bool = Field(description="Nobody is accepted, but more speech could change that.")


class LiveVerification(Running, Verification):
    event: Literal["verification"] = "verification"


class LiveIdentification(Running, Identification):
    event: Literal["identification"] = "identification"


class LiveEnrolment(Enrolment):
    event: Literal["enrolment"] = "enrolment"
    call_id: str
    final: bool = False


class Listening(Result):
    """Progress, while there is nothing to decide."""

    event: Literal["listening"] = "listening"
    call_id: str
    final: bool
    speech_seconds: float


LiveDecision = LiveVerification | LiveIdentification
Message = LiveDecision | LiveEnrolment | Listening


class CallResult(Result):
    call_id: str
    status: Literal["waiting", "live", "ended"] = Field(
        description="`waiting` until the ticket is used."
    )
    updated_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    result: LiveDecision | None = Field(default=None, description="As of the last checkpoint.")
    enrolled_speaker_id: str | None = Field(default=None, examples=[None])
    error: str | None = Field(
        default=None, description="The code of the problem that ended the call.", examples=[None]
    )


class _Kept(BaseModel):
    group: str | None
    permissions: list[Permission]
    call: CallResult
    key_id: str | None = None

    @classmethod
    def of(cls, caller: Caller, call: CallResult) -> bytes:
        permissions = [each for each in Permission if caller.may(each)]
        kept = cls(group=caller.group, permissions=permissions, call=call, key_id=caller.key_id)
        return kept.model_dump_json().encode()


def expect_call(session: Session, caller: Caller, call_id: str, until: float) -> None:
    """Take an id within the caller's group, for a call that is to begin by `until`."""
    kept = _Kept.of(caller, CallResult(call_id=call_id, status="waiting"))
    name = _name(caller, call_id)
    if not answers.reserve(session, name, kept, call_id=call_id, leased_until=until):
        raise InvalidRequest(
            f"The call id {call_id!r} was used in the last 24 hours. Choose another, or give none."
        )


def keep_call(
    service: Service, caller: Caller, call: CallResult, about: Sequence[Speaker] = ()
) -> None:
    """Store a call's record. It goes with any speaker it is `about`, and omits those gone."""
    name, keys = _name(caller, call.call_id), list(dict.fromkeys(each.key for each in about))
    # First, so that the lease lapses if a call's end cannot be written.
    (service.live_calls.add if call.status == "live" else service.live_calls.discard)(name)
    with service.database.write() as session:
        if keys and len(speakers.lock(session, keys)) < len(keys):
            keys, call = [], CallResult(call_id=call.call_id, status=call.status, error=call.error)
        lease = {"call_id": call.call_id, "leased_until": time.time() + LEASE_S}
        answers.save(session, name, keys, _Kept.of(caller, call), **lease)


def renew_leases(service: Service) -> bool:
    """Show that this process's calls are still going on. A chore with never more to do."""
    if names := service.live_calls.copy():
        with service.database.write() as session:
            answers.renew_leases(session, names, time.time() + LEASE_S)
    return False


def read_call(service: Service, caller: Caller, call_id: str, group: str | None) -> CallResult:
    """A call's record. To a confined key, a call made outside its group does not exist."""
    with service.database.read() as session:
        kept = _choose(session, caller, call_id, caller.scope(group))
        if not (kept and _sees_speakers(session, caller, kept.call)):
            raise NotFound(
                f"There is no call {call_id!r}. A call is kept for 24 hours, or until the speaker "
                "that it is about is deleted."
            )
    if not any(map(caller.may, kept.permissions)):
        raise Forbidden("This key has none of the permissions that the call was made with.")
    if result := kept.call.result:
        is_claim = isinstance(result, Verification)
        caller.require(Permission.VERIFY if is_claim else Permission.IDENTIFY)
    return kept.call


def cut_off(call: CallResult, error_code: str) -> CallResult:
    """The record of a call that the service lost. An acceptance does not outlive its guards."""
    return CallResult(
        call_id=call.call_id,
        status="ended",
        updated_at=call.updated_at,
        result=None if isinstance(call.result, Verification) else call.result,
        enrolled_speaker_id=call.enrolled_speaker_id,
        error=error_code,
    )


def _choose(session: Session, caller: Caller, call_id: str, group: str | None) -> _Kept | None:
    """Find the call that the caller means, among those of different groups that share an id."""
    by_group = {}
    for stored, leased_until in answers.of_call(session, call_id):
        kept = _Kept.model_validate_json(stored)
        if kept.call.status != "ended" and (leased_until or 0) < time.time():
            error = Unavailable if kept.call.status == "live" else Unauthorized
            kept.call = cut_off(kept.call, error.code)
        if group in (None, kept.group):
            by_group[kept.group] = kept
    found = list(by_group.values())
    found = [each for each in found if each.key_id == caller.key_id] or found
    found = [each for each in found if each.group is None] or found
    if len(found) > 1:
        raise InvalidRequest(f"Several groups have a call {call_id!r}. Say which with `group`.")
    return next(iter(found), None)


def _sees_speakers(session: Session, caller: Caller, call: CallResult) -> bool:
    named = (call.result.speaker_id if call.result else None, call.enrolled_speaker_id)
    ids = set(filter(None, named))
    return sum(caller.sees(each.group) for each in speakers.by_id(session, ids)) == len(ids)


def _name(caller: Caller, call_id: str) -> str:
    # No id holds a slash.
    return f"call:{call_id}/{caller.group}" if caller.group else f"call:{call_id}"
