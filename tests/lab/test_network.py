# ruff: noqa: E402
import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

torch = pytest.importorskip("torch", reason="needs the train extra")


from app.audio.recording import speech_in
from app.errors import SetupError
from app.features.mel import log_mel
from app.lab.conditions import Sounds
from app.lab.corpus import read_corpus
from app.lab.network import export, learner, training, voices
from app.lab.network.encoder import Encoder
from app.lab.network.speech_store import SpeechStore
from app.lab.network.voices import MEL, N_BINS, pitch_warp
from app.models.registry import load_model
from app.models.runtime import Network
from tests.clips import samples_of
from tests.lab.corpora import three_speakers
from tests.networks import cosine


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "VOICES_PER_BATCH", 8)
    monkeypatch.setattr(training, "CHECKPOINT_STEPS", 2)
    speakers = read_corpus(three_speakers(tmp_path / "corpus"))
    noises = [np.random.default_rng(0).normal(0, 0.1, 8000).astype(np.float32)]

    def run(name, steps):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        training.train_network(
            speakers, folder, folder / "state.npz", sounds=Sounds(noises), steps=steps
        )
        return load_model(folder)

    return run


def test_training_lowers_the_loss(train, monkeypatch):
    losses, learn = [], learner.Learner.learn

    def recording(self, log_mel, voices, _):
        losses.append(learn(self, log_mel, voices, 0.3))  # A steady rate and margin.
        return losses[-1]

    monkeypatch.setattr(learner.Learner, "learn", recording)
    model = train("a", 60)
    assert np.mean(losses[-15:]) < 0.8 * np.mean(losses[5:20])
    john, again, linda = (
        model.measure(speech_in(samples_of(name))) for name in ("john-1", "john-2", "linda-2")
    )
    assert cosine(john, again) > cosine(john, linda)


def test_an_interrupted_run_ends_where_a_whole_one_does(train, monkeypatch):
    whole, learn, progresses = train("whole", 4), learner.Learner.learn, []

    def failing_once(self, log_mel, voices, progress):
        progresses.append(progress)
        if len(progresses) == 4:
            raise KeyboardInterrupt
        return learn(self, log_mel, voices, progress)

    monkeypatch.setattr(learner.Learner, "learn", failing_once)
    with pytest.raises(KeyboardInterrupt):
        train("resumed", 4)
    with pytest.raises(SetupError, match="other speakers, noise, steps or seed"):
        train("resumed", 5)
    assert train("resumed", 4).fingerprint == whole.fingerprint
    assert progresses == [0, 0.25, 0.5, 0.75, 0.5, 0.75]


def test_the_exported_network_computes_what_pytorch_does(tmp_path):
    torch.manual_seed(0)
    encoder = Encoder().eval()
    for weight in encoder.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    export.export(encoder, tmp_path / "a.onnx")
    for n_frames in (18, 301):
        features = log_mel(samples_of("john-1"), MEL)[:n_frames]
        expected = encoder(torch.tensor(features)[None])[0].detach()
        np.testing.assert_allclose(
            Network(tmp_path / "a.onnx").embed(features), expected, atol=1e-3
        )


def test_a_warp_moves_the_harmonics_and_leaves_the_envelope():
    def spectrum(formant_scale, pitch_scale):
        angle = np.linspace(0, np.pi, N_BINS)
        return np.cos(9 * angle / formant_scale) + np.cos(100 * angle / pitch_scale)

    np.testing.assert_allclose(spectrum(1, 1) @ pitch_warp(0.9), spectrum(1, 0.9), atol=1e-8)


def test_a_share_of_the_examples_lose_what_a_telephone_loses():
    rng = np.random.default_rng(0)
    store = SpeechStore(rng.normal(0, 1500, 32_000).astype(np.int16), np.array([32_000]))
    heard = voices.Voices(store, Sounds()).speak(torch.zeros(4000, dtype=int), 4, rng).exp().mean(1)
    is_narrow = heard[:, 62] < 1e-4 * heard[:, 30]  # 4,200 against 1,100 Hz.
    assert is_narrow.float().mean() == pytest.approx(voices.NARROW_SHARE, abs=0.04)
    assert (heard[is_narrow, 3] < 1e-3 * heard[is_narrow, 30]).float().mean() > 0.99  # 100 Hz.


def test_orthogonalising_keeps_directions_and_evens_their_sizes():
    torch.manual_seed(0)
    matrix = torch.randn(40, 12) * torch.logspace(0, -1, 12)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    sizes = left.T @ learner.orthogonalised(matrix) @ right.T
    np.testing.assert_allclose(sizes, sizes.diag().diag(), atol=1e-3)
    np.testing.assert_allclose(sizes.diag(), 1, atol=0.35)


def test_the_discriminant_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(export, "_SHRINKAGE", 0)
    rng = np.random.default_rng(0)
    examples = rng.normal(size=(50, 6)) * np.arange(6) + rng.normal(size=(4, 50, 6))
    examples = examples @ rng.normal(size=(6, 6))
    reference = LinearDiscriminantAnalysis().fit(examples.reshape(-1, 6), np.tile(range(50), 4))
    for found, expected in zip(
        export.discriminant(examples, 3).T, reference.scalings_.T[:3], strict=True
    ):
        assert abs(cosine(found, expected)) > 0.9999
