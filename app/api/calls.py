"""What the routes for live audio share: limits, threads, errors and metrics."""

import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import anyio
from anyio import CapacityLimiter, to_thread
from fastapi import WebSocket, WebSocketDisconnect, status
from prometheus_client import Counter, Gauge
from pydantic import TypeAdapter, ValidationError

from app.api.monitoring import count_decision
from app.api.problems import Problem, invalid_fields
from app.audio.live import LiveAudio
from app.audio.pcm import PcmFormat
from app.errors import (
    INTERNAL_ERROR,
    Busy,
    InvalidRequest,
    RetryLater,
    TooLarge,
    Unavailable,
    VoxprintError,
)
from app.service.admin.access import Caller
from app.service.calls.records import CallResult, LiveVerification, Message, keep_call
from app.service.calls.session import Call
from app.service.calls.tickets import CallConfig, redeem_ticket

MAX_AUDIO_BYTES = 2_000_000
_MAX_TEXT_LENGTH = 65_536
# Audio goes to a thread in blocks this long. Shorter messages only wait in a buffer.
_BLOCK_S = 0.5
# More than one, so that a call which enrols or waits for the disk does not hold up the rest.
_THREADS = 3
_CLOSE_CODES = {
    413: status.WS_1009_MESSAGE_TOO_BIG,
    500: status.WS_1011_INTERNAL_ERROR,
    503: status.WS_1013_TRY_AGAIN_LATER,
}

LIVE = Gauge("voxprint_live_calls", "Calls in progress.", multiprocess_mode="livesum")
ENDED = Counter("voxprint_calls", "Calls ended or refused.", ["route", "outcome"])
AUDIO = Counter("voxprint_call_audio_seconds", "Live audio received.")

log = logging.getLogger(__name__)


class CallLimiter:
    """One worker's calls. For use from the event loop only."""

    def __init__(self, max_calls: int) -> None:
        self.threads = CapacityLimiter(_THREADS)
        self._max_calls = max_calls
        self._n_calls = 0

    @contextmanager
    def seat(self) -> Iterator[None]:
        if self._n_calls >= self._max_calls:
            raise Busy("The service has as many calls as it can handle. Try again shortly.")
        self._n_calls += 1
        try:
            with LIVE.track_inprogress():
                yield
        finally:
            self._n_calls -= 1


