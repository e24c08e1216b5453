import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx2
import psutil
import pytest
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.parser import text_string_to_metric_families

from app.cli.workers import forget_dead_workers, usable_cores
from app.models.registry import SHIPPED
from tests.operating import (
    linux_only,
    process_holding,
    refusal,
    refusal_to_serve,
    run,
    service,
)
from tests.serving import (
    ENCRYPTION_KEY,
    KEY,
    VOXPRINT,
    RemoteClient,
    bearer,
    clip,
    environment,
    eventually,
    free_port,
)


def begin_upload(client, n_bytes, media_type="audio/wav", route="POST /speakers", key=KEY):
    """A connection on which the service has begun a request and waits for its body."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    connection.sendall(
        f"{route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: {media_type}\r\nContent-Length: {n_bytes}\r\n"
        "Expect: 100-continue\r\n\r\n".encode()
    )
    assert connection.recv(100).startswith(b"HTTP/1.1 100")
    return connection


@pytest.mark.parametrize("workers", [1, 2])
def test_a_stop_lets_the_request_in_flight_finish(tmp_path, workers):
    audio = clip("linda-1")
    with (
        service(tmp_path / "data", workers=workers) as client,
        begin_upload(client, len(audio)) as connection,
    ):
        worker = process_holding(client, connection.getsockname()[1])
        client.process.terminate()
        eventually(lambda: all(c.status != psutil.CONN_LISTEN for c in worker.net_connections()))
        connection.sendall(audio)
        assert connection.recv(100).startswith(b"HTTP/1.1 201")
        assert client.process.wait(60) == 0
    assert {json.loads(line)["level"] for line in client.log.read_text().splitlines()} == {"INFO"}


def test_metrics_are_summed_over_workers(tmp_path):
    answered_by = []

    def both_have_answered():
        with closing(http.client.HTTPConnection("127.0.0.1", client.base_url.port)) as connection:
            connection.request("GET", "/health/live")
            connection.getresponse().read()
            answered_by.append(process_holding(client, connection.sock.getsockname()[1]).pid)
        return len(set(answered_by)) == 2

    def counted():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return [
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == "voxprint_requests_total" and sample.labels["route"] == "/health/live"
        ]

    with service(tmp_path / "data", workers=2) as client:
        eventually(both_have_answered)
        eventually(lambda: counted() == [len(answered_by)])


def test_a_dead_workers_calls_stop_counting(tmp_path):
    hold_a_call = [
        sys.executable,
        "-uc",
        "from prometheus_client import Gauge\n"
        "Gauge('calls', '', multiprocess_mode='livesum').inc(); print(); input()",
    ]
    options = {"env": os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(tmp_path)}}

    def live_calls():
        (family,) = MultiProcessCollector(None, str(tmp_path)).collect()
        return family.samples[0].value

    subprocess.run(hold_a_call, input=b"\n", check=True, **options)
    with subprocess.Popen(
        hold_a_call, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
    ) as alive:
        alive.stdout.readline()
        assert live_calls() == 2
        forget_dead_workers(tmp_path)
        assert live_calls() == 1
        alive.communicate(b"\n")


def test_logs_are_json_with_request_ids_and_nothing_personal(tmp_path):
    speaker_id, name, group = "customer-4711", "Linda Example", "premium-customers"
    with service(tmp_path / "data") as client:
        key = client.new_key("verify")
        responses = [
            client.upload("/speakers", "linda-1", speaker_id=speaker_id, name=name, group=group),
            client.upload("/speakers", "linda-1", speaker_id=speaker_id, name=name),
            client.upload(f"/verify?speaker_id={speaker_id}", "linda-2", key=key),
            client.upload("/verify", name.encode() * 100, speaker_id=speaker_id),
            client.upload("/verify", clip("linda-2")[:45], speaker_id=speaker_id),
            client.upload("/identify", "linda-2", group=group, top_k=name),
            client.get(f"/speakers/{speaker_id}", headers=bearer("a-mistyped-key")),
            client.get(f"/nothing/{speaker_id}?key={KEY}"),
            client.delete(f"/speakers/{speaker_id}", headers={"X-Request-ID": "from-the-proxy"}),
        ]
    log = client.log.read_text()
    events = {event.get("request_id"): event for event in map(json.loads, log.splitlines())}
    for response in responses:
        event = events[response.headers["x-request-id"]]
        assert (event["method"], event["status"]) == (response.request.method, response.status_code)
        assert event["time"]
    assert "from-the-proxy" in events
    for private in (speaker_id, "Linda", group, key, KEY, ENCRYPTION_KEY, "mistyped", "RIFF"):
        assert private not in log


@linux_only
def test_uploads_leave_no_temporary_file(tmp_path, monkeypatch):
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setenv("TMPDIR", str(spool))
    padding = bytes(2_000_000)

    def held_open():
        with suppress(FileNotFoundError):
            targets = [link.readlink() for link in Path(f"/proc/{client.process.pid}/fd").iterdir()]
            return sum(target.parent == spool for target in targets)

    with service(tmp_path / "data", max_upload_mb=3) as client:
        part = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
        for media_type in ("audio/wav", "multipart/form-data; boundary=b"):
            with begin_upload(client, 2_500_000, media_type) as abandoned:
                abandoned.sendall(part + padding)
                eventually(held_open)
                # It has no name even now, so that not even a crash could leave it.
                assert not list(spool.iterdir())
            eventually(lambda: held_open() == 0, timeout_s=10)

        for status, audio in ((201, clip("linda-1") + padding), (415, padding)):
            assert client.upload("/speakers", audio).status_code == status
            assert client.post("/speakers", content=audio).status_code == status
            eventually(lambda: held_open() == 0, timeout_s=10)
    assert not list(spool.iterdir())


@pytest.mark.parametrize(
    ("model", "file"),
    [("gmm", "model.json"), ("gmm", "cohort.npz"), ("neural", "network.onnx")],
)
def test_a_broken_model_is_one_clear_error(tmp_path, model, file):
    folder = shutil.copytree(SHIPPED / model, tmp_path / "data" / "models" / "own")
    os.truncate(folder / file, 20)
    assert str(folder) in refusal_to_serve(tmp_path / "data", workers=2, models="own")


def test_other_mistakes_at_the_start_are_named(tmp_path):
    data = tmp_path / "data"
    assert "no model named 'nural'" in refusal_to_serve(data, models="nural")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in refusal(data, "serve", "--port", taken.getsockname()[1])
    data.mkdir()
    (data / "voxprint.db").write_text("Not a database, and long enough to be taken for one. " * 50)
    assert "cannot be opened" in refusal_to_serve(data)


def test_a_refused_database_is_named_without_its_password(tmp_path):
    pytest.importorskip("psycopg")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://voxprint:hunter2@127.0.0.1:{deaf.getsockname()[1]}/voxprint"
        result = run(tmp_path / "data", "serve", "--port", free_port(), database_url=url)
    assert result.returncode == 2
    assert b"cannot be opened" in result.stderr
    assert b"hunter2" not in result.stderr


@pytest.mark.skipif(not shutil.which("strace"), reason="no strace")
def test_serving_every_model_opens_no_connection(tmp_path):
    port, trace = free_port(), tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-o", trace, "-e", "trace=%network"]
    # An attempt is recorded, and goes nowhere.
    strace += ["-e", "inject=connect:error=ENETUNREACH"]
    with RemoteClient(
        base_url=f"http://127.0.0.1:{port}", headers=bearer(KEY), timeout=60
    ) as client:
        client.process = subprocess.Popen(
            [*strace, VOXPRINT, "serve", "--port", str(port), "--workers", "1"],
            env=environment(tmp_path / "data", models=None),
            start_new_session=True,
        )

        def is_ready():
            assert client.process.poll() is None
            with suppress(httpx2.TransportError):
                return client.get("/health").is_success

        try:
            eventually(is_ready)
            client.enrol("linda", "linda-1")
            client.identify("linda-2")
            assert client.get("/docs").status_code == 200
            psutil.Process(client.process.pid).children()[0].send_signal(signal.SIGTERM)
            client.process.wait(60)
        finally:
            client.kill()
    calls = re.findall(r"^\d+ +(\w+)\(.*sa_family=AF_INET", trace.read_text(), re.MULTILINE)
    assert "bind" in calls
    assert not {"connect", "sendto", "sendmsg", "sendmmsg"} & set(calls)


def test_workers_follow_a_containers_share_of_the_cores(tmp_path):
    quota = tmp_path / "cpu.max"
    unlimited = usable_cores(quota)
    for text, cores in (("max", unlimited), ("50000", 1), ("150000", min(2, unlimited))):
        quota.write_text(f"{text} 100000\n")
        assert usable_cores(quota) == cores


def test_a_key_revoked_between_the_headers_and_the_body_is_refused(tmp_path):
    audio = clip("linda-1")
    with service(tmp_path / "data") as client:
        before = client.enrol("john", "john-1")["samples"]
        for route in ("PUT /speakers/john/samples", "POST /analyze"):
            issued = client.post("/keys", json={"permissions": ["enrol"]}).json()
            with begin_upload(client, len(audio), route=route, key=issued["key"]) as connection:
                client.delete(f"/keys/{issued['key_id']}")
                connection.sendall(audio)
                assert connection.recv(100).startswith(b"HTTP/1.1 401")
        assert client.get("/speakers/john").json()["samples"] == before


@linux_only
def test_a_worker_that_ends_is_replaced_and_leaves_the_metrics_alone(tmp_path):
    with service(tmp_path / "data", workers=2) as client:
        supervisor = psutil.Process(client.process.pid)
        first = eventually(lambda: len(both := supervisor.children()) == 2 and both)
        client.enrol("john", "john-1")
        for worker in first:
            eventually(lambda w=worker: w.num_threads() > 4)
            worker.terminate()
        eventually(lambda: len(set(supervisor.children()) - set(first)) == 2)

        def metrics():
            with suppress(httpx2.TransportError):
                return client.get("/metrics").text

        assert 'route="/speakers",status="201"} 1.0' in eventually(metrics)
