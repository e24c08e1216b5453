"""Numeric work runs in a few threads, and what cannot start soon is turned away.

Every job starts in the quick lane. One that proves long moves to the slow lane, where jobs take
turns on a single thread, so that however many there are they leave the rest half of the core.
"""

import time
from collections.abc import Callable
from functools import partial

from anyio import CapacityLimiter, from_thread, to_thread

from app import pacing
from app.errors import Busy

# A worker has about one core. A second thread fills the waits for the disk.
_QUICK_THREADS = 2
# Processor time: several times what a decision on a sentence takes.
_TURN_S = 0.15


class _Lane:
    def __init__(self, n_threads: int, max_jobs: int) -> None:
        self.threads = CapacityLimiter(n_threads)
        self.n_jobs, self._max_jobs = 0, max_jobs

    def refuse_if_full(self) -> None:
        if self.n_jobs >= self._max_jobs:
            raise Busy("The service has more requests than it can handle. Try again shortly.")


class _Place:
    """One job's place in a lane."""

    def __init__(self) -> None:
        self._lane: _Lane | None = None

    async def queue_in(self, lane: _Lane) -> None:
        self.leave()
        lane.refuse_if_full()
        self._lane = lane
        lane.n_jobs += 1
        await lane.threads.acquire_on_behalf_of(self)

    def leave(self) -> None:
        if lane := self._lane:
            self._lane = None
            lane.n_jobs -= 1
            if self in lane.threads.statistics().borrowers:
                lane.threads.release_on_behalf_of(self)


class Workload:
    """For use from the event loop only."""

    def __init__(self, max_jobs: int) -> None:
        self._quick, self._slow = _Lane(_QUICK_THREADS, max_jobs), _Lane(1, max_jobs)
        # A long job keeps its thread while it waits for its turn.
        self._threads = CapacityLimiter(_QUICK_THREADS + max_jobs)

    def refuse_if_full(self) -> None:
        self._quick.refuse_if_full()

    async def run[*Arguments, Value](
        self, job: Callable[[*Arguments], Value], *arguments: *Arguments
    ) -> Value:
        place = _Place()
        try:
            await place.queue_in(self._quick)
            paced = partial(self._in_turns, place, lambda: job(*arguments))
            return await to_thread.run_sync(paced, limiter=self._threads)
        finally:
            place.leave()

    def _in_turns[Value](self, place: _Place, job: Callable[[], Value]) -> Value:
        turn_ends_s = time.thread_time() + _TURN_S

        def pause() -> None:
            nonlocal turn_ends_s
            if time.thread_time() > turn_ends_s:
                from_thread.run(place.queue_in, self._slow)
                turn_ends_s = time.thread_time() + _TURN_S

        with pacing.pause.set(pause):
            return job()
