"""Calls are put together from turns at known times, so whose speech was heard can be counted."""

import io

import numpy as np
import pytest

from app.audio.decoding import AudioSource
from app.audio.recording import extract_windows, speech_in
from app.errors import NoSpeech
from app.lab.material import read_voice
from tests.audio.helpers import RATE, heard, hiss, saved, voice

TURN_S = 4


def call(leak_db, delay_s=0.0):
    """The agent, on channel 0, takes the first of every two turns."""
    agent, caller = (np.zeros((6, TURN_S * RATE), np.float32) for _ in range(2))
    agent[0::2] = [voice("john", (take,))[: TURN_S * RATE] for take in (1, 2, 3)]
    caller[1::2] = [voice("linda", (take,))[: TURN_S * RATE] / 2 for take in (1, 2, 3)]
    sides = np.array([agent.ravel(), caller.ravel()])
    leak = np.roll(sides[::-1], round(delay_s * RATE), axis=1) * 10 ** (leak_db / 20)
    return saved(sides + leak + hiss(6 * TURN_S, 1e-4), 8000)


def seconds_in_the_agents_turns(segments):
    times_s = np.concatenate([np.arange(start, end, 0.02) for start, end in segments])
    return 0.02 * np.sum(times_s // TURN_S % 2 == 0)


@pytest.mark.parametrize(("leak_db", "delay_s"), [(-15, 0), (-25, 0.13), (-40, 0.01)])
def test_a_chosen_side_is_heard_without_the_other(leak_db, delay_s, tmp_path):
    clean_s = heard(call(-200), channel=1).speech.seconds
    data = call(leak_db, delay_s)
    recording = heard(data, channel=1)
    assert seconds_in_the_agents_turns(recording.segments) < 1
    assert recording.speech.seconds == pytest.approx(clean_s, abs=1)

    windows = extract_windows(AudioSource(io.BytesIO(data), 1), window_s=4, max_duration_s=60)
    assert seconds_in_the_agents_turns([part for w in windows for part in w.segments]) < 1

    (tmp_path / "call.wav").write_bytes(data)
    assert speech_in(read_voice(tmp_path / "call.wav", 1)).seconds == pytest.approx(clean_s, abs=1)


def test_a_side_that_holds_only_an_echo_says_so():
    with pytest.raises(NoSpeech, match="faint copy"):
        heard(saved([voice(), voice() / 20]), channel=1)


def test_a_quieter_microphone_or_person_is_no_leak():
    quiet = voice()[: 4 * RATE] / 8
    for other in (quiet * 2, voice("john")[: 4 * RATE]):
        alone = heard(saved(quiet)).speech.samples
        assert np.array_equal(heard(saved([other, quiet]), channel=1).speech.samples, alone)
