"""Deriving voiceprints from samples, at enrolment and when a model is new to a speaker."""

from collections.abc import Mapping, Sequence

from app.audio.packing import unpack
from app.audio.speech import Band
from app.errors import EnrolmentNeeded, SpeakerNotFound
from app.scoring.bands import measure_bands, merge
from app.scoring.measurement import Measurement
from app.scoring.scorer import Scorer
from app.service.context import ServedModel, Service
from app.store import samples, speakers, voiceprints
from app.store.database import Session
from app.store.speakers import Speaker
from app.store.voiceprints import Voiceprints


def built_from(builder: Scorer, measured: Sequence[Mapping[Band, Measurement]]) -> Voiceprints:
    return {band: builder.voiceprint(total) for band, total in merge(measured).items()}


def derive(session: Session, builder: Scorer, speaker_key: int) -> bool:
    """Store a speaker's voiceprints of one model, unless a sample has yet to be measured."""
    measured = samples.measured(session, speaker_key, builder.fingerprint)
    if not measured or samples.unmeasured(session, speaker_key, builder.fingerprint):
        return False
    voiceprints.insert(session, builder.fingerprint, {speaker_key: built_from(builder, measured)})
    return True


def derive_afresh(service: Service, session: Session, speaker_key: int) -> None:
    """After a speaker's samples changed."""
    voiceprints.remove_all(session, speaker_key)
    for builder in service.builders.values():
        derive(session, builder, speaker_key)


def rebuild(service: Service, model: ServedModel, speaker_key: int) -> None:
    """Build a missing voiceprint from kept speech. Safe to race with anything, itself included."""
    database, fingerprint = service.database, model.fingerprint
    with database.read() as session:
        sample_keys = samples.unmeasured(session, speaker_key, fingerprint)
    fresh = {}
    for key in sample_keys:
        with database.read() as session:
            kept = samples.kept_speech(session, key)
        if kept:
            fresh[key] = measure_bands(model.builder, unpack(*kept))
    with database.write() as session:
        for speaker in speakers.lock(session, [speaker_key]):
            if voiceprints.load(session, fingerprint, [speaker_key]):
                return
            wanted = set(samples.unmeasured(session, speaker_key, fingerprint))
            for key in wanted & fresh.keys():
                samples.insert_measurements(session, key, fingerprint, fresh[key])
            if derive(session, model.builder, speaker_key):
                speakers.save(session, speaker)
            elif not wanted:
                model.backlog.unbuildable.add(speaker_key)


def voiceprints_of(
    service: Service, model: ServedModel, people: Sequence[Speaker]
) -> dict[int, Voiceprints]:
    """Named speakers' voiceprints by key, built now if they are missing."""
    with service.database.read() as session:
        found = voiceprints.load(session, model.fingerprint, [person.key for person in people])
    for person in people:
        while person.key not in found:
            rebuild(service, model, person.key)
            with service.database.read() as session:
                found |= voiceprints.load(session, model.fingerprint, [person.key])
                if not speakers.by_key(session, [person.key]):
                    raise SpeakerNotFound(f"The speaker {person.speaker_id!r} was just deleted.")
            if person.key not in found and person.key in model.backlog.unbuildable:
                raise EnrolmentNeeded(
                    f"The speaker {person.speaker_id!r} has no voiceprint of the model "
                    f"{model.name!r}, and their speech was not kept. Enrol them afresh, with "
                    "PUT on their samples."
                )
    return found
