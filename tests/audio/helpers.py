"""Recordings saved and wired in many ways."""

import io
from functools import cache

import av
import numpy as np
import soundfile
import soxr

from app.audio.decoding import AudioSource, read_channels
from app.audio.recording import extract_speech
from tests.real_speech import ROOT

RATE = 16_000


@cache
def voice(name="linda", takes=(1,)):
    paths = [ROOT / "examples" / f"{name}-{take}.wav" for take in takes]
    samples = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths])
    samples *= 0.5 / np.abs(samples).max()
    samples.flags.writeable = False
    return samples


def hiss(seconds, level=1e-3, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def saved(samples, rate=RATE, format="WAV", **options):
    """Written by libsndfile. `samples` is (n,) or (n_channels, n) at 16 kHz."""
    file = io.BytesIO()
    columns = np.ascontiguousarray(np.transpose(samples), np.float32)
    columns = columns if rate == RATE else soxr.resample(columns, RATE, rate)
    soundfile.write(file, columns, rate, format=format, **options)
    return file.getvalue()


def encoded(samples, format, codec, bit_rate=32_000, rate=RATE, **options):
    """Written by FFmpeg. `samples` is (n,) or (2, n) at 16 kHz."""
    rows = np.ascontiguousarray(np.atleast_2d(samples), np.float32)
    layout = "mono" if len(rows) == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(rows, "fltp", layout)
    frame.sample_rate, frame.pts = RATE, 0
    file = io.BytesIO()
    with av.open(file, "w", format, container_options=options) as container:
        stream = container.add_stream(codec, rate, layout=layout)
        stream.cctx.bit_rate = bit_rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def decoded(data):
    return read_channels(io.BytesIO(data))[0]


def heard(data, max_speech_s=60, max_duration_s=3600, **fields):
    source = AudioSource(io.BytesIO(data), **fields)
    return extract_speech(source, max_speech_s=max_speech_s, max_duration_s=max_duration_s)


def agreement_db(samples, reference):
    return 10 * np.log10(np.sum(reference**2) / (np.sum((samples - reference) ** 2) + 1e-30))
