"""Results as files: one self-contained HTML page, and every score as CSV."""

import base64
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from app.audio.speech import Band
from app.lab.evaluation import plots
from app.lab.evaluation.scenario import Scenario
from app.lab.evaluation.trials import Trials
from app.lab.spreadsheets import csv_rows
from app.lab.table import Table

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin: 2rem 0 .5rem; font-size: 1.2rem }
p { color: #4b5563; margin: .5rem 0 }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .3rem .8rem; text-align: right; border-bottom: 1px solid #dde1e7 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
img { max-width: 100%; width: 28rem }
img.wide { width: auto }
"""
_CSV_HEADINGS = (
    "model,seconds,enrolment,probe,start_seconds,probe_speaker,speech_seconds,"
    "target,band,score,raw_score,threshold,refused"
)


def write_page(
    path: Path,
    title: str,
    description: str,
    tables: Sequence[Table],
    figures: Mapping[str, Mapping[str, Figure]],
) -> None:
    """`figures` maps each heading to its pictures, by what they show. The page loads nothing."""
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f"<h1>{escape(title)}</h1><p>{escape(description)}</p>",
        *map(_table, tables),
    ]
    for heading, pictures in figures.items():
        parts += [f"<h2>{escape(heading)}</h2>", *(_image(*each) for each in pictures.items())]
    path.write_text("\n".join([*parts, "</html>"]), encoding="utf-8", errors="replace")


def trial_figures(scored: Mapping[tuple[str, Scenario], Trials]) -> dict[str, dict[str, Figure]]:
    curves, histograms = {}, {}
    for scenario in dict.fromkeys(scenario for _, scenario in scored):
        figure, (axes,) = plots.panels(1, 5, 5)
        by_model = {name: trials for (name, each), trials in scored.items() if each == scenario}
        plots.draw_det(axes, by_model, f"Probe: {scenario.length}")
        curves[f"DET curves, probe: {scenario.length}"] = figure
    for (name, scenario), trials in scored.items():
        figure, (axes,) = plots.panels(1, 5, 2.8)
        plots.draw_histograms(axes, trials, f"{name}, probe: {scenario.length}")
        histograms[f"Scores of {name}, probe: {scenario.length}"] = figure
    return {"DET curves": curves, "Score histograms": histograms}


def write_scores(path: Path, root: Path, scored: Mapping[tuple[str, Scenario], Trials]) -> None:
    """One row per trial. Probes are named by their path under `root`."""
    with csv_rows(path) as write:
        write(_CSV_HEADINGS.split(","))
        for (model, scenario), trials in scored.items():
            enrolments = [(model, scenario.seconds, each.name) for each in trials.enrolments]
            clips = [
                (
                    clip.file.path.as_posix().removeprefix(f"{root.as_posix()}/"),
                    clip.start_s,
                    clip.file.speaker,
                    round(clip.speech_s, 2),
                )
                for clip in trials.clips
            ]
            for enrolment, clip, is_target, is_narrow, raw, llr, threshold, refused in trials.rows:
                band = Band.NARROW if is_narrow else Band.WIDE
                scores = (llr, raw, threshold if trials.calibration else None, int(refused))
                write([*enrolments[enrolment], *clips[clip], int(is_target), band, *scores])


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = row("th", table.headings) + "".join(row("td", cells) for cells in table.rows)
    note = f"<p>{escape(table.note)}</p>"
    return f"<h2>{escape(table.title)}</h2><div><table>{rows}</table></div>{note}"


def _image(description: str, figure: Figure) -> str:
    data = base64.b64encode(plots.as_png(figure)).decode()
    size = ' class="wide"' if figure.get_figwidth() > 6 else ""
    return f'<img{size} alt="{escape(description)}" src="data:image/png;base64,{data}">'
