"""Recognising a copy that was disguised: reversed, cut up, or changed in speed, tempo or pitch.

Stored fingerprints stay as they are. The new audio is fingerprinted at many pitches, forwards and
backwards, and searched for as a gene is in a genome: half-words that agree exactly are seeds, and
the best seeds are extended at many tempos. One long stretch gives a copy away, and so do many
short ones that are nearly exact.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from app.arrays import Floats, Integers
from app.audio.recording import Recording
from app.audio.reuse import Words, as_words, band_weights, slope_changes

# A fingerprint survives 1% of pitch, its short pieces half of that, and a long stretch 0.6% of
# tempo. Beyond these pitches a voice no longer matches.
_PITCHES = 1.01 ** np.r_[-18:-6:2, -6:7, 8:19:2]
_ROUGH_TEMPOS = 1.2 ** np.arange(-3, 4)
_FINE_TEMPOS = 1.0125 ** np.arange(-15, 16)
_BANDS = band_weights(_PITCHES)
# Only bits that the new audio sets by this much, in nepers, are compared. Others flip in any copy.
_SURE_CHANGE = 0.8

# The work for each part of the new audio is bounded, however long the history.
_PART_WORDS = 400
_N_SEEDS, _N_PIECES, _N_ROUGH, _N_LONG = 8000, 240, 100, 6
# Words to either side of a seed.
_NEAR, _SHORT, _LONG = 1, 14, 160

# A stretch's evidence is the errors that it stays under these shares of its compared bits.
_NEAR_SHARE, _STRETCH_SHARE, _PIECE_SHARE = 0.2, 0.33, 0.06
# Someone who says one phrase again and again comes closest to these.
_MIN_STRETCH_EVIDENCE = 220
_PIECE_TOLL, _MIN_PIECES_EVIDENCE = 3.4, 9


class Disguises:
    """A recording's fingerprints at every pitch and in both directions, one row after another."""

    def __init__(self, recording: Recording) -> None:
        changes, is_sounding = slope_changes(recording, _BANDS)
        words = as_words(changes > 0)
        sure = as_words(np.abs(changes) > _SURE_CHANGE) * is_sounding
        # Backwards, every rise is a fall.
        rows = np.array([[words, ~words[:, ::-1]], [sure, sure[:, ::-1]]])
        rows = np.pad(rows, [(0, 0), (0, 0), (0, 0), (_LONG, _LONG)])
        self._words, self._sure = rows.reshape(2, -1)
        self._row_length = rows.shape[-1]
        self._places = np.arange(len(self._words)).reshape(-1, self._row_length)[:, _LONG:-_LONG]

    def are_among(self, earlier: Sequence[bytes]) -> bool:
        """Whether any of this audio is a copy of what is in the earlier fingerprints."""
        return any(
            stretch >= _MIN_STRETCH_EVIDENCE or pieces >= _MIN_PIECES_EVIDENCE
            for stretch, pieces in self._evidence(earlier)
        )

    def _evidence(self, earlier: Sequence[bytes]) -> Iterator[tuple[float, float]]:
        history = _History(earlier)
        for part in np.array_split(self._places, self._places.shape[1] // _PART_WORDS + 1, 1):
            places = part.ravel()
            ours, theirs = history.seeds(self._words[places], self._sure[places])
            if not len(ours):
                continue
            ours = places[ours]
            near = self._margins(history, ours, theirs, _NEAR, np.ones(1), _NEAR_SHARE)
            best = _highest(near.sum(axis=0)[:, 0], _N_PIECES)
            yield (
                self._stretch_evidence(history, ours[best[:_N_ROUGH]], theirs[best[:_N_ROUGH]]),
                self._pieces_evidence(history, ours[best], theirs[best]),
            )

    def _stretch_evidence(self, history: _History, ours: Integers, theirs: Integers) -> float:
        """That of the best single stretch, at any tempo."""
        rough = self._margins(history, ours, theirs, _SHORT, _ROUGH_TEMPOS, _STRETCH_SHARE)
        rough = rough.sum(axis=0)
        order = np.argsort(-rough.max(axis=1))
        # Neighbouring seeds would only find the same stretch again.
        regions = (ours // (2 * _SHORT) << 32 | theirs // (2 * _SHORT))[order]
        best = order[np.sort(np.unique(regions, return_index=True)[1])[:_N_LONG]]
        tempos = np.outer(_ROUGH_TEMPOS[rough[best].argmax(axis=1)], _FINE_TEMPOS)
        margins = self._margins(history, ours[best], theirs[best], _LONG, tempos, _STRETCH_SHARE)
        totals = np.cumsum(margins, axis=0)
        return float((totals[_LONG:].max(axis=0) - totals[:_LONG].min(axis=0)).max())

    def _pieces_evidence(self, history: _History, ours: Integers, theirs: Integers) -> float:
        """The sum over separate short stretches at about one pitch, less a toll for each."""
        margins = self._margins(history, ours, theirs, _SHORT, np.ones(1), _PIECE_SHARE)[..., 0]
        totals = np.cumsum(margins, axis=0)
        starts, ends = totals[:_SHORT].argmin(axis=0), totals[_SHORT:].argmax(axis=0) + _SHORT
        gains = totals[_SHORT:].max(axis=0) - totals[:_SHORT].min(axis=0) - _PIECE_TOLL
        rows, times = np.divmod(ours - _SHORT, self._row_length)
        order = _highest(gains, int((gains > 0).sum()))
        total, is_taken = 0.0, np.zeros(self._row_length, bool)
        for i in order:
            span = is_taken[times[i] + starts[i] + 1 : times[i] + ends[i] + 1]
            if abs(rows[i] - rows[order[0]]) <= 1 and not span.any():
                span[:] = True
                total += gains[i]
        return float(total)

    def _margins(
        self,
        history: _History,
        ours: Integers,
        theirs: Integers,
        reach: int,
        tempos: np.ndarray,
        share: float,
    ) -> Floats:
        """(2 reach + 1, n_seeds, n_tempos): the evidence of each word around each seed."""
        offsets = np.arange(-reach, reach + 1)[:, None, None]
        old = history.words.take(theirs[:, None] + np.rint(offsets * tempos).astype(np.intp))
        places = ours[:, None] + offsets
        sure = self._sure.take(places) * (old != 0)
        errors = np.bitwise_count((self._words.take(places) ^ old) & sure)
        return np.bitwise_count(sure) * np.float32(share) - errors


class _History:
    """Earlier fingerprints end to end, with the places of each half-word."""

    def __init__(self, earlier: Sequence[bytes]) -> None:
        reach = int(_LONG * _ROUGH_TEMPOS[-1] * _FINE_TEMPOS[-1]) + 1
        self.words: Words = np.pad(np.frombuffer(b"".join(earlier), "<u4"), reach)
        self._indexes = []
        for half in (0, 1):
            keys = self.words.view("<u2")[half::2]
            counts = np.bincount(keys, minlength=1 << 16)
            starts = np.cumsum(counts) - counts
            counts[0] = 0
            self._indexes.append((np.argsort(keys, kind="stable"), starts, counts))

    def seeds(self, words: Words, sure: Words) -> tuple[Integers, Integers]:
        """Places in `words` and in the history that share a half-word: the sure and rare first."""
        ours, theirs = [], []
        for half, (places, starts, counts) in enumerate(self._indexes):
            keys, n_sure = words.view("<u2")[half::2], np.bitwise_count(sure.view("<u2")[half::2])
            found = np.flatnonzero((counts[keys] > 0) & (n_sure > 0))
            n_found = counts[keys[found]]
            order = np.argsort(2 * np.log2(n_found) - n_sure[found])
            order = order[np.cumsum(n_found[order]) <= _N_SEEDS // 2]
            found, n_found = found[order], n_found[order]
            firsts = starts[keys[found]] - np.cumsum(n_found) + n_found
            ours.append(np.repeat(found, n_found))
            theirs.append(places[np.repeat(firsts, n_found) + np.arange(n_found.sum())])
        return np.concatenate(ours), np.concatenate(theirs)


def _highest(values: Floats, count: int) -> Integers:
    return np.argsort(-values)[:count]
