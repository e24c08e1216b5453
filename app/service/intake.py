"""Turning recordings into samples, and the checks that protect a voiceprint from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.audio import reuse
from app.audio.packing import pack
from app.audio.recording import Recording
from app.audio.speech import Band, shared_band
from app.errors import DifferentVoice, DuplicateSample, InvalidRequest, MixedVoices
from app.scoring.bands import measure_bands, merge
from app.scoring.consistency import has_mixed_voices, is_different_voice
from app.scoring.measurement import Measurement
from app.service.context import Service
from app.service.listening import naming_file, require_speech
from app.service.matching import Prober
from app.service.rebuilding import voiceprints_of
from app.store.speakers import Speaker

MAX_SAMPLES = 200


@dataclass(frozen=True)
class NewSample:
    """All that is stored of one recording, worked out before the transaction begins."""

    recording: Recording
    trace: bytes
    speech: bytes | None
    by_fingerprint: dict[str, dict[Band, Measurement]]


def prepare(
    service: Service,
    recordings: Sequence[Recording | None],
    least_speech_s: float,
    known_traces: list[bytes],
    force: bool,
) -> list[NewSample]:
    spoken = [recording for recording in recordings if recording]
    require_speech(sum(recording.speech.seconds for recording in spoken), least_speech_s)
    traces: list[bytes] = []
    for index, recording in enumerate(recordings):
        if recording:
            with naming_file(index, len(recordings)):
                traces.append(reuse.trace(recording))
                refuse_repeats(traces[-1:], known_traces + traces[:-1])
    if not force and has_mixed_voices(service.model().scorer(), [each.speech for each in spoken]):
        raise MixedVoices(
            "This sounds like more than one person. Send one person's speech, or pick it out with "
            "channel, start_seconds and end_seconds. The administrator can send force=true."
        )
    return [
        NewSample(
            recording,
            trace,
            pack(recording.speech) if service.settings.keep_audio else None,
            {name: measure_bands(b, recording.speech) for name, b in service.builders.items()},
        )
        for recording, trace in zip(spoken, traces, strict=True)
    ]


def refuse_repeats(traces: list[bytes], known: list[bytes]) -> None:
    if len(known) + len(traces) > MAX_SAMPLES:
        raise InvalidRequest(
            f"A speaker can have {MAX_SAMPLES} samples, and this would make "
            f"{len(known) + len(traces)}. Delete some first."
        )
    if known and any(reuse.is_duplicate(trace, known) for trace in traces):
        raise DuplicateSample(
            "This audio repeats a sample that the speaker has, or another file of the request. "
            "It would add nothing: send a new recording."
        )


def refuse_different_voice(service: Service, speaker: Speaker, prober: Prober) -> None:
    match = prober.match(voiceprints_of(service, service.model(), [speaker]))[speaker.key]
    if is_different_voice(prober.scorer, match.probe, match.voiceprint):
        raise DifferentVoice(
            f"This does not sound like the speaker {speaker.speaker_id!r}. Check the id and the "
            "recording. The administrator can send force=true."
        )


def prober_of(service: Service, new: Sequence[NewSample]) -> Prober:
    """The new speech as a whole, under the default model."""
    model = service.model()
    totals = merge(sample.by_fingerprint[model.fingerprint] for sample in new)
    band = shared_band(sample.recording.speech.band for sample in new)
    return Prober(model.scorer(), band, totals.__getitem__)
