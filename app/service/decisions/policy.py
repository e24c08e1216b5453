"""What a caller may ask of a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import InvalidRequest
from app.scoring.trial import Policy
from app.service.admin.access import Caller
from app.settings import Settings


@dataclass(frozen=True)
class DecisionOptions:
    """How the caller wants a decision made."""

    model: str | None = None
    threshold: float | None = None
    false_accept_rate: float | None = None
    dry_run: bool = False
    idempotency_key: str | None = None


@dataclass(frozen=True)
class SearchScope:
    """Whom to search, and how many candidates to return."""

    group: str | None = None
    speaker_ids: Sequence[str] = ()
    top_k: int = 5


def policy_for(settings: Settings, caller: Caller, options: DecisionOptions) -> Policy:
    """The configured policy, or the caller's own, which only the administrator may loosen."""
    if options.dry_run:
        caller.require_administrator("use dry_run")
    configured = Policy(settings.threshold, settings.false_accept_rate)
    threshold, rate = options.threshold, options.false_accept_rate
    if threshold is not None and rate is not None:
        raise InvalidRequest("Give `threshold` or `false_accept_rate`, not both.")
    if threshold is None and rate is None:
        return configured
    floor = None if caller.is_administrator else configured
    return Policy(threshold, rate or settings.false_accept_rate, floor)
