"""What an operator asks of a running service: its health, its models and its audit trail."""

from itertools import islice

from pydantic import Field

from app.scoring.calibration import ErrorRates
from app.service.admin.access import Caller
from app.service.context import ServedModel, Service
from app.service.results import AuditEvent, AuditPage, Result
from app.store import audit, speakers

_MOST_IDS_SHOWN = 1000


class ModelStatus(Result):
    name: str = Field(examples=["neural"])
    default: bool
    fingerprint: str
    calibrated_on: str = Field(description="The corpus that the thresholds were fitted to.")
    error_rates: list[ErrorRates]
    notices: list[str] = Field(description="What an upgrade has outdated, and what to do.")
    rebuilding: int = Field(description="Speakers whose voiceprint is still to be built.")
    enrolment_needed: list[str] = Field(
        description="Up to 1,000 speakers whose voiceprint cannot be built, because their speech "
        "was not kept or cannot be used. Shown to the administrator."
    )


class ModelList(Result):
    models: list[ModelStatus]
    false_accept_rate: float | None = Field(description="The setting, unless `threshold` is set.")
    threshold: float | None
    min_enrol_seconds: float
    min_verify_seconds: float


def require_ready(service: Service) -> None:
    """Raise `Unavailable` if the database does not answer, or is under another key by now."""
    with service.database.read() as session:
        session.confirm_key()


def current_revision(service: Service) -> int:
    """How many changes to speakers have been committed."""
    with service.database.read() as session:
        return speakers.revision(session)


def list_models(service: Service, caller: Caller) -> ModelList:
    """Describe the models in service, counting only speakers of the caller's group."""
    settings = service.settings
    return ModelList(
        models=[_status(service, caller, model) for model in service.models.values()],
        false_accept_rate=settings.false_accept_rate if settings.threshold is None else None,
        threshold=settings.threshold,
        min_enrol_seconds=settings.min_enrol_seconds,
        min_verify_seconds=settings.min_verify_seconds,
    )


def audit_page(
    service: Service, speaker_id: str | None, cursor: int | None, limit: int
) -> AuditPage:
    """Read audit events from `cursor` on, newest first."""
    with service.database.read() as session:
        rows = audit.page(session, speaker_id, cursor, limit + 1)
    events = [AuditEvent.model_validate(row) for row in rows[:limit]]
    return AuditPage(events=events, next_cursor=events[-1].event_id if len(rows) > limit else None)


def _status(service: Service, caller: Caller, model: ServedModel) -> ModelStatus:
    calibration = model.scorer().calibration
    waiting = set(model.backlog.waiting(caller.group))
    stranded = waiting & model.backlog.unbuildable
    with service.database.read() as session:
        shown = speakers.by_key(session, islice(stranded, _MOST_IDS_SHOWN))
    return ModelStatus(
        name=model.name,
        default=model is service.model(),
        fingerprint=model.fingerprint,
        calibrated_on=calibration.corpus,
        error_rates=calibration.error_rates,
        notices=model.loaded.notices(model.name, service.database),
        rebuilding=len(waiting - stranded),
        enrolment_needed=sorted(each.speaker_id for each in shown if caller.is_administrator),
    )
