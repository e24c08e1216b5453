"""Turning recordings into samples, and the checks that protect a voiceprint from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.audio import reuse
from app.audio.packing import pack
from app.audio.recording import Recording
from app.audio.speech import Band, shared_band
from app.errors import DifferentVoice, DuplicateSample, InvalidRequest, MixedVoices
from app.pacing import give_way
from app.scoring.bands import merge
from app.scoring.consistency import has_mixed_voices, is_different_voice
from app.scoring.statistics import SufficientStats
from app.scoring.trial import ProbeScorer
from app.service.admin.access import Caller
from app.service.context import Service
from app.service.gallery.rebuild import measure_sample, voiceprints_of
from app.service.speakers.announcements import Screened, remember_refused, screen
from app.service.uploads import naming_file, require_speech
from app.store.speakers import Speaker

MAX_SAMPLES = 200


@dataclass(frozen=True)
class NewSample:
    """All that is stored of one recording, worked out before the transaction begins."""

    screened: Screened
    speech: bytes | None
    by_fingerprint: dict[str, dict[Band, SufficientStats]]


def prepare(
    service: Service,
    caller: Caller,
    speaker: Speaker,
    recordings: Sequence[Recording | None],
    known_fingerprints: list[bytes],
    force: bool,
) -> list[NewSample | None]:
    """Check the recordings and make a sample of each, to join those of `known_fingerprints`."""
    settings = service.settings
    least_speech_s = (
        settings.min_verify_seconds if known_fingerprints else settings.min_enrol_seconds
    )
    indices = [index for index, recording in enumerate(recordings) if recording]
    spoken = [
        Screened(recording, reuse.audio_fingerprint(recording))
        for recording in recordings
        if recording
    ]
    if not force:
        spoken = screen(service, caller, speaker.group, spoken)
    speeches, audio_fingerprints = (
        [each.recording.speech for each in spoken],
        [each.audio_fingerprint for each in spoken],
    )
    require_speech(sum(speech.seconds for speech in speeches), least_speech_s)
    for position, index in enumerate(indices):
        with naming_file(index, len(recordings)):
            refuse_repeats(
                [audio_fingerprints[position]], known_fingerprints + audio_fingerprints[:position]
            )
    give_way()
    if not force and has_mixed_voices(service.model().scorer(), speeches):
        remember_refused(service, caller, speaker, spoken)
        raise MixedVoices(
            "This sounds like more than one person. Send one person's speech, or pick it out with "
            "channel, start_seconds and end_seconds. The administrator can send force=true."
        )
    new = {
        index: NewSample(
            each, pack(speech) if settings.keep_audio else None, measure_sample(service, speech)
        )
        for index, each, speech in zip(indices, spoken, speeches, strict=True)
    }
    return [new.get(index) for index in range(len(recordings))]


def refuse_repeats(audio_fingerprints: list[bytes], known: list[bytes]) -> None:
    """Refuse audio that repeats known samples, and more samples than a speaker may have."""
    if len(known) + len(audio_fingerprints) > MAX_SAMPLES:
        raise InvalidRequest(
            f"A speaker can have {MAX_SAMPLES} samples, and this would make "
            f"{len(known) + len(audio_fingerprints)}. Delete some first."
        )
    if known and any(
        reuse.is_duplicate(audio_fingerprint, known) for audio_fingerprint in audio_fingerprints
    ):
        raise DuplicateSample(
            "This audio repeats a sample that the speaker has, or another file of the request. "
            "It would add nothing: send a new recording."
        )


def refuse_different_voice(service: Service, speaker: Speaker, probe_scorer: ProbeScorer) -> None:
    """Refuse speech that is clearly not the speaker's."""
    [trial] = probe_scorer.trials([voiceprints_of(service, service.model(), [speaker])[speaker]])
    if is_different_voice(probe_scorer.scorer, trial.probe, trial.voiceprint):
        raise DifferentVoice(
            f"This does not sound like the speaker {speaker.speaker_id!r}. Check the id and the "
            "recording. The administrator can send force=true."
        )


def probe_scorer_of(service: Service, new: Sequence[NewSample]) -> ProbeScorer:
    """The new speech as a whole, under the default model."""
    model = service.model()
    totals = merge(sample.by_fingerprint[model.builder.statistics_fingerprint] for sample in new)
    band = shared_band(sample.screened.recording.speech.band for sample in new)
    return ProbeScorer(model.scorer(), band, totals.__getitem__)
