"""Request ids, one log line per request, and Prometheus metrics.

Only a route's template is logged or counted: its path and query may hold ids, names and tickets.
"""

import logging
import os
import re
import time
from uuid import uuid4

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import Problem
from app.errors import INTERNAL_ERROR
from app.service.results import Decision

REQUESTS = Counter("voxprint_requests", "HTTP requests answered.", ["method", "route", "status"])
DURATION = Histogram(
    "voxprint_request_seconds",
    "Time to answer.",
    ["route"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
DECISIONS = Counter("voxprint_decisions", "Decisions made.", ["action", "model", "outcome"])

_SAFE_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_CLIENT_LEFT = 499

log = logging.getLogger(__name__)


def count_decision[Answer: Decision](action: str, answer: Answer) -> Answer:
    DECISIONS.labels(action, answer.model, next(iter(answer.reasons), "accepted")).inc()
    return answer


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    return generate_latest(registry)


class Monitoring:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            given = Headers(scope=scope).get("x-request-id", "")
            scope["state"]["request_id"] = (
                given if _SAFE_REQUEST_ID.fullmatch(given) else uuid4().hex
            )
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        started_s, status, request_id = time.perf_counter(), None, scope["state"]["request_id"]

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-ID"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except Exception:
            log.exception("request failed", extra={"request_id": request_id})
            if status is None:
                detail = f"The request failed. The service's log has the cause under {request_id}."
                response = Problem.with_status(500, INTERNAL_ERROR, detail).response()
                await response(scope, receive, send_marked)
        _note(scope, status or _CLIENT_LEFT, time.perf_counter() - started_s)


def _note(scope: Scope, status: int, duration_s: float) -> None:
    route, caller = getattr(scope.get("route"), "path", "other"), scope["state"].get("caller")
    REQUESTS.labels(scope["method"], route, status).inc()
    DURATION.labels(route).observe(duration_s)
    if status != 200 or not route.startswith("/health"):
        facts = {
            "request_id": scope["state"]["request_id"],
            "method": scope["method"],
            "route": route,
            "status": status,
            "duration_ms": round(duration_s * 1000, 1),
            "key_id": caller and caller.key_id,
        }
        log.info("request", extra=facts)
