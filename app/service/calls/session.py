"""One live call: audio and events in, messages out. It blocks; use it from one thread at a time."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from app.audio.live import LiveAudio
from app.audio.naturalness import evidence_of
from app.audio.recording import Recording
from app.errors import INTERNAL_ERROR, Forbidden, NoSpeech, Unavailable, VoxprintError
from app.scoring.checkpoints import WINDOW_S, ClaimState
from app.scoring.live import LiveSpeech
from app.service.admin.access import Caller, Permission
from app.service.admin.status import current_revision
from app.service.calls import records
from app.service.calls.claim import Claim
from app.service.calls.records import LiveDecision, Message
from app.service.calls.search import Search
from app.service.calls.tickets import CallConfig, TicketHolder
from app.service.context import Service
from app.service.decisions.identify import candidates, identification
from app.service.decisions.pipeline import Attempt
from app.service.decisions.verify import verification
from app.service.speakers import enrolment
from app.service.speakers.directory import AMPLE_SPEECH_S, find_speaker
from app.service.uploads import explaining_shortage, require_speech
from app.store.speakers import Speaker

# While nobody talks, revocations and deletions are looked for after this much audio.
_REFRESH_S = 2.0


class Call:
    """`begin` it, feed it, and then `stop`, `hang_up` or `close` it."""

    def __init__(
        self, service: Service, caller: Caller, config: CallConfig, audio: LiveAudio
    ) -> None:
        settings = service.settings
        self.config, self.caller, self.audio, self._service = config, caller, audio, service
        self._window_s = max(WINDOW_S, math.ceil(settings.min_verify_seconds))
        least_s, most_s = settings.min_enrol_seconds, settings.max_enrol_seconds
        self._enrol_s = math.ceil(min(max(AMPLE_SPEECH_S, least_s + 1), most_s))
        n_for_enrolment = self._enrol_s if caller.may(Permission.ENROL) else 0
        self._speech = LiveSpeech(max(self._window_s, n_for_enrolment))
        self._judge: Claim | Search | None = None
        self._enrolled: Speaker | None = None
        self._was_checkpoint = self._is_stopped = self._is_closed = False
        self._accepted_until: dict[int, int] = {}
        self._refreshed_at_s = 0.0
        self._began_at_revision = 0

    def decision(self, is_kept: bool = False) -> LiveDecision | None:
        """The answer that stands now. One that `is_kept` names no other candidates."""
        if self._judge is None or (verdict := self._judge.standing) is None:
            return None
        running: dict[str, Any] = {
            "call_id": self.config.call_id,
            "speech_seconds": self._speech.speech_s,
            "final": self._is_stopped,
            "checkpoint": self._was_checkpoint,
            "pending": self._judge.is_pending and not self._is_stopped,
        }
        if isinstance(self._judge, Claim):
            return records.LiveVerification(**dict(verification(verdict)) | running)
        shown = candidates(self.caller, verdict.result)
        if is_kept:
            shown = (
                candidates(self.caller, verdict.result.of_named_alone()) if verdict.accepted else []
            )
        return records.LiveIdentification(**dict(identification(verdict, shown)) | running)

    def begin(self) -> None:
        """Start the claim or the search that the call was opened for."""
        search = self._attempt("identify")
        self._began_at_revision = current_revision(self._service)
        if self.config.speaker_id and not self.config.enrols:
            self.claim(self.config.speaker_id)
            return
        self._refresh()
        if self.config.identifies:
            if not self.caller.may(Permission.IDENTIFY):
                raise Forbidden(
                    "This key lacks the `identify` permission. Give `speaker_id`, or "
                    "identify=false to wait for a `claim` or `enrol` event."
                )
            self._judge = Search(search, self._speech, self._window_s)
        self._keep("live")

    def feed(self, data: bytes) -> list[Message]:
        """One message for each second of speech that `data` completes."""
        messages = []
        for second in self.audio.feed(data):
            self._speech.add(second)
            self._speech.faults.require_natural()
            messages.append(self._evaluate())
        if self.audio.duration_s - self._refreshed_at_s >= _REFRESH_S:
            self._refresh()
        return messages

    def claim(self, speaker_id: str) -> list[Message]:
        """Verify from now on, starting with what was just heard. Each claim is an attempt."""
        self.caller.require(Permission.VERIFY)
        self.config.refuse_unless_allowed(speaker_id)
        self._refresh(follow=False)
        speaker, earlier = find_speaker(self._service, self.caller, speaker_id), self._judge
        if (
            isinstance(earlier, Claim)
            and earlier.subject.key == speaker.key
            and earlier.tracker.state is not ClaimState.OVER
        ):
            return [self._repeat()] if self._speech.n_seconds else []
        self._judge = None
        if earlier:
            earlier.attempt.abandon()
        attempt = self._attempt("verify", speaker)
        self._judge = Claim(attempt, self._speech, self._window_s, self._accepted_until)
        self._keep("live")
        return [self._evaluate()] if self._speech.n_seconds else []

    def enrol(
        self, speaker_id: str | None, details: Mapping[str, Any], force: bool = False
    ) -> list[Message]:
        """Enrol a new speaker from the latest speech."""
        service, caller = self._service, self.caller
        caller.require(Permission.ENROL)
        if self.config.enrols:
            speaker_id = speaker_id or self.config.speaker_id
        self.config.refuse_unless_allowed(speaker_id)
        if isinstance(caller, TicketHolder):
            if details:
                raise Forbidden("A ticket fixes the speaker's details. Give them to /tickets.")
            details = self.config.details
        self._refresh()

        def latest_speech() -> list[Recording]:
            self._require_speech(service.settings.min_enrol_seconds)
            recording = self._speech.last(self._enrol_s).recording
            evidence_of([recording.speech]).require_natural()
            return [recording]

        audio = enrolment.EnrolmentAudio(latest_speech, force, self._began_at_revision)
        enrolled = enrolment.enrol(service, caller, speaker_id, details, audio)
        self._enrolled = find_speaker(service, caller, enrolled.speaker_id)
        self._keep("live")
        return [records.LiveEnrolment(**dict(enrolled), call_id=self.config.call_id)]

    def stop(self) -> list[Message]:
        """The final answer, which is the next checkpoint brought forward."""
        for second in self.audio.finish():
            self._speech.add(second)
        is_due = self.config.enrols and not self._enrolled
        messages = self.enrol(None, {}) if is_due else []
        if self._judge:
            self._require_speech(self._service.settings.min_verify_seconds)
        messages.append(self._evaluate(is_final=True))
        self.close()
        return messages

    def hang_up(self) -> None:
        """End a call whose caller has gone. After a score, that is a `stop`."""
        error_code = None
        try:
            if self.decision() and not self._is_stopped:
                self.stop()
        except VoxprintError as error:
            error_code = error.code
        finally:
            self.close(error_code)

    def close(self, error_code: str | None = None) -> None:
        """Complete the audit trail and the record, with no further score."""
        if self._is_closed:
            return
        self._is_closed = self._is_stopped = True
        try:
            if self._judge:
                self._judge.attempt.abandon()
        finally:
            self._keep("ended", error_code)

    def _attempt(self, action: str, *claimed: Speaker) -> Attempt:
        config = self.config
        return Attempt(self._service, self.caller, action, config.options, claimed, config.call_id)

    def _evaluate(self, is_final: bool = False) -> Message:
        self._refresh()
        if self._judge and self._speech.speech_s >= self._service.settings.min_verify_seconds:
            self._was_checkpoint = self._judge.evaluate(is_final)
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
        return self.decision() or records.Listening(
            call_id=self.config.call_id,
            final=self._is_stopped,
            speech_seconds=self._speech.speech_s,
        )

    def _refresh(self, follow: bool = True) -> None:
        self._refreshed_at_s = self.audio.duration_s
        with self._service.database.read() as session:
            self.caller.require_valid(session)
        if follow and self._judge:
            self._judge.refresh()

    def _keep(self, status: Literal["live", "ended"], error_code: str | None = None) -> None:
        call = records.CallResult(
            call_id=self.config.call_id,
            status=status,
            result=self.decision(is_kept=True),
            enrolled_speaker_id=self._enrolled.speaker_id if self._enrolled else None,
            error=error_code,
        )
        if error_code in (Unavailable.code, INTERNAL_ERROR):
            call = records.cut_off(call, error_code)
        about = (self._judge.subject if self._judge else None), self._enrolled
        records.keep_call(self._service, self.caller, call, list(filter(None, about)))

    def _require_speech(self, needed_s: float) -> None:
        self._speech.faults.require_natural()
        with explaining_shortage(self.audio.opening):
            if not self._speech.n_seconds:
                raise NoSpeech(
                    f"No speech was found in {self.audio.duration_s:.1f} s of audio. Check the "
                    "microphone, and that `encoding` and `sample_rate` describe what is sent."
                )
            require_speech(self._speech.speech_s, needed_s)
