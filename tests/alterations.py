"""Ways to disguise a copy of a recording. Each takes and gives mono samples at 16 kHz."""

import av
import numpy as np
import soxr

RATE_HZ = 16_000


def backwards(samples):
    return samples[::-1].copy()


def at_speed(samples, factor):
    """As a tape: the pitch moves too."""
    return soxr.resample(samples, RATE_HZ * factor, RATE_HZ)


def at_tempo(samples, factor):
    """With the pitch kept, by FFmpeg's `atempo`."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=RATE_HZ, layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(factor)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "flt", "mono")
    frame.sample_rate = RATE_HZ
    graph.push(frame)
    graph.push(None)
    pieces = []
    while True:
        try:
            pieces.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(pieces)


def at_pitch(samples, factor):
    """With the length kept."""
    return at_tempo(at_speed(samples, factor), 1 / factor)


def shuffled(samples, piece_s, seed=0):
    size = round(piece_s * RATE_HZ)
    pieces = [samples[start : start + size] for start in range(0, len(samples), size)]
    return np.concatenate([pieces[i] for i in np.random.default_rng(seed).permutation(len(pieces))])


def in_noise(samples, snr_db, seed=0):
    noise = np.random.default_rng(seed).normal(0, samples.std() / 10 ** (snr_db / 20), len(samples))
    return np.float32(samples + noise)


DISGUISES = {
    "backwards": backwards,
    "3% faster": lambda x: at_speed(x, 1.03),
    "6% slower": lambda x: at_speed(x, 0.94),
    "15% faster": lambda x: at_speed(x, 1.15),
    "tempo 6% up": lambda x: at_tempo(x, 1.06),
    "tempo 30% down": lambda x: at_tempo(x, 0.7),
    "pitch 3% up": lambda x: at_pitch(x, 1.03),
    "pitch 9% down": lambda x: at_pitch(x, 0.91),
    "shuffled in 0.25 s": lambda x: shuffled(x, 0.25),
    "shuffled in 0.5 s, 5% faster": lambda x: at_speed(shuffled(x, 0.5), 1.05),
    "backwards, pitch 5% up": lambda x: backwards(at_pitch(x, 1.05)),
}
