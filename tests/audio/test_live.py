import tracemalloc

import numpy as np
import pytest

from app.audio.live import LiveAudio
from app.audio.recording import Excerpt
from app.audio.speech import Band
from app.errors import InvalidRequest
from tests.audio.helpers import RATE, heard, hiss, saved, voice


def listen(data, message_bytes, encoding="pcm_s16le", rate=RATE):
    live = LiveAudio(encoding, rate)
    messages = (data[i : i + message_bytes] for i in range(0, len(data), message_bytes))
    return [second for message in messages for second in live.feed(message)] + live.finish()


def join(seconds):
    return Excerpt.join(seconds).recording()


@pytest.mark.parametrize(
    ("encoding", "subtype", "rate", "band"),
    [
        ("pcm_s16le", "PCM_16", 16_000, Band.WIDE),
        ("pcm_s16le", "PCM_16", 44_100, Band.WIDE),
        ("mulaw", "ULAW", 8_000, Band.NARROW),
    ],
)
def test_a_call_hears_what_its_file_would(encoding, subtype, rate, band):
    samples = np.concatenate([hiss(3), voice(), hiss(4), voice(takes=(2,))])
    data = saved(samples, rate, "RAW", subtype=subtype)
    seconds = listen(data, 640, encoding, rate)
    assert {second.speech_s for second in seconds[:-1]} == {1}
    call, file = join(seconds), heard(data, encoding=encoding, sample_rate_hz=rate)
    assert call.speech.band == band
    assert call.speech.seconds == pytest.approx(file.speech.seconds, rel=0.04)
    assert sum(end - start for start, end in call.segments) == pytest.approx(call.speech.seconds)
    assert call.start_seconds == pytest.approx(file.start_seconds, abs=0.1)
    assert call.end_seconds == pytest.approx(file.end_seconds, abs=0.1)
    assert call.quality.snr_db == pytest.approx(file.quality.snr_db, abs=6)


@pytest.mark.parametrize("message_bytes", [1, 333, 10**7])
def test_how_the_bytes_are_split_changes_nothing(message_bytes):
    data = saved(voice(), format="RAW", subtype="PCM_16") + b"\x01"
    ours, expected = join(listen(data, message_bytes)), join(listen(data, 640))
    assert np.array_equal(ours.speech.samples, expected.speech.samples)


@pytest.mark.parametrize("n_bytes", [0, 1, 700, 40_000])
def test_a_call_without_speech_gives_nothing(n_bytes):
    assert listen(b"\xff" * n_bytes, 160, "mulaw", 8000) == []


def test_memory_stays_level_through_a_long_wait():
    live = LiveAudio("pcm_s16le", RATE)
    live.feed(saved(voice()[:10_000], format="RAW", subtype="PCM_16"))
    sizes = []
    tracemalloc.start()
    for _ in range(3):
        assert live.feed(bytes(2 * 60 * RATE)) == []
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] - sizes[1] < 30_000  # a minute of frames would be 99,000
    assert live.finish()[0].recording().end_seconds < 1


def test_bad_settings_are_refused_at_once():
    with pytest.raises(InvalidRequest, match="pcm_s16le"):
        LiveAudio("opus", 8000)
    with pytest.raises(InvalidRequest, match="sample_rate"):
        LiveAudio("mulaw", 0)
