"""The example voices, cut, mixed and saved in other ways."""

import io

import numpy as np
import soundfile
import soxr

from tests.serving import clip

RATE_HZ = 16_000


def samples_of(name):
    return soundfile.read(io.BytesIO(clip(name)), dtype="float32")[0]


def saved(samples, rate_hz=RATE_HZ, format="WAV", subtype=None):
    """16 kHz samples, (n,) or (n, n_channels), as a file at any rate."""
    if rate_hz != RATE_HZ:
        samples = soxr.resample(samples, RATE_HZ, rate_hz)
    file = io.BytesIO()
    soundfile.write(file, samples, rate_hz, subtype, format=format)
    return file.getvalue()


def excerpt(name, start_s, end_s):
    return saved(samples_of(name)[int(start_s * RATE_HZ) : int(end_s * RATE_HZ)])


def joined(*names):
    return saved(np.concatenate([samples_of(name) for name in names]))


def by_telephone(name):
    return saved(samples_of(name), 8000, subtype="ULAW")


def two_channels(left, right):
    left, right = samples_of(left), samples_of(right)
    length = min(len(left), len(right))
    return saved(np.column_stack([left[:length], right[:length]]))


def silence(seconds):
    return saved(np.zeros(int(seconds * RATE_HZ), np.float32))


def hiss(seconds):
    return saved(np.random.default_rng(0).normal(0, 0.05, int(seconds * RATE_HZ)))


def in_hiss(name, seed):
    """At 10 dB SNR."""
    samples = samples_of(name)
    return saved(
        samples + np.random.default_rng(seed).normal(0, samples.std() / 10**0.5, len(samples))
    )


def as_pcm(file):
    return soundfile.read(io.BytesIO(file), dtype="int16")[0].tobytes()
