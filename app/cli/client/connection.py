"""Requests to the service: where the key may go, retries, and problems as errors."""

import ipaddress
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import uuid4

from app.cli.printing import note, plain, print_json
from app.errors import InvalidRequest, SetupError, VoxprintError

if TYPE_CHECKING:
    import httpx2

Fields = Mapping[str, Any]

MAX_FILES_PER_REQUEST = 100
MAX_RETRY_WAIT_S = 120
_CONNECT_TIMEOUT_S = 10
# An hour of audio takes the service minutes at worst.
_ANSWER_TIMEOUT_S = 900


class Refusal(VoxprintError):
    """A problem that the service answered with."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(plain(detail))
        self.status = status
        self.code = code  # type: ignore[misc]

    @property
    def is_about_audio(self) -> bool:
        """Other recordings may still succeed, unlike after a bad key or an outage."""
        return self.status in (409, 413, 415, 422)


class Connection:
    """May be shared between threads."""

    def __init__(self, http: httpx2.Client) -> None:
        self._http = http
        self._address = f"{http.base_url.scheme}://{http.base_url.netloc.decode()}"

    def get(self, path: str, **query: Any) -> Any:
        return self._call("GET", path, params=_given(query))

    def delete(self, path: str) -> None:
        self._call("DELETE", path)

    def upload(self, path: str, files: Sequence[Path], fields: Fields, method: str = "POST") -> Any:
        with ExitStack() as opened:
            # The service has no use for file names, and they often name people.
            parts = [("audio", ("audio", opened.enter_context(file.open("rb")))) for file in files]
            # The same for every retry, so that none is taken for a replay or a second attempt.
            headers = {"Idempotency-Key": uuid4().hex}
            return self._call(method, path, data=_given(fields), files=parts, headers=headers)

    def _call(self, method: str, path: str, **request: Any) -> Any:
        waited_s = 0
        while True:
            response = self._send(method, path, request)
            wait_s = _retry_after_s(response)
            if wait_s is None or waited_s + wait_s > MAX_RETRY_WAIT_S:
                return self._answer(response)
            if not waited_s:
                note(f"The service is not ready. Trying again for up to {MAX_RETRY_WAIT_S} s.")
            time.sleep(wait_s)
            waited_s += wait_s

    def _send(self, method: str, path: str, request: Fields) -> httpx2.Response:
        import httpx2

        try:
            return self._http.request(method, path, **request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise SetupError(
                f"No service answers at {self._address} ({error}). Start one with `voxprint "
                "serve`, or name another with --url or VOXPRINT_URL."
            ) from None
        except httpx2.RequestError as error:
            raise SetupError(
                f"The connection to {self._address} broke off before the answer came "
                f"({type(error).__name__}). The request may have been carried out."
            ) from None

    def _answer(self, response: httpx2.Response) -> Any:
        media_type = response.headers.get("content-type", "").partition(";")[0]
        if response.status_code == 204:
            return None
        if response.is_success and media_type == "application/json":
            return response.json()
        if media_type == "application/problem+json" and "code" in (problem := response.json()):
            raise Refusal(response.status_code, problem["code"], problem["detail"])
        if response.status_code == 413:
            raise Refusal(413, "too_large", "A proxy refused the request as too large.")
        raise SetupError(
            f"{self._address} answered with status {response.status_code}, but not as Voxprint "
            "does. Check --url or VOXPRINT_URL, and any proxy on the way."
        )


@contextmanager
def connect(url: str | None, as_json: bool) -> Iterator[Connection]:
    """With `as_json`, an error is also printed as JSON, for the program that reads the output."""
    try:
        with _http_client(url) as http:
            yield Connection(http)
    except VoxprintError as error:
        if as_json:
            print_json(failure(error))
        raise


def failure(error: VoxprintError | OSError) -> dict[str, str]:
    if isinstance(error, OSError):
        return {"code": "unreadable_file", "detail": f"The file cannot be read: {error.strerror}."}
    return {"code": error.code, "detail": str(error)}


def speaker_path(speaker_id: str) -> str:
    # Quoting does not keep these from changing which route is meant.
    if "/" in speaker_id or speaker_id in ("", ".", ".."):
        raise InvalidRequest(f"{speaker_id!r} cannot be a speaker's id.")
    return f"/speakers/{quote(_valid_text(speaker_id), safe='')}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _http_client(url: str | None) -> httpx2.Client:
    import httpx2

    from app.key_files import administrator_key
    from app.settings import load_settings

    settings = load_settings()
    try:
        address = httpx2.URL(url or settings.url)
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise SetupError("Give the service's address in full, such as http://127.0.0.1:8000.")
    is_local = is_loopback(address.host)
    if not is_local and not settings.api_key:
        raise SetupError(
            f"Set VOXPRINT_API_KEY to a key for {address.host}. The key that was generated on "
            "this machine is sent only to 127.0.0.1, ::1 and localhost."
        )
    key = administrator_key(settings).strip()
    if not key.isprintable():
        raise SetupError("The key holds a line break or a control character.")
    return httpx2.Client(
        base_url=address,
        headers={b"Authorization": f"Bearer {key}".encode()},
        timeout=httpx2.Timeout(_ANSWER_TIMEOUT_S, connect=_CONNECT_TIMEOUT_S),
        # A proxy named in the environment would carry a local request, and its key, elsewhere.
        trust_env=not is_local,
    )


def _retry_after_s(response: httpx2.Response) -> int | None:
    seconds = response.headers.get("retry-after", "")
    return max(int(seconds), 1) if response.status_code == 503 and seconds.isdecimal() else None


def _given(fields: Fields) -> dict[str, Any]:
    return {
        name: [_valid_text(str(each)) for each in (value if isinstance(value, list) else [value])]
        for name, value in fields.items()
        if value is not None and value is not False
    }


def _valid_text(text: str) -> str:
    """Folder names and arguments in another encoding reach Python with lone surrogates."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidRequest(f"{text!r} is not UTF-8 text. Rename it.") from None
    return text
