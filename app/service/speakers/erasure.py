"""Deleting speakers and samples, so that nothing of them is left on disk or in memory."""

from collections.abc import Iterable
from contextlib import suppress

from app.errors import InvalidRequest, NotFound, Unavailable
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.gallery.rebuild import derive_afresh
from app.service.speakers.directory import find_speaker, hold, not_found
from app.store import accepted_audio, answers, samples, speakers
from app.store.database import Session
from app.store.speakers import Speaker

_EXPIRY = Caller("expiry")
_EXPIRED_PER_TURN = 200


def delete_speaker(service: Service, caller: Caller, speaker_id: str) -> None:
    """Erase a speaker, and stop any enrolment that is running under their id."""
    with caller.writing(service.database) as session:
        existed = speakers.erase(session, speaker_id, caller.group)
        if existed:
            caller.record(session, "delete", speaker_id)
    if not existed:
        raise not_found(speaker_id, caller.group)
    wipe_remains(service)


def delete_sample(service: Service, caller: Caller, speaker_id: str, sample_id: str) -> None:
    """Erase one sample, and remake the voiceprints without it."""
    speaker = find_speaker(service, caller, speaker_id)
    with caller.writing(service.database) as session:
        speaker = hold(session, caller, speaker)
        owned = samples.of_speakers(session, [speaker.key])[speaker.key]
        if sample_id not in (str(sample.key) for sample in owned):
            raise NotFound(f"The speaker {speaker_id!r} has no sample {sample_id!r}.")
        if len(owned) == 1:
            raise InvalidRequest(
                "This is the speaker's only sample. Add another first, or delete the speaker."
            )
        retire_samples(service, session, speaker, [int(sample_id)])
        derive_afresh(service, session, speaker.key)
        speakers.save(session, speaker)
        caller.record(session, "delete_sample", speaker_id, subject=sample_id)
    wipe_remains(service)


def retire_samples(
    service: Service, session: Session, speaker: Speaker, sample_keys: Iterable[int]
) -> None:
    """Remove samples of a locked speaker, perhaps because they leaked or were someone else's.

    Their audio stays used up, and answers that rested on them are not given again.
    """
    settings, by_key = service.settings, samples.audio_fingerprints(session, speaker.key)
    for key in sample_keys:
        if settings.reject_reused_audio:
            accepted_audio.append(session, speaker.key, by_key[key], settings.reuse_history)
        samples.remove(session, key)
    answers.remove_retries_about(session, speaker.key)


def erase_expired(service: Service, speaker_id: str | None = None) -> bool:
    """Erase some speakers whose date has passed, or only this one. False if there were none."""
    with service.database.read() as session:
        if not speakers.has_expired(session, speaker_id):
            return False
    with service.database.write() as session:
        erased_ids = speakers.erase_expired(session, speaker_id, _EXPIRED_PER_TURN)
        for erased_id in erased_ids:
            _EXPIRY.record(session, "expire", erased_id)
    wipe_remains(service)
    return bool(erased_ids)


def finish_erasures(service: Service) -> None:
    """Drop deleted voices from SQLite's log, and from this process's memory."""
    if service.needs_scrub.is_set():
        _scrub(service)
    _update_caches(service)


def wipe_remains(service: Service) -> None:
    """Clear what a committed deletion left in SQLite's log and in memory, or leave it to upkeep."""
    _scrub(service)
    with suppress(Unavailable):
        _update_caches(service)


def _scrub(service: Service) -> None:
    service.needs_scrub.clear()
    with suppress(Unavailable):
        if service.database.engine.scrub():
            return
    service.needs_scrub.set()


def _update_caches(service: Service) -> None:
    for model in service.models.values():
        for cache in list(model.caches.values()):
            cache.catch_up()
