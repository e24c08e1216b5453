import errno
import os
import resource
import select
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

import pytest
from sqlalchemy import make_url

from tests.operating import linux_only, score, service
from tests.serving import clip, eventually, free_port, problem


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)


@contextmanager
def filled(disk):
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            for _ in range(100_000):
                ballast.write(bytes(4096))
        yield
    (disk / "ballast").unlink()


@contextmanager
def no_file_may_grow(process):
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, before[1]))
    yield
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


def assert_unavailable(response):
    assert problem(response) == (503, "unavailable")
    assert int(response.headers["retry-after"]) > 0


def check_full_disk(client, full):
    client.enrol("linda", "linda-1")
    before = score(client, "linda")
    # Too large to be held in memory, so that it is the upload that meets the full disk.
    large = clip("john-1") + bytes(3_000_000)
    with full:
        for audio in ("john-1", large):
            assert_unavailable(client.upload("/speakers", audio, speaker_id="john"))
        assert client.get("/health/live").status_code == 200
        assert client.get("/speakers/linda").status_code == 200
        # Enough new series that the metrics outgrow the pages they have.
        for method in ("GET", "PUT", "POST", "DELETE", "OPTIONS"):
            for path in ("/audit", "/keys", "/models", "/metrics", "/health", "/nothing"):
                assert client.request(method, path).status_code != 500
    assert problem(client.get("/speakers/john")) == (404, "speaker_not_found")
    client.enrol("john", large)
    assert score(client, "linda") == before


@linux_only
def test_a_full_disk_gives_503_until_there_is_room(small_disk, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(small_disk))
    with service(small_disk) as client:
        check_full_disk(client, filled(small_disk))


@linux_only
def test_a_file_size_limit_gives_503_until_it_is_lifted(tmp_path):
    with service(tmp_path / "data") as client:
        check_full_disk(client, no_file_may_grow(client.process))


@contextmanager
def relay(port, upstream):
    """Passes a loopback port on to the test database. At the end, cuts every connection."""
    stop, peers = threading.Event(), {}

    def pump():
        while not stop.is_set():
            for ready in select.select([listener, *peers], [], [], 0.02)[0]:
                if ready is listener:
                    near, far = listener.accept()[0], socket.create_connection(upstream)
                    peers.update({near: far, far: near})
                elif ready in peers:
                    forward(ready)

    def forward(source):
        with suppress(OSError):
            if data := source.recv(1 << 16):
                return peers[source].sendall(data)
        other = peers.pop(source)
        peers.pop(other).close()
        other.close()

    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        (thread := threading.Thread(target=pump)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            for connection in peers:
                connection.close()


def test_a_lost_database_gives_503_until_it_is_back(tmp_path, postgres_url):
    url, port = make_url(postgres_url), free_port()
    upstream = (url.host, url.port or 5432)
    relayed = url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
    with ExitStack() as running:
        with relay(port, upstream):
            client = running.enter_context(service(tmp_path / "data", database_url=relayed))
            client.enrol("linda", "linda-1")
            before = score(client, "linda")

        assert_unavailable(client.get("/health"))
        assert_unavailable(client.upload("/speakers", "john-1", speaker_id="john"))
        assert_unavailable(client.upload("/verify", "linda-3", speaker_id="linda"))
        assert_unavailable(client.upload("/identify", "linda-3"))
        assert client.get("/health/live").status_code == 200

        with relay(port, upstream):
            eventually(lambda: client.get("/health").is_success)
            client.enrol("john", "john-1")
            assert score(client, "linda") == before
    assert "Traceback" not in client.log.read_text()
