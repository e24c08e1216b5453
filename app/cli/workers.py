"""The processes that serve: how many there are, how each starts, and when it must end."""

import ctypes
import gc
import importlib
import logging
import math
import multiprocessing
import os
import platform
import signal
import socket
import sys
import tempfile
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastapi import FastAPI

    from app.service.upgrades import LoadedModel

    Models = dict[str, LoadedModel]

# From glibc's malloc.h.
_M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -2, -3, -8


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """A container sees every core of its host, whatever share of them it may use."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Without a limit the file is missing, or its quota is the word "max".
    with suppress(OSError, ValueError):
        quota_us, period_us = map(int, quota_file.read_text().split())
        cores = min(cores, math.ceil(quota_us / period_us))
    return cores


def listen(host: str, port: int, *, shared: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, reuse_port=shared)


def run_workers(host: str, port: int, workers: int, models: Models, **options: Any) -> None:
    import uvicorn

    _tune_allocator()
    if workers > 1 and sys.platform == "linux":
        _run_forked(host, port, workers, models, **options)
    else:
        # Workers that are not forked have to load the models for themselves.
        app = partial(start_worker, models) if workers == 1 else f"{__name__}:start_worker"
        uvicorn.run(app, factory=True, host=host, port=port, workers=workers, **options)


def _run_forked(host: str, port: int, workers: int, models: Models, **options: Any) -> None:
    """Load once and fork: a worker then starts at once, and shares the code and the models."""
    import uvicorn._subprocess
    from uvicorn.supervisors import Multiprocess

    sockets: list[socket.socket] = []

    def start_listening() -> FastAPI:
        # With a socket each, the kernel spreads connections. On a common one, whichever worker
        # wakes first takes a client's whole pool and the others idle.
        sockets.append(listen(host, port, shared=True))
        return start_worker(models)

    importlib.import_module("app.api.application")
    # A collection would write to every object, and so unshare its page.
    gc.freeze()
    # Uvicorn has no setting for how it starts workers.
    vars(uvicorn._subprocess)["spawn"] = multiprocessing.get_context("fork")
    config = uvicorn.Config(start_listening, factory=True, workers=workers, **options)
    Multiprocess(config, sockets).run()


def _tune_allocator() -> None:
    """Otherwise glibc keeps each thread's peak, yet returns and refaults pages on every request."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_TOP_PAD, 16_000_000)
        mallopt(_M_MMAP_THRESHOLD, 4_000_000)


def start_worker(models: Models | None = None) -> FastAPI:
    """Uvicorn calls this in each worker."""
    end_with_parent()
    logging.captureWarnings(True)
    # The event loop waits this long for the interpreter at each read and write.
    sys.setswitchinterval(0.001)
    # Python finds the folder for large uploads by writing to it, which a full disk would prevent.
    tempfile.gettempdir()
    forget_dead_workers(Path(os.environ["PROMETHEUS_MULTIPROC_DIR"]))

    from app.api.application import create_app

    return create_app(models=models)


def forget_dead_workers(metrics_folder: Path) -> None:
    """Or the calls that a crashed worker held would count as live for ever."""
    for gauges in metrics_folder.glob("gauge_live*.db"):
        try:
            os.kill(int(gauges.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            gauges.unlink(missing_ok=True)


def end_with_parent() -> None:
    """A worker that outlived a killed supervisor would keep the port from the next one."""
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def wait_and_stop() -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait_and_stop, daemon=True).start()
