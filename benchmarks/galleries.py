"""How the routes slow down as the gallery grows. All but a few speakers are synthetic."""

import io
import time
from contextlib import closing

import numpy as np

from app.audio.decoding import read_channels
from app.audio.recording import speech_in
from app.audio.speech import Band
from app.scoring.bands import measure_bands
from app.scoring.scorer import VECTOR
from app.service.context import Service
from app.store import speakers, voiceprints
from app.store.speakers import Speaker
from benchmarks.bench import Bench, Site, memory_mb, report
from benchmarks.load import Reply, median_ms, request, send
from tests.serving import RemoteClient

SMALL = 1000
_BATCH_VALUES = 2_000_000


def fill(bench: Bench, site: Site, model: str, count: int) -> None:
    """Through the store. Each voiceprint is a random mixture of real ones, plus noise."""
    service = Service.open(site.settings.model_copy(update={"models": [model]}))
    scorer, rng = service.model().builder, np.random.default_rng(count)
    measured = [
        measure_bands(scorer, speech_in(read_channels(io.BytesIO(wav))[0]))
        for _, wav in bench.enrolments(10)
    ]
    real = {
        band: scorer.voiceprints([each[band] for each in measured if band in each]) for band in Band
    }
    batch = _BATCH_VALUES // real[Band.WIDE].shape[1]
    with closing(service.database):
        for start in range(0, count, batch):
            size = min(batch, count - start)
            made = {band: _mixtures(real[band], size, scorer.model.is_linear, rng) for band in Band}
            with service.database.write() as session:
                keys = speakers.reserve_keys(session, size)
                speakers.insert(session, *(Speaker(key, f"s{key}", time.time()) for key in keys))
                rows = {key: {b: made[b][i] for b in Band} for i, key in enumerate(keys)}
                voiceprints.insert(session, scorer.fingerprint, rows)


def _mixtures(real: np.ndarray, size: int, is_linear: bool, rng: np.random.Generator) -> np.ndarray:
    made = rng.dirichlet(np.ones(len(real)), size).astype(np.float32) @ real
    if is_linear:
        spread = real[:, VECTOR].std(axis=0)
        made[:, VECTOR] += rng.standard_normal((size, len(spread)), np.float32) * spread
    return made


def neural(bench: Bench, sizes: list[int]) -> None:
    small, large, filled = bench.new_site(), bench.new_site(), 0
    fill(bench, small, "neural", SMALL)
    for size in sizes:
        fill(bench, large, "neural", size - filled)
        filled, began_s = size, time.perf_counter()
        with large.serving("neural") as client:
            client.identify(bench.probes(5)[0][1])
            report(
                f"Start to first `/identify` among {size:,}",
                f"{time.perf_counter() - began_s:.1f} s",
            )
            with small.serving("neural") as baseline:
                times, small_times = _time_routes(bench, [client, baseline])
            report(f"Memory with {size:,} speakers in every worker", f"{memory_mb(client):.0f} MB")
        _report_identify(f"`/identify` among {size:,}", times)
        if size == sizes[-1]:
            for route in ("enrol", "delete", "list", "verify"):
                ours, base = times[route], small_times[route]
                at_small = f"{base:.1f} ms at {SMALL:,}"
                report(f"{route.title()} at {size:,}", f"{ours:.1f} ms", at_small, ours / base)


def classical(bench: Bench, sizes: list[int]) -> None:
    for model in ("gmm", "fbm", "gaussian"):
        site, filled = bench.new_site(), 0
        with site.serving(model) as client:
            for size in sizes:
                fill(bench, site, model, size - filled)
                filled = size
                [times] = _time_routes(bench, [client], n_speakers=4)
                _report_identify(f"`/identify` among {size:,}, `{model}`", times)


def _time_routes(
    bench: Bench, clients: list[RemoteClient], n_speakers: int = 12
) -> list[dict[str, float]]:
    """Median milliseconds for each route on each service, the services taking turns."""
    enrolments = dict(bench.enrolments(20)[:n_speakers])
    clips = [(who, wav) for who, wav in bench.probes(5) if who in enrolments][: 4 * n_speakers]
    routes = {
        "enrol": [request("POST", "/speakers", w, speaker_id=who) for who, w in enrolments.items()],
        "verify": [request("POST", "/verify", wav, speaker_id=who) for who, wav in clips],
        "identify": [request("POST", "/identify", wav) for _, wav in clips],
        "list": [request("GET", f"/speakers?prefix=s{digit}") for digit in range(1, 10)],
        "delete": [request("DELETE", f"/speakers/{who}") for who in enrolments],
    }
    ports = [client.base_url.port for client in clients]
    for port in ports:
        # Enough at once that every worker loads its gallery before the clock starts.
        send(port, routes["identify"][:16], 16)
    replies: dict[tuple[int, str], list[Reply]] = {}
    for route, requests in routes.items():
        for start in range(0, len(requests), 4):
            for port in ports:
                replies.setdefault((port, route), []).extend(
                    send(port, requests[start : start + 4])
                )
    return [{route: median_ms(replies[port, route]) for route in routes} for port in ports]


def _report_identify(work: str, times: dict[str, float]) -> None:
    identify, verify = times["identify"], times["verify"]
    report(work, f"{identify:.1f} ms", f"`/verify` {verify:.1f} ms", identify / verify)
