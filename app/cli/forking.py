"""Several workers under gunicorn, which loads once and forks, so that they share the models."""

import gc
import signal
import sys
from collections.abc import Callable
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from uvicorn_worker import UvicornWorker


class _Supervisor(Arbiter):
    def handle_int(self) -> None:
        """Let requests finish on Ctrl-C too, where gunicorn would cut them off."""
        self.handle_term()


class _Preloaded(BaseApplication):
    def __init__(self, factory: Callable[[], object], settings: dict[str, Any]) -> None:
        self._factory, self._settings = factory, settings
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> Callable[[], object]:
        return self._factory


def run_forked(
    factory: Callable[[], object], address: str, workers: int, heartbeat_dir: str, **options: Any
) -> None:
    """Serve what `factory` makes in each worker, with uvicorn's `options`.

    It ends by `SystemExit`, in each worker as well as in the supervisor.
    """
    logs = options.pop("log_config")
    own_log = {"gunicorn.error": logs["root"] | {"propagate": False}}

    class Worker(UvicornWorker):
        CONFIG_KWARGS = UvicornWorker.CONFIG_KWARGS | options | {"factory": True}

    settings = {
        "bind": address,
        "workers": workers,
        "worker_class": Worker,
        "preload_app": True,
        # With a socket each, the kernel spreads connections. On a common one, whichever worker
        # wakes first takes a client's whole pool and the others idle.
        "reuse_port": True,
        "timeout": options["timeout_worker_healthcheck"],
        # Later than uvicorn's own limit, so that a worker has time to settle its calls.
        "graceful_timeout": options["timeout_graceful_shutdown"] + 4,
        "worker_tmp_dir": heartbeat_dir,
        "control_socket_disable": True,
        "logconfig_dict": logs | {"loggers": logs["loggers"] | own_log},
        # Uvicorn raises the signal again once it has stopped, which is no failure.
        "post_worker_init": lambda _worker: _exit_quietly_on(signal.SIGTERM, signal.SIGINT),
    }
    # A collection would write to every object, and so unshare its page.
    gc.freeze()
    _Supervisor(_Preloaded(factory, settings)).run()


def _exit_quietly_on(*numbers: int) -> None:
    for number in numbers:
        signal.signal(number, lambda *_: sys.exit(0))
