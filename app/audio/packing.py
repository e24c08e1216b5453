"""Speech as bytes to keep, from which the same voiceprints can be rebuilt."""

import io

import av
import numpy as np

from app.audio.decoding import read_channels
from app.audio.speech import FULL_SCALE, SAMPLE_RATE_HZ, Band, Speech


def pack(speech: Speech) -> bytes:
    """A FLAC file. Speech that came from this package is 16-bit, so nothing is lost."""
    steps = np.clip(np.rint(speech.samples * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1)
    frame = av.AudioFrame.from_ndarray(steps.astype(np.int16)[None], "s16", "mono")
    frame.sample_rate = SAMPLE_RATE_HZ
    file = io.BytesIO()
    with av.open(file, "w", "flac", options={"metadata_header_padding": "0"}) as container:
        stream = container.add_stream("flac", SAMPLE_RATE_HZ, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def unpack(data: bytes, band: Band) -> Speech:
    return Speech(read_channels(io.BytesIO(data))[0], band)
