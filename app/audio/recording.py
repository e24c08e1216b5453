"""From an upload to one person's speech, its quality and where it lay."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.audio import quality
from app.audio.band import band_of, telephone_filter
from app.audio.channels import check_one_voice, choose_channel, one_side
from app.audio.decoding import AudioSource, read_windows
from app.audio.frames import Frames, StreamingVad, scan
from app.audio.pcm import as_floats
from app.audio.quality import Quality
from app.audio.spectrum import FRAME_S, FRAME_SIZE
from app.audio.speech import SAMPLE_RATE_HZ, Band, Speech, at_standard_level
from app.audio.vad import CONTEXT_FRAMES
from app.errors import NoSpeech

#: The least that models can measure. Less counts as none.
MIN_SPEECH_FRAMES = 5
_WINDOW_S = 20.0


@dataclass(frozen=True)
class Recording:
    """Times count from the start of the file or call."""

    speech: Speech
    quality: Quality
    segments: list[tuple[float, float]]  # (start_s, end_s) of each piece of `speech`
    duration_s: float  # how far the audio was read
    is_cut_short: bool = False  # the limit on speech was reached

    @property
    def start_seconds(self) -> float:
        return self.segments[0][0]

    @property
    def end_seconds(self) -> float:
        return self.segments[-1][1]

    def time_after(self, speech_s: float) -> float:
        """The time by which it has given so much speech."""
        for start_s, end_s in self.segments:
            if speech_s <= end_s - start_s:
                return start_s + speech_s
            speech_s -= end_s - start_s
        return self.end_seconds

    def after(self, speech_s: float) -> Recording:
        """Without its first `speech_s` of speech."""
        n_frames = round(speech_s / FRAME_S)
        samples = at_standard_level(self.speech.samples[n_frames * FRAME_SIZE :])
        speech, cut_s = (
            Speech(samples, self.speech.band),
            round(self.time_after(n_frames * FRAME_S), 3),
        )
        return replace(
            self,
            speech=speech,
            quality=replace(self.quality, speech_seconds=speech.seconds),
            segments=[(max(start, cut_s), end) for start, end in self.segments if end > cut_s],
        )


@dataclass(frozen=True)
class Excerpt:
    """Frames with speech in them, which can still be cut or joined before a band is chosen."""

    frames: Frames
    duration_s: float  # how far the audio was read
    offset_s: float = 0.0  # where frame 0 lies
    surroundings: Floats | None = None  # the voice power around, if `frames` holds no pauses
    is_cut_short: bool = False

    @classmethod
    def join(cls, parts: Sequence[Excerpt]) -> Excerpt:
        """Consecutive parts of one call or file as one."""
        return replace(parts[-1], frames=Frames.join([part.frames for part in parts]))

    @property
    def speech_s(self) -> float:
        return self.frames.n_speech * FRAME_S

    def first(self, speech_s: float) -> Excerpt:
        """Up to where it has given so much speech."""
        if self.frames.n_speech < (n_frames := _n_frames(speech_s)):
            return self
        return replace(self, frames=self.frames.split(n_frames)[0], is_cut_short=True)

    def recording(self, band: Band | None = None) -> Recording:
        """Its speech, in the band that its own frames show unless one is given."""
        whole = recording_of(self.frames, self.duration_s, self.offset_s, band, self.surroundings)
        return replace(whole, is_cut_short=self.is_cut_short)


def extract_speech(source: AudioSource, *, max_speech_s: float, max_duration_s: float) -> Recording:
    """The first `max_speech_s` of speech. The caller decides how little is too little."""
    return read_excerpt(source, max_speech_s, max_duration_s).recording()


def read_excerpt(source: AudioSource, max_speech_s: float, max_duration_s: float) -> Excerpt:
    """Read until there is `max_speech_s` of speech. Raises `NoSpeech` if there is none."""
    windows: list[list[Frames]] = []
    n_speech, duration_s = np.zeros(1, int), 0.0
    for channels, duration_s in _scan_source(source, _WINDOW_S, max_duration_s):  # noqa: B007
        windows.append(channels)
        n_speech = n_speech + np.array([channel.n_speech for channel in channels])
        if np.max(n_speech) >= _n_frames(max_speech_s):
            break
    offset_s = source.start_seconds or 0.0
    if np.max(n_speech) < MIN_SPEECH_FRAMES:
        raise _no_speech(max(duration_s - offset_s, 0), source.channel)
    is_cut_short = bool(np.max(n_speech) >= _n_frames(max_speech_s))
    frames = choose_channel(_by_channel(windows))
    return Excerpt(frames, duration_s, offset_s, is_cut_short=is_cut_short).first(max_speech_s)


def extract_speech_from_samples(samples: Floats) -> Recording:
    """`extract_speech` for mono samples at 16 kHz, without limits."""
    return recording_of(scan(as_floats(samples)), len(samples) / SAMPLE_RATE_HZ)


def speech_in(samples: Floats) -> Speech:
    """The speech in mono samples at 16 kHz, or the whole clip if it has none."""
    samples = as_floats(samples)
    frames = scan(samples)
    if frames.n_speech >= MIN_SPEECH_FRAMES:
        samples = frames.speech_samples.ravel()
    else:
        samples = np.pad(samples, (0, max(MIN_SPEECH_FRAMES * FRAME_SIZE - len(samples), 0)))
    return _as_speech(samples, band_of(frames))


def extract_windows(
    source: AudioSource, *, window_s: float, max_duration_s: float
) -> Iterator[Recording]:
    """Go through a whole recording in windows of `window_s`, leaving out those without speech."""
    window_frames = _n_frames(window_s)
    scan_s = window_frames * FRAME_S * max(_WINDOW_S // window_s, 1)
    offset_s, duration_s = source.start_seconds or 0.0, 0.0
    history: list[list[Frames]] = []
    is_silent = True
    for channels, duration_s in _scan_source(source, scan_s, max_duration_s, n_ahead=0):
        # Two people who take long turns show only over the whole recording.
        history.append(
            [replace(c, speech_samples=c.speech_samples[:, :0].copy()) for c in channels]
        )
        chosen = choose_channel(channels)
        band, window_numbers = band_of(chosen), chosen.numbers // window_frames
        for number in np.unique(window_numbers):
            frames = chosen.select(window_numbers == number)
            if frames.n_speech >= MIN_SPEECH_FRAMES:
                is_silent = False
                yield recording_of(frames, duration_s, offset_s, band, chosen.power("voice"))
    if is_silent:
        raise _no_speech(max(duration_s - offset_s, 0), source.channel)
    check_one_voice(_by_channel(history))


def recording_of(
    frames: Frames,
    duration_s: float,
    offset_s: float = 0.0,
    band: Band | None = None,
    surroundings: Floats | None = None,
) -> Recording:
    """Gather the speech of `frames`, whose frame 0 lies at `offset_s`."""
    if frames.n_speech < MIN_SPEECH_FRAMES:
        raise _no_speech(duration_s - offset_s)
    samples = frames.speech_samples.ravel()
    speech = _as_speech(samples, band or band_of(frames))
    snr_db, clipping = (
        round(quality.snr_db(frames, surroundings), 1),
        round(quality.clipping(samples), 4),
    )
    return Recording(
        speech,
        Quality(speech.seconds, snr_db, clipping, speech.band),
        _segments(frames, offset_s),
        duration_s,
    )


def _as_speech(samples: Floats, band: Band) -> Speech:
    samples = samples - samples.mean()
    if band == Band.NARROW:
        samples = telephone_filter(samples)
    return Speech(at_standard_level(samples), band)


def _scan_source(
    source: AudioSource, window_s: float, max_duration_s: float, n_ahead: int = CONTEXT_FRAMES
) -> Iterator[tuple[list[Frames], float]]:
    """Each window's frames on the chosen channel or on all, and the time that was reached."""
    windows = read_windows(source, window_s, max_duration_s)
    window = next(windows, None)
    vads = [] if window is None else [StreamingVad(n_ahead) for _ in window]
    n_samples = round((source.start_seconds or 0.0) * SAMPLE_RATE_HZ)
    while window is not None:
        following = next(windows, None)
        n_samples += window.shape[1]
        channels = [s.feed(row, following is None) for s, row in zip(vads, window, strict=True)]
        if source.channel is not None:
            channels = [one_side(channels, source.channel)]
        yield channels, n_samples / SAMPLE_RATE_HZ
        window = following


def _by_channel(windows: Sequence[Sequence[Frames]]) -> list[Frames]:
    return [Frames.join(parts) for parts in zip(*windows, strict=True)]


def _segments(frames: Frames, offset_s: float) -> list[tuple[float, float]]:
    numbers = frames.numbers[frames.is_speech]
    breaks = np.flatnonzero(np.diff(numbers) > 1)
    starts, ends = [numbers[0], *numbers[breaks + 1]], [*numbers[breaks], numbers[-1]]
    return [
        (round(offset_s + int(start) * FRAME_S, 3), round(offset_s + int(end + 1) * FRAME_S, 3))
        for start, end in zip(starts, ends, strict=True)
    ]


def _n_frames(speech_s: float) -> int:
    return max(round(speech_s / FRAME_S), MIN_SPEECH_FRAMES)


def _no_speech(duration_s: float, channel: int | None = None) -> NoSpeech:
    advice = "Send a recording of someone talking, and check that the right microphone is on."
    if channel is not None:
        advice = (
            f"Channel {channel} is silent, or holds only a faint copy of another. Check the "
            "recording and `channel`."
        )
    return NoSpeech(f"No speech was found in {duration_s:.1f} s of audio. {advice}", duration_s)
