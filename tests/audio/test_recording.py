import io
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from app.audio.decoding import AudioSource
from app.audio.recording import extract_speech_from_samples, extract_windows, speech_in
from app.audio.speech import Band
from app.errors import AmbiguousChannels, NoSpeech
from app.lab.degrade import convolved, room_response
from tests.audio.helpers import RATE, encoded, heard, hiss, saved, voice

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def assert_same_speech(speech, expected):
    assert speech.band == expected.band
    assert speech.seconds == pytest.approx(expected.seconds, rel=0.04)
    ours, theirs = (signal.welch(s.samples, nperseg=64)[1][1:24] for s in (speech, expected))
    assert np.abs(10 * np.log10(ours / theirs)).max() < 1


def delayed(samples, n):
    return np.pad(samples, (n, 0))[: len(samples)]


@quick
@given(
    name=st.sampled_from(["linda", "john", "cori"]),
    gain_db=st.floats(-60, 20),
    offset=st.floats(-0.3, 0.3),
    padding=st.tuples(st.integers(0, 3 * RATE), st.integers(0, 3 * RATE)),
    rate=st.sampled_from([16_000, 22_050, 48_000]),
)
def test_scale_offset_padding_and_rate_change_nothing(name, gain_db, offset, padding, rate):
    changed = (np.pad(voice(name), padding) + offset) * 10 ** (gain_db / 20)
    recording, plain = (
        heard(saved(changed, rate, subtype="FLOAT")),
        extract_speech_from_samples(voice(name)),
    )
    assert_same_speech(recording.speech, plain.speech)
    assert recording.start_seconds == pytest.approx(
        plain.start_seconds + padding[0] / RATE, abs=0.15
    )


@quick
@given(
    gain=st.sampled_from([0, 1, -1, 0.5, -0.02]),
    delay=st.sampled_from([0, 1, 8, 160, 4000]),
    hiss_level=st.sampled_from([0, 1e-3]),
    is_swapped=st.booleans(),
)
def test_wiring_to_two_channels_changes_nothing(gain, delay, hiss_level, is_swapped):
    samples = np.pad(voice(), (0, 4000))
    other = gain * delayed(samples, delay) + hiss(len(samples) / RATE, hiss_level)
    data = saved([other, samples] if is_swapped else [samples, other], subtype="FLOAT")
    assert_same_speech(heard(data).speech, extract_speech_from_samples(samples).speech)


@pytest.mark.parametrize(
    ("format", "codec"), [("mp3", "libmp3lame"), ("webm", "libopus"), ("mp4", "aac")]
)
def test_lossy_codecs_keep_the_same_stretches(format, codec):
    recording = heard(encoded([voice(), voice()], format, codec, 64_000, 48_000))
    assert recording.speech.seconds == pytest.approx(
        extract_speech_from_samples(voice()).speech.seconds, rel=0.04
    )
    assert recording.quality.band == Band.WIDE


def test_two_microphones_in_a_room_are_one_person():
    rng = np.random.default_rng(0)
    microphones = [convolved(voice(), room_response(rng)) for _ in range(2)]
    assert heard(saved(microphones)).speech.seconds > 3


def call(crosstalk, take_turns):
    a, b = voice("linda")[: 4 * RATE], voice("john")[: 4 * RATE]
    if take_turns:
        a, b = np.pad(a, (0, len(b))), np.pad(b, (len(a), 0))
    return [a + crosstalk * b, b + crosstalk * a]


@pytest.mark.parametrize("take_turns", [True, False])
@pytest.mark.parametrize("crosstalk", [0, 0.03, 0.25])
def test_two_people_need_a_channel(crosstalk, take_turns):
    channels = call(crosstalk, take_turns)
    data = saved(channels, subtype="FLOAT")
    with pytest.raises(AmbiguousChannels, match="channel=0 or channel=1"):
        heard(data)
    chosen = heard(data, channel=1)
    if crosstalk and take_turns:
        assert chosen.start_seconds > 3.7
    else:
        assert np.array_equal(chosen.speech.samples, speech_in(channels[1]).samples)


def test_windows_of_decoding_leave_no_mark():
    samples = np.concatenate([voice(name, (1, 2, 3)) for name in ("linda", "john", "cori")])
    recording, whole = (
        heard(saved(samples, subtype="FLOAT"), 600),
        extract_speech_from_samples(samples),
    )
    assert recording.duration_s > 45
    assert recording.segments == whole.segments
    assert np.array_equal(recording.speech.samples, whole.speech.samples)


def test_the_span_used_counts_from_the_start_of_the_file():
    samples = np.concatenate([voice("john"), hiss(30 - len(voice("john")) / RATE), voice()])
    recording = heard(saved(samples), max_speech_s=2, start_seconds=25)
    assert recording.speech.seconds == recording.quality.speech_seconds == 2
    assert sum(end - start for start, end in recording.segments) == pytest.approx(2)
    assert 29.8 < recording.start_seconds < 30.5
    assert 31.8 < recording.end_seconds < 33


def windows_of(data, window_s=3):
    source = AudioSource(io.BytesIO(data))
    return list(extract_windows(source, window_s=window_s, max_duration_s=3600))


def test_going_through_a_recording_skips_its_silence():
    samples = np.concatenate([voice()[: 3 * RATE], hiss(21), voice("john")[: 4 * RATE]])
    windows = windows_of(saved(samples))
    spoken = [w for w in windows if w.speech.seconds > 0.3]
    assert [w.start_seconds // 3 for w in spoken] == [0, 8, 9]
    assert all(a.end_seconds <= b.start_seconds for a, b in pairwise(windows))
    with pytest.raises(NoSpeech):
        windows_of(saved(hiss(8)))


def test_long_turns_on_two_channels_are_still_two_people():
    a, b = voice("linda")[: 4 * RATE], voice("john")[: 4 * RATE]
    with pytest.raises(AmbiguousChannels):
        windows_of(saved([np.pad(a, (0, 45 * RATE)), np.pad(b, (45 * RATE, 0))]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seconds", [0, 0.001, 2])
@pytest.mark.parametrize("level", [0, 0.1])
def test_evaluation_gets_the_whole_clip_when_there_is_no_speech(seconds, level):
    speech = speech_in(hiss(seconds, level))
    assert speech.seconds == max(seconds, 0.1)
    assert np.isfinite(speech.samples).all()
