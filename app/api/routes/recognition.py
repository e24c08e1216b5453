"""Verifying, identifying, comparing and analysing."""

from typing import Annotated

from fastapi import Header

from app.analysis.nonlinear import Analysis, analyse
from app.api.dependencies import CallerDep, ServiceDep, WorkloadDep
from app.api.forms import (
    MULTIPART,
    AnalysisForm,
    ComparisonForm,
    IdentificationForm,
    VerificationForm,
)
from app.api.gate import gated_router
from app.api.monitoring import count_decision
from app.service.admin.access import Permission
from app.service.decisions import timeline
from app.service.decisions import verify as verification
from app.service.decisions.identify import identify as identify_speaker
from app.service.decisions.policy import SearchScope
from app.service.results import Identification, Verification

verifying = gated_router("Recognition", Permission.VERIFY, audio=True)
identifying = gated_router("Recognition", Permission.IDENTIFY, audio=True)
analysing = gated_router("Recognition", audio=True)
ROUTERS = [verifying, identifying, analysing]

IdempotencyKey = Annotated[
    str | None,
    Header(
        max_length=255,
        description="A value of your own for each attempt. A retry with the same value, audio and "
        "fields gets the first answer for 24 hours.",
    ),
]


@verifying.post("/verify")
async def verify(
    form: Annotated[VerificationForm, MULTIPART],
    service: ServiceDep,
    caller: CallerDep,
    workload: WorkloadDep,
    idempotency_key: IdempotencyKey = None,
) -> Verification:
    """Is this the claimed speaker? Another voice is a 200 with `accepted: false`."""
    source, options = form.source(form.audio), form.options(idempotency_key)
    answer = await workload.run(
        verification.verify, service, caller, form.speaker_id, source, options
    )
    return count_decision("verify", answer)


@verifying.post("/compare")
async def compare(
    form: Annotated[ComparisonForm, MULTIPART],
    service: ServiceDep,
    caller: CallerDep,
    workload: WorkloadDep,
) -> Verification:
    """Are two recordings of one person? No voice is stored. `quality` describes the second."""
    sources = [form.source(file) for file in form.audio]
    answer = await workload.run(verification.compare, service, caller, sources, form.options())
    return count_decision("compare", answer)


@identifying.post("/identify")
async def identify(
    form: Annotated[IdentificationForm, MULTIPART],
    service: ServiceDep,
    caller: CallerDep,
    workload: WorkloadDep,
    idempotency_key: IdempotencyKey = None,
) -> Identification:
    """Which enrolled speaker is this? For a stranger, `speaker_id` is null."""
    scope = SearchScope(form.group, form.speaker_ids, form.top_k)
    request = (service, caller, scope, form.source(form.audio), form.options(idempotency_key))
    if form.window_seconds is None:
        answer = await workload.run(identify_speaker, *request)
    else:
        answer = await workload.run(timeline.identify_by_window, *request, form.window_seconds)
    return count_decision("identify", answer)


@analysing.post("/analyze")
async def analyze(
    form: Annotated[AnalysisForm, MULTIPART], service: ServiceDep, workload: WorkloadDep
) -> Analysis:
    """Quality, fractal dimension over time, Hurst exponents and phase space of a recording."""
    limit_s = service.settings.max_audio_minutes * 60
    return await workload.run(lambda: analyse(form.source(form.audio), max_duration_s=limit_s))
