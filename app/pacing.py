"""Lets long work pause for other requests, without knowing what schedules them."""

from collections.abc import Callable
from contextvars import ContextVar

#: Set by whatever runs the job.
pause: ContextVar[Callable[[], None] | None] = ContextVar("pause", default=None)


def give_way() -> None:
    """Call between the steps of long work, and never while holding a lock or a connection."""
    if wait_for_turn := pause.get():
        wait_for_turn()
