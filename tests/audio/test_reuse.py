from functools import cache

import numpy as np
import pytest

from app.audio.decoding import read_samples
from app.audio.live import LiveAudio
from app.audio.recording import Excerpt, extract_speech_from_samples
from app.audio.reuse import audio_fingerprint, is_duplicate, is_reused
from app.lab.degrade import cellular, fixed_line
from tests.audio.helpers import RATE, decoded, encoded, heard, hiss, saved, voice
from tests.real_speech import READERS, needs_real_speech

COPIES = {
    "quieter": lambda x: x * 0.03,
    "MP3": lambda x: decoded(encoded(x, "mp3", "libmp3lame", 24_000)),
    "Opus": lambda x: decoded(encoded(x, "ogg", "libopus", 12_000)),
    "mu-law": fixed_line,
    "GSM": cellular,
}


def fingerprint_of(*pieces):
    return audio_fingerprint(extract_speech_from_samples(np.concatenate(pieces)))


@cache
def enrolment():
    return fingerprint_of(voice(takes=(1, 2)))


@pytest.mark.parametrize("way", COPIES)
def test_excerpts_are_caught_among_other_attempts(way):
    rng = np.random.default_rng(0)
    earlier = [rng.bytes(1200) for _ in range(300)] + [enrolment(), fingerprint_of(voice("john"))]
    samples = voice(takes=(1, 2))
    for start in rng.integers(len(samples) - 3 * RATE, size=4):
        excerpt = fingerprint_of(COPIES[way](samples[start : start + 3 * RATE]))
        assert is_reused(excerpt, earlier)
        assert is_duplicate(excerpt, earlier)


def test_fresh_speech_is_not():
    fresh = fingerprint_of(voice(takes=(3,)))
    assert not is_reused(fresh, [enrolment(), fingerprint_of(voice("john", (1, 2, 3)))])
    assert not is_reused(fresh, [])


def test_a_longer_recording_that_holds_an_old_one_is_reused_but_no_duplicate():
    longer = fingerprint_of(voice(takes=(3,)), voice()[5001 : 5001 + 2 * RATE], voice(takes=(2,)))
    assert is_reused(longer, [fingerprint_of(voice())])
    assert not is_duplicate(longer, [fingerprint_of(voice())])


def test_a_copy_with_long_pauses_is_a_duplicate():
    samples = np.concatenate(
        [piece for take in (1, 2, 3) for piece in (voice(takes=(take,)), hiss(4))]
    )
    assert is_duplicate(fingerprint_of(COPIES["MP3"](samples[777:])), [fingerprint_of(samples)])


def test_the_same_clip_is_a_duplicate_however_short():
    word, other = (
        audio_fingerprint(heard(saved(voice()), 0.2, start_seconds=start)) for start in (1, 3)
    )
    assert is_duplicate(word, [other, word])
    assert not is_duplicate(word, [other])


def test_a_replay_into_a_live_call_is_caught():
    samples = np.concatenate([voice(takes=(3,)), voice()[12_345 : 12_345 + 3 * RATE]])
    live = LiveAudio("mulaw", 8000)
    seconds = live.feed(saved(samples, 8000, "RAW", subtype="ULAW")) + live.finish()
    assert is_reused(audio_fingerprint(Excerpt.join(seconds).recording()), [enrolment()])
    assert not is_reused(audio_fingerprint(Excerpt.join(seconds[:3]).recording()), [enrolment()])


def test_fingerprints_are_small():
    assert len(fingerprint_of(voice(), hiss(60), voice())) < 250 * (2 * len(voice()) / RATE + 2)


@needs_real_speech
def test_real_readers():
    for folder in sorted(path.parent for path in READERS.glob("*/enrol.opus"))[::10]:
        samples = read_samples(folder / "enrol.opus")
        earlier = [fingerprint_of(samples)]
        assert is_reused(fingerprint_of(fixed_line(samples[200_001 : 200_001 + 3 * RATE])), earlier)
        for path in folder.glob("probe*"):
            assert not is_reused(fingerprint_of(read_samples(path)), earlier)
