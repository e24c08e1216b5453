"""The figures of docs/audio.md: `python -m benchmarks.audio READERS WORDS NOISE [MUSIC]`."""

import io
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from app.audio.band import band_of
from app.audio.channels import check_one_voice
from app.audio.crosstalk import leaked_frames
from app.audio.decoding import AudioSource, read_samples, read_windows
from app.audio.frames import scan
from app.audio.live import LiveAudio
from app.audio.recording import MIN_SPEECH_FRAMES, extract_speech_from_samples
from app.audio.reuse import audio_fingerprint, is_reused
from app.audio.spectrum import FRAME_S, FRAME_SIZE
from app.errors import AmbiguousChannels, NoSpeech, UnnaturalAudio, VoxprintError
from app.lab.assessor.examples import at_speed, miscompanded
from app.lab.conditions import Condition
from app.lab.corpus import audio_files, read_corpus
from app.lab.degrade import add_noise, cellular, fixed_line, whispered
from app.service.uploads import extract_probe
from app.settings import Settings
from tests.audio.helpers import RATE, decoded, encoded, heard, saved

rng = np.random.default_rng(0)
CODECS = {
    "as it is": lambda x: x * 0.3,
    "MP3 24 kbit/s": lambda x: decoded(encoded(x, "mp3", "libmp3lame", 24_000)),
    "Opus 12 kbit/s": lambda x: decoded(encoded(x, "ogg", "libopus", 12_000)),
    "mu-law": fixed_line,
    "GSM": cellular,
}


def report(name, flags):
    flags = list(flags)
    print(f"{name}: {sum(flags)} of {len(flags)} ({np.mean(flags):.1%})", flush=True)


def beginning(path, seconds):
    with path.open("rb") as file:
        source = AudioSource(file, end_seconds=seconds)
        return next(read_windows(source, seconds, np.inf))[0]


def is_refused(samples):
    return scan(samples).n_speech * FRAME_S < 0.5


def detection(probes, words, noises, music):
    clips = [x[start * RATE : (start + 2) * RATE] for x in probes for start in (0, 10)]
    report("refused, clean", map(is_refused, clips))
    report("refused, telephone", (is_refused(fixed_line(x)) for x in clips))
    report("refused, noise", (is_refused(add_noise(x, 10, rng, noises)) for x in clips))
    report("refused, steady noise", (is_refused(add_noise(x, 10, rng)) for x in clips))
    report("words found", (scan(x).n_speech >= MIN_SPEECH_FRAMES for x in words))
    report("noise refused", map(is_refused, noises))
    if music:
        report("music refused", map(is_refused, music))


def naturalness(probes, words):
    def is_unnatural(samples):
        data = saved(np.float32(samples), subtype="FLOAT")
        try:
            extract_probe(Settings(), AudioSource(io.BytesIO(data)))
        except VoxprintError as error:
            return isinstance(error, UnnaturalAudio)
        return False

    clips = [x[: 5 * RATE] for x in probes]
    ways = {
        **{f"speed {speed:.2f}": partial(at_speed, speed=speed) for speed in (1 / 3, 0.5, 2, 3)},
        "A-law as mu-law": partial(miscompanded, written="alaw", read="mulaw"),
        "mu-law as A-law": partial(miscompanded, written="mulaw", read="alaw"),
        "whispered": partial(whispered, rng=np.random.default_rng(0)),
        **{f"speed {speed}": partial(at_speed, speed=speed) for speed in (0.8, 1, 1.3)},
        "GSM": cellular,
    }
    for name, way in ways.items():
        report(f"unnatural, {name}", (is_unnatural(way(x)) for x in clips))
    report("unnatural, words", map(is_unnatural, words))


def band(clips, noises):
    ways = CODECS | {
        "muffled": lambda x: signal.lfilter(*signal.butter(2, 1500, fs=RATE), x),
        "noise": lambda x: add_noise(x, 10, rng, noises),
        "8 kHz, repeated samples": lambda x: np.repeat(signal.resample_poly(x, 1, 2), 2),
        "mu-law, then hiss": lambda x: fixed_line(x) + rng.normal(0, x.std() / 18, len(x)),
        "mu-law, then noise": lambda x: add_noise(fixed_line(x), 15, rng, noises),
    }
    for name, way in ways.items():
        report(f"narrow, {name}", (band_of(scan(np.float32(way(x)))) == "narrow" for x in clips))


def is_ambiguous(left, right):
    try:
        check_one_voice([scan(left), scan(right)])
    except AmbiguousChannels:
        return True
    return False


def channels(clips):
    clips = [x / x.std() / 20 for x in clips]
    rooms = (
        [Condition.draw(["room", "microphone"], rng).apply(x, rng) for _ in range(2)] for x in clips
    )
    report("ambiguous, two microphones", (is_ambiguous(*pair) for pair in rooms))
    is_early = np.arange(len(clips[0])) < 0.6 * len(clips[0])
    for name, first, second in (("turns", is_early, ~is_early), ("at once", 1, 1)):
        pairs = [(clips[i] * first, clips[i - 1] * second) for i in range(len(clips))]
        for leak in (0, 0.3, 0.5):
            flags = (is_ambiguous(a + leak * b, b + leak * a) for a, b in pairs)
            report(f"ambiguous, {name}, crosstalk {leak}", flags)


