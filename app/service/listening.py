"""Hearing uploads within the configured limits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from app.audio.decoding import AudioSource
from app.audio.quality import Quality
from app.audio.recording import Recording, hear
from app.errors import NoSpeech, NotEnoughSpeech, VoxprintError
from app.service import results
from app.settings import Settings


def hear_probe(settings: Settings, source: AudioSource, read_s: float = 0.0) -> Recording:
    """`read_s` is how much audio the request's earlier files took of its limit."""
    recording = hear(
        source,
        max_speech_s=settings.max_verify_seconds,
        max_duration_s=settings.max_audio_minutes * 60 - read_s,
    )
    require_speech(recording.speech.seconds, settings.min_verify_seconds)
    return recording


def hear_enrolment(settings: Settings, sources: Sequence[AudioSource]) -> list[Recording | None]:
    """Each file of an enrolment, or None for one without speech. The files share the limits."""
    recordings: list[Recording | None] = []
    speech_left_s, audio_left_s = settings.max_enrol_seconds, settings.max_audio_minutes * 60
    for index, source in enumerate(sources):
        share_s = speech_left_s / (len(sources) - index)
        try:
            with naming_file(index, len(sources)):
                recording = hear(source, max_speech_s=share_s, max_duration_s=audio_left_s)
        except NoSpeech as silence:
            if index == len(sources) - 1 and not any(recordings):
                raise
            recordings.append(None)
            audio_left_s -= silence.duration_s
        else:
            recordings.append(recording)
            speech_left_s -= recording.speech.seconds
            audio_left_s -= recording.duration_s
    return recordings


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
    return _heard(recording.quality, recording.start_seconds, recording.end_seconds)


def heard_together(parts: Sequence[results.Heard]) -> results.Heard:
    qualities = [Quality(**part.quality.model_dump(exclude={"advice"})) for part in parts]
    return _heard(Quality.of_all(qualities), parts[0].start_seconds, parts[-1].end_seconds)


def _heard(quality: Quality, start_s: float, end_s: float) -> results.Heard:
    return results.Heard(
        speech_seconds=round(quality.speech_seconds, 3),
        start_seconds=start_s,
        end_seconds=end_s,
        quality=results.Quality.model_validate(quality),
    )
