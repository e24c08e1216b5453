"""Sharing one limit on speech among the files of an enrolment, whatever their order."""

import math
from collections.abc import Sequence

from app.audio.recording import Excerpt
from app.audio.spectrum import FRAME_S


class SpeechBudget:
    """Short files are used whole, and the long ones get equal shares of what that leaves.

    A share only shrinks as files are added, so no more than the limit is ever held.
    """

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self._lengths_s: list[float] = []
        self.excerpts: list[Excerpt] = []

    @property
    def most_for_next_s(self) -> float:
        """How much speech of the next file is worth reading."""
        return self._share_s([*self._lengths_s, math.inf])

    def add(self, excerpt: Excerpt) -> None:
        self._lengths_s.append(math.inf if excerpt.is_cut_short else excerpt.speech_s)
        share_s = self._share_s(self._lengths_s)
        self.excerpts = [each.first(share_s) for each in (*self.excerpts, excerpt)]

    def _share_s(self, lengths_s: Sequence[float]) -> float:
        left_s = self._limit_s
        for n_whole, length_s in enumerate(sorted(lengths_s)):
            if (share_s := left_s / (len(lengths_s) - n_whole)) < length_s:
                return math.floor(share_s / FRAME_S + 1e-6) * FRAME_S
            left_s -= length_s
        return self._limit_s
