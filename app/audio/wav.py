"""What FFmpeg misreads in a WAV header: big-endian samples, and a length that is too short."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal

type ByteOrder = Literal["little", "big"]

_MAX_CHUNKS = 100
_EXTENSIBLE = 0xFFFE
# FFmpeg's raw formats, by WAV format tag and bits per sample.
_RAW_FORMATS = {
    (1, 8): "u8",
    (1, 16): "s16be",
    (1, 24): "s24be",
    (1, 32): "s32be",
    (3, 32): "f32be",
    (3, 64): "f64be",
    (6, 8): "alaw",
    (7, 8): "mulaw",
}


@dataclass(frozen=True)
class RawAudio:
    """Where a file's samples lie, and how FFmpeg should read them."""

    format: str
    options: dict[str, str]
    start: int
    n_bytes: int | None  # None when the samples run to the end


def find_big_endian_samples(file: BinaryIO) -> RawAudio:
    """Raises ValueError for a header that is damaged or names a compressed codec."""
    description = b""
    for name, start, size in _chunks(file, "big"):
        if name == b"fmt ":
            description = file.read(min(size, 40))
        elif name == b"data" and len(description) >= 16:
            tag, n_channels, rate_hz, bits = struct.unpack_from(">HHI6xH", description)
            if tag == _EXTENSIBLE:  # writers disagree on which of these bytes holds the real tag
                tag = max(description[24:28], default=0)
            if format := _RAW_FORMATS.get((tag, bits)):
                options = {"sample_rate": str(rate_hz), "ch_layout": f"{n_channels}C"}
                return RawAudio(format, options, start, None if runs_on(file, "big") else size)
    raise ValueError("no PCM samples in this RIFX file")


def runs_on(file: BinaryIO, order: ByteOrder = "little") -> bool:
    """Whether samples follow the length that the header states, and not tags or the end."""
    end = file.seek(0, io.SEEK_END)
    for name, start, size in _chunks(file, order):
        if name == b"data":
            # Some writers leave out the padding byte.
            return not any(_is_tag(file, start + size + n, end, order) for n in (0, size % 2))
    return False


def _is_tag(file: BinaryIO, position: int, end: int, order: ByteOrder) -> bool:
    file.seek(position)
    name, size = file.read(4), int.from_bytes(file.read(4), order)
    is_chunk = name.isascii() and name.rstrip().replace(b"_", b"").isalnum() and size < end
    return is_chunk or position + 8 > end or name.startswith((b"ID3", b"TAG", b"APET"))


def _chunks(file: BinaryIO, order: ByteOrder) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and the start and size of its contents, where the file is left."""
    position = 12
    for _ in range(_MAX_CHUNKS):
        file.seek(position)
        name, size = file.read(4), int.from_bytes(file.read(4), order)
        yield name, position + 8, size
        position += 8 + size + size % 2