def crosstalk(clips):
    clips = [fixed_line(x / x.std() / 20) for x in clips]
    is_own = np.arange(len(clips[0])) // (4 * RATE) % 2 == 0
    for leak_db, delay_s in ((-15, 0), (-25, 0.25), (-40, 0)):
        left_in, lost = [], []
        for own, other in zip(clips, np.roll(clips, 1, axis=0), strict=True):
            sides = np.array([own * is_own, other * ~is_own])
            leak = np.roll(sides[::-1], round(delay_s * RATE), axis=1) * 10 ** (leak_db / 20)
            line = [scan(np.float32(x + rng.normal(0, 3e-4, len(x)))) for x in sides + leak]
            is_out, in_turn = leaked_frames(line, 0), is_own[::FRAME_SIZE]
            left_in += list(~is_out[line[0].is_speech & ~in_turn])
            lost += list(is_out[line[0].is_speech & in_turn])
        report(f"leak left in, {leak_db} dB after {delay_s} s", left_in)
        report(f"own speech lost, {leak_db} dB after {delay_s} s", lost)
    at_once = ([scan(clips[i] / 5), scan(clips[i - 1])] for i in range(len(clips)))
    report("taken for a leak, two at once", (leaked_frames(line, 0).any() for line in at_once))


def fingerprint_of(samples):
    try:
        return audio_fingerprint(extract_speech_from_samples(samples))
    except NoSpeech:
        return b""


def reuse(enrolments, probes, takes):
    enrolled = [fingerprint_of(x) for x in enrolments]
    fresh = [
        fingerprint_of(x[start * RATE : (start + 5) * RATE]) for x in probes for start in (0, 6)
    ]
    for name, codec in CODECS.items():
        flags = []
        for samples, earlier in zip(enrolments, enrolled, strict=True):
            for start in rng.integers(len(samples) - 3 * RATE, size=2):
                excerpt = fingerprint_of(codec(samples[start : start + 3 * RATE]))
                flags.append(is_reused(excerpt, [earlier, *fresh[:100]]))
        report(f"reuse caught, {name}", flags)
    report("fresh flagged", flagged_among(fresh, enrolled))
    words = [[t for x in group if (t := fingerprint_of(x))] for group in takes]
    report("words said again flagged", (flag for w in words for flag in flagged_among(w, [])))
    return [*enrolled[:2], *fresh[1:101]]


def flagged_among(traces, others):
    return [is_reused(t, [*others, *traces[:i], *traces[i + 1 :]]) for i, t in enumerate(traces)]


def distinct_takes(words):
    """Takes by speaker and word. Speech Commands holds some recordings twice: leave those out."""
    groups = defaultdict(list)
    for path, x in words.items():
        group = groups[path.parent, path.stem.split("-")[1]]
        unit = x / np.linalg.norm(x)
        if all(signal.correlate(unit, other).max() < 0.97 for other in group):
            group.append(unit)
    return list(groups.values())


def costs(samples, earlier):
    wav, recording = saved(samples), extract_speech_from_samples(samples)
    new, line = audio_fingerprint(recording), saved(samples, 8000, "RAW", subtype="ULAW")
    live = LiveAudio("mulaw", 8000)
    jobs = {
        "decode": lambda: decoded(wav),
        "detect": lambda: scan(samples),
        "extract": lambda: heard(wav),
        "fingerprint": lambda: audio_fingerprint(recording),
        "check": lambda: is_reused(new, earlier),
        "live": lambda: [live.feed(line[i : i + 160]) for i in range(0, len(line), 160)],
    }
    for name, job in jobs.items():
        times = []
        for _ in range(50):
            start = time.thread_time()
            job()
            times.append(time.thread_time() - start)
        print(f"{name}: {np.median(times) * 1000:.2f} ms per 5 s", flush=True)


def main(readers, words, noise, music=None):
    speakers = read_corpus(readers)
    probes = [beginning(path, 12) for speaker in speakers for path in speaker.probes]
    spoken = {path: read_samples(path) for path in audio_files(words)}
    noises = [read_samples(path) for path in audio_files(noise)]
    tracks = [beginning(path, 40) for path in audio_files(music)] if music else []
    pieces = [
        x[i : i + 5 * RATE] for x in tracks for i in range(0, len(x) - 5 * RATE + 1, 5 * RATE)
    ]
    detection(probes, spoken.values(), noises, pieces)
    naturalness(probes, spoken.values())
    enrolments = [read_samples(s.enrolment[0]) for s in speakers if s.enrolment]
    costs(probes[0][: 5 * RATE], reuse(enrolments, probes, distinct_takes(spoken)))
    band([x[: 3 * RATE] for x in enrolments], noises)
    crosstalk([x[: 20 * RATE] for x in enrolments])
    channels([x[: 10 * RATE] for x in enrolments])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
