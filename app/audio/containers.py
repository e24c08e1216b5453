"""Audio files through PyAV, recognised from their bytes and able to open nothing else."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer

from app.audio import wav
from app.audio.joined import part_ranges
from app.audio.pcm import MAX_SAMPLE_RATE_HZ, MIN_SAMPLE_RATE_HZ
from app.errors import TooLarge, UnreadableAudio

MAX_CHANNELS = 8
_MAX_DAMAGED_PACKETS = 200
# Bounds the work that a small file can cause. Speech codecs stay under 200 samples a byte.
_FREE_VALUES = 60_000_000
_MAX_VALUES_PER_BYTE = 1000
_OPTIONS = {
    # Playlists and scripts (hls, concat, dash) are absent, and could open nothing if present.
    "format_whitelist": "wav,w64,flac,mp3,ogg,matroska,mov,aac,amr,aiff,au,caf,nistsphere,asf",
    "protocol_whitelist": "none",
    # Frames describe themselves, so probing needs to decode nothing, least of all video.
    "codec_whitelist": "none",
    "probesize": "32",
    "max_probe_packets": "1",
}
# Bytes in a packet; the first is searched for other codecs, slowly. Other demuxers warn of it.
_WAV_OPTIONS = _OPTIONS | {"max_size": "8192"}
_WAV_SIGNATURES = (b"RIFF", b"RIFX", b"RF64")
_SIGNATURES = (
    *(*_WAV_SIGNATURES, b"riff", b"FORM", b".snd", b"NIST_1A", b"caff"),
    *(b"fLaC", b"OggS", b"\x1aE\xdf\xa3", b"#!AMR"),
)
_WHAT_TO_SEND = (
    "Send a WAV, FLAC, MP3, Ogg, WebM, MP4, M4A, AMR, AIFF or SPHERE file. "
    "For headerless PCM, mu-law or A-law, also give encoding and sample_rate."
)


class _View:
    """A reader with its own position and no name, which FFmpeg would take as a format hint."""

    def __init__(self, file: BinaryIO, start: int = 0, n_bytes: int | None = None) -> None:
        self._file, self._start = file, start
        self._size = min(file.seek(0, io.SEEK_END) - start, n_bytes or sys.maxsize)
        self._position = 0

    def read(self, n_bytes: int) -> bytes:
        if self._position >= self._size:
            return b""
        self._file.seek(self._start + self._position)
        data = self._file.read(min(n_bytes, self._size - self._position))
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if not 0 <= position <= sys.maxsize:
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position


def has_header(file: BinaryIO) -> bool:
    """Whether the file starts with a signature that headerless samples would not hit by chance."""
    return _head(file).startswith(_SIGNATURES)


def count_tracks(file: BinaryIO) -> int:
    """Those of audio that can be decoded."""
    if _head(file).startswith(_WAV_SIGNATURES):
        return 1
    with _explaining(file), _open(file) as container:
        return len(_tracks(container))


def read_frames(file: BinaryIO, track: int = 0) -> Iterator[tuple[int, np.ndarray]]:
    """Yield (sample rate, (n_channels, n) samples of the codec's own type), up to any cut."""
    n_values, max_values = 0, _FREE_VALUES + _MAX_VALUES_PER_BYTE * file.seek(0, io.SEEK_END)
    for stream in _streams(file, track):
        for frame in _decode(stream):
            n_channels = frame.layout.nb_channels
            check_layout(frame.sample_rate, n_channels)
            with _explaining(file):
                values = frame.to_ndarray()
            n_values += values.size
            if n_values > max_values:
                raise TooLarge(
                    "The file expands to far more samples than any recording of its size. "
                    "Cut out the digital silence, or send fewer channels at a lower rate."
                )
            yield (
                frame.sample_rate,
                values if frame.format.is_planar else values.reshape(-1, n_channels).T,
            )
    if not (n_values or track or _head(file).startswith((b"RIFF", b"RF64"))):
        raise _unreadable(file)


def lasts_longer(file: BinaryIO, track: int, limit_s: float, frame_s: float) -> bool:
    """Add up the packets without decoding them: durations in headers are often wrong or absent.

    AAC's packets may give none either, but each holds one frame, and all frames last `frame_s`.
    """
    for stream in _streams(file, track):
        tick_s = float(stream.time_base or 1)
        unstated_s = frame_s if stream.codec_context.name == "aac" else 0
        for packet in _packets(stream):
            limit_s -= packet.duration * tick_s if packet.duration else unstated_s
            if limit_s < 0:
                return True
    return False


def _streams(file: BinaryIO, track: int) -> Iterator[av.AudioStream]:
    """The track in each part of the file. The last of several may be cut off in its header."""
    parts = part_ranges(file)
    for part in parts:
        view = cast(BinaryIO, _View(file, part.start, len(part)))
        try:
            with _explaining(view), _open(view) as container:
                yield from _tracks(container)[track : track + 1]
        except UnreadableAudio:
            if part is parts[0] or part is not parts[-1]:
                raise


def _open(file: BinaryIO) -> InputContainer:
    view, format, options = _View(file), None, _OPTIONS
    if _head(file).startswith(b"RIFX"):
        raw = wav.find_big_endian_samples(file)
        view, format = _View(file, raw.start, raw.n_bytes), raw.format
        options = _OPTIONS | raw.options | {"format_whitelist": raw.format}
    elif _head(file).startswith(_WAV_SIGNATURES):
        options = _WAV_OPTIONS | {"ignore_length": str(int(wav.runs_on(file)))}
    return av.open(view, "r", format, container_options=options)


@contextmanager
def _explaining(file: BinaryIO) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, ValueError) as error:
        raise _unreadable(file) from error


