"""A claim to be one speaker, followed through a live call."""

from dataclasses import replace

from app.scoring.checkpoints import ClaimState, ClaimTracker, Stage, Step
from app.scoring.live import LiveSpeech
from app.service.decisions.pipeline import Attempt
from app.service.decisions.policy import SearchScope
from app.service.decisions.verdict import AWAITING_CHECKPOINT, Reason, Verdict
from app.service.speakers.directory import not_found
from app.service.uploads import speech_span
from app.store import speakers

VOICE_CHANGED = Reason(
    "voice_changed",
    "The speaker was accepted earlier in this call, but someone else seems to have been talking "
    "since.",
)


class Claim:
    """Takes an attempt through a call's checkpoints.

    `accepted_until` is the call's: by speaker's key, the seconds of speech accepted as theirs. The
    checks have seen that speech, and would now take it for a replay of itself.
    """

    def __init__(
        self, attempt: Attempt, speech: LiveSpeech, window_s: int, accepted_until: dict[int, int]
    ) -> None:
        [self.subject] = attempt.claimed
        self.attempt, self._speech, self._accepted_until = attempt, speech, accepted_until
        self.standing: Verdict | None = None
        self.tracker = ClaimTracker(speech.n_seconds, window_s)
        attempt.admit(attempt.claimed)

    @property
    def is_pending(self) -> bool:
        return self.tracker.state in (ClaimState.PENDING, ClaimState.WITHDRAWN)

    def refresh(self) -> None:
        """Let a deletion, an expiry, a move to another group or a lock take effect."""
        caller = self.attempt.caller
        with self.attempt.service.database.read() as session:
            found = speakers.by_key(session, [self.subject.key])
        if not found or not caller.sees(found[0].group):
            raise not_found(self.subject.speaker_id, caller.group)
        if self.is_pending:
            self.attempt.admit(found)

    def evaluate(self, is_final: bool) -> bool:
        """Bring `standing` up to date. True if this was a checkpoint."""
        tracker, n_heard, key = self.tracker, self._speech.n_seconds, self.subject.key
        if (step := tracker.step(n_heard, is_final)) is None:
            return False
        verdict, was_accepted = self._judge(step), tracker.state is ClaimState.ACCEPTED
        stage = tracker.advance(step, verdict.result.best_score or 0, bool(verdict.accepted))
        earlier, self.standing = self.standing, None
        if tracker.state is ClaimState.WITHDRAWN:
            verdict = replace(verdict, objection=VOICE_CHANGED)
        elif was_accepted and earlier:
            # An acceptance stands with the last score that passed, but this speech is checked.
            window = self._judge(replace(step, n_seconds=tracker.window_s))
            verdict = next(each for each in (window, verdict, earlier) if each.accepted)
        elif verdict.accepted and stage is Stage.ESTIMATE:
            verdict = replace(verdict, objection=AWAITING_CHECKPOINT)

        n_unchecked = min(step.n_seconds, n_heard - self._accepted_until.get(key, 0))
        is_due = n_unchecked > 0 and verdict.accepted
        unchecked = self._speech.last(n_unchecked).recording if is_due else None
        self.standing = self.attempt.commit(verdict, unchecked, stage)
        if self.standing.accepted:
            self._accepted_until[key] = n_heard
        elif verdict.accepted or was_accepted:
            # Or a new claim could win with the speech from before the refusal.
            self._accepted_until.pop(key, None)
        if verdict.accepted and not self.standing.accepted:
            tracker.state = ClaimState.OVER
        return stage is not Stage.ESTIMATE

    def _judge(self, step: Step) -> Verdict:
        attempt, stretch = self.attempt, self._speech.last(step.n_seconds)
        probe_scorer = stretch.probe_scorer(attempt.model.scorer(), step.is_checkpoint)
        ranking = attempt.rank(probe_scorer, SearchScope())
        return attempt.judge(ranking, speech_span(stretch.recording), step.n_comparisons)
