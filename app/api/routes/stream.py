"""Live calls over a WebSocket, tickets for them, and their results."""

from dataclasses import replace
from typing import Annotated, Literal

import fastapi
from fastapi import APIRouter, WebSocket
from pydantic import Field, TypeAdapter, ValidationError

from app.api.calls import CallConnection, parsed
from app.api.dependencies import CallerDep, ServiceDep
from app.api.fields import Identifier, Label
from app.api.forms import Details, Form
from app.api.gate import authenticate, gated_router
from app.api.problems import invalid_fields
from app.audio.pcm import Encoding, PcmFormat
from app.errors import Forbidden
from app.service.admin.access import Caller, Permission
from app.service.calls import records, tickets
from app.service.calls.tickets import CallConfig
from app.service.decisions.policy import DecisionOptions
from app.settings import FalseAcceptRate, Threshold

sockets = APIRouter()
calling = gated_router("Live calls")
ROUTERS = [sockets, calling]


class StreamQuery(Form):
    ticket: str | None = None
    encoding: Encoding = Encoding.PCM_S16LE
    sample_rate: int | None = None
    speaker_id: Identifier | None = None
    group: Identifier | None = None
    identify: bool = True
    model: Label | None = None
    threshold: Threshold | None = None
    false_accept_rate: FalseAcceptRate | None = None
    dry_run: bool = False

    def pcm(self) -> PcmFormat:
        usual_hz = 8000 if self.encoding in (Encoding.MULAW, Encoding.ALAW) else 16_000
        return PcmFormat(self.encoding, usual_hz if self.sample_rate is None else self.sample_rate)

    def config(self) -> CallConfig:
        options = DecisionOptions(self.model, self.threshold, self.false_accept_rate, self.dry_run)
        return CallConfig(speaker_id=self.speaker_id, identifies=self.identify, options=options)

    def within_ticket(self, holder: Caller, config: CallConfig) -> CallConfig:
        """Not even a narrower group may be chosen: that would be a way past a watchlist."""
        if (
            self.config().options != DecisionOptions()
            or not self.identify
            or self.group not in (None, holder.group)
        ):
            raise Forbidden("A ticket fixes how its call is decided. Give such fields to /tickets.")
        speaker_id = self.speaker_id or config.speaker_id
        config.refuse_unless_allowed(speaker_id)
        return replace(config, speaker_id=speaker_id)


class StopEvent(Form):
    event: Literal["stop"]


class ClaimEvent(Form):
    event: Literal["claim"]
    speaker_id: Identifier


class EnrolEvent(Details):
    event: Literal["enrol"]
    speaker_id: Identifier | None = None
    force: bool = False


Event = StopEvent | ClaimEvent | EnrolEvent
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])


class TicketForm(Details):
    speaker_id: Identifier | None = Field(
        None, description="The one speaker to verify or, with the `enrol` permission, to enrol."
    )
    group: Identifier | None = Field(None, description="Confine the call to this group.")
    permissions: list[Permission] = Field(
        [], description="By default `verify` if there is a `speaker_id`, and else `identify`."
    )
    call_id: Identifier | None = Field(
        None, description="Such as Twilio's CallSid. Generated if not given."
    )
    model: Label | None = Field(None, description="One of GET /models; the first by default.")
    false_accept_rate: FalseAcceptRate | None = Field(
        None, description="For the whole call. It may be stricter than the configured rate."
    )


@sockets.websocket("/stream")
async def stream(socket: WebSocket) -> None:
    async with CallConnection(socket, replies=True).answered() as connection:
        if ticket := socket.query_params.get("ticket"):
            # The seat comes first, so that the ticket is still good after `busy`.
            with connection.seated():
                caller, config = await connection.redeem(ticket)
                query = _query(socket)
                await _converse(
                    connection, caller, query.within_ticket(caller, config), query.pcm()
                )
        else:
            query = _query(socket)
            pcm, caller = query.pcm(), await authenticate(socket)
            caller = replace(caller, group=caller.scope(query.group))
            with connection.seated():
                await _converse(connection, caller, query.config(), pcm)


@calling.post("/tickets", status_code=201)
def issue_ticket(
    form: Annotated[TicketForm, fastapi.Form()], service: ServiceDep, caller: CallerDep
) -> tickets.Ticket:
    """Let a browser or Twilio make one call to `WS /stream` or `WS /twilio`, without a key."""
    config = CallConfig(
        speaker_id=form.speaker_id,
        details={name: value for name, value in form.details().items() if name != "group"},
        options=DecisionOptions(form.model, false_accept_rate=form.false_accept_rate),
    )
    config = replace(config, call_id=form.call_id or config.call_id)
    return tickets.issue_ticket(service, caller, form.permissions, form.group, config)


@calling.get("/calls/{call_id}")
def read_call(
    call_id: Identifier,
    service: ServiceDep,
    caller: CallerDep,
    group: Annotated[
        Identifier | None, fastapi.Query(description="Needed only if groups share the id.")
    ] = None,
) -> records.CallResult:
    """How a live call stands or how it ended. Trust this, and not what a browser reports."""
    return records.read_call(service, caller, call_id, group)


def _query(socket: WebSocket) -> StreamQuery:
    given = {name: value for name, value in socket.query_params.items() if value}
    try:
        return StreamQuery.model_validate(given)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None


async def _converse(
    connection: CallConnection, caller: Caller, config: CallConfig, pcm: PcmFormat
) -> None:
    await connection.begin(caller, config, pcm)
    while True:
        message = await connection.receive()
        if isinstance(message, bytes):
            await connection.feed(message)
            continue
        match parsed(_EVENT, message):
            case ClaimEvent(speaker_id=speaker_id):
                await connection.act(connection.call.claim, speaker_id)
            case EnrolEvent() as event:
                await connection.act(
                    connection.call.enrol, event.speaker_id, event.details(), event.force
                )
            case StopEvent():
                return await connection.stop()
