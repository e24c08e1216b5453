"""The key, the permission and the load are checked before a request's body is read."""

import hmac
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import HTTPConnection

from app.api.bodies import FormRequest, refuse_repeats, with_checked_query
from app.errors import Unauthorized
from app.service.admin.access import ADMINISTRATOR, Caller, Permission, caller_with
from app.service.admin.status import current_revision

_MAX_FIELDS_BYTES = 1_000_000


async def authenticate(connection: HTTPConnection) -> Caller:
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (secret := secret.strip()):
        raise Unauthorized(
            "Send a key as `Authorization: Bearer KEY`. `voxprint keys show` prints the "
            "administrator's."
        )
    state = connection.state
    # Starlette decodes headers as Latin-1; this gives back the bytes that were sent.
    if hmac.compare_digest(secret.encode("latin-1"), state.administrator_key.encode()):
        caller = ADMINISTRATOR
    else:
        caller = await to_thread.run_sync(caller_with, state.service.database, secret)
    return replace(caller, request_id=state.request_id)


def gated_router(
    tag: str,
    permission: Permission | None = None,
    *,
    administrator: bool = False,
    audio: bool = False,
) -> APIRouter:
    """A router whose routes need a key: any key, unless a permission or the administrator's."""

    async def admit(request: Request) -> None:
        state = request.state
        if audio:
            state.workload.refuse_if_full()
        state.caller = await authenticate(request)
        if administrator:
            state.caller.require_administrator()
        if permission:
            state.caller.require(permission)
        if audio and permission is Permission.ENROL:
            # Before the upload: a deletion from now on wins against this enrolment.
            state.began_at_revision = await to_thread.run_sync(current_revision, state.service)

    def with_limit(request: Request) -> FormRequest:
        settings = request.state.service.settings
        max_bytes = settings.max_upload_mb * 1e6 if audio else _MAX_FIELDS_BYTES
        return FormRequest(request, int(max_bytes))

    class GatedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def admit_and_handle(request: Request) -> Response:
                await admit(request)
                if not self.body_field:
                    names = [field.alias for field in self.dependant.query_params]
                    return await handle(with_checked_query(request, names))
                with_form = with_limit(request)
                form = await with_form.read_form(takes_audio=audio)
                try:
                    # A body can take long to arrive, and the key be revoked meanwhile.
                    await authenticate(request)
                    refuse_repeats(form, self.body_field.field_info.annotation)
                    return await handle(with_form)
                finally:
                    # FastAPI closes the files only once it has seen them.
                    await form.close()

            return admit_and_handle

    return APIRouter(route_class=GatedRoute, tags=[tag])
