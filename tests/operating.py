"""Running `voxprint` as an operator would."""

import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.serving import ENCRYPTION_KEY, VOXPRINT, environment, free_port, running_service

# Operations are the same for every model, and this one is quick to load.
SETTINGS = {"models": "gmm", "encryption_key": ENCRYPTION_KEY}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def service(data_dir, **settings):
    return running_service(data_dir, **SETTINGS | settings)


def run(data_dir, *arguments, stdin=b"", **settings):
    return subprocess.run(
        [VOXPRINT, *map(str, arguments)],
        env=environment(data_dir, **SETTINGS | settings),
        input=stdin,
        capture_output=True,
        timeout=120,
    )


def output(data_dir, *arguments, **settings):
    """What a command that must succeed prints."""
    result = run(data_dir, *arguments, **settings)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode().strip()


def refusal(data_dir, *arguments, **settings):
    """The message of a command that must fail with one line and no traceback."""
    result = run(data_dir, *arguments, **settings)
    lines = result.stderr.decode().splitlines()
    assert (result.returncode, result.stdout, len(lines)) == (2, b"", 1), lines
    return lines[0]


def refusal_to_serve(data_dir, workers=1, **settings):
    return refusal(data_dir, "serve", "--port", free_port(), "--workers", workers, **settings)


def score(client, speaker_id, audio="linda-3"):
    return client.verify(speaker_id, audio, dry_run=True)["score"]


def process_holding(client, local_port):
    """Which of a service's processes has the far end of a connection."""
    parent = psutil.Process(client.process.pid)
    for process in (parent, *parent.children()):
        with suppress(psutil.NoSuchProcess):
            if any(c.raddr and c.raddr.port == local_port for c in process.net_connections()):
                return process
    raise AssertionError("no process has the connection")
