# ruff: noqa: E402
import numpy as np
import pytest
import soundfile

torch = pytest.importorskip("torch", reason="needs the train extra")

from app.audio.spectrum import power_spectra
from app.audio.vad import MEL_FILTERS, WEIGHTS_PATH, features_of, load_layers, speech_logits
from app.lab.vad import examples, sounds, training
from tests.audio.helpers import RATE, hiss, voice


def test_numpy_agrees_with_torch():
    layers = load_layers(WEIGHTS_PATH)
    for n_frames in (1, 10, 120):
        features = np.random.default_rng(0).normal(size=(n_frames, 72)).astype(np.float32)
        expected = training.Network(layers)(torch.from_numpy(features)[None])[0].detach().numpy()
        assert np.allclose(speech_logits(features, layers), expected, atol=1e-3)


def test_fitting_from_nothing_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_FRAMES_PER_STEP", 1600)
    monkeypatch.setattr(examples, "_SYNTHETIC_CLIPS", dict.fromkeys(examples._SYNTHETIC_CLIPS, 1))
    for folder in ("speech", "noise"):
        (tmp_path / folder).mkdir()
    word = np.pad(voice("john")[RATE : RATE + 6000], RATE)
    soundfile.write(tmp_path / "speech" / "a.wav", np.append(voice("john", (1, 2)), word), RATE)
    soundfile.write(tmp_path / "noise" / "a.wav", hiss(5, 0.1), RATE)
    training.main(tmp_path / "speech", tmp_path / "noise", tmp_path / "out.npz", steps=60)
    layers = load_layers(tmp_path / "out.npz")
    speech, other = (
        speech_logits(features_of(power_spectra(x.astype(np.float32)) @ MEL_FILTERS), layers)
        for x in (voice("john", (3,)), sounds.hiss(np.random.default_rng(9)))
    )
    assert np.median(speech) > np.median(other) + 1
