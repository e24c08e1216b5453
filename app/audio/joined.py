"""Finds the files within one that was joined end to end. FFmpeg would read only the first."""

import io
import re
from itertools import pairwise
from typing import BinaryIO

from app.errors import TooLarge

#: An hour in pieces of a second, and some to spare.
MAX_PARTS = 4000
_BLOCK_BYTES, _OVERLAP_BYTES = 1 << 20, 32
# Long enough that samples never hit one by chance. MP3, AAC and Ogg can be joined as they are.
_OPENINGS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"R(?:IFF|IFX|F64)....WAVE",
        rb"riff\.\x91\xcf\x11",
        rb"FORM....AIF[FC]",
        rb"caff\0\x01\0\0",
        rb"NIST_1A\n",
        rb"\.snd\0\0\0.{5}\0\0\0",
        rb"fLaC[\0\x80]\0\0\x22",
        rb"#!AMR(?:-WB)?\n",
        rb"\x1aE\xdf\xa3.{1,8}B\x86\x81",
        rb"(?<=\0\0\0.)ftyp",
    )
]


def part_ranges(file: BinaryIO) -> list[range]:
    """The bytes of each part. A part begins wherever the file's own opening recurs."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    head, starts = file.read(_OVERLAP_BYTES), {0}
    opening = next(filter(None, (each.search(head) for each in _OPENINGS)), None)
    if opening is None:
        return [range(size)]
    for offset in range(0, size, _BLOCK_BYTES):
        file.seek(offset)
        block = file.read(_BLOCK_BYTES + _OVERLAP_BYTES)
        starts.update(offset + hit.start() - opening.start() for hit in opening.re.finditer(block))
        if len(starts) > MAX_PARTS:
            raise TooLarge(f"The audio is joined from over {MAX_PARTS} files. Save it as one.")
    return [range(*ends) for ends in pairwise([*sorted(starts), size])]
