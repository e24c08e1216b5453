"""Enrolling, reading, changing and erasing speakers."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from functools import partial
from typing import Annotated

from fastapi import Form, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

from app.api.dependencies import CallerDep, ServiceDep, WorkloadDep
from app.api.fields import Identifier, Label
from app.api.forms import MULTIPART, ChangeForm, EnrolmentForm, SampleForm
from app.api.gate import gated_router
from app.errors import InvalidRequest
from app.service.admin.access import Permission
from app.service.results import Enrolment, Speaker, SpeakerPage
from app.service.speakers import directory, enrolment, erasure, export
from app.service.uploads import extract_enrolment

enrolling = gated_router("Speakers", Permission.ENROL, audio=True)
managing = gated_router("Speakers", Permission.ENROL)
overseeing = gated_router("Speakers", administrator=True)
ROUTERS = [enrolling, managing, overseeing]

_IDENTIFIER: TypeAdapter[str] = TypeAdapter(Identifier)


@enrolling.post("/speakers", status_code=201)
async def enrol_speaker(
    form: Annotated[EnrolmentForm, MULTIPART],
    request: Request,
    service: ServiceDep,
    caller: CallerDep,
    workload: WorkloadDep,
) -> Enrolment:
    """Enrol a person from one or more recordings, with at least 3 s of speech in all."""
    audio = _enrolment_audio(form, request)
    return await workload.run(
        enrolment.enrol, service, caller, form.speaker_id, form.details(), audio
    )


@enrolling.post("/speakers/{speaker_id}/samples", status_code=201)
async def add_samples(
    speaker_id: Identifier,
    form: Annotated[SampleForm, MULTIPART],
    request: Request,
    service: ServiceDep,
    caller: CallerDep,
    workload: WorkloadDep,
) -> Enrolment:
    """Improve a voiceprint. A recording from another day or device helps most."""
    audio = _enrolment_audio(form, request)
    return await workload.run(enrolment.add_samples, service, caller, speaker_id, audio)


@enrolling.put("/speakers/{speaker_id}/samples")
async def replace_samples(
    speaker_id: Identifier,
    form: Annotated[SampleForm, MULTIPART],
    request: Request,
    service: ServiceDep,
    caller: CallerDep,
    workload: WorkloadDep,
) -> Enrolment:
    """Enrol a speaker afresh. The old samples are erased only if the new ones can be used."""
    audio = _enrolment_audio(form, request)
    return await workload.run(enrolment.replace_samples, service, caller, speaker_id, audio)


@overseeing.get("/speakers")
def list_speakers(
    service: ServiceDep,
    group: Identifier | None = None,
    prefix: Annotated[Label | None, Query(description="Of the id.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str, Query(description="`next_cursor` of the page before.")] = "",
) -> SpeakerPage:
    """Administrator: list speakers in order of id."""
    try:
        after_id = _IDENTIFIER.validate_python(urlsafe_b64decode(cursor)) if cursor else None
    except ValueError:
        raise InvalidRequest("`cursor` is not the `next_cursor` of an earlier page.") from None
    page, has_more = directory.list_speakers(service, group, after_id, limit, prefix)
    next_cursor = urlsafe_b64encode(page[-1].speaker_id.encode()).decode() if has_more else None
    return SpeakerPage(speakers=page, next_cursor=next_cursor)


@managing.get("/speakers/{speaker_id}")
def read_speaker(speaker_id: Identifier, service: ServiceDep, caller: CallerDep) -> Speaker:
    return directory.read_speaker(service, caller, speaker_id)


@managing.patch("/speakers/{speaker_id}")
def change_speaker(
    speaker_id: Identifier,
    form: Annotated[ChangeForm, Form()],
    service: ServiceDep,
    caller: CallerDep,
) -> Speaker:
    """Change the fields that are given, as a form or as a JSON object."""
    return directory.change_speaker(service, caller, speaker_id, form.details())


@managing.delete("/speakers/{speaker_id}", status_code=204)
def delete_speaker(speaker_id: Identifier, service: ServiceDep, caller: CallerDep) -> None:
    """Erase a speaker and everything derived from their voice."""
    erasure.delete_speaker(service, caller, speaker_id)


@managing.delete("/speakers/{speaker_id}/samples/{sample_id}", status_code=204)
def delete_sample(
    speaker_id: Identifier, sample_id: Identifier, service: ServiceDep, caller: CallerDep
) -> None:
    """Erase a sample. The voiceprint becomes what it would have been without it."""
    erasure.delete_sample(service, caller, speaker_id, sample_id)


@overseeing.delete("/speakers/{speaker_id}/attempts", status_code=204)
def clear_attempts(speaker_id: Identifier, service: ServiceDep, caller: CallerDep) -> None:
    """Administrator: forget a speaker's failed attempts, and lift their delay."""
    directory.clear_attempts(service, caller, speaker_id)


@overseeing.get(
    "/speakers/{speaker_id}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {}}}},
)
def export_speaker(
    speaker_id: Identifier, service: ServiceDep, caller: CallerDep
) -> StreamingResponse:
    """Administrator: all that is held about a person, as a ZIP archive."""
    archive = export.export_speaker(service, caller, speaker_id)

    def chunks() -> Iterator[bytes]:
        with archive:
            yield from iter(lambda: archive.read(2**20), b"")

    headers = {"Content-Disposition": 'attachment; filename="speaker.zip"'}
    return StreamingResponse(chunks(), headers=headers, media_type="application/zip")


def _enrolment_audio(form: SampleForm, request: Request) -> enrolment.EnrolmentAudio:
    sources = [form.source(file) for file in form.audio]
    extract = partial(extract_enrolment, request.state.service.settings, sources)
    return enrolment.EnrolmentAudio(extract, form.force, request.state.began_at_revision)
