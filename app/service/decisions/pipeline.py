"""The one path of every decision: begin, score, checks, commit.

An upload is an attempt with one checkpoint, and a claim in a live call has several. Commit alone
counts, refunds, audits and keeps the answer. It does so under the speakers' row locks and before a
score leaves, so parallel requests on any replicas fare as if they had come one by one.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from app.audio.decoding import AudioSource
from app.audio.recording import Recording
from app.scoring.checkpoints import Stage
from app.scoring.ranking import Ranking, rank
from app.scoring.trial import ProbeScorer
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.decisions.checks import CHECKS, lockout
from app.service.decisions.checks.replay import REUSED_AUDIO
from app.service.decisions.policy import DecisionOptions, SearchScope, policy_for
from app.service.decisions.retries import AlreadyAnswered, Retry, retry_name
from app.service.decisions.trail import Trail
from app.service.decisions.verdict import Evidence, Reason, Verdict
from app.service.gallery.rebuild import voiceprints_of
from app.service.gallery.search import require_whole_gallery, search
from app.service.results import Decision, SpeechSpan
from app.service.speakers.directory import hold_all
from app.service.uploads import extract_probe, speech_span
from app.store import accepted_audio, answers, speakers
from app.store.database import Session
from app.store.speakers import Speaker


def decide_upload[Answer: Decision](
    attempt: Attempt,
    scope: SearchScope,
    source: AudioSource,
    kind: type[Answer],
    answer: Callable[[Verdict], Answer],
) -> Answer:
    """Take an upload through the whole pipeline."""
    retry, options = None, attempt.options
    if options.idempotency_key and attempt.is_guarded:
        request = attempt.caller.key_id, attempt.action, options, scope
        retry = Retry(retry_name(source, *request), answer)
    try:
        attempt.admit(attempt.claimed, retry)
        recording = extract_probe(attempt.service.settings, source)
        ranking = attempt.rank(ProbeScorer.of(attempt.model.scorer(), recording.speech), scope)
        verdict = attempt.judge(ranking, speech_span(recording))
        return answer(attempt.commit(verdict, recording, retry=retry))
    except AlreadyAnswered as first:
        return kind.model_validate_json(first.stored)


class Attempt:
    """One caller's try at the `claimed` speakers, or an unguarded search if there are none."""

    def __init__(
        self,
        service: Service,
        caller: Caller,
        action: str,
        options: DecisionOptions,
        claimed: Sequence[Speaker] = (),
        call_id: str | None = None,
    ) -> None:
        self.service, self.caller, self.action, self.options = service, caller, action, options
        self.model = service.model(options.model)
        self.policy = policy_for(service.settings, caller, options)
        self.claimed, self.is_guarded = claimed, bool(claimed) and not options.dry_run
        self._trail = Trail(caller, action, claimed, options.dry_run, call_id)
        #: While the attempt stands counted: the lock that counting set on each speaker, by key.
        self._own_locks: dict[int, float | None] = {}
        self._unaudited: Verdict | None = None
        self._failed_checkpoint: Verdict | None = None
        self._is_accepted = False
        #: The number of the history's entry that holds this attempt's accepted audio.
        self._history_number: int | None = None

    def admit(self, current: Sequence[Speaker], retry: Retry | None = None) -> None:
        """Stop before any work if the claimed speakers, as `current` has them, are locked.

        A retry that has an answer stops here too.
        """
        is_answered = False
        if retry:
            with self.service.database.read() as session:
                is_answered = answers.load(session, retry.name) is not None
        if is_answered or self._refusals(current):
            with self.caller.writing(self.service.database) as session:
                ending = self._ending(session, hold_all(session, self.caller, self.claimed), retry)
            if ending:
                raise ending

    def rank(self, probe_scorer: ProbeScorer, scope: SearchScope) -> Ranking[Speaker]:
        """Score speech against the claimed speakers, or else against the gallery."""
        if self.claimed:
            return rank(probe_scorer, voiceprints_of(self.service, self.model, self.claimed))
        group = self.caller.scope(scope.group)
        require_whole_gallery(self.service, self.model, group)
        return search(self.service, self.model, probe_scorer, group, scope.top_k)

    def judge(self, ranking: Ranking[Speaker], span: SpeechSpan, n_checkpoints: int = 1) -> Verdict:
        """The verdict of the scores alone, which has yet to be committed."""
        return Verdict(self.model.name, ranking.judge(self.policy, n_checkpoints), span)

    def commit(
        self,
        verdict: Verdict,
        unchecked: Recording | None = None,
        stage: Stage = Stage.LAST,
        retry: Retry | None = None,
    ) -> Verdict:
        """Put a verdict through the checks and make it count. Returns it as it then stands.

        `unchecked` is the speech behind it that no earlier commit has accepted.
        """
        if stage is Stage.ESTIMATE and (self._own_locks or not self.is_guarded):
            self._unaudited = verdict
            return verdict
        evidence, checks = None, []
        if self.is_guarded and verdict.accepted and unchecked:
            evidence = Evidence(verdict.accepted, unchecked)
            checks = [check(self.service, self.options, evidence) for check in CHECKS]
        with self.caller.writing(self.service.database) as session:
            held = hold_all(session, self.caller, self.claimed)
            if not (ending := self._ending(session, held, retry)):
                objection = next(filter(None, (each.objection(session) for each in checks)), None)
                verdict = replace(verdict, objection=objection or verdict.objection)
                # An acceptance that holds is no new attempt.
                if not (self._is_accepted and verdict.accepted):
                    for speaker in held if self.is_guarded else []:
                        self._count(session, speaker, verdict, objection)
                    self._audit(session, verdict, objection, stage)
                if evidence and verdict.accepted:
                    self._remember(session, evidence)
                if retry:
                    retry.keep(session, self.model.fingerprint, self.claimed, verdict)
        if ending:
            raise ending
        self._is_accepted = bool(self.claimed) and verdict.accepted is not None
        return verdict

    def abandon(self) -> None:
        """Audit an attempt that ends undecided. It stays counted, whatever became of the key."""
        if verdict := self._unaudited:
            with self.service.database.write() as session:
                self._trail.verdict(session, verdict)
            self._unaudited = None

    def _refusals(self, current: Sequence[Speaker]) -> dict[Speaker, Exception]:
        """The lock that counting this very attempt set does not stop it, nor any an acceptance."""
        return {
            speaker: refusal
            for speaker in current
            if self.is_guarded
            and not self._is_accepted
            and speaker.locked_until != self._own_locks.get(speaker.key)
            and (refusal := lockout.refusal(self.service.settings, speaker))
        }

    def _ending(
        self, session: Session, held: Sequence[Speaker], retry: Retry | None
    ) -> Exception | None:
        """What ends the attempt without a verdict, to be raised once its audit has committed."""
        if stored := retry and answers.load(session, retry.name):
            self._trail.repeat(session, stored)
            return AlreadyAnswered(stored)
        refusals = self._refusals(held)
        for speaker in refusals:
            self._trail.refusal(session, speaker)
        return next(iter(refusals.values()), None)

    def _count(
        self, session: Session, before: Speaker, verdict: Verdict, objection: Reason | None
    ) -> None:
        settings, after, named = self.service.settings, before, verdict.result.named
        if before.key not in self._own_locks:
            after = lockout.counted(settings, before)
            self._own_locks[before.key] = after.locked_until
        refunded = lockout.refunded(settings, after, self._own_locks[before.key])
        if named and named.key != before.key:
            # One speaker's match is no failure of the others who were named with them.
            after = refunded
        elif verdict.accepted:
            after = lockout.cleared(after)
        elif objection is REUSED_AUDIO:
            # A replay does not undo a checkpoint that failed before it.
            otherwise = after if self._failed_checkpoint else refunded
            after = lockout.replayed(settings, after, otherwise)
        if after != before:
            speakers.save_attempts(session, after)
        if after.locked_until not in (None, before.locked_until):
            self._trail.lock(session, after)

    def _audit(
        self, session: Session, verdict: Verdict, objection: Reason | None, stage: Stage
    ) -> None:
        """Record a verdict that ends the attempt, and hold back one that does not."""
        if stage is Stage.LAST or objection or verdict.accepted:
            if objection and self._failed_checkpoint:
                self._trail.verdict(session, self._failed_checkpoint)
            self._trail.verdict(session, verdict)
            self._own_locks, self._unaudited, self._failed_checkpoint = {}, None, None
        else:
            self._unaudited = verdict
            if stage is Stage.CHECKPOINT:
                self._failed_checkpoint = verdict

    def _remember(self, session: Session, evidence: Evidence) -> None:
        settings = self.service.settings
        if settings.reject_reused_audio:
            self._history_number = accepted_audio.append(
                session,
                evidence.speaker.key,
                evidence.audio_fingerprint,
                settings.reuse_history,
                continues=self._history_number,
            )
