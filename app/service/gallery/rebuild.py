"""Deriving voiceprints from samples, at enrolment and when a model is new to a speaker."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter

from app.audio.packing import unpack
from app.audio.speech import Band, Speech
from app.errors import EnrolmentNeeded, SpeakerNotFound
from app.pacing import give_way
from app.scoring.bands import assess_bands, measure_bands, merge
from app.scoring.scorer import Scorer, assessor_fingerprint
from app.scoring.statistics import SufficientStats
from app.service.context import ServedModel, Service
from app.store import samples, speakers, voiceprints
from app.store.database import Session
from app.store.speakers import Speaker
from app.store.voiceprints import Voiceprints


def measure_sample(service: Service, speech: Speech) -> dict[str, dict[Band, SufficientStats]]:
    """All that is stored for a new sample's voiceprints, by fingerprint."""
    measurers = ChainMap(*map(_measurers, service.builders.values()))
    measured = {}
    for fingerprint, measure in measurers.items():
        give_way()
        measured[fingerprint] = measure(speech)
    return measured


def built_from(builder: Scorer, measured: Sequence[Mapping[Band, SufficientStats]]) -> Voiceprints:
    """A speaker's voiceprint in each band, from the statistics of their samples."""
    return {band: builder.voiceprint(total) for band, total in merge(measured).items()}


def derive(session: Session, builder: Scorer, speaker_key: int) -> bool:
    """Store a speaker's voiceprints of one model, unless a sample has yet to be measured."""
    measured = samples.measured(session, speaker_key, builder.statistics_fingerprint)
    if not measured or _unmeasured(session, builder, speaker_key):
        return False
    for key, assessed in samples.measured(session, speaker_key, assessor_fingerprint()).items():
        for band, each in measured.get(key, {}).items():
            measured[key][band] = replace(each, degradation=assessed[band].statistics)
    built = built_from(builder, list(measured.values()))
    voiceprints.insert(session, builder.fingerprint, {speaker_key: built})
    return True


def derive_afresh(service: Service, session: Session, speaker_key: int) -> None:
    """Replace a speaker's voiceprints of every model, after their samples changed."""
    voiceprints.remove_all(session, speaker_key)
    for builder in service.builders.values():
        derive(session, builder, speaker_key)


def rebuild(service: Service, model: ServedModel, speaker_key: int) -> None:
    """Build a missing voiceprint from stored statistics, and from kept speech where they lack.

    Safe to race with anything, itself included.
    """
    database, builder = service.database, model.builder
    with database.read() as session:
        lacking = _unmeasured(session, builder, speaker_key)
    fresh: dict[tuple[int, str], dict[Band, SufficientStats]] = {}
    for key, pairs in groupby(sorted(lacking), itemgetter(0)):
        with database.read() as session:
            kept = samples.kept_speech(session, key)
        if kept:
            speech = unpack(*kept)
            fresh |= {pair: _measurers(builder)[pair[1]](speech) for pair in pairs}
    with database.write() as session:
        for speaker in speakers.lock(session, [speaker_key]):
            if voiceprints.load(session, model.fingerprint, [speaker_key]):
                return
            wanted = _unmeasured(session, builder, speaker_key)
            for pair in wanted & fresh.keys():
                samples.insert_measurements(session, *pair, fresh[pair])
            if derive(session, builder, speaker_key):
                speakers.save(session, speaker)
            elif not wanted:
                model.backlog.unbuildable.add(speaker_key)


def voiceprints_of(
    service: Service, model: ServedModel, people: Sequence[Speaker]
) -> dict[Speaker, Voiceprints]:
    """Named speakers' voiceprints, built now if they are missing."""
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
    return {person: found[person.key] for person in people}


def _measurers(builder: Scorer) -> dict[str, Callable[[Speech], dict[Band, SufficientStats]]]:
    """What a model's voiceprints are made from, by the fingerprint that each is stored under."""
    return {
        builder.statistics_fingerprint: partial(measure_bands, builder),
        assessor_fingerprint(): assess_bands,
    }


def _unmeasured(session: Session, builder: Scorer, speaker_key: int) -> set[tuple[int, str]]:
    """Sample key and fingerprint of each measurement that kept speech has yet to give."""
    return {
        (key, fingerprint)
        for fingerprint in _measurers(builder)
        for key in samples.unmeasured(session, speaker_key, fingerprint)
    }
