"""Identification throughout a live call, which is how a watchlist is checked."""

from dataclasses import replace

from app.service.deciding import Outcome
from app.service.identification import Among, Finding, searcher_for
from app.service.live.checkpoints import SEARCH
from app.service.live.judging import AWAITING_CHECKPOINT, CallContext, held_back
from app.service.live.speech import LiveSpeech
from app.service.results import Identification
from app.store import speakers
from app.store.database import Session
from app.store.speakers import Speaker


class Search:
    """Whoever a checkpoint names stays named until one names another: falling silent is no help."""

    def __init__(self, context: CallContext, speech: LiveSpeech) -> None:
        self.subject: Speaker | None = None
        self.standing: Outcome[Identification] | None = None
        self._context, self._speech = context, speech

    @property
    def is_pending(self) -> bool:
        return self.subject is None

    def refresh(self, session: Session) -> None:
        """Forget a named speaker who was deleted, has expired or has left the group."""
        if self.subject:
            found = speakers.by_key(session, [self.subject.key])
            if not found or not self._context.caller.sees(found[0].group):
                self.subject = self.standing = None

    def look(self, is_final: bool) -> bool:
        """Bring `standing` up to date. True if this was a checkpoint."""
        second = self._speech.n_seconds
        is_checkpoint = is_final or SEARCH.has_checkpoint(second)
        outcome = self._search(SEARCH.chances(second))
        named = outcome.matched
        if named and self.subject and named.key == self.subject.key:
            self.standing = outcome
        elif named and is_checkpoint:
            self._context.record_now(outcome)
            self.subject, self.standing = named, outcome
        elif self.subject and self.standing:
            self.standing = replace(self.standing, answer=named_alone(self.standing.answer))
        elif named:
            self.standing = held_back(outcome, AWAITING_CHECKPOINT, speaker_id=None)
        else:
            self.standing = outcome
        return is_checkpoint

    def end(self) -> None:
        if self.standing and not self.subject:
            self._context.record_now(self.standing)

    def _search(self, n_looks: int) -> Outcome[Identification]:
        context, window = self._context, self._speech.last(self._context.window_s)
        searcher = searcher_for(context.service, context.caller, context.model, Among(), [])
        ranking = searcher(window.prober(context.model.scorer()))
        finding = Finding.of(ranking, context.policy, n_looks)
        return finding.outcome(context.caller, context.model.name, [], window.heard())


def named_alone[Named: Identification](answer: Named) -> Named:
    """For an answer that is kept: the other candidates could be erased in the meantime."""
    named = [each for each in answer.candidates if each.speaker_id == answer.speaker_id]
    return answer.model_copy(update={"candidates": named})
