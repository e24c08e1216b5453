"""Keeps a recording that opens every call out of voiceprints.

An announcement is audio with which two recordings begin before they go on differently. It is cut
from the new one, and from the stored sample that brought it before anyone could know.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.audio import reuse
from app.audio.packing import pack, unpack
from app.audio.recording import Recording
from app.audio.speech import SAMPLE_RATE_HZ, Speech, at_standard_level
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.gallery.rebuild import derive_afresh, measure_sample
from app.service.speakers.erasure import wipe_remains
from app.store import openings, samples, speakers
from app.store.openings import Opening
from app.store.speakers import Speaker

# Less cannot hold both an announcement and a caller.
_LEAST_SPEECH_S = 3.0
# The end of a shared stretch is found to within a syllable.
_MARGIN_S = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Screened:
    """A recording without its announcement. `opening` is how it began, if that is worth keeping."""

    recording: Recording
    audio_fingerprint: bytes
    opening: Opening | None = None


def screen(
    service: Service, caller: Caller, group: str | None, recordings: Sequence[Screened]
) -> list[Screened]:
    """Compare the recordings with one another, and with the group's latest enrolments."""
    with service.database.read() as session:
        stored = openings.of_group(session, group)
    new = [
        Opening(reuse.opening_of(each.audio_fingerprint), is_in_sample=False) for each in recordings
    ]
    screened = []
    for each, opening in zip(recordings, new, strict=True):
        if each.recording.speech.seconds < _LEAST_SPEECH_S:
            screened.append(each)
            continue
        cut_s = 0.0
        for other in stored + new:
            if other is not opening and (
                shared := reuse.shared_start(opening.audio_fingerprint, other.audio_fingerprint)
            ):
                cut_s = max(cut_s, shared[0] + _MARGIN_S)
                if other.is_in_sample:
                    _cut_from_sample(service, caller, other, shared[1] + _MARGIN_S)
        if cut_s:
            recording = each.recording.after(cut_s)
            each = Screened(recording, reuse.audio_fingerprint(recording))
        screened.append(replace(each, opening=replace(opening, is_in_sample=not cut_s)))
    return screened


def remember_refused(
    service: Service, caller: Caller, speaker: Speaker, recordings: Sequence[Screened]
) -> None:
    """Keep how refused recordings opened: if with an announcement, the next caller can enrol."""
    with caller.writing(service.database) as session:
        # A speaker who exists owns them, so that they go when the speaker is deleted.
        owners = speakers.lock(session, [speaker.key])
        if speaker.key and not owners:
            return
        for each in recordings:
            if each.opening:
                refused = Opening(
                    each.opening.audio_fingerprint, False, speaker_key=speaker.key or None
                )
                openings.append(session, speaker.group, refused)


def _cut_from_sample(service: Service, caller: Caller, opening: Opening, cut_s: float) -> None:
    assert opening.sample_key is not None and opening.speaker_key is not None
    with service.database.read() as session:
        # The speech first: if it was cut before this read, the opening says so after it.
        kept = samples.kept_speech(session, opening.sample_key)
        if opening not in openings.of_speaker(session, opening.speaker_key):
            return
    if kept is None:
        log.warning("a sample holds an announcement", extra={"sample_id": str(opening.sample_key)})
        return
    whole = unpack(*kept)
    speech = Speech(at_standard_level(whole.samples[round(cut_s * SAMPLE_RATE_HZ) :]), whole.band)
    measured = measure_sample(service, speech)
    with caller.writing(service.database) as session:
        for speaker in speakers.lock(session, [opening.speaker_key]):
            # Another request may have cut or deleted it meanwhile.
            if not caller.sees(speaker.group) or opening not in openings.of_speaker(
                session, speaker.key
            ):
                return
            owned = samples.of_speakers(session, [speaker.key])[speaker.key]
            [sample] = [each for each in owned if each.key == opening.sample_key]
            audio_fingerprint = reuse.after(
                samples.audio_fingerprints(session, speaker.key)[sample.key], cut_s
            )
            samples.remove(session, sample.key)
            sample = replace(sample, speech_seconds=round(speech.seconds, 3))
            samples.insert(session, sample, audio_fingerprint, pack(speech), measured)
            openings.append(session, speaker.group, replace(opening, is_in_sample=False))
            derive_afresh(service, session, speaker.key)
            speakers.save(session, speaker)
            caller.record(session, "cut_announcement", speaker.speaker_id, subject=str(sample.key))
    wipe_remains(service)
