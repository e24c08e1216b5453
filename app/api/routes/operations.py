"""Health, models, metrics, the audit trail and keys."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field

from app.api.dependencies import CallerDep, ServiceDep
from app.api.fields import Identifier
from app.api.forms import KeyForm
from app.api.gate import gated_router
from app.api.monitoring import exposition
from app.errors import Forbidden
from app.service.admin import access, status
from app.service.results import AuditPage, Result

unguarded = APIRouter(tags=["Operations"])
watching = gated_router("Operations")
overseeing = gated_router("Operations", administrator=True)
ROUTERS = [unguarded, watching, overseeing]


class Health(Result):
    status: str = "ok"


class Key(Result):
    key_id: str
    label: str | None
    permissions: list[str]
    group: str | None
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="Shown this once.")


class KeyList(Result):
    keys: list[Key]


@unguarded.get("/health")
def ready(service: ServiceDep) -> Health:
    """Readiness: the models are loaded and the database answers."""
    status.require_ready(service)
    return Health()


@unguarded.get("/health/live")
async def live() -> Health:
    """Liveness: the process answers, whatever the state of the database."""
    return Health()


@watching.get("/models")
def list_models(service: ServiceDep, caller: CallerDep) -> status.ModelList:
    """The models in service, how often each is wrong, and the progress of any rebuild."""
    return status.list_models(service, caller)


@watching.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(caller: CallerDep) -> Response:
    """Prometheus metrics, summed over this replica's workers. For a key without a group."""
    if caller.group is not None:
        raise Forbidden("Metrics cover every group. Use a key that is not confined to one.")
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)


@overseeing.get("/audit")
def read_audit(
    service: ServiceDep,
    speaker_id: Identifier | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[
        int | None, Query(ge=0, lt=2**63, description="`next_cursor` of the page before.")
    ] = None,
) -> AuditPage:
    """Administrator: the audit trail, newest first."""
    return status.audit_page(service, speaker_id, cursor, limit)


@overseeing.post("/keys", status_code=201)
def issue_key(form: Annotated[KeyForm, Form()], service: ServiceDep, caller: CallerDep) -> NewKey:
    """Administrator: make a key with some of the permissions, for one group or all."""
    key, secret = access.issue_key(
        service.database, caller, form.label, form.permissions, form.group
    )
    return NewKey.model_validate(vars(key) | {"key": secret})


@overseeing.get("/keys")
def list_keys(service: ServiceDep) -> KeyList:
    """Administrator: the keys that were issued, without their secrets."""
    return KeyList.model_validate({"keys": access.list_keys(service.database)})


@overseeing.delete("/keys/{key_id}", status_code=204)
def revoke_key(key_id: Identifier, service: ServiceDep, caller: CallerDep) -> None:
    """Administrator: revoke a key, at once and on every replica."""
    access.revoke_key(service.database, caller, key_id)
