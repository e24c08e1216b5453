"""Hearing uploads within the configured limits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from app.audio.decoding import AudioSource
from app.audio.naturalness import evidence_of, refuse_if_misread
from app.audio.quality import Quality
from app.audio.recording import Recording, hear
from app.errors import NoSpeech, NotEnoughSpeech, VoxprintError
from app.service import results
from app.settings import Settings


def hear_probe(settings: Settings, source: AudioSource, read_s: float = 0.0) -> Recording:
    """`read_s` is how much audio the request's earlier files took of its limit."""
    with explaining_shortage(source):
        recording = hear(
            source,
            max_speech_s=settings.max_verify_seconds,
            max_duration_s=settings.max_audio_minutes * 60 - read_s,
        )
        evidence_of([recording.speech]).require_natural()
        require_speech(recording.speech.seconds, settings.min_verify_seconds)
    return recording


def hear_enrolment(settings: Settings, sources: Sequence[AudioSource]) -> list[Recording | None]:
    """Each file of an enrolment, or None for one without speech. The files share the limits."""
    recordings: list[Recording | None] = []
    speech_left_s, audio_left_s = settings.max_enrol_seconds, settings.max_audio_minutes * 60
    for index, source in enumerate(sources):
        share_s = speech_left_s / (len(sources) - index)
        try:
            with naming_file(index, len(sources)), explaining_shortage(source):
                recording = hear(source, max_speech_s=share_s, max_duration_s=audio_left_s)
                evidence_of([recording.speech]).require_natural()
        except NoSpeech as silence:
            if index == len(sources) - 1 and not any(recordings):
                raise
            recordings.append(None)
            audio_left_s -= silence.duration_s
        else:
            recordings.append(recording)
            speech_left_s -= recording.speech.seconds
            audio_left_s -= recording.duration_s
    # Short files that each leave some doubt may leave none together.
    speeches = [recording.speech for recording in recordings if recording]
    evidence_of(speeches).require_natural()
    if sum(speech.seconds for speech in speeches) < settings.min_enrol_seconds:
        refuse_if_misread(sources[0])
    return recordings


@contextmanager
def explaining_shortage(source: AudioSource) -> Iterator[None]:
    """Where speech is lacking because the audio was read wrongly, say that instead."""
    try:
        yield
    except NoSpeech, NotEnoughSpeech:
        refuse_if_misread(source)
        raise


@contextmanager
def naming_file(index: int, n_files: int) -> Iterator[None]:
    """Say which of several files an error is about."""
    try:
        yield
    except VoxprintError as error:
        if n_files > 1:
            error.args = (f"File {index + 1} of {n_files}: {error}",)
        raise


def require_speech(found_s: float, needed_s: float) -> None:
    if round(found_s, 3) < needed_s:
        raise NotEnoughSpeech(
            f"Found {found_s:.2f} s of speech, and {needed_s:g} s is needed. Pauses and noise do "
            "not count. Send a longer recording."
        )


def heard(recording: Recording) -> results.Heard:
    return results.Heard(
        speech_seconds=round(recording.speech.seconds, 3),
        start_seconds=recording.start_seconds,
        end_seconds=recording.end_seconds,
        cut_short=recording.is_cut_short,
        quality=results.Quality.model_validate(recording.quality),
    )


def heard_together(parts: Sequence[results.Heard]) -> results.Heard:
    quality = Quality.of_all([Quality(**p.quality.model_dump(exclude={"advice"})) for p in parts])
    return results.Heard(
        speech_seconds=quality.speech_seconds,
        start_seconds=parts[0].start_seconds,
        end_seconds=parts[-1].end_seconds,
        cut_short=any(part.cut_short for part in parts),
        quality=results.Quality.model_validate(quality),
    )
