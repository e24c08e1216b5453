"""Fits the shape of the impostors' distribution, out to rates that no corpus can show."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from app.arrays import Doubles, Floats
from app.audio.speech import Band
from app.lab.corpus import Speaker
from app.lab.material import read_takes, spread
from app.lab.parallel import parallel_map
from app.scoring.calibration import ANCHOR_RATE, Calibration, Tail
from app.scoring.scorer import Scorer
from app.scoring.statistics import SufficientStats

RATES = np.array([0.999, 0.9, 0.5, 0.2, 0.1, 0.03, 0.01, 0.003, *np.logspace(-3, -15, 13)])

_MAX_SPEAKERS = 2500
_CLIP_S = 5.0
# The few highest pairs of a public corpus may well be one person under two names.
_MIN_EXCEEDING_PAIRS = 100
# Of pairs whose sexes are unknown about half are of the same sex, and the others hardly ever pass.
SAME_SEX_SHARE = 0.5


def tail_of(distances: Floats, same_sex_share: float, smallest_rate: float) -> Tail:
    """Quantiles down to `smallest_rate`, then the normal tail that fits their last tenfold."""
    smallest_rate = min(smallest_rate, ANCHOR_RATE)
    measurable = np.maximum(RATES, smallest_rate)
    rates = np.array([*measurable, smallest_rate * 10, 0.5, ANCHOR_RATE])
    *values, before_last, median, anchor = _quantiles(distances, rates, same_sex_share)
    deviation = (values[-1] - before_last) / (ndtri(smallest_rate * 10) - ndtri(smallest_rate))
    extended = np.array(values) + deviation * (ndtri(measurable) - ndtri(RATES))
    return _tail((extended - median) / (anchor - median))


def joined(body: Tail, far: Tail, smallest_rate: float) -> Tail:
    """`body` down to the anchor; beyond it `far`, or `body` where that is measured and stricter.

    The two are matched at the anchor and at ten times its rate.
    """
    scale = (1 - body.distance_at(ANCHOR_RATE * 10)) / (1 - far.distance_at(ANCHOR_RATE * 10))
    own = np.array([body.distance_at(max(rate, smallest_rate)) for rate in RATES])
    borrowed = 1 + scale * (np.array([far.distance_at(rate) for rate in RATES]) - 1)
    shortfall = np.maximum.accumulate(np.where(RATES < ANCHOR_RATE, own - borrowed, 0))
    return _tail(np.where(RATES < ANCHOR_RATE, borrowed + shortfall, own))


def background_tail(scorer: Scorer, speakers: Sequence[Speaker]) -> Tail | None:
    """From every pair of a large corpus's speakers; None if they are too few to add anything."""
    scores = background_scores(scorer, spread(speakers, _MAX_SPEAKERS))
    smallest_rate = _MIN_EXCEEDING_PAIRS / max(len(scores) * SAME_SEX_SHARE, 1)
    if smallest_rate > ANCHOR_RATE / 10:
        return None
    return tail_of(scores, SAME_SEX_SHARE, smallest_rate)


def background_scores(scorer: Scorer, speakers: Sequence[Speaker]) -> Floats:
    """The normalised score of each pair of speakers, in the band that most of them have."""
    scorer = scorer.with_calibration(Calibration.neutral())

    def measure(speaker: Speaker) -> list[SufficientStats]:
        takes = read_takes(speaker.files[:1], speaker.channel, _CLIP_S, _CLIP_S)
        return [scorer.measure(take.speech) for take in takes]

    measured = [m for each in parallel_map(measure, speakers, "Measuring strangers") for m in each]
    wide = [each for each in measured if each.band is Band.WIDE]
    chosen = (
        wide if 2 * len(wide) >= len(measured) else [m for m in measured if m.band is Band.NARROW]
    )
    if len(chosen) < 2:
        return np.empty(0, np.float32)
    voiceprints = scorer.voiceprints(chosen)

    def score(index: int) -> Floats:
        return scorer.score(scorer.probe(chosen[index]), voiceprints[:index]).llr

    return np.concatenate(parallel_map(score, range(1, len(chosen)), "Scoring strangers"))


def _quantiles(scores: Floats, rates: Doubles, same_sex_share: float) -> Doubles:
    return np.quantile(scores, 1 - rates * same_sex_share).astype(float)


def _tail(distances: Doubles) -> Tail:
    # Strictly rising, so that a threshold can be turned back into a rate.
    rising = np.maximum.accumulate(distances) + 1e-4 * np.arange(len(RATES))
    return Tail(rates=[float(f"{rate:.3g}") for rate in RATES], distances=rising.round(4).tolist())
