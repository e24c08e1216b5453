"""Tickets: leave to make one live call, for a browser or a carrier that must not hold a key."""

import secrets
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import uuid4

from pydantic import AliasChoices, Field, TypeAdapter

from app.errors import Forbidden, InvalidRequest, Unauthorized
from app.service.admin.access import Caller, Permission
from app.service.calls.records import expect_call
from app.service.context import Service
from app.service.decisions.pipeline import Attempt
from app.service.decisions.policy import DecisionOptions
from app.service.results import Result
from app.service.speakers.directory import find_speaker
from app.service.speakers.enrolment import new_speaker
from app.store import tickets


class TicketHolder(Caller):
    """Audited under the key that issued the ticket, but never with the administrator's powers."""

    @property
    def is_administrator(self) -> bool:
        return False


@dataclass(frozen=True)
class CallConfig:
    """What a call is to do."""

    call_id: str = field(default_factory=lambda: uuid4().hex)
    speaker_id: str | None = None
    #: `speaker_id` is the only one that the call may claim or enrol.
    is_pinned: bool = False
    #: `speaker_id` is to be enrolled, with `details`, and not verified.
    enrols: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    #: Search until someone is claimed, or else only listen.
    identifies: bool = True
    #: Tickets stored by release 0.1.0 call it `terms`.
    options: Annotated[
        DecisionOptions, Field(validation_alias=AliasChoices("options", "terms"))
    ] = field(default_factory=DecisionOptions)

    def refuse_unless_allowed(self, speaker_id: str | None) -> None:
        if self.is_pinned and speaker_id != self.speaker_id:
            raise Forbidden("The ticket is for another speaker. Get a ticket for this one.")


class Ticket(Result):
    ticket: str = Field(description="Opens one call. Shown this once.")
    call_id: str = Field(description="For GET /calls/{call_id}.")
    expires_at: datetime = Field(description="The call must begin by then.")


_STORED = TypeAdapter(tuple[str, list[Permission], str | None, CallConfig])


def issue_ticket(
    service: Service,
    caller: Caller,
    permissions: list[Permission],
    group: str | None,
    config: CallConfig,
) -> Ticket:
    """Store a ticket for one call.

    Without `permissions`, it allows only verifying `config.speaker_id`, or only identifying.
    """
    permissions = permissions or [Permission.VERIFY if config.speaker_id else Permission.IDENTIFY]
    for permission in permissions:
        caller.require(permission)
    holder = TicketHolder(caller.key_id, permissions, caller.scope(group))
    config = replace(
        config,
        is_pinned=config.speaker_id is not None,
        enrols=config.speaker_id is not None and holder.may(Permission.ENROL),
        identifies=config.speaker_id is None and holder.may(Permission.IDENTIFY),
    )
    _refuse_hopeless(service, holder, config)
    secret, expires_at = secrets.token_urlsafe(32), time.time() + service.settings.ticket_seconds
    stored = _STORED.dump_json((holder.key_id, permissions, holder.group, config))
    with caller.writing(service.database) as session:
        tickets.insert(session, secret, expires_at, stored)
        expect_call(session, holder, config.call_id, expires_at)
    return Ticket(
        ticket=secret, call_id=config.call_id, expires_at=datetime.fromtimestamp(expires_at, UTC)
    )


def redeem_ticket(service: Service, secret: str, request_id: str) -> tuple[Caller, CallConfig]:
    """Use a ticket up, and give its holder and what their call is to do."""
    with service.database.write() as session:
        stored = tickets.take(session, secret)
    if stored is None:
        raise Unauthorized(
            "The ticket is unknown, was used already or has expired. Get a new one for each call "
            "from POST /tickets."
        )
    key_id, permissions, group, config = _STORED.validate_json(stored)
    return TicketHolder(key_id, permissions, group, request_id), config


def _refuse_hopeless(service: Service, holder: Caller, config: CallConfig) -> None:
    """The issuer can act on an error; a carrier that meets it later would only hang up."""
    service.model(config.options.model)
    configured = service.settings.false_accept_rate
    if (config.options.false_accept_rate or 0) > configured and service.settings.threshold is None:
        raise Forbidden(f"A ticket cannot loosen the false-accept rate, which is {configured:g}.")
    if config.details and not holder.may(Permission.ENROL):
        raise InvalidRequest("`name`, `consent` and `expires_at` need the `enrol` permission.")
    if config.enrols:
        new_speaker(service, holder, config.speaker_id, config.details)
    elif config.speaker_id:
        holder.require(Permission.VERIFY)
        claimed = [find_speaker(service, holder, config.speaker_id)]
        Attempt(service, holder, "verify", config.options, claimed, config.call_id).admit(claimed)
