"""Assembles the web application."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from typing import Any

from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from app.api.calls import CallLimiter
from app.api.docs import documented_app
from app.api.monitoring import Monitoring
from app.api.problems import answer_errors_as_problems
from app.api.routes import operations, recognition, speakers, stream, twilio
from app.api.workload import Workload
from app.console.mount import mount_console
from app.key_files import administrator_key
from app.service.admin.upgrades import LoadedModel
from app.service.admin.upkeep import upkeep
from app.service.context import Service
from app.settings import Settings, load_settings


def create_app(
    settings: Settings | None = None, models: Mapping[str, LoadedModel] | None = None
) -> FastAPI:
    """Make the application. `models` are the settings' models, if they are loaded already."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        service = app.state.service = Service.open(settings or load_settings(), models)
        # Workers fill the cores between them; numeric threads would only get in each other's way.
        with closing(service.database), threadpool_limits(1), upkeep(service):
            yield {
                "service": service,
                "administrator_key": administrator_key(service.settings, generate=True),
                "workload": Workload(service.settings.max_queued_requests),
                "call_limiter": CallLimiter(service.settings.max_calls),
            }

    app = documented_app(lifespan=lifespan)
    for routes in (speakers, recognition, stream, twilio, operations):
        for router in routes.ROUTERS:
            app.include_router(router)
    mount_console(app)
    answer_errors_as_problems(app)
    app.add_middleware(Monitoring)
    return app
