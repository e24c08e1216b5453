"""Maps a function over threads, with a progress bar on standard error."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

# Beyond this the threads mostly wait for the interpreter lock.
MAX_THREADS = 8


def in_parallel[Item, Result](
    job: Callable[[Item], Result], items: Sequence[Item], n_threads: int, description: str
) -> Iterator[Result]:
    """Each item's result, in order and as soon as it is known. An error cancels what waits."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    pool = ThreadPoolExecutor(n_threads)
    try:
        with progress:
            yield from progress.track(pool.map(job, items), len(items), description=description)
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """`[function(item) for item in items]` for numeric work, on every core.

    Threads suffice: decoding, NumPy and ONNX Runtime release the interpreter lock, and the models
    are shared, not copied. Give each item its own random generator to keep results repeatable.
    """
    with threadpool_limits(1):
        n_threads = min(os.cpu_count() or 1, MAX_THREADS)
        return list(in_parallel(function, items, n_threads, description))
