"""Clients and real service processes for tests."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import httpx2
from sqlalchemy import make_url
from starlette.testclient import TestClient

from tests.real_speech import ROOT

KEY = "an-administrator-key-for-tests"
ENCRYPTION_KEY = "an-encryption-key-for-tests"
VOXPRINT = Path(sys.executable).with_name("voxprint")


def clip(name):
    """The bytes of an example, such as "linda-1"."""
    return (ROOT / "examples" / f"{name}.wav").read_bytes()


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


class Calls:
    """Audio is the name of an example or a file's bytes; `key` replaces the administrator's."""

    def upload(self, path, *audio, method="POST", key=None, headers=None, **fields):
        files = [("audio", ("audio.wav", clip(a) if isinstance(a, str) else a)) for a in audio]
        headers = (headers or {}) | (bearer(key) if key else {})
        return self.request(method, path, data=fields, files=files, headers=headers)

    def enrol(self, speaker_id, *audio, **fields):
        response = self.upload("/speakers", *audio, speaker_id=speaker_id, **fields)
        assert response.status_code == 201, response.text
        return response.json()

    def verify(self, speaker_id, audio, **fields):
        response = self.upload("/verify", audio, speaker_id=speaker_id, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def identify(self, audio, **fields):
        response = self.upload("/identify", audio, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def new_key(self, *permissions, **fields):
        return self.post("/keys", data={"permissions": list(permissions), **fields}).json()["key"]


class Client(Calls, TestClient):
    """The administrator's client of an application in this process."""

    def __init__(self, app):
        super().__init__(app, headers=bearer(KEY))


class RemoteClient(Calls, httpx2.Client):
    """The administrator's client of a real process."""

    process: subprocess.Popen
    log: Path

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def problem(response):
    """Status and code of an error, which must be an RFC 9457 problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    assert response.json()["detail"]
    return response.status_code, response.json()["code"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return value


@contextmanager
def scratch_database(server_url, options=""):
    """The URL of a new, empty database on a PostgreSQL server."""
    import psycopg

    name = f"voxprint_{uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} {options}")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server_url, autocommit=True) as server:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def environment(data_dir, **settings):
    """For a `voxprint` process. A setting of None is left unset."""
    chosen = {"data_dir": data_dir, "api_key": KEY, "models": "neural"} | settings
    return os.environ | {
        f"VOXPRINT_{k.upper()}": str(v) for k, v in chosen.items() if v is not None
    }


@contextmanager
def running_service(data_dir, *, workers=1, **settings):
    """`voxprint serve` on a free loopback port."""
    port = free_port()
    client = RemoteClient(base_url=f"http://127.0.0.1:{port}", headers=bearer(KEY), timeout=60)
    client.log = Path(data_dir).with_name(f"service-{port}.log")
    with client.log.open("w") as log:
        client.process = subprocess.Popen(
            [VOXPRINT, "serve", "--port", str(port), "--workers", str(workers)],
            env=environment(data_dir, **settings),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def is_ready():
        assert client.process.poll() is None, client.log.read_text()
        with suppress(httpx2.TransportError):
            return client.get("/health").is_success

    try:
        eventually(is_ready)
        yield client
    finally:
        client.close()
        client.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            client.process.wait(30)
        client.kill()
