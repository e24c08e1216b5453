"""When a live call may accept someone, and each such moment's share of the false-accept rate.

The shares of a call add up to at most one, so by the union bound its checkpoints together pass a
stranger no more often than the rate allows. Time is counted in whole seconds of speech.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

#: A score is about this much of the latest speech.
WINDOW_S = 10
#: A log-likelihood ratio under this says that a stranger is the likelier speaker.
ANOTHER_VOICE_BELOW = 0.0
# Half a window, so that whoever talks for 15 s has one window to themselves.
_LATE_STEP_S = 5
# The higher, the less the first late checkpoints get and the more is left for long calls.
_PATIENCE = 8


@dataclass(frozen=True)
class Schedule:
    """A few early checkpoints with equal shares, then late ones that share a half for ever."""

    early_s: tuple[int, ...]
    n_early_comparisons: int

    def has_checkpoint(self, second: int) -> bool:
        late_s = second - self.early_s[-1]
        return second in self.early_s or (late_s > 0 and late_s % _LATE_STEP_S == 0)

    def n_comparisons(self, second: int) -> int:
        """The first checkpoint from `second` on has one part in so many of the rate."""
        if second <= self.early_s[-1]:
            return self.n_early_comparisons
        # From k = m on, the terms m / (k (k + 1)) add up to one.
        k = _PATIENCE + (second - self.early_s[-1] - 1) // _LATE_STEP_S
        return math.ceil(2 * k * (k + 1) / _PATIENCE)


# The first is as late as the reuse guard needs. A claim that fails all four is over: the late ones
# serve only to win back an acceptance that a change of voice withdrew.
CLAIM = Schedule(early_s=(3, 6, 10, 15), n_early_comparisons=4)
SEARCH = Schedule(early_s=(3, 6, 10), n_early_comparisons=6)


class Stage(Enum):
    """Where a score stands in its attempt."""

    #: Between checkpoints, so it cannot accept.
    ESTIMATE = auto()
    CHECKPOINT = auto()
    #: The checkpoint that ends the attempt.
    LAST = auto()


class ClaimState(Enum):
    PENDING = auto()
    ACCEPTED = auto()
    #: Accepted earlier, until the voice changed.
    WITHDRAWN = auto()
    OVER = auto()


@dataclass(frozen=True)
class Step:
    """What to score now: the latest `n_seconds`, at one part in `n_comparisons` of the rate."""

    n_seconds: int
    n_comparisons: int
    is_checkpoint: bool
    is_final: bool


class ClaimTracker:
    """The state machine of a claim. After each second, score its `step` and then `advance`."""

    def __init__(self, n_heard: int = 0, window_s: int = WINDOW_S) -> None:
        self.state, self.window_s = ClaimState.PENDING, window_s
        # A claim in mid-call starts with the window that was already heard.
        self._began_at = self._checked_at = self._n_heard = max(n_heard - WINDOW_S, 0)
        self._n_failed = 0

    def step(self, n_heard: int, is_final: bool = False) -> Step | None:
        """What to score once the call has `n_heard` seconds of speech, if anything."""
        second, is_first = n_heard - self._began_at, self._n_heard == self._began_at
        self._n_heard = n_heard
        is_overdue = is_first and second >= CLAIM.early_s[0]
        is_checkpoint = is_final or is_overdue or CLAIM.has_checkpoint(second)
        if self.state is ClaimState.PENDING:
            is_final |= second >= CLAIM.early_s[-1]
            return Step(self.window_s, CLAIM.n_early_comparisons, is_checkpoint, is_final)
        if self.state is ClaimState.OVER or not is_checkpoint:
            return None
        # The speech since the last checkpoint, or a little more if that is too short to judge.
        n_recent = max(n_heard - self._checked_at, CLAIM.early_s[0])
        is_held = self.state is ClaimState.ACCEPTED
        return Step(n_recent, CLAIM.n_comparisons(0 if is_held else second), True, is_final)

    def advance(self, step: Step, score: float, is_match: bool) -> Stage:
        """Move on by a step's score. A withdrawal is a failed attempt, as are four checkpoints."""
        if not step.is_checkpoint:
            return Stage.ESTIMATE
        self._checked_at, self._n_failed = self._n_heard, self._n_failed + 1
        if is_match:
            self.state = ClaimState.ACCEPTED
        elif self.state is ClaimState.ACCEPTED:
            if score < ANOTHER_VOICE_BELOW:
                self.state = ClaimState.WITHDRAWN
        elif not step.is_final and self._n_failed < len(CLAIM.early_s):
            return Stage.CHECKPOINT
        elif self.state is ClaimState.PENDING:
            self.state = ClaimState.OVER
        self._n_failed = 0
        return Stage.LAST