class CallConnection:
    """One connection, and the call on it once that has begun."""

    call: Call

    def __init__(self, socket: WebSocket, replies: bool) -> None:
        self._socket, self._replies = socket, replies
        self._service = socket.state.service
        self._limiter: CallLimiter = socket.state.call_limiter
        self.idle_s = self._service.settings.call_idle_seconds
        self._buffer = bytearray()
        self._block_bytes = 0
        self._has_begun = False
        self._redeemed: tuple[Caller, CallConfig] | None = None
        self._idle = anyio.CancelScope()

    @asynccontextmanager
    async def answered(self) -> AsyncIterator[CallConnection]:
        """Accept the connection. However the block ends, the call is settled and the line closed.

        Even a refusal comes after the handshake, whose status a browser would not show.
        """
        started_s, outcome, problem = time.monotonic(), "stopped", None
        try:
            await self._socket.accept()
            yield self
        except WebSocketDisconnect:
            outcome = "disconnected"
        except Exception as error:
            problem = self._problem(error)
            outcome = problem["code"]
        finally:
            with anyio.CancelScope(shield=True):
                if self._has_begun or self._redeemed:
                    await self._run(self._settle, problem and problem["code"])
                self._note(outcome, time.monotonic() - started_s)
                await self._close(problem)

    @contextmanager
    def seated(self) -> Iterator[None]:
        """Take one of the worker's places, and give it up if the audio dries up."""
        with self._limiter.seat(), self._idle:
            yield
        if self._idle.cancelled_caught:
            raise InvalidRequest(
                f"Less than {_BLOCK_S} s of audio arrived in {self.idle_s:g} s. Keep sending "
                "audio, silence included, or end the call with `stop`."
            )

    async def redeem(self, ticket: str) -> tuple[Caller, CallConfig]:
        """Spend a ticket. From here on, its call's record says how the connection ended."""
        request_id = self._socket.state.request_id
        self._redeemed = await self._run(redeem_ticket, self._service, ticket, request_id)
        return self._redeemed

    async def begin(self, caller: Caller, config: CallConfig, pcm: PcmFormat) -> None:
        self._block_bytes = round(_BLOCK_S * pcm.sample_rate_hz) * pcm.bytes_per_sample
        self.call = Call(self._service, caller, config, LiveAudio(pcm.encoding, pcm.sample_rate_hz))
        self._has_begun = True
        await self._run(self.call.begin)
        self._idle.deadline = anyio.current_time() + self.idle_s

    async def receive(self) -> bytes | str:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect(message["code"])
        text = message.get("text")
        content, limit = (
            (message["bytes"], MAX_AUDIO_BYTES) if text is None else (text, _MAX_TEXT_LENGTH)
        )
        if len(content) > limit:
            raise TooLarge(f"A message is longer than the {limit} bytes allowed. Send it in parts.")
        return content

    async def feed(self, audio: bytes) -> None:
        self._buffer += audio
        while len(self._buffer) >= self._block_bytes:
            block = bytes(self._buffer[: self._block_bytes])
            del self._buffer[: self._block_bytes]
            AUDIO.inc(_BLOCK_S)
            await self.act(self.call.feed, block)
            self._idle.deadline = anyio.current_time() + self.idle_s

    async def act(self, job: Callable[..., list[Message]], *arguments: object) -> None:
        for message in await self._run(job, *arguments):
            if self._replies:
                await self._socket.send_text(message.model_dump_json())

    async def stop(self) -> None:
        await self.act(self.call.feed, bytes(self._buffer))
        await self.act(self.call.stop)

    async def _run[Value](self, job: Callable[..., Value], *arguments: object) -> Value:
        # Waiting for the service is not the caller being idle.
        left_s, self._idle.deadline = self._idle.deadline - anyio.current_time(), math.inf
        value = await to_thread.run_sync(job, *arguments, limiter=self._limiter.threads)
        self._idle.deadline = anyio.current_time() + left_s
        return value

    def _settle(self, error_code: str | None) -> None:
        try:
            if self._has_begun and error_code:
                self.call.close(error_code)
            elif self._has_begun:
                self.call.hang_up()
            elif self._redeemed:
                caller, config = self._redeemed
                record = CallResult(call_id=config.call_id, status="ended", error=error_code)
                keep_call(self._service, caller, record)
        except Unavailable:
            log.warning("call not settled", extra={"request_id": self._socket.state.request_id})
        except Exception:
            log.exception("call not settled", extra={"request_id": self._socket.state.request_id})

    def _problem(self, error: Exception) -> dict[str, Any]:
        if isinstance(error, VoxprintError):
            problem = Problem.of(error)
        else:
            request_id = self._socket.state.request_id
            log.exception("call failed", extra={"request_id": request_id})
            detail = f"The call failed. The service's log has the cause under {request_id}."
            problem = Problem.with_status(500, INTERNAL_ERROR, detail)
        wait = {"retry_after": error.retry_after_s} if isinstance(error, RetryLater) else {}
        return {"event": "error", **problem.model_dump(), **wait}

    async def _close(self, problem: dict[str, Any] | None) -> None:
        # Starlette raises RuntimeError when it knows already that the other side has gone.
        with suppress(WebSocketDisconnect, RuntimeError), anyio.move_on_after(self.idle_s):
            if problem is None:
                return await self._socket.close()
            if self._replies:
                await self._socket.send_json(problem)
            code = _CLOSE_CODES.get(problem["status"], status.WS_1008_POLICY_VIOLATION)
            await self._socket.close(code, problem["code"])

    def _note(self, outcome: str, duration_s: float) -> None:
        """Of the URL only the route, since the query may hold a ticket or an id."""
        route, call = self._socket.scope["route"].path, self.call if self._has_begun else None
        ENDED.labels(route, outcome).inc()
        if decision := call and call.decision():
            count_decision(
                "verify" if isinstance(decision, LiveVerification) else "identify", decision
            )
        facts = {
            "request_id": self._socket.state.request_id,
            "route": route,
            "outcome": outcome,
            "duration_ms": round(duration_s * 1000, 1),
            "key_id": call and call.caller.key_id,
        }
        log.info("call", extra=facts)


def parsed[Value](shape: TypeAdapter[Value], text: str) -> Value:
    try:
        return shape.validate_json(text)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
