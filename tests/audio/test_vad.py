import numpy as np
import pytest
import soundfile
from scipy import signal

from app.audio.decoding import read_samples
from app.audio.frames import scan
from app.audio.spectrum import FRAME_S
from app.lab import degrade
from tests.audio.helpers import RATE, hiss, voice
from tests.real_speech import NOISE, READERS, needs_real_speech

TIMES = np.arange(5 * RATE) / RATE


def seconds_in(samples):
    return scan(np.asarray(samples, np.float32)).n_speech * FRAME_S


def tone(*pitches_hz):
    return sum(np.sin(2 * np.pi * hz * TIMES) for hz in pitches_hz) / 4


def tune():
    steps = np.random.default_rng(0).choice([0, 2, 4, 5, 7, 9], 20)[(TIMES * 4).astype(int)]
    phases = 2 * np.pi * np.cumsum(196 * 2 ** (steps / 12)) / RATE
    return sum(np.sin(k * phases) / k for k in range(1, 9)) * np.exp(-6 * (TIMES % 0.25))


NOT_SPEECH = {
    "zeros": TIMES * 0,
    "offset": TIMES * 0 + 0.2,
    "hiss": hiss(5, 0.1),
    "dither": np.rint(hiss(5, 0.4)) / 32768,
    "rumble": signal.lfilter([1], [1, -0.99], hiss(5)),
    "bursts": hiss(5, 0.1) * np.sin(2 * np.pi * 2 * TIMES) ** 2,
    "hum": tone(50, 100, 150, 250),
    "buzz": signal.sawtooth(2 * np.pi * 120 * TIMES),
    "tone": tone(440),
    "busy": tone(480, 620) * (TIMES % 1 < 0.5),
    "digits": np.where(TIMES % 0.4 < 0.2, tone(697, 1209), tone(852, 1336)) * (TIMES % 0.2 < 0.1),
    "sweep": signal.chirp(TIMES, 100, 5, 4000, "logarithmic"),
    "clicks": TIMES % 0.25 == 0,
    "tune": tune(),
}


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_other_sounds_are_not_speech(name):
    samples = NOT_SPEECH[name].astype(np.float32)
    assert seconds_in(samples) < 0.5
    assert seconds_in(degrade.fixed_line(samples)) < 0.5


def test_lengths_count_speech_and_not_the_file():
    assert seconds_in(np.pad(voice()[RATE : RATE + 1280], (0, 5 * RATE))) < 0.3
    assert seconds_in(np.concatenate([tune() / 8, voice(), hiss(5)])) == pytest.approx(
        seconds_in(voice()), abs=0.5
    )


@pytest.mark.parametrize("name", ["linda", "john", "cori"])
def test_nearly_all_the_energy_of_speech_is_kept(name):
    kept = scan(voice(name)).speech_samples
    assert np.sum(kept**2) > 0.99 * np.sum(voice(name) ** 2)


@needs_real_speech
def test_short_real_probes_are_heard():
    rng = np.random.default_rng(0)
    noises = [read_samples(path) for path in sorted(NOISE.glob("*-3-*"))[::4]]
    probes = [
        soundfile.read(p, 2 * RATE, dtype="float32")[0] for p in sorted(READERS.glob("*/probe*"))
    ]
    probes += [degrade.fixed_line(x) for x in probes] + [
        degrade.add_noise(x, 10, rng, noises) for x in probes
    ]
    assert np.mean([seconds_in(x) < 0.5 for x in probes]) < 0.01


@needs_real_speech
def test_everyday_sounds_are_refused():
    """The detector was fitted to these: this guards the code, and measures nothing."""
    assert np.mean([seconds_in(read_samples(p)) < 0.5 for p in NOISE.glob("*.opus")]) > 0.95
