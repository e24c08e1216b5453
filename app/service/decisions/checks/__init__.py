"""What can refuse a speaker whose voice matches. A new check is a file here, listed in `CHECKS`.

`lockout` is not listed: it also stops voices that do not match, so it comes before the score.
"""

from collections.abc import Callable
from typing import Protocol

from app.service.context import Service
from app.service.decisions.checks.replay import ReplayCheck
from app.service.decisions.policy import DecisionOptions
from app.service.decisions.verdict import Evidence, Reason
from app.store.database import Session


class Check(Protocol):
    """Examines a match and changes nothing. Its slow work is done when it is made, unlocked."""

    def objection(self, session: Session) -> Reason | None:
        """Why not to accept, if anything. The speaker's row is locked, so it must be quick."""


CHECKS: list[Callable[[Service, DecisionOptions, Evidence], Check]] = [ReplayCheck]
