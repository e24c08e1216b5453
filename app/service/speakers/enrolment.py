"""Enrolling a speaker, and adding or replacing their samples, each in one transaction."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from app.audio.recording import Recording
from app.errors import InvalidRequest, SpeakerExists, SpeakerNotFound
from app.scoring.trial import ProbeScorer
from app.service.admin.access import Caller, Permission
from app.service.context import Service
from app.service.decisions.policy import DecisionOptions, policy_for
from app.service.gallery.rebuild import built_from, derive_afresh
from app.service.gallery.search import search
from app.service.results import Candidate, Enrolment
from app.service.speakers.directory import describe, find_speaker, hold, with_details
from app.service.speakers.erasure import erase_expired, retire_samples, wipe_remains
from app.service.speakers.intake import (
    NewSample,
    prepare,
    probe_scorer_of,
    refuse_different_voice,
    refuse_repeats,
)
from app.service.uploads import joint_span, speech_span
from app.store import openings, samples, speakers, voiceprints
from app.store.database import Session
from app.store.samples import Sample
from app.store.speakers import Speaker
from app.store.tables import new_key

_MAX_SIMILAR = 5


@dataclass(frozen=True)
class EnrolmentAudio:
    """The speech that a request brings. `extract` is called once the cheap checks have passed."""

    extract: Callable[[], Sequence[Recording | None]]
    force: bool
    #: A deletion after this revision wins against the request.
    began_at_revision: int

    def recordings(self, caller: Caller) -> Sequence[Recording | None]:
        """Extract the speech of each file, or None where it has none."""
        if self.force:
            caller.require_administrator("use force")
        return self.extract()


def new_speaker(
    service: Service, caller: Caller, speaker_id: str | None, details: Mapping[str, Any]
) -> Speaker:
    """Check what can be checked before listening. The speaker has no key until they are stored."""
    speaker = with_details(caller, Speaker(0, speaker_id or str(uuid4()), time.time()), details)
    erase_expired(service, speaker.speaker_id)
    with service.database.read() as session:
        _refuse_taken_id(session, speaker)
    return speaker


def enrol(
    service: Service,
    caller: Caller,
    speaker_id: str | None,
    details: Mapping[str, Any],
    audio: EnrolmentAudio,
) -> Enrolment:
    """Store a new speaker with their samples and their voiceprint of every model."""
    speaker = new_speaker(service, caller, speaker_id, details)
    by_file = prepare(service, caller, speaker, audio.recordings(caller), [], audio.force)
    new = list(filter(None, by_file))
    similar = _similar_speakers(service, caller, speaker, probe_scorer_of(service, new))
    # Outside the transaction, which holds up every other enrolment.
    built = {
        fingerprint: built_from(
            builder, [sample.by_fingerprint[builder.statistics_fingerprint] for sample in new]
        )
        for fingerprint, builder in service.builders.items()
    }
    with caller.writing(service.database) as session:
        speaker = replace(speaker, key=speakers.reserve_keys(session)[0])
        _refuse_taken_id(session, speaker)
        _refuse_if_erased(session, speaker, audio.began_at_revision)
        speakers.insert(session, speaker)
        _store(session, speaker, new)
        for fingerprint, by_band in built.items():
            voiceprints.insert(session, fingerprint, {speaker.key: by_band})
        caller.record(session, "enrol", speaker.speaker_id, force=audio.force)
        return _answer(session, speaker, by_file, similar)


def add_samples(
    service: Service, caller: Caller, speaker_id: str, audio: EnrolmentAudio
) -> Enrolment:
    """Add samples of the same voice to a speaker, and remake their voiceprints."""
    speaker = find_speaker(service, caller, speaker_id)
    recordings = audio.recordings(caller)
    with service.database.read() as session:
        known = samples.audio_fingerprints(session, speaker.key)
    by_file = prepare(service, caller, speaker, recordings, list(known.values()), audio.force)
    new = list(filter(None, by_file))
    probe_scorer = probe_scorer_of(service, new)
    if not audio.force:
        refuse_different_voice(service, speaker, probe_scorer)
    similar = _similar_speakers(service, caller, speaker, probe_scorer)
    with caller.writing(service.database) as session:
        speaker = hold(session, caller, speaker)
        _refuse_if_erased(session, speaker, audio.began_at_revision)
        if (now_known := samples.audio_fingerprints(session, speaker.key)) != known:
            if set(known).isdisjoint(now_known):
                raise InvalidRequest(
                    "The speaker's samples were replaced while this request ran, so nothing was "
                    "added. Send it again."
                )
            refuse_repeats(
                [sample.screened.audio_fingerprint for sample in new], list(now_known.values())
            )
        subject = _store_and_derive(service, session, speaker, new)
        caller.record(session, "add_sample", speaker.speaker_id, subject=subject, force=audio.force)
        return _answer(session, speaker, by_file, similar)


def replace_samples(
    service: Service, caller: Caller, speaker_id: str, audio: EnrolmentAudio
) -> Enrolment:
    """Enrol a speaker afresh. Until the new speech has passed its checks, the old voice stays."""
    speaker = find_speaker(service, caller, speaker_id)
    by_file = prepare(service, caller, speaker, audio.recordings(caller), [], audio.force)
    new = list(filter(None, by_file))
    similar = _similar_speakers(service, caller, speaker, probe_scorer_of(service, new))
    with caller.writing(service.database) as session:
        speaker = hold(session, caller, speaker)
        _refuse_if_erased(session, speaker, audio.began_at_revision)
        old = samples.of_speakers(session, [speaker.key])[speaker.key]
        retire_samples(service, session, speaker, [sample.key for sample in old])
        subject = _store_and_derive(service, session, speaker, new)
        caller.record(
            session, "replace_samples", speaker.speaker_id, subject=subject, force=audio.force
        )
        answer = _answer(session, speaker, by_file, similar)
    wipe_remains(service)
    return answer


def _refuse_taken_id(session: Session, speaker: Speaker) -> None:
    if speakers.is_taken(session, speaker.speaker_id):
        raise SpeakerExists(
            f"The speaker {speaker.speaker_id!r} is already enrolled. Add to their samples or "
            "replace them, or choose another id."
        )


def _refuse_if_erased(session: Session, speaker: Speaker, since_revision: int) -> None:
    if speakers.was_erased_since(session, speaker, since_revision):
        raise SpeakerNotFound(
            f"The speaker {speaker.speaker_id!r} was deleted while this request ran, so nothing "
            "was stored."
        )


def _similar_speakers(
    service: Service, caller: Caller, speaker: Speaker, probe_scorer: ProbeScorer
) -> list[Candidate]:
    if not caller.may(Permission.IDENTIFY):
        return []
    ranking = search(service, service.model(), probe_scorer, caller.group, _MAX_SIMILAR + 1)
    result = ranking.judge(policy_for(service.settings, caller, DecisionOptions()))
    return [
        Candidate(speaker_id=other.speaker_id, score=result.best_first[other].score)
        for other in result.passing
        if other.key != speaker.key
    ][:_MAX_SIMILAR]


def _store(session: Session, speaker: Speaker, new: Sequence[NewSample]) -> list[int]:
    first = new_key()
    keys = list(range(first, first + len(new)))
    for key, sample in zip(keys, new, strict=True):
        speech = sample.screened.recording.speech
        row = Sample(key, speaker.key, speech.band.value, round(speech.seconds, 3), time.time())
        samples.insert(
            session, row, sample.screened.audio_fingerprint, sample.speech, sample.by_fingerprint
        )
        if opening := sample.screened.opening:
            owned = replace(opening, sample_key=key, speaker_key=speaker.key)
            openings.append(session, speaker.group, owned)
    return keys


def _store_and_derive(
    service: Service, session: Session, speaker: Speaker, new: Sequence[NewSample]
) -> str:
    """For a speaker who is stored and locked. Returns the new samples' ids, for the audit trail."""
    keys = _store(session, speaker, new)
    derive_afresh(service, session, speaker.key)
    speakers.save(session, speaker)
    return ",".join(map(str, keys))


def _answer(
    session: Session,
    speaker: Speaker,
    by_file: Sequence[NewSample | None],
    similar: list[Candidate],
) -> Enrolment:
    parts = [speech_span(sample.screened.recording) if sample else None for sample in by_file]
    return Enrolment(
        **dict(describe(session, speaker)[0]),
        quality=joint_span([part for part in parts if part]).quality,
        heard=parts,
        similar_speakers=similar,
    )
