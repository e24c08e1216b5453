"""One live call: audio and events in, messages out. It blocks; use it from one thread at a time."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from app.audio.live import LiveAudio
from app.audio.naturalness import evidence_of
from app.audio.recording import Recording
from app.errors import Forbidden, NoSpeech, VoxprintError
from app.service import enrolment
from app.service.access import Caller, Permission
from app.service.context import Service
from app.service.deciding import admit
from app.service.directory import AMPLE_SPEECH_S, find_speaker
from app.service.listening import explaining_shortage, require_speech
from app.service.live.claim import Claim
from app.service.live.judging import CallContext
from app.service.live.results import (
    CallResult,
    Listening,
    LiveDecision,
    LiveEnrolment,
    LiveIdentification,
    LiveVerification,
    Message,
    keep_call,
)
from app.service.live.search import Search, named_alone
from app.service.live.speech import LiveSpeech
from app.service.live.tickets import Order, TicketHolder, refuse_if_revoked
from app.service.matching import Policy
from app.service.overview import current_revision
from app.service.results import Verification
from app.store.speakers import Speaker

# While nobody talks, revocations and deletions are looked for after this much audio.
_REFRESH_S = 2.0


class Call:
    """`begin` it, feed it, and `end` it whatever happened in between."""

    def __init__(self, service: Service, caller: Caller, order: Order, audio: LiveAudio) -> None:
        settings, terms = service.settings, order.terms
        admit(service, caller, terms, [])
        policy = Policy.of(settings, caller, terms.threshold, terms.false_accept_rate)
        model = service.model(terms.model)
        self.order, self.caller, self.audio = order, caller, audio
        self._service = service
        self._context = CallContext(service, caller, order.call_id, model, policy, terms.dry_run)
        least_s, most_s = settings.min_enrol_seconds, settings.max_enrol_seconds
        self._enrol_s = math.ceil(min(max(AMPLE_SPEECH_S, least_s + 1), most_s))
        n_for_enrolment = self._enrol_s if caller.may(Permission.ENROL) else 0
        self._speech = LiveSpeech(max(self._context.window_s, n_for_enrolment))
        self._judge: Claim | Search | None = None
        self._enrolled: Speaker | None = None
        self._was_checkpoint = self._is_stopped = self._has_ended = False
        self._refreshed_at_s = 0.0
        self._began_at_revision = 0

    @property
    def decision(self) -> LiveDecision | None:
        """The answer that stands now."""
        if self._judge is None or self._judge.standing is None:
            return None
        answer = self._judge.standing.answer
        kind = LiveVerification if isinstance(answer, Verification) else LiveIdentification
        return kind(
            **dict(answer.model_copy(update={"speech_seconds": self._speech.speech_s})),
            call_id=self.order.call_id,
            final=self._is_stopped,
            checkpoint=self._was_checkpoint,
            pending=self._judge.is_pending and not self._is_stopped,
        )

    def begin(self) -> None:
        self._began_at_revision = current_revision(self._service)
        if self.order.speaker_id and not self.order.enrols:
            self.claim(self.order.speaker_id)
            return
        self._refresh()
        if self.order.identifies:
            if not self.caller.may(Permission.IDENTIFY):
                raise Forbidden(
                    "This key lacks the `identify` permission. Give `speaker_id`, or "
                    "identify=false to wait for a `claim` or `enrol` event."
                )
            self._judge = Search(self._context, self._speech)
        self._keep("live")

    def hear(self, data: bytes) -> list[Message]:
        """One message for each second of speech that `data` completes."""
        messages = []
        for recording in self.audio.feed(data):
            self._speech.add(recording)
            self._speech.faults.require_natural()
            messages.append(self._look())
        if self.audio.duration_s - self._refreshed_at_s >= _REFRESH_S:
            self._refresh()
        return messages

    def claim(self, speaker_id: str) -> list[Message]:
        """Verify from now on, starting with what was just heard. Each claim is an attempt."""
        self.caller.require(Permission.VERIFY)
        self.order.refuse_unless_allowed(speaker_id)
        self._refresh(follow=False)
        speaker, earlier = find_speaker(self._service, self.caller, speaker_id), self._judge
        if (
            isinstance(earlier, Claim)
            and earlier.subject.key == speaker.key
            and not earlier.is_over
        ):
            return [self._repeat()] if self._speech.n_seconds else []
        self._judge = None
        if earlier:
            earlier.end()
        self._judge = Claim(self._context, self._speech, speaker)
        self._keep("live")
        return [self._look()] if self._speech.n_seconds else []

    def enrol(
        self, speaker_id: str | None, details: Mapping[str, Any], force: bool = False
    ) -> list[Message]:
        """Enrol a new speaker from the latest speech."""
        service, caller = self._service, self.caller
        caller.require(Permission.ENROL)
        if self.order.enrols:
            speaker_id = speaker_id or self.order.speaker_id
        self.order.refuse_unless_allowed(speaker_id)
        if isinstance(caller, TicketHolder):
            if details:
                raise Forbidden("A ticket fixes the speaker's details. Give them to /tickets.")
            details = self.order.details
        self._refresh()

        def latest_speech() -> list[Recording]:
            self._require_speech(service.settings.min_enrol_seconds)
            recording = self._speech.last(self._enrol_s).recording()
            evidence_of([recording.speech]).require_natural()
            return [recording]

        offer = enrolment.Offer(latest_speech, force, self._began_at_revision)
        enrolled = enrolment.enrol(service, caller, speaker_id, details, offer)
        self._enrolled = find_speaker(service, caller, enrolled.speaker_id)
        self._keep("live")
        return [LiveEnrolment(**dict(enrolled), call_id=self.order.call_id)]

    def stop(self) -> list[Message]:
        """The final answer, which is the next checkpoint brought forward."""
        for recording in self.audio.finish():
            self._speech.add(recording)
        is_due = self.order.enrols and not self._enrolled
        messages = self.enrol(None, {}) if is_due else []
        if self._judge:
            self._require_speech(self._service.settings.min_verify_seconds)
        messages.append(self._look(is_final=True))
        self.end()
        return messages

    def end(self, error_code: str | None = None) -> None:
        """Complete the audit trail and the kept result. A hang-up after a score is a `stop`."""
        if not (self._is_stopped or error_code) and self.decision:
            try:
                self.stop()
            except VoxprintError as error:
                error_code = error.code
        if not self._has_ended:
            self._has_ended = self._is_stopped = True
            if self._judge:
                self._judge.end()
            self._keep("ended", error_code)

    def _look(self, is_final: bool = False) -> Message:
        self._refresh()
        if self._judge and self._speech.speech_s >= self._service.settings.min_verify_seconds:
            self._was_checkpoint = self._judge.look(is_final)
            # Before the message leaves, so that whoever is told of it finds it.
            if self._was_checkpoint and not is_final:
                self._keep("live")
        self._is_stopped = is_final
        return self._message()

    def _repeat(self) -> Message:
        self._refresh()
        self._was_checkpoint = False
        return self._message()

    def _message(self) -> Message:
        return self.decision or Listening(
            call_id=self.order.call_id, final=self._is_stopped, speech_seconds=self._speech.speech_s
        )

    def _refresh(self, follow: bool = True) -> None:
        self._refreshed_at_s = self.audio.duration_s
        with self._service.database.read() as session:
            refuse_if_revoked(session, self.caller)
            if follow and self._judge:
                self._judge.refresh(session)

    def _keep(self, status: Literal["live", "ended"], error_code: str | None = None) -> None:
        result = self.decision
        if isinstance(result, LiveIdentification):
            result = named_alone(result)
        call = CallResult(
            call_id=self.order.call_id,
            status=status,
            result=result,
            enrolled_speaker_id=self._enrolled.speaker_id if self._enrolled else None,
            error=error_code,
        )
        about = (self._judge.subject if self._judge else None) or self._enrolled
        keep_call(self._service, self.caller, call, about)

    def _require_speech(self, needed_s: float) -> None:
        self._speech.faults.require_natural()
        with explaining_shortage(self.audio.opening):
            if not self._speech.n_seconds:
                raise NoSpeech(
                    f"No speech was found in {self.audio.duration_s:.1f} s of audio. Check the "
                    "microphone, and that `encoding` and `sample_rate` describe what is sent."
                )
            require_speech(self._speech.speech_s, needed_s)
