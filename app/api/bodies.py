"""Reading a request's fields and audio, in each of the forms that they may be sent in."""

import json
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from tempfile import SpooledTemporaryFile
from typing import Any, get_origin
from urllib.parse import parse_qsl, urlencode

from starlette.datastructures import FormData, Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.errors import InvalidRequest, TooLarge

MAX_FILES = 100
# Room for a thousand `speaker_ids`.
MAX_FIELDS = 1100
# Fields are held in memory, and the longest, `consent`, takes half of this at most.
_MAX_FIELD_BYTES = 16 * 1024


class _WholeFormParser(MultiPartParser):
    """Starlette takes a body without its closing boundary, and drops the last part unsaid."""

    def __init__(self, headers: Headers, chunks: AsyncGenerator[bytes]) -> None:
        super().__init__(
            headers,
            self._to_the_end(chunks),
            max_files=MAX_FILES,
            max_fields=MAX_FIELDS,
            max_part_size=_MAX_FIELD_BYTES,
        )
        self._has_ended = False

    def on_end(self) -> None:
        self._has_ended = True

    async def _to_the_end(self, chunks: AsyncGenerator[bytes]) -> AsyncGenerator[bytes]:
        async for chunk in chunks:
            yield chunk
        # Raised from the stream, so that the parser closes the files that it has opened.
        if not self._has_ended:
            raise MultiPartException("It is cut off before its closing boundary.")


class FormRequest(Request):
    """A request whose body, whatever its form, reaches FastAPI as form fields.

    The query's fields are added, so that none that a caller sends is silently ignored.
    """

    def __init__(self, request: Request, max_bytes: int) -> None:
        super().__init__(request.scope, request.receive)
        self._max_bytes = max_bytes

    async def stream(self) -> AsyncGenerator[bytes]:
        self._check_size(int(self.headers.get("content-length", 0)))
        n_bytes = 0
        async for chunk in super().stream():
            n_bytes += len(chunk)
            self._check_size(n_bytes)
            yield chunk

    async def form(self, **_limits: object) -> FormData:  # type: ignore[override]
        """What `read_form` read, for FastAPI."""
        return self._fields

    async def read_form(self, *, takes_audio: bool) -> FormData:
        """Read the body once. The caller closes the form, and with it the files."""
        media_type = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == "multipart/form-data":
            fields = await self._multipart_fields()
        elif not takes_audio:
            fields = self._text_fields(await self.body())
        elif media_type == "application/json":
            raise InvalidRequest(
                "Audio cannot be sent as JSON or base64. Send the file in the multipart field "
                "`audio`, or as the whole body with the other fields in the query."
            )
        else:
            # Whatever the label: curl calls a raw body URL-encoded unless told otherwise.
            fields = [("audio", await self._raw_audio())]
        given = [*self.query_params.multi_items(), *fields]
        self._fields = FormData([(name, value) for name, value in given if value != ""])
        return self._fields

    async def _multipart_fields(self) -> list[tuple[str, Any]]:
        try:
            async with aclosing(self.stream()) as chunks:
                form = await _WholeFormParser(self.headers, chunks).parse()
        except MultiPartException as error:
            raise InvalidRequest(
                f"The form cannot be read: {error.message} Send audio as a file, with a file name, "
                "in the multipart field `audio`."
            ) from None
        return form.multi_items()

    def _text_fields(self, body: bytes) -> list[tuple[str, Any]]:
        """Told apart by the bytes: curl labels JSON as a form, and a browser as plain text."""
        try:
            text = body.decode("utf-8-sig").strip()
            if text.startswith("{"):
                return self._json_fields(json.loads(text))
            # Strict, so that nothing else passes for an empty form.
            return parse_qsl(text.strip("&"), strict_parsing=True, errors="strict")
        except ValueError, RecursionError:
            raise InvalidRequest(
                "The body cannot be read. Send a JSON object or a URL-encoded form, in UTF-8."
            ) from None

    def _json_fields(self, members: dict[str, Any]) -> list[tuple[str, Any]]:
        fields: list[tuple[str, Any]] = []
        for name, value in members.items():
            if value is not None:
                fields += [(name, each) for each in (value if isinstance(value, list) else [value])]
            elif self.method == "PATCH":
                fields.append(("clear", name))
        return fields

    async def _raw_audio(self) -> UploadFile:
        file: Any = SpooledTemporaryFile(MultiPartParser.spool_max_size)  # noqa: SIM115
        upload = UploadFile(file, size=0, filename="audio")
        try:
            async for chunk in self.stream():
                await upload.write(chunk)
        except BaseException:
            file.close()
            raise
        await upload.seek(0)
        return upload

    def _check_size(self, n_bytes: int) -> None:
        if n_bytes > self._max_bytes:
            raise TooLarge(
                f"The request is larger than the {self._max_bytes / 1e6:g} MB allowed. Send less "
                "audio, or a compressed format such as FLAC or Opus."
            )


def refuse_repeats(form: FormData, model: Any) -> None:
    """FastAPI would keep the last value of a repeated field and drop the others unsaid."""
    for name, field in model.model_fields.items():
        if len(form.getlist(name)) > 1 and get_origin(field.annotation) is not list:
            raise _repeated(name)


def with_checked_query(request: Request, names: Collection[str]) -> Request:
    """The rules of a form, for a route that has only a query."""
    given: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if not value:
            continue
        if name not in names:
            raise InvalidRequest(f"{name[:64]!r}: This route has no such field.")
        if name in given:
            raise _repeated(name)
        given[name] = value
    request.scope["query_string"] = urlencode(given).encode()
    return Request(request.scope, request.receive)


def _repeated(name: str) -> InvalidRequest:
    return InvalidRequest(f"`{name}` was sent more than once. This route takes one.")
