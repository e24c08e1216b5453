"""Identification throughout a live call, which is how a watchlist is checked."""

from dataclasses import replace

from app.scoring.checkpoints import SEARCH, Stage
from app.scoring.live import LiveSpeech
from app.service.decisions.pipeline import Attempt
from app.service.decisions.policy import SearchScope
from app.service.decisions.verdict import AWAITING_CHECKPOINT, Verdict
from app.service.uploads import speech_span
from app.store import speakers
from app.store.speakers import Speaker


class Search:
    """Whoever a checkpoint names stays named until one names another: falling silent is no help."""

    def __init__(self, attempt: Attempt, speech: LiveSpeech, window_s: int) -> None:
        self.attempt, self._speech, self._window_s = attempt, speech, window_s
        self.standing: Verdict | None = None

    @property
    def subject(self) -> Speaker | None:
        return self.standing.accepted if self.standing else None

    @property
    def is_pending(self) -> bool:
        return self.subject is None

    def refresh(self) -> None:
        """Forget a named speaker who was deleted, has expired or has left the group."""
        if self.subject:
            with self.attempt.service.database.read() as session:
                found = speakers.by_key(session, [self.subject.key])
            if not found or not self.attempt.caller.sees(found[0].group):
                self.standing = None

    def evaluate(self, is_final: bool) -> bool:
        """Bring `standing` up to date. True if this was a checkpoint."""
        attempt, second = self.attempt, self._speech.n_seconds
        is_checkpoint = is_final or SEARCH.has_checkpoint(second)
        window = self._speech.last(self._window_s)
        probe_scorer = window.probe_scorer(attempt.model.scorer(), is_checkpoint)
        ranking = attempt.rank(probe_scorer, SearchScope())
        span = speech_span(window.recording)
        verdict = attempt.judge(ranking, span, SEARCH.n_comparisons(second))
        named = verdict.accepted
        if named and self.subject and named.key == self.subject.key:
            self.standing = verdict
        elif named and is_checkpoint:
            self.standing = attempt.commit(verdict)
        elif self.subject and self.standing:
            # The other candidates could have been erased in the meantime.
            self.standing = replace(self.standing, result=self.standing.result.of_named_alone())
        else:
            held_back = replace(verdict, objection=AWAITING_CHECKPOINT if named else None)
            self.standing = attempt.commit(held_back, stage=Stage.ESTIMATE)
        return is_checkpoint
