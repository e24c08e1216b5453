"""Twilio Media Streams: https://www.twilio.com/docs/voice/media-streams/websocket-messages

A stream's URL takes no query, so the ticket comes as a custom parameter of `start`. Nothing is
sent back, since Twilio reports any message but its own kinds as an error.
"""

import anyio
from fastapi import APIRouter, WebSocket
from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter

from app.api.calls import CallConnection, parsed
from app.audio.pcm import Encoding, PcmFormat
from app.errors import InvalidRequest, Unauthorized

sockets = APIRouter()
ROUTERS = [sockets]

_START_WITHIN_S = 5.0
_NO_TICKET = "The stream did not begin with a `start` message that holds a ticket."


class MediaFormat(BaseModel):
    encoding: str = "audio/x-mulaw"
    sample_rate_hz: int = Field(default=8000, alias="sampleRate")
    channels: int = 1


class Start(BaseModel):
    tracks: list[str] = ["inbound"]
    parameters: dict[str, str] = Field({}, alias="customParameters")
    media_format: MediaFormat = Field(default_factory=MediaFormat, alias="mediaFormat")

    @property
    def track(self) -> str:
        """Of both sides of a conversation only the far one, so that two voices are never mixed."""
        return "outbound" if self.tracks == ["outbound"] else "inbound"

    def pcm(self) -> PcmFormat:
        if (self.media_format.encoding, self.media_format.channels) != ("audio/x-mulaw", 1):
            raise InvalidRequest("The stream must be one channel of audio/x-mulaw.")
        return PcmFormat(Encoding.MULAW, self.media_format.sample_rate_hz)


class Media(BaseModel):
    track: str = "inbound"
    payload: Base64Bytes


class Event(BaseModel):
    """Other events (`connected`, `dtmf`, `mark` and any that come to exist) are passed over."""

    event: str
    start: Start | None = None
    media: Media | None = None


_EVENT = TypeAdapter(Event)


@sockets.websocket("/twilio")
async def twilio(socket: WebSocket) -> None:
    async with CallConnection(socket, replies=False).answered() as connection:
        start = await _start(connection, min(_START_WITHIN_S, connection.idle_s))
        with connection.seated():
            # Before the format is checked, so that a refusal shows in the call's record.
            ticket = start.parameters.get("ticket")
            redeemed = await connection.redeem(ticket) if ticket else None
            pcm, track = start.pcm(), start.track
            if redeemed is None:
                raise Unauthorized(_NO_TICKET)
            await connection.begin(*redeemed, pcm)
            while (event := await _next(connection)).event != "stop":
                if event.event == "media" and event.media and event.media.track == track:
                    await connection.feed(event.media.payload)
            await connection.stop()


async def _start(connection: CallConnection, within_s: float) -> Start:
    with anyio.move_on_after(within_s):
        # Twilio sends only `connected` first. A stranger gets to send little more than that.
        for _ in range(5):
            if start := (await _next(connection)).start:
                return start
    raise Unauthorized(_NO_TICKET)


async def _next(connection: CallConnection) -> Event:
    message = await connection.receive()
    if isinstance(message, bytes):
        raise InvalidRequest("Twilio's messages are JSON text. Send raw audio to /stream.")
    return parsed(_EVENT, message)
