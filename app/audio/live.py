"""A live call: headerless bytes in, an excerpt out for each second of speech."""

import io

import numpy as np

from app.audio.decoding import AudioSource, Resampler
from app.audio.frames import Frames, StreamingVad
from app.audio.pcm import PcmFormat
from app.audio.recording import MIN_SPEECH_FRAMES, Excerpt

_BLOCK_S = 0.5
_AHEAD_FRAMES = 15
_SPEECH_FRAMES = 50
_NOISE_FRAMES = 500
_FIRST_BYTES = 400_000


class LiveAudio:
    """Work per second and memory are constant, however long the call. One thread at a time."""

    def __init__(self, encoding: str, sample_rate_hz: int) -> None:
        self._pcm = PcmFormat(encoding, sample_rate_hz)
        self._block_bytes = round(_BLOCK_S * sample_rate_hz) * self._pcm.bytes_per_sample
        self._bytes, self._first_bytes = bytearray(), bytearray()
        self._n_samples = 0
        self._resampler = Resampler(sample_rate_hz)
        self._vad = StreamingVad(_AHEAD_FRAMES)
        self._pending: list[Frames] = []
        self._recent_power = np.zeros(0, np.float32)

    @property
    def duration_s(self) -> float:
        """Audio received so far, speech or not."""
        n_waiting = len(self._bytes) // self._pcm.bytes_per_sample
        return (self._n_samples + n_waiting) / self._pcm.sample_rate_hz

    @property
    def opening(self) -> AudioSource:
        """The first seconds as a file, in which to look for the cause if no speech is found."""
        pcm, file = self._pcm, io.BytesIO(self._first_bytes)
        return AudioSource(file, encoding=pcm.encoding, sample_rate_hz=pcm.sample_rate_hz)

    def feed(self, data: bytes) -> list[Excerpt]:
        """Take any number of bytes; most calls only store them."""
        self._bytes += data
        self._first_bytes += data[: _FIRST_BYTES - len(self._first_bytes)]
        seconds = []
        while len(self._bytes) >= self._block_bytes:
            seconds += self._scan_block(is_last=False)
        return seconds

    def finish(self) -> list[Excerpt]:
        """The speech that is left at the end of the call. Feed nothing afterwards."""
        return self._scan_block(is_last=True)

    def _scan_block(self, is_last: bool) -> list[Excerpt]:
        samples = self._pcm.decode(bytes(self._bytes[: self._block_bytes]))
        del self._bytes[: self._block_bytes]
        self._n_samples += len(samples)
        samples = self._resampler.feed(samples[None], is_last)[0]
        new = self._vad.feed(samples, is_last)
        self._recent_power = np.append(self._recent_power, new.power("voice"))[-_NOISE_FRAMES:]
        frames = Frames.join([*self._pending, new.select(new.is_speech)])
        seconds = []
        while frames.n_speech >= (MIN_SPEECH_FRAMES if is_last else _SPEECH_FRAMES):
            second, frames = frames.split(_SPEECH_FRAMES)
            seconds.append(Excerpt(second, self.duration_s, surroundings=self._recent_power))
        self._pending = [frames]
        return seconds
