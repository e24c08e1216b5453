"""Every error as an RFC 9457 problem with a stable code."""

import errno
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app.errors import InvalidRequest, RetryLater, Unauthorized, Unavailable, VoxprintError

MEDIA_TYPE = "application/problem+json"

CODES_BY_STATUS = {
    401: ["unauthorized"],
    403: ["forbidden"],
    404: ["speaker_not_found", "not_found"],
    409: ["speaker_exists", "duplicate_sample", "enrolment_needed"],
    413: ["too_large"],
    415: ["unreadable_audio"],
    422: [
        "invalid_request",
        "no_speech",
        "not_enough_speech",
        "unnatural_audio",
        "ambiguous_channels",
        "mixed_voices",
        "different_voice",
    ],
    429: ["too_many_attempts"],
    503: ["busy", "rebuilding", "unavailable"],
}
_STATUS_BY_CODE = {code: status for status, codes in CODES_BY_STATUS.items() for code in codes}
_MOST_FIELDS_NAMED = 5


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Content"])
    status: int = Field(examples=[422])
    code: str = Field(description="Stable: branch on this.", examples=["not_enough_speech"])
    detail: str = Field(
        description="What was found and what to do.",
        examples=["Found 1.20 s of speech, and 3 s is needed."],
    )

    @classmethod
    def of(cls, error: VoxprintError) -> Problem:
        return cls.with_status(_STATUS_BY_CODE.get(error.code, 500), error.code, str(error))

    @classmethod
    def with_status(cls, status: int, code: str, detail: str) -> Problem:
        return cls(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)

    def response(self, headers: dict[str, str] | None = None) -> JSONResponse:
        return JSONResponse(self.model_dump(), self.status, headers, MEDIA_TYPE)


def problem_response(error: VoxprintError) -> JSONResponse:
    headers = {}
    if isinstance(error, RetryLater):
        headers["Retry-After"] = str(error.retry_after_s)
    if isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    return Problem.of(error).response(headers)


def invalid_fields(problems: Any) -> InvalidRequest:
    """From pydantic's list of errors. The values are left out: they may be audio."""
    sentences = []
    for problem in problems[:_MOST_FIELDS_NAMED]:
        names = [part for part in problem["loc"] if isinstance(part, str)]
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            message = "This route has no such field"
        sentences.append(f"{names[-1][:64]!r}: {message}." if names else f"{message}.")
    return InvalidRequest(" ".join(sentences))


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(VoxprintError)
    async def ours(_: Request, error: VoxprintError) -> JSONResponse:
        return problem_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem_response(invalid_fields(error.errors()))

    @app.exception_handler(HTTPException)
    async def routing(_: Request, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        detail = f"{error.detail}. The routes are described at /docs."
        return Problem.with_status(error.status_code, code, detail).response(
            dict(error.headers or {})
        )

    @app.exception_handler(OSError)
    async def full_disk(_: Request, error: OSError) -> JSONResponse:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise error
        return problem_response(Unavailable("The server's disk is full. Try again later.", 30))
