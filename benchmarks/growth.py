"""Each interface at a usual size and at ten times that. A ratio well over 10 would be a fault."""

import io
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from app.audio.decoding import read_channels
from app.lab.corpus import read_corpus
from benchmarks.bench import Bench, report
from benchmarks.load import median_ms, request, send
from tests.clips import RATE_HZ, saved
from tests.serving import ENCRYPTION_KEY, VOXPRINT, RemoteClient, environment


def routes(bench: Bench) -> None:
    people = bench.enrolments(60)[:10]
    name, everyone = (
        people[0][0],
        np.concatenate([read_channels(io.BytesIO(wav))[0] for _, wav in people]),
    )
    with bench.new_site().serving() as client:
        port = client.base_url.port
        for person in people:
            client.enrol(*person, force=True)

        def post(path: str, seconds: float, n_files: int = 1, **fields: object) -> float:
            files = [saved(everyone[: round(seconds * RATE_HZ)])] * n_files
            return median_ms(send(port, [request("POST", path, *files, **fields)] * 3))

        def get(path: str) -> float:
            return median_ms(send(port, [request("GET", path)] * 5))

        _compare("`/verify`, {} s", 5, lambda s: post("/verify", s, speaker_id=name))
        _compare("`/identify`, {} s", 5, lambda s: post("/identify", s))
        _compare(
            "`/identify` by window, {} s", 60, lambda s: post("/identify", s, window_seconds=5)
        )
        _compare("`/compare`, {} s each", 5, lambda s: post("/compare", s, 2))
        _compare("`/analyze`, {} s", 5, lambda s: post("/analyze", s))
        _compare("`POST /speakers`, {} s", 6, lambda s: post("/speakers", s, force=True))
        _compare("`GET /speakers`, {} a page", 1, lambda n: get(f"/speakers?limit={n}"))
        _compare("`GET /audit`, {} a page", 3, lambda n: get(f"/audit?limit={n}"))
        _compare("`/verify`, {} attempts remembered", 50, lambda n: _with_history(bench, client, n))
        for path in ("/health", "/models", "/metrics", "/speakers/{id}", "/speakers/{id}/export"):
            report(f"`GET {path}`", f"{get(path.format(id=name)):.1f} ms")


def _with_history(bench: Bench, client: RemoteClient, n_attempts: int) -> float:
    """Anybody's speech is accepted at this threshold, which fills one speaker's history."""
    claim = {"speaker_id": f"regular {n_attempts}", "threshold": -1e6}
    client.enrol(claim["speaker_id"], bench.enrolments(60)[0][1], force=True)
    requests = [request("POST", "/verify", wav, **claim) for _, wav in bench.probes(3)]
    send(client.base_url.port, requests[:n_attempts], 4)
    return median_ms(send(client.base_url.port, requests[n_attempts:][:10]))


def commands(bench: Bench) -> None:
    site = bench.new_site()
    scratch = site.settings.data_dir.parent
    with site.serving() as client:
        url = str(client.base_url)

        def run(*arguments: object) -> float:
            began_s = time.perf_counter()
            env = environment(site.settings.data_dir, url=url, encryption_key=ENCRYPTION_KEY)
            subprocess.run(
                [VOXPRINT, *map(str, arguments)], env=env, check=True, capture_output=True
            )
            return 1000 * (time.perf_counter() - began_s)

        def verify(seconds: int) -> float:
            name, wav = bench.enrolments(seconds)[0]
            (scratch / "clip.wav").write_bytes(wav)
            return run("verify", name, scratch / "clip.wav", "--dry-run")

        def corpus(n_speakers: int) -> Path:
            folder = scratch / f"corpus-{n_speakers}"
            for speaker in [s for s in read_corpus(bench.corpus) if s.enrolment][:n_speakers]:
                folder.mkdir(exist_ok=True)
                if not (folder / speaker.name).exists():
                    (folder / speaker.name).symlink_to((bench.corpus / speaker.name).resolve())
            return folder

        report("`voxprint --help`", f"{run('--help'):.0f} ms")
        _compare(
            "`voxprint enrol --folder`, {} speakers",
            3,
            lambda n: run("enrol", "--folder", corpus(n)),
        )
        _compare("`voxprint verify`, {} s", 5, verify)
        _compare(
            "`voxprint evaluate`, {} speakers",
            5,
            lambda n: run("evaluate", corpus(n), "--model", "neural", "--seconds", 5),
        )


def _compare(work: str, usual: int, time_ms: Callable[[int], float]) -> None:
    base_ms, large_ms = time_ms(usual), time_ms(10 * usual)
    report(
        work.format(10 * usual),
        f"{large_ms:.1f} ms",
        f"{base_ms:.1f} ms for {usual}",
        large_ms / base_ms,
    )
