"""What a route can ask for by its parameters' types."""

from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from app.api.workload import Workload
from app.service.admin.access import Caller
from app.service.context import Service


async def _service(connection: HTTPConnection) -> Service:
    return connection.state.service


async def _workload(connection: HTTPConnection) -> Workload:
    return connection.state.workload


async def _caller(connection: HTTPConnection) -> Caller:
    return connection.state.caller


ServiceDep = Annotated[Service, Depends(_service)]
WorkloadDep = Annotated[Workload, Depends(_workload)]
CallerDep = Annotated[Caller, Depends(_caller)]
