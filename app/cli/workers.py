"""The processes that serve: how many there are, how each starts, and when it must end."""

import ctypes
import importlib
import logging
import math
import os
import platform
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastapi import FastAPI

    from app.service.admin.upgrades import LoadedModel

    Models = dict[str, LoadedModel]

# Workers count in memory-mapped files, and touching one on a full disk kills the process.
_METRICS_PARENT = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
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


@contextmanager
def metrics_folder() -> Iterator[None]:
    """Give the workers a folder to count in, for as long as the supervisor runs."""
    folder, supervisor = tempfile.mkdtemp("", "voxprint-metrics-", _METRICS_PARENT), os.getpid()
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
    try:
        yield
    finally:
        # A forked worker leaves through here too.
        if os.getpid() == supervisor:
            shutil.rmtree(folder, ignore_errors=True)


def run_workers(host: str, port: int, workers: int, models: Models, **options: Any) -> None:
    """Serve until told to stop. `options` are uvicorn's."""
    import uvicorn

    _tune_allocator()
    if workers > 1 and sys.platform == "linux":
        from app.cli.forking import run_forked

        importlib.import_module("app.api.application")
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        heartbeat_dir = os.environ["PROMETHEUS_MULTIPROC_DIR"]
        run_forked(partial(start_supervised, models), address, workers, heartbeat_dir, **options)
    else:
        # Workers that are not forked have to load the models for themselves.
        app = partial(start_worker, models) if workers == 1 else f"{__name__}:start_supervised"
        uvicorn.run(app, factory=True, host=host, port=port, workers=workers, **options)


def _tune_allocator() -> None:
    """Otherwise glibc keeps each thread's peak, yet returns and refaults pages on every request."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_TOP_PAD, 16_000_000)
        mallopt(_M_MMAP_THRESHOLD, 4_000_000)


def start_worker(models: Models | None = None) -> FastAPI:
    """Make the application, in the process that is to serve it."""
    logging.captureWarnings(True)
    # The event loop waits this long for the interpreter at each read and write.
    sys.setswitchinterval(0.001)
    # Python finds the folder for large uploads by writing to it, which a full disk would prevent.
    tempfile.gettempdir()
    forget_dead_workers(Path(os.environ["PROMETHEUS_MULTIPROC_DIR"]))

    from app.api.application import create_app

    return create_app(models=models)


def forget_dead_workers(folder: Path) -> None:
    """Or the calls that a crashed worker held would count as live for ever."""
    for gauges in folder.glob("gauge_live*.db"):
        try:
            os.kill(int(gauges.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            gauges.unlink(missing_ok=True)


def start_supervised(models: Models | None = None) -> FastAPI:
    """Start a worker that ends with its supervisor, or it would keep the port from the next one."""
    supervisor = os.getppid()

    def wait_and_stop() -> None:
        while os.getppid() == supervisor:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait_and_stop, daemon=True).start()
    return start_worker(models)
