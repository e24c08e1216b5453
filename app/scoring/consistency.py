"""Checks that the speech going into a voiceprint is one person's.

Each check refuses only when the score is both too low for one person and usual for two, so a weak
model catches less, rather than refusing honest speakers.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress
from operator import add
from typing import NamedTuple

import numpy as np

from app.arrays import Doubles, Flags, Floats
from app.audio.band import joined
from app.audio.speech import Speech
from app.scoring.calibration import RECORDING_SECONDS
from app.scoring.scorer import Probe, Scorer
from app.scoring.statistics import SufficientStats

_PIECE_S = 1.5
_MAX_PIECES = 40
_LEAST_OPENING_PIECES = 2
# This share of impostors of the same sex may pass; of all impostors, about half as many.
_TOLERATED_RATE = 0.1
# Any pieces can be grouped in far more ways than a recording can be cut once, and so one
# person's speech falls into less alike groups by chance. In units of log-likelihood ratio.
_GROUPING_ALLOWANCE = 1.0


class Division(NamedTuple):
    """How alike two parts of some speech are, and the score below which impostors mostly lie."""

    llr: float
    impostor_limit: float


def has_mixed_voices(scorer: Scorer, speeches: Sequence[Speech]) -> bool:
    """Whether the files of one request, taken together, hold more than one voice."""
    limits = scorer.calibration.consistency
    if len(speeches) > 1:
        honest_limit = limits.between_recordings
    else:
        honest_limit = np.interp(speeches[0].seconds, RECORDING_SECONDS, limits.within_recording)
    return any(
        each.llr < min(honest_limit, each.impostor_limit) for each in divide(scorer, speeches)
    )


def is_different_voice(scorer: Scorer, probe: Probe, voiceprint: Floats) -> bool:
    llr, impostor_limit = _compare(scorer, probe, voiceprint)
    return llr < min(scorer.calibration.consistency.new_sample, impostor_limit)


def divide(scorer: Scorer, speeches: Sequence[Speech]) -> list[Division]:
    """The likeliest ways for the speech to be two people's: in succession, and taking turns.

    The model passes over the speech once; the parts are sums of its pieces.
    """
    pieces = _measure_pieces(scorer, speeches)
    if not pieces:
        return []
    likeness = _likeness(scorer, pieces)
    in_succession, by_turns = _change_point(likeness), _two_groups(likeness)
    divisions = [_score_sides(scorer, pieces, in_succession)]
    if len(set(in_succession ^ by_turns)) > 1:
        llr, impostor_limit = _score_sides(scorer, pieces, by_turns)
        divisions.append(Division(llr + _GROUPING_ALLOWANCE, impostor_limit))
    return divisions


def _measure_pieces(scorer: Scorer, speeches: Sequence[Speech]) -> list[SufficientStats]:
    """An even number of equal pieces, or none if the speech is too short to judge."""
    whole = joined(speeches)
    if whole.seconds < RECORDING_SECONDS[0]:
        return []
    n_pieces = min(2 * round(whole.seconds / _PIECE_S / 2), _MAX_PIECES)
    parts = np.array_split(whole.samples, n_pieces)
    return [scorer.measure(Speech(part, whole.band)) for part in parts]


def _likeness(scorer: Scorer, pieces: Sequence[SufficientStats]) -> Doubles:
    """Raw scores between the pieces, made symmetric, with every row and column centred."""
    model = scorer.model
    vectors = np.stack([model.voiceprint(each.statistics, each.band) for each in pieces])
    probes = [model.probe(each.statistics, each.band) for each in pieces]
    scores = np.array([model.score(probe, vectors) for probe in probes], float)
    scores = scores + scores.T
    scores -= scores.mean(axis=0)
    return scores - scores.mean(axis=1, keepdims=True)


def _change_point(likeness: Doubles) -> Flags:
    """The pieces before the cut that best separates them from the rest.

    It lies in the middle third, or earlier: a call often opens with another voice.
    """
    n_pieces = len(likeness)
    least = -(-n_pieces // 3)
    cut = max(
        range(min(least, _LEAST_OPENING_PIECES), n_pieces - least + 1),
        key=lambda n: likeness[:n, :n].sum() / (n * (n_pieces - n)),
    )
    return np.arange(n_pieces) < cut


def _two_groups(likeness: Doubles) -> Flags:
    """One side of the pieces' main axis of difference. Each side gets at least a quarter."""
    axis = np.linalg.eigh(likeness)[1][:, -1]
    least = max(len(axis) // 4, 1)
    return np.argsort(np.argsort(axis)) < np.clip(np.sum(axis < 0), least, len(axis) - least)


def _score_sides(scorer: Scorer, pieces: Sequence[SufficientStats], is_first: Flags) -> Division:
    sides = [reduce(add, compress(pieces, chosen)) for chosen in (is_first, ~is_first)]
    shorter, longer = sorted(sides, key=lambda side: side.seconds)
    return _compare(scorer, scorer.probe(shorter), scorer.voiceprint(longer))


def _compare(scorer: Scorer, probe: Probe, voiceprint: Floats) -> Division:
    # With no allowance for shared conditions, or one person in a noisy room would seem two.
    probe = replace(probe, degradation=np.zeros_like(probe.degradation))
    llr = float(scorer.score(probe, voiceprint[np.newaxis]).llr[0])
    return Division(llr, scorer.threshold(probe, _TOLERATED_RATE, voiceprint=voiceprint))
