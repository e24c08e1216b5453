"""One page of plots for `voxprint analyze`."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.analysis.nonlinear import Analysis, Hurst, PhaseSpace
from app.lab.evaluation.plots import literal


def analysis_figure(analysis: Analysis, title: str) -> Figure:
    figure = Figure((12, 8), dpi=100, layout="constrained")
    figure.suptitle(literal(title))
    axes = figure.subplot_mosaic("AAAA;BBBB;CDEF", height_ratios=[2, 3, 4])
    axes["A"].sharex(axes["B"])
    draw_over_time(axes["A"], axes["B"], analysis)
    _draw_hurst(axes["C"], axes["D"], analysis.hurst)
    _draw_phase_space(axes["E"], axes["F"], analysis.phase_space)
    return figure


def draw_over_time(sound: Axes, fractal: Axes, analysis: Analysis) -> None:
    """Petry and Barone's Figure 2: the sound above its fractal dimension."""
    curve = analysis.fractal_dimension
    pauses = np.flatnonzero(np.diff(curve.time_seconds) > 1.5 * curve.step_seconds) + 1
    times, amplitudes, dimensions = (
        np.insert(np.array(values, float), pauses, np.nan)
        for values in (curve.time_seconds, curve.amplitude, curve.dimension)
    )
    for segment in analysis.segments:
        sound.axvspan(segment.start_seconds, segment.end_seconds, color="C2", alpha=0.12, lw=0)
    sound.fill_between(times, -amplitudes, amplitudes, linewidth=0)
    sound.set(title="Speech segments", ylabel="Amplitude")
    fractal.plot(times, dimensions, linewidth=0.9)
    fractal.set(title=f"Fractal dimension (mean {curve.mean:.2f})", xlabel="Time (s)", ylabel="D")
    fractal.grid(alpha=0.3)


def _draw_hurst(exponents: Axes, diagram: Axes, hurst: Hurst) -> None:
    exponents.set(title="Hurst exponents", xlabel="Mel cepstral coefficient", ylabel="H")
    diagram.set(title="Log-scale diagrams", xlabel="Scale", ylabel="log2 detail energy")
    if not hurst.rows:
        for axes in (exponents, diagram):
            axes.text(0.5, 0.5, "Too little speech", ha="center", transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])
        return
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(hurst.rows)))
    fitted = np.array(hurst.fitted_scales)
    for row, colour in zip(hurst.rows, colours, strict=True):
        exponents.bar(row.coefficient, row.exponent, color=colour)
        diagram.plot(hurst.scales, row.log2_energies, ".:", color=colour, linewidth=0.6)
        diagram.plot(fitted, row.slope * fitted + row.intercept, color=colour, linewidth=1.2)
    exponents.set_xticks([row.coefficient for row in hurst.rows][::2])
    diagram.set_xticks(hurst.scales)


def _draw_phase_space(orbit: Axes, neighbours: Axes, space: PhaseSpace) -> None:
    now, later, _ = np.transpose(space.trajectory)
    orbit.plot(now, later, linewidth=0.6)
    orbit.set(title=f"Phase space at {space.start_seconds:.2f} s", xlabel="x(t)")
    orbit.set_ylabel(f"x(t + {space.delay_ms:.2f} ms)")
    dimensions = range(1, len(space.false_neighbours) + 1)
    neighbours.plot(dimensions, 100 * np.array(space.false_neighbours), "o-")
    neighbours.axvline(space.embedding_dimension, color="0.3", linestyle="--", linewidth=1)
    neighbours.set(title="False nearest neighbours", xlabel="Dimension", ylabel="%")
    neighbours.set_xticks(dimensions)