def _tracks(container: InputContainer) -> list[av.AudioStream]:
    if tracks := [each for each in container.streams.audio if each.codec_context is not None]:
        return tracks
    raise UnreadableAudio(f"The file has no audio track to decode. {_WHAT_TO_SEND}")


def _packets(stream: av.AudioStream) -> Iterator[av.Packet]:
    with suppress(av.FFmpegError):  # a cut-off file ends here
        yield from cast(InputContainer, stream.container).demux(stream)


def _decode(stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    decoder = stream.codec_context
    decoder.thread_count = 1
    n_damaged = 0
    for packet in _packets(stream):
        try:
            yield from decoder.decode(packet)
        except av.FFmpegError:
            n_damaged += 1
            if n_damaged > _MAX_DAMAGED_PACKETS:
                raise UnreadableAudio(f"The audio is damaged. {_WHAT_TO_SEND}") from None


def check_layout(sample_rate_hz: int, n_channels: int) -> None:
    if not MIN_SAMPLE_RATE_HZ <= sample_rate_hz <= MAX_SAMPLE_RATE_HZ:
        raise UnreadableAudio(f"The audio is sampled at {sample_rate_hz} Hz. Send 8 to 192 kHz.")
    if not 1 <= n_channels <= MAX_CHANNELS:
        raise UnreadableAudio(f"The audio has {n_channels} channels. Send 1 to {MAX_CHANNELS}.")


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read(256)


def _unreadable(file: BinaryIO) -> UnreadableAudio:
    head = _head(file)
    if not head:
        found = "The audio is empty (0 bytes)."
    elif re.fullmatch(rb'"?(data:[ -~]*,)?[A-Za-z0-9+/_=\r\n-]{64,}"?', head):
        found = "The audio looks like base64 text: decode it and send the bytes themselves."
    elif re.fullmatch(rb"[ -~\t\r\n]+", head):
        found = "The audio is text, such as a file name, URL or JSON, not the bytes of a recording."
    elif head[4:8] == b"ftyp":
        found = "The MP4 file is damaged, or was cut off before its index, which often comes last."
    else:
        found = "The audio is damaged or in no known format."
    return UnreadableAudio(f"{found} {_WHAT_TO_SEND}")
