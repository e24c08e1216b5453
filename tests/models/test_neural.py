import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from app.audio.band import as_band
from app.audio.recording import speech_in
from app.audio.speech import Band, Speech
from app.features.mel import MelOptions
from app.lab.degrade import cellular, fixed_line
from app.models.neural import FrontEnd, NeuralModel
from app.models.registry import SHIPPED, load_model, read_description
from tests.clips import samples_of
from tests.networks import as_model, cosine, masked_network
from tests.real_speech import ROOT


@pytest.fixture(scope="module")
def model():
    return load_model(SHIPPED / "neural")


def speech(name):
    return speech_in(samples_of(name))


def test_the_shipped_network_tells_the_example_voices_apart(model):
    voices = ["cori", "john", "linda"]
    enrolled = np.array([model.voiceprint(model.measure(speech(f"{v}-1")), "wide") for v in voices])
    for index, voice in enumerate(voices):
        probe = model.probe(model.measure(speech(f"{voice}-2")), Band.WIDE)
        assert model.score(probe, enrolled).argmax() == index


def test_the_shipped_network_ignores_level(model):
    loud = speech("john-1")
    quiet = replace(loud, samples=loud.samples / 2)
    assert cosine(model.measure(loud), model.measure(quiet)) > 0.999


@pytest.mark.parametrize("n_samples", [1, 1600, 4801, 160_000, 160_001])
@pytest.mark.parametrize("level", [0, 0.05])
def test_statistics_are_as_long_as_the_speech_at_any_length(model, n_samples, level):
    samples = np.random.default_rng(0).normal(0, level, n_samples).astype(np.float32)
    statistics = model.measure(Speech(samples, Band.WIDE))
    assert statistics.dtype == np.float32
    assert np.linalg.norm(statistics) == pytest.approx(n_samples / 16_000, rel=0.05)


def test_long_speech_is_the_sum_of_its_windows_in_bounded_memory(model):
    window = Speech(np.resize(speech("cori-1").samples, 160_000), Band.WIDE)
    long = Speech(np.tile(window.samples, 30), Band.WIDE)
    tracemalloc.start()
    statistics = model.measure(long)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_allclose(statistics, 30 * model.measure(window), atol=1e-3)
    assert peak < long.samples.nbytes / 4


def test_the_fingerprint_follows_weights_and_front_end(tmp_path):
    network, front_end = masked_network(), FrontEnd(MelOptions())
    first = as_model(network, front_end, tmp_path).fingerprint
    assert as_model(network, front_end, tmp_path).fingerprint == first
    assert as_model(network, replace(front_end, subtract_mean=True), tmp_path).fingerprint != first
    network.graph.initializer[0].raw_data = network.graph.initializer[0].raw_data[:-4] + bytes(4)
    assert as_model(network, front_end, tmp_path).fingerprint != first


@pytest.mark.parametrize("module", ["app.models.neural", "app.lab.pretrained.adding"])
def test_telemetry_is_off_before_the_runtime_loads(module, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = f"""
import os, sys
class Watcher:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Watcher())
import {module}
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "1\n"


def test_the_fundamental_is_restored_for_narrow_speech_only():
    seconds = np.arange(16_000) / 16_000
    harmonics = sum(np.cos(2 * np.pi * 150 * n * seconds) for n in range(3, 9)).astype(np.float32)
    plain, restoring = FrontEnd(MelOptions()), FrontEnd(MelOptions(), restore_fundamental=True)
    gains = (restoring.features(harmonics, Band.NARROW) - plain.features(harmonics)).mean(axis=0)
    assert gains[5] > 5  # 150 Hz
    assert abs(gains[15]) < 0.01  # 450 Hz
    assert (restoring.features(harmonics, Band.WIDE) == plain.features(harmonics)).all()


@pytest.mark.parametrize("line", [fixed_line, cellular])
def test_a_line_moves_an_embedding_less_once_its_directions_are_out(model, line):
    parameters = read_description(SHIPPED / "neural")[1]
    plain = NeuralModel(SHIPPED / "neural", parameters | {"has_lines": False})
    samples = samples_of("john-1")
    calls = [as_band(speech_in(each), Band.NARROW) for each in (samples, line(samples))]
    after, before = (1 - cosine(*map(each.measure, calls)) for each in (model, plain))
    assert after < 0.8 * before
    assert np.array_equal(model.measure(speech("john-1")), plain.measure(speech("john-1")))
