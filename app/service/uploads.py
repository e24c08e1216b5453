"""Extracting the speech of uploads, within the configured limits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from app.audio.budget import SpeechBudget
from app.audio.decoding import AudioSource
from app.audio.naturalness import evidence_of, refuse_if_misread
from app.audio.quality import Quality
from app.audio.recording import Recording, extract_speech, read_excerpt
from app.errors import NoSpeech, NotEnoughSpeech, VoxprintError
from app.service import results
from app.settings import Settings


def extract_probe(settings: Settings, source: AudioSource, read_s: float = 0.0) -> Recording:
    """The speech to decide on. The request's earlier files took `read_s` of its limit."""
    with explaining_shortage(source):
        recording = extract_speech(
            source,
            max_speech_s=settings.max_verify_seconds,
            max_duration_s=settings.max_audio_minutes * 60 - read_s,
        )
        evidence_of([recording.speech]).require_natural()
        require_speech(recording.speech.seconds, settings.min_verify_seconds)
    return recording


def extract_enrolment(settings: Settings, sources: Sequence[AudioSource]) -> list[Recording | None]:
    """Each file of an enrolment, or None for one without speech. The files share the limits."""
    budget = SpeechBudget(settings.max_enrol_seconds)
    spoken: list[int] = []
    audio_left_s = settings.max_audio_minutes * 60
    for index, source in enumerate(sources):
        try:
            with naming_file(index, len(sources)), explaining_shortage(source):
                excerpt = read_excerpt(source, budget.most_for_next_s, audio_left_s)
        except NoSpeech as silence:
            if index == len(sources) - 1 and not spoken:
                raise
            audio_left_s -= silence.duration_s
        else:
            budget.add(excerpt)
            spoken.append(index)
            audio_left_s -= excerpt.duration_s
    recordings: list[Recording | None] = [None] * len(sources)
    for index, excerpt in zip(spoken, budget.excerpts, strict=True):
        recordings[index] = recording = excerpt.recording()
        with naming_file(index, len(sources)):
            evidence_of([recording.speech]).require_natural()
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
    """Refuse less speech than is needed."""
    if round(found_s, 3) < needed_s:
        raise NotEnoughSpeech(
            f"Found {found_s:.2f} s of speech, and {needed_s:g} s is needed. Pauses and noise do "
            "not count. Send a longer recording."
        )


def speech_span(recording: Recording) -> results.SpeechSpan:
    """What an answer says of the speech that was used."""
    return results.SpeechSpan(
        speech_seconds=round(recording.speech.seconds, 3),
        start_seconds=recording.start_seconds,
        end_seconds=recording.end_seconds,
        cut_short=recording.is_cut_short,
        quality=results.Quality.model_validate(recording.quality),
    )


def joint_span(parts: Sequence[results.SpeechSpan]) -> results.SpeechSpan:
    """Several spans as one."""
    quality = Quality.of_all([Quality(**p.quality.model_dump(exclude={"advice"})) for p in parts])
    return results.SpeechSpan(
        speech_seconds=quality.speech_seconds,
        start_seconds=parts[0].start_seconds,
        end_seconds=parts[-1].end_seconds,
        cut_short=any(part.cut_short for part in parts),
        quality=results.Quality.model_validate(quality),
    )
