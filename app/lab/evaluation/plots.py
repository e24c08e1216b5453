"""Plots of trials. Figures are made without pyplot, so they need no display."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from app.lab.evaluation.trials import Trials, ranking_scores
from app.lab.metrics import error_curve

_DET_TICKS_PERCENT = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])
_DPI = 110


def draw_det(axes: Axes, curves: Mapping[str, Trials], title: str) -> None:
    """Misses against false accepts on normal-deviate axes, with a dot at each equal error rate."""
    ticks = ndtri(_DET_TICKS_PERCENT / 100)
    lines = []
    for trials in curves.values():
        curve = error_curve(ranking_scores(trials.rows), trials.rows["is_target"])
        # Rates of 0 and 1 lie at infinity: keep them just beyond the frame.
        x, y = (ndtri(np.clip(r, 1e-5, 1 - 1e-5)) for r in (curve.false_accept, curve.miss))
        (line,) = axes.plot(x, y, linewidth=1.6)
        axes.plot(ndtri(curve.eer), ndtri(curve.eer), "o", color=line.get_color(), markersize=4)
        lines.append((line, curve.eer))
    axes.axline((0, 0), slope=1, color="0.7", linewidth=0.8, linestyle=":")
    labels = [f"{percent:g}" for percent in _DET_TICKS_PERCENT]
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    limits = (ticks[0], ticks[-1])
    axes.set(xlim=limits, ylim=limits, xlabel="False accepts (%)", ylabel="Misses (%)")
    axes.set(aspect="equal", title=literal(title))
    axes.tick_params(labelsize=8)
    axes.grid(alpha=0.3)
    axes.legend(
        [line for line, _ in lines],
        [f"{literal(name)}: EER {eer:.1%}" for name, (_, eer) in zip(curves, lines, strict=True)],
        fontsize=8,
        loc="upper right",
    )


def draw_histograms(axes: Axes, trials: Trials, title: str) -> None:
    """Target and impostor scores, each scaled to an area of 1."""
    scores, is_target = trials.rows["llr"].astype(float), trials.rows["is_target"]
    low = min(np.percentile(scores[~is_target], 0.2), scores[is_target].min())
    edges = np.histogram_bin_edges(scores, 50, (low, scores.max()))
    for side, label, colour in ((~is_target, "Impostors", "C3"), (is_target, "Targets", "C0")):
        shown = np.maximum(scores[side], low)
        axes.hist(shown, edges.tolist(), density=True, alpha=0.55, label=label, color=colour)
    if trials.calibration:
        threshold = float(np.median(trials.rows["threshold"]))
        axes.axvline(threshold, color="0.2", linestyle="--", linewidth=1, label="Median threshold")
    axes.set(title=literal(title), xlabel="Score", yticks=[])
    axes.legend(fontsize=8)


def panels(n_columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A row of axes, each of that size in inches."""
    figure = Figure((n_columns * width, height), dpi=_DPI, layout="constrained")
    return figure, list(figure.subplots(1, n_columns, squeeze=False)[0])


def as_png(figure: Figure) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", metadata={"Software": None})
    return png.getvalue()


def literal(text: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return text.replace("$", r"\$")
