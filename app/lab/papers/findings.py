"""What rerunning one paper gives, and the files it is saved as."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import thread_time
from typing import Any

from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from app.lab.evaluation.plots import as_png
from app.lab.evaluation.report import write_page
from app.lab.table import Table

CLAIM_HEADINGS = ("Claim", "In the paper", "Here", "Held")
_TIMED_RUNS = 15


@dataclass(frozen=True)
class Findings:
    """`figures` maps file names to (caption, figure). `numbers` is everything, for programs."""

    paper: str
    tables: Sequence[Table]
    figures: Mapping[str, tuple[str, Figure]]
    numbers: Mapping[str, Any]


def write_findings(folder: Path, description: str, findings: Sequence[Findings]) -> None:
    figures = {name: pair for each in findings for name, pair in each.figures.items()}
    for name, (_, figure) in figures.items():
        (folder / name).write_bytes(as_png(figure))
    numbers = {each.paper: each.numbers for each in findings}
    (folder / "results.json").write_text(json.dumps(numbers, indent=2) + "\n")
    write_page(
        folder / "report.html",
        "The papers, rerun",
        description,
        [table for each in findings for table in each.tables],
        {caption: {caption: figure} for caption, figure in figures.values()},
    )


def cpu_ms(work: Callable[[], object]) -> float:
    """The fastest of several runs on one thread: the others were disturbed by something else."""

    def run() -> float:
        start = thread_time()
        work()
        return 1000 * (thread_time() - start)

    with threadpool_limits(1):
        return min(run() for _ in range(_TIMED_RUNS))


def verdict(least: float, most: float) -> str:
    """On a claim that some figure is over zero, from the ends of its interval."""
    return "yes" if least > 0 else "no" if most <= 0 else "not shown"
