"""`voxprint analyze`: the papers' nonlinear analysis of one recording, without a service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.outputs import check_writable
from app.cli.printing import counted
from app.errors import InvalidRequest

if TYPE_CHECKING:
    from app.analysis.nonlinear import Analysis

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def analyze(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A recording.")],
    plot: Annotated[
        Path | None, typer.Option(help="Draw the analysis into a .png, .svg or .pdf file.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print everything, as POST /analyze answers.")
    ] = False,
    channel: Annotated[int | None, typer.Option(min=0, help="Counting from 0.")] = None,
    start_seconds: Annotated[float | None, typer.Option(help="Skip the audio before this.")] = None,
    end_seconds: Annotated[float | None, typer.Option(help="Skip the audio after this.")] = None,
) -> None:
    """Show a recording's quality, fractal dimension, Hurst exponents and phase space."""
    from app.analysis.nonlinear import analyse
    from app.audio.decoding import AudioSource
    from app.settings import load_settings

    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise InvalidRequest(
            f"Cannot draw into {plot}. End its name in {', '.join(PLOT_SUFFIXES)}."
        )
    check_writable(plot)
    with file.open("rb") as audio:
        source = AudioSource(audio, channel, start_seconds, end_seconds)
        analysis = analyse(source, max_duration_s=60 * load_settings().max_audio_minutes)
    typer.echo(analysis.model_dump_json() if as_json else _described(analysis))
    if plot:
        from app.lab.papers.analysis_plot import analysis_figure

        analysis_figure(analysis, typer.format_filename(file, shorten=True)).savefig(plot)


def _described(analysis: Analysis) -> str:
    quality, hurst, space = analysis.quality, analysis.hurst, analysis.phase_space
    exponents = " ".join(f"{row.exponent:.2f}" for row in hurst.rows)
    facts = {
        "Speech": f"{quality.speech_seconds:.1f} s in {counted(len(analysis.segments), 'segment')}",
        "Quality": f"{quality.band} band, SNR {quality.snr_db:.0f} dB, "
        f"{quality.clipping:.1%} clipped",
        "Fractal dimension": f"{analysis.fractal_dimension.mean:.2f} on average",
        "Hurst exponents": exponents or "too little speech",
        "Phase space": f"delay {space.delay_ms:.2f} ms, {space.embedding_dimension} dimensions, "
        f"{space.false_neighbours[space.embedding_dimension - 1]:.1%} false neighbours",
    }
    return "\n".join([*(f"{name:<19}{fact}" for name, fact in facts.items()), *quality.advice])
