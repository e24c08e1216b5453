import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2
import psutil

from tests.operating import score, service
from tests.serving import KEY, RemoteClient, bearer, eventually

KILLS = 3
WRITERS = 3


def write_until_killed(url, prefix, possible, acknowledged):
    """Keeps in `possible` the sample counts that each speaker may have after a crash."""
    with (
        RemoteClient(base_url=url, headers=bearer(KEY), timeout=60) as client,
        suppress(httpx2.TransportError),
    ):
        for number in count():
            name = f"{prefix}-{number}"
            possible[name] = {0}
            for n_samples in (1, 2, 0) if number % 2 else (1, 2):
                possible[name].add(n_samples)
                if n_samples == 1:
                    response = client.upload("/speakers", "linda-1", speaker_id=name)
                elif n_samples == 2:
                    response = client.upload(f"/speakers/{name}/samples", "linda-2", force=True)
                else:
                    response = client.delete(f"/speakers/{name}")
                assert response.is_success, response.text
                possible[name] = {n_samples}
                acknowledged.append(n_samples)


def kill_under_load(client, prefix, possible, delay_s):
    acknowledged = []
    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [
            pool.submit(
                write_until_killed, client.base_url, f"{prefix}-{n}", possible, acknowledged
            )
            for n in range(WRITERS)
        ]
        try:
            eventually(lambda: 0 in acknowledged or any(writer.done() for writer in writers))
            time.sleep(delay_s)
        finally:
            client.kill()
    for writer in writers:
        writer.result()
    assert 0 in acknowledged


def test_acknowledged_writes_survive_being_killed_under_load(tmp_path, database_url):
    rng, possible, scores = random.Random(0), {"steady": {2}}, {}
    for turn in range(KILLS):
        with service(tmp_path / "data", database_url=database_url) as client:
            if not scores:
                client.enrol("steady", "linda-1")
                scores[1] = score(client, "steady")
                client.upload("/speakers/steady/samples", "linda-2", force=True)
                scores[2] = score(client, "steady")
            kill_under_load(client, f"turn{turn}", possible, rng.uniform(0, 0.3))

    with service(tmp_path / "data", database_url=database_url) as client:
        listed = client.get("/speakers", params={"limit": 1000}).json()["speakers"]
        found = {speaker["speaker_id"]: len(speaker["samples"]) for speaker in listed}
        assert all(found.get(name, 0) in counts for name, counts in possible.items())
        # A write that was cut short is whole or absent: each voiceprint fits its samples.
        assert scores[1] != scores[2]
        assert {name: score(client, name) for name in found} == {
            name: scores[n_samples] for name, n_samples in found.items()
        }


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_workers_end_with_a_supervisor_that_is_killed_alone(tmp_path):
    with service(tmp_path / "data", workers=2) as client:
        children = psutil.Process(client.process.pid).children(recursive=True)
        assert len(children) >= 2
        client.process.kill()
        eventually(lambda: all(map(has_ended, children)))
        socket.create_server(("127.0.0.1", client.base_url.port)).close()
