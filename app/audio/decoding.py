"""From an upload to windows of samples at 16 kHz, in memory that does not follow its length."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soxr

from app.arrays import Floats
from app.audio import containers
from app.audio.pcm import PcmFormat, as_floats
from app.audio.speech import SAMPLE_RATE_HZ
from app.errors import InvalidRequest, TooLarge, UnreadableAudio
from app.pacing import give_way

_BATCH_VALUES = 1 << 18
# Shorter audio is decoded before a separate count of its length could pay for itself.
_COUNT_AFTER_S = 10.0
_MAX_FORMAT_CHANGES = 100


@dataclass(frozen=True)
class AudioSource:
    """A seekable file and what the caller said about it."""

    file: BinaryIO
    channel: int | None = None
    start_seconds: float | None = None
    end_seconds: float | None = None
    encoding: str | None = None
    sample_rate_hz: int | None = None


class Resampler:
    """Takes consecutive (n_channels, n) pieces to 16 kHz."""

    def __init__(self, sample_rate_hz: int, n_channels: int = 1) -> None:
        self._stream = None
        if sample_rate_hz != SAMPLE_RATE_HZ:
            self._stream = soxr.ResampleStream(sample_rate_hz, SAMPLE_RATE_HZ, n_channels)

    def feed(self, samples: Floats, is_last: bool = False) -> Floats:
        if self._stream is None:
            return samples
        return self._stream.resample_chunk(np.ascontiguousarray(samples.T), is_last).T


def read_channels(file: BinaryIO) -> Floats:
    """A whole file as (n_channels, n) samples at 16 kHz."""
    pieces = list(_decode(AudioSource(file), math.inf))
    return np.concatenate(pieces, axis=1) if pieces else np.zeros((1, 0), np.float32)


def read_samples(path: Path | str) -> Floats:
    """The first channel of a whole file."""
    with Path(path).open("rb") as file:
        return read_channels(file)[0]


def read_windows(source: AudioSource, window_s: float, max_duration_s: float) -> Iterator[Floats]:
    """The chosen part of every channel as (n_channels, n) windows; only the last may be shorter."""
    size = max(round(window_s * SAMPLE_RATE_HZ), 1)
    held: list[Floats] = []
    n_held = 0
    for piece in _chosen_part(source, max_duration_s):
        held.append(piece)
        n_held += piece.shape[1]
        if n_held >= size:
            joined = np.concatenate(held, axis=1)
            n_held %= size
            n_whole = joined.shape[1] - n_held
            yield from np.split(joined[:, :n_whole], n_whole // size, axis=1)
            held = [joined[:, n_whole:]]
    if n_held:
        yield np.concatenate(held, axis=1)


def _chosen_part(source: AudioSource, max_duration_s: float) -> Iterator[Floats]:
    start_s = source.start_seconds or 0.0
    end_s = math.inf if source.end_seconds is None else source.end_seconds
    if not 0 <= start_s < end_s:
        raise InvalidRequest(
            f"start_seconds must be 0 or more and less than end_seconds; got {start_s:g} "
            f"and {end_s:g}."
        )
    start, end = start_s * SAMPLE_RATE_HZ, end_s * SAMPLE_RATE_HZ
    position = 0
    for piece in _decode(source, max_duration_s if end_s > max_duration_s else math.inf):
        give_way()
        n = piece.shape[1]
        if position + n > start:
            yield piece[:, round(max(start - position, 0)) : round(min(end - position, n))]
        position += n
        if position >= end:
            return
    if start and position <= start:
        raise InvalidRequest(
            f"start_seconds is {start_s:g}, but the audio lasts {position / SAMPLE_RATE_HZ:.1f} s."
        )


def _decode(source: AudioSource, max_duration_s: float) -> Iterator[Floats]:
    """A file's further tracks follow the first one's channels."""
    if source.encoding and not containers.has_header(source.file):
        pcm = PcmFormat(source.encoding, source.sample_rate_hz)
        return _resampled(_headerless_frames(source.file, pcm, max_duration_s))
    n_tracks = containers.count_tracks(source.file)
    containers.check_layout(SAMPLE_RATE_HZ, n_tracks)
    tracks = [_resampled(_frames(source.file, n, max_duration_s)) for n in range(n_tracks)]
    return tracks[0] if n_tracks == 1 else _side_by_side(tracks)


def _side_by_side(tracks: Sequence[Iterator[Floats]]) -> Iterator[Floats]:
    """Silence follows a track that ends early."""
    tracks = [(piece for piece in track if piece.size) for track in tracks]
    held = [next(track, np.zeros((1, 0), np.float32)) for track in tracks]
    containers.check_layout(SAMPLE_RATE_HZ, sum(map(len, held)))
    while n := min((piece.shape[1] for piece in held if piece.size), default=0):
        yield np.concatenate(
            [
                piece[:, :n] if piece.size else np.zeros((len(piece), n), np.float32)
                for piece in held
            ]
        )
        held = [
            piece[:, n:] if piece.shape[1] > n else next(track, piece[:, :0])
            for piece, track in zip(held, tracks, strict=True)
        ]


def _resampled(all_frames: Iterator[tuple[int, np.ndarray]]) -> Iterator[Floats]:
    n_kept = 0
    # Files joined end to end can change rate, layout and type midway.
    runs = groupby(all_frames, lambda frame: (frame[0], len(frame[1]), frame[1].dtype))
    for n_changes, ((rate_hz, n_channels, _), frames) in enumerate(runs):
        if n_changes > _MAX_FORMAT_CHANGES:
            raise UnreadableAudio("The audio keeps changing its rate or channels: it is damaged.")
        n_kept = n_kept or n_channels
        rows = [channel % n_channels for channel in range(n_kept)]
        resampler = Resampler(rate_hz, len(rows))
        for batch in _batches(values for _, values in frames):
            yield resampler.feed(as_floats(batch if len(batch) == len(rows) == 1 else batch[rows]))
        yield resampler.feed(np.zeros((len(rows), 0), np.float32), is_last=True)


def _frames(file: BinaryIO, track: int, max_duration_s: float) -> Iterator[tuple[int, np.ndarray]]:
    decoded_s = 0.0
    is_counted = math.isinf(max_duration_s)
    for rate_hz, values in containers.read_frames(file, track):
        decoded_s += values.shape[1] / rate_hz
        if decoded_s > max_duration_s + 1e-3:
            raise _too_long(max_duration_s)
        if decoded_s > _COUNT_AFTER_S and not is_counted:
            is_counted = True
            # Packets include the encoder's padding, hence the extra second.
            if containers.lasts_longer(file, track, max_duration_s + 1, values.shape[1] / rate_hz):
                raise _too_long(max_duration_s)
        yield rate_hz, values


def _headerless_frames(
    file: BinaryIO, pcm: PcmFormat, max_duration_s: float
) -> Iterator[tuple[int, np.ndarray]]:
    if file.seek(0, io.SEEK_END) / pcm.bytes_per_sample / pcm.sample_rate_hz > max_duration_s:
        raise _too_long(max_duration_s)
    file.seek(0)
    while data := file.read(_BATCH_VALUES):
        yield pcm.sample_rate_hz, pcm.decode(data)[None]


def _batches(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    held: list[np.ndarray] = []
    n_values = 0
    for frame in frames:
        held.append(frame)
        n_values += frame.size
        if n_values >= _BATCH_VALUES:
            yield np.concatenate(held, axis=1)
            held, n_values = [], 0
    if held:
        yield np.concatenate(held, axis=1)


def _too_long(max_duration_s: float) -> TooLarge:
    return TooLarge(
        f"The audio lasts longer than the {max_duration_s:g} s allowed. "
        "Send a shorter recording, or pick an early part with end_seconds."
    )
