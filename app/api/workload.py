"""Numeric work runs in a few threads, and what cannot start soon is turned away."""

from collections.abc import Callable

from anyio import CapacityLimiter, to_thread

from app.errors import Busy

# A worker has about one core. A second thread lets short requests pass a long one, and fills
# the waits for the disk.
_THREADS = 2


class Workload:
    """For use from the event loop only."""

    def __init__(self, max_jobs: int) -> None:
        self._max_jobs = max_jobs
        self._n_jobs = 0
        self._threads = CapacityLimiter(_THREADS)

    def refuse_if_full(self) -> None:
        if self._n_jobs >= self._max_jobs:
            raise Busy("The service has more requests than it can handle. Try again shortly.")

    async def run[*Arguments, Value](
        self, job: Callable[[*Arguments], Value], *arguments: *Arguments
    ) -> Value:
        self.refuse_if_full()
        self._n_jobs += 1
        try:
            return await to_thread.run_sync(job, *arguments, limiter=self._threads)
        finally:
            self._n_jobs -= 1
