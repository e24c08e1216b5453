"""Every voiceprint of one model and band in memory, searched by a full scan.

Rows live in blocks of neighbouring keys, so a change rewrites a few megabytes whatever the size
of the gallery. Large galleries of a linear model hold 8-bit vectors, which is why a search gives
a shortlist to be rescored exactly and not the scores themselves.
"""

import threading
from collections import Counter
from collections.abc import Iterator

import numpy as np

from app.arrays import Floats, Integers
from app.scoring.block import LEVEL_SECONDS, Block
from app.scoring.cohort import normalise
from app.scoring.scorer import Probe, Scorer

_BLOCK_VALUES = 2**22
# Blocks begun while the gallery holds fewer values than this keep full precision.
_EXACT_VALUES = 2**20


class Gallery:
    """Thread-safe. Keys should be close together, as row ids are; any others work, more slowly."""

    def __init__(self, scorer: Scorer) -> None:
        #: May be replaced by one with the same fingerprint and a newer calibration.
        self.scorer = scorer
        self._blocks: dict[int, Block] = {}
        self._keys_per_block = 1
        self._group_sizes: Counter[int] = Counter()
        self._size = 0
        self._lock = threading.Lock()

    def put(self, keys: Integers, groups: Integers, voiceprints: Floats) -> None:
        """Insert or replace voiceprints (n, n_dimensions) under distinct keys."""
        if not len(keys):
            return
        n_dimensions = voiceprints.shape[1]
        with self._lock:
            self._keys_per_block = max(_BLOCK_VALUES // n_dimensions, 1)
            self._remove(keys)
            for index, rows in self._by_block(keys):
                if index not in self._blocks:
                    is_large = self._size * n_dimensions >= _EXACT_VALUES
                    self._blocks[index] = Block(is_large and self.scorer.model.is_linear)
                self._blocks[index].append(keys[rows], groups[rows], voiceprints[rows])
                self._size += len(rows)
            self._group_sizes.update(groups.tolist())

    def remove(self, keys: Integers) -> None:
        """Forget voiceprints and overwrite their memory. Unknown keys are ignored."""
        with self._lock:
            self._remove(keys)

    def count(self, group: int | None = None) -> int:
        with self._lock:
            return self._size if group is None else self._group_sizes[group]

    def shortlist(self, probe: Probe, top_k: int, group: int | None = None) -> Integers:
        """Keys, best first, among which are the `top_k` with the highest log-likelihood ratio."""
        # Rounding moves a score past a number of neighbours that grows with its rank.
        length = top_k + top_k // 4 + 4
        scorer = self.scorer
        line = scorer.calibration.line(probe.band, probe.seconds, LEVEL_SECONDS)
        slopes, offsets = np.array(line, np.float32)
        keys, llrs, floor = np.empty(0, np.int64), np.empty(0, np.float32), -np.inf
        with self._lock:
            for block in self._blocks.values():
                raw, rows = block.scan(scorer.model, probe.vector, group)
                levels = rows["level"].astype(np.intp)
                llr = normalise(raw, probe.norm, rows["norm"]) * slopes[levels] + offsets[levels]
                better = np.flatnonzero(llr > floor)
                keys, llrs = np.append(keys, rows["key"][better]), np.append(llrs, llr[better])
                if len(keys) > length:
                    best = np.argpartition(-llrs, length)[:length]
                    keys, llrs, floor = keys[best], llrs[best], float(llrs[best].min())
        return keys[np.argsort(-llrs)]

    def _remove(self, keys: Integers) -> None:
        for index, rows in self._by_block(keys):
            if block := self._blocks.get(index):
                groups = block.discard(keys[rows])
                self._group_sizes.subtract(groups.tolist())
                self._size -= len(groups)
                if not block:
                    del self._blocks[index]

    def _by_block(self, keys: Integers) -> Iterator[tuple[int, Integers]]:
        """Each block's index, with the positions of its keys."""
        indices = np.asarray(keys, np.int64) // self._keys_per_block
        order = np.argsort(indices, kind="stable")
        distinct, starts = np.unique(indices[order], return_index=True)
        return zip(distinct.tolist(), np.split(order, starts)[1:], strict=True)
