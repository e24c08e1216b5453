"""Petry and Barone (2001): Figures 2 and 3, and the cost of the fractal dimension."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from app.analysis.nonlinear import analyse
from app.arrays import Doubles
from app.audio.band import joined
from app.audio.decoding import AudioSource
from app.lab.corpus import Speaker
from app.lab.evaluation import plots
from app.lab.evaluation.summary import resampled_copies
from app.lab.evaluation.variants import Variant
from app.lab.papers.analysis_plot import draw_over_time
from app.lab.papers.findings import CLAIM_HEADINGS, Findings, cpu_ms, verdict
from app.lab.papers.words import Word, hear_words
from app.lab.parallel import parallel_map
from app.lab.table import Table
from app.models.gaussian import GaussianModel
from app.models.protocol import Model

PAPER = "Petry and Barone 2001"
RECIPE = GaussianModel.RECIPES["paper"]
N_CEPSTRA = (3, 5, 7, 9, 11, 13, 15, 17, 19, 21)
PUBLISHED_ACCURACY = 0.9729
#: The paper's "1.2 s of training per speaker" is two words, so it may have meant the second.
PROTOCOLS = ("One model per speaker", "One model per speaker and word")
_TIMED_TAKES = 8  # about the 289 windows that the paper timed


class Point(NamedTuple):
    """Top-1 accuracy without and with the fractal dimension, and 95% intervals."""

    cepstra: float
    with_fractal: float
    least_gain: float
    most_gain: float
    #: Of `with_fractal`.
    least: float
    most: float


Curves = Mapping[str, Mapping[int, Point]]  # by protocol and number of cepstra


def rerun(speakers: Sequence[Speaker], seed: int) -> Findings:
    takes = hear_words(speakers)
    tests = [take for take in takes if not take.enrols]
    versions = list(product(N_CEPSTRA, (False, True)))
    outcomes = parallel_map(lambda each: _identify(takes, *each, seed), versions, "Identifying")
    is_right = dict(zip(versions, outcomes, strict=True))
    curves = {
        protocol: {
            n: _point(is_right[n, False][index], is_right[n, True][index], tests, seed)
            for n in N_CEPSTRA
        }
        for index, protocol in enumerate(PROTOCOLS)
    }
    times_ms = _times_ms(takes)
    typical = sorted(takes, key=lambda take: take.detected_s)[len(takes) * 3 // 4]
    return Findings(
        PAPER,
        [_accuracy_table(curves, tests), _claims(curves, times_ms, tests)],
        {
            "figure-2.png": ("The fractal dimension of one word", _figure_2(typical.path)),
            "figure-3.png": ("Accuracy against the number of cepstra", _figure_3(curves)),
        },
        {
            "figure_3": [
                {"protocol": protocol, "n_cepstra": n, **point._asdict()}
                for protocol, points in curves.items()
                for n, point in points.items()
            ],
            "identifications": len(tests),
            **times_ms,
        },
    )


def _identify(takes: Sequence[Word], n_cepstra: int, fractal: bool, seed: int) -> list[Doubles]:
    """Under each protocol, 1 for each test that goes to its own speaker and 0 otherwise.

    The paper has no background. Ours only steadies a covariance, and is the pooled enrolment.
    """
    variant = Variant(
        GaussianModel, RECIPE | {"n_cepstra": n_cepstra, "fractal_dimension": fractal}
    )
    enrolment = [take for take in takes if take.enrols]
    pooled = joined([take.speech for take in enrolment[:: len(enrolment) // 200 + 1]])
    model: Model = variant.fit([[pooled]], seed)
    band = takes[0].speech.band
    # By word, with None for all of them, and then by speaker.
    sums: dict[str | None, dict[str, np.ndarray]] = {}
    for take in enrolment:
        statistics = model.measure(take.speech)
        for word in (None, take.word):
            known = sums.setdefault(word, {})
            known[take.speaker] = known.get(take.speaker, 0) + statistics
    voiceprints = {
        word: np.stack([model.voiceprint(each, band) for each in known.values()])
        for word, known in sums.items()
    }

    def is_right(take: Word) -> list[bool]:
        probe = model.probe(model.measure(take.speech), band)
        return [
            list(sums[word])[model.score(probe, voiceprints[word]).argmax()] == take.speaker
            for word in (None, take.word)
        ]

    return list(np.array([is_right(take) for take in takes if not take.enrols], float).T)


def _point(without: Doubles, with_fractal: Doubles, tests: Sequence[Word], seed: int) -> Point:
    names, speakers = np.unique([take.speaker for take in tests], return_inverse=True)
    weights = resampled_copies(len(names), seed)[:, speakers]
    resampled = np.array([with_fractal - without, with_fractal]) @ weights.T / weights.sum(axis=1)
    ends = np.percentile(resampled, [2.5, 97.5], axis=1).T.ravel()
    return Point(*map(float, (without.mean(), with_fractal.mean(), *ends)))


def _times_ms(takes: Sequence[Word]) -> dict[str, float]:
    speech = joined([take.speech for take in takes[:_TIMED_TAKES]])

    def per_window(fractal: bool) -> float:
        parameters = GaussianModel.parse(RECIPE | {"fractal_dimension": fractal})
        n_windows = len(GaussianModel.features(speech, parameters))
        return cpu_ms(lambda: GaussianModel.features(speech, parameters)) / n_windows

    cepstra_ms = per_window(False)
    return {"cepstra_ms": cepstra_ms, "fractal_ms": per_window(True) - cepstra_ms}


def _accuracy_table(curves: Curves, tests: Sequence[Word]) -> Table:
    return Table(
        f"{PAPER}, Figure 3: words given to the right speaker, in percent",
        f"{len(tests)} words from {len({take.speaker for take in tests})} speakers. "
        "D is the fractal dimension.",
        ["Cepstra", "Model per speaker", "With D", "Model per word", "With D"],
        [
            [str(n), *(f"{100 * rate:.1f}" for points in curves.values() for rate in points[n][:2])]
            for n in N_CEPSTRA
        ],
    )


def _claims(curves: Curves, times_ms: Mapping[str, float], tests: Sequence[Word]) -> Table:
    n = RECIPE["n_cepstra"]
    rows = []
    for unit, points in zip(("speaker", "word"), curves.values(), strict=True):
        best = max(points.values(), key=lambda point: point.with_fractal)
        cepstra, with_fractal, least, most = (100 * value for value in points[n][:4])
        rows += [
            [
                f"Best accuracy with D, model per {unit}",
                f"{PUBLISHED_ACCURACY:.2%}",
                f"{best.with_fractal:.1%} ({best.least:.1%} to {best.most:.1%})",
                verdict(best.least - PUBLISHED_ACCURACY, best.most - PUBLISHED_ACCURACY),
            ],
            [
                f"D adds to {n} cepstra, model per {unit}",
                "a gain",
                f"{with_fractal - cepstra:+.1f} ({least:+.1f} to {most:+.1f})",
                verdict(least, most),
            ],
        ]
    cepstra_us, fractal_us = 1000 * times_ms["cepstra_ms"], 1000 * times_ms["fractal_ms"]
    ratio = fractal_us / cepstra_us
    rows.append(
        [
            "D costs more than the cepstra",
            "10 times",
            f"{ratio:.2f} times",
            verdict(ratio - 1, ratio - 1),
        ]
    )
    return Table(
        f"{PAPER}: the claims",
        "Gains are in points. In brackets, 95% intervals from resampling the "
        f"{len({take.speaker for take in tests})} speakers. A window takes "
        f"{cepstra_us:.1f} µs for its cepstra, and {fractal_us:.1f} µs more "
        "for D, which reuses their spectrum and predictor.",
        CLAIM_HEADINGS,
        rows,
    )


def _figure_2(path: Path) -> Figure:
    with path.open("rb") as file:
        analysis = analyse(AudioSource(file), max_duration_s=np.inf)
    figure = Figure((6.5, 3.8), layout="constrained")
    sound, fractal = figure.subplots(2, sharex=True)
    draw_over_time(sound, fractal, analysis)
    return figure


def _figure_3(curves: Curves) -> Figure:
    figure, panels = plots.panels(len(curves), 4.6, 3.6)
    for axes, (protocol, points) in zip(panels, curves.items(), strict=True):
        percent = 100 * np.array(list(points.values()))
        axes.plot(N_CEPSTRA, percent[:, 0], "o-", label="Cepstra")
        axes.plot(N_CEPSTRA, percent[:, 1], "s-", label="Cepstra and fractal dimension")
        axes.axhline(100 * PUBLISHED_ACCURACY, color="0.4", ls="--", lw=1, label="The paper's best")
        axes.set(title=protocol, xlabel="LPC cepstra", ylabel="Identified (%)", ylim=(0, 102))
        axes.set_xticks(N_CEPSTRA)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right", fontsize=8)
    return figure
