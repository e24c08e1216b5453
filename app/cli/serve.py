"""`voxprint serve`: check everything once, say where the service is, and start the workers."""

import logging.config
import os
import signal
import socket
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from app.cli.workers import metrics_folder, run_workers, usable_cores
from app.errors import SetupError

if TYPE_CHECKING:
    from app.cli.workers import Models

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(message)s",
            "rename_fields": {"levelname": "level"},
            "timestamp": "time",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    # Below WARNING, uvicorn logs whole URLs, which may hold ids and tickets.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"app": {"level": "INFO"}},
}

log = logging.getLogger(__name__)


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 listens on every interface.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, envvar="WEB_CONCURRENCY", help="Processes.", show_default="one per core"
        ),
    ] = None,
    show_key_command: Annotated[
        str, typer.Option(envvar="SHOW_KEY_COMMAND", help="What a log names in place of the key.")
    ] = "voxprint keys show",
) -> None:
    """Migrate the database and serve the API and the console."""
    # Being told to stop is no failure, and a container's first process has no default handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # Read by the numeric libraries as they load, so that each worker starts no idle threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.config.dictConfig(_LOGGING)
    workers = workers or usable_cores()

    _check_address(host, port)
    with metrics_folder():
        models, key = _prepare()
        _announce(_local_url(host, port), key, show_key_command, list(models))
        run_workers(
            host,
            port,
            workers,
            models,
            log_config=_LOGGING,
            access_log=False,
            server_header=False,
            # Longer than a proxy's usual minute, so that it never reuses a closing connection.
            timeout_keep_alive=75,
            # Any socket may send this much before it shows a key. Audio hardly compresses.
            ws_max_size=4_000_000,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=25,
            timeout_worker_healthcheck=60,
        )


def _check_address(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --host "
            "or --port."
        ) from None


def _prepare() -> tuple[Models, str]:
    """Fail here, once and clearly, rather than in every worker. Returns the models and the key."""
    from app.key_files import administrator_key
    from app.models.registry import find_model
    from app.service.admin.upgrades import load_models
    from app.settings import load_settings, mistyped_settings
    from app.store.database import open_database

    settings = load_settings()
    for warning in mistyped_settings():
        log.warning(warning)
    for name in settings.models:  # A mistyped name should leave no new database behind.
        find_model(name, settings.data_dir)
    with closing(open_database(settings)) as database:
        models = load_models(settings, database)
        for name, model in models.items():
            for notice in model.notices(name, database):
                log.warning(notice)
    return models, administrator_key(settings, generate=True)


def _local_url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _announce(url: str, key: str, show_key_command: str, models: list[str]) -> None:
    model = models[0]
    if model == "neural" and "campplus" not in models:
        model += " (`voxprint models add campplus` gets a more accurate one)"
    if sys.stdout.isatty():
        typer.echo(f"Console:  {url}/#key={quote(key)}\nAPI docs: {url}/docs\nKey:      {key}")
        typer.echo(f"Model:    {model}")
    else:
        # Not a terminal, so probably a log, which the key must stay out of.
        log.info(
            "Voxprint is starting on %s with the model %s. To see the key, run: %s",
            *(url, model, show_key_command),
        )
