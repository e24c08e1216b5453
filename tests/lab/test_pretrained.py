import kaldi_native_fbank as knf
import numpy as np
import onnx
import pytest
import sherpa_onnx

from app.audio.speech import Band, Speech
from app.errors import SetupError
from app.features.mel import MelOptions
from app.lab.pretrained import adding
from app.lab.pretrained.inspection import read_network
from app.lab.pretrained.quantising import WEIGHT_LEVELS, quantised, round_compensating
from app.lab.pretrained.rewrites import rewritten
from app.models.neural import FrontEnd
from app.models.runtime import Network
from tests.clips import samples_of
from tests.networks import SHERPA, as_model, build, cosine, masked_network

MEAN = "y = ReduceMean<axes=[1], keepdims=0>(x)"


@pytest.fixture(scope="module")
def clips():
    front_end = FrontEnd(MelOptions(), subtract_mean=True)
    names = [f"{voice}-{n}" for voice in ("cori", "john", "linda") for n in (1, 2, 3)]
    return [front_end.features(samples_of(name)) for name in names]


def read(network, folder):
    onnx.save(network, folder / "source.onnx")
    return read_network(folder / "source.onnx")


def embed(network, clip):
    return Network(network.SerializeToString()).embed(clip)


@pytest.mark.parametrize("n_samples", [20_079, 20_080, 48_000])
@pytest.mark.parametrize("changes", [{}, {"normalize_samples": "0", "feature_normalize_type": ""}])
def test_embeddings_agree_with_sherpa_onnx(changes, n_samples, tmp_path):
    model = as_model(
        *read(masked_network(SHERPA | {"framework": "wespeaker"} | changes), tmp_path), tmp_path
    )
    samples = samples_of("john-1")[:n_samples]
    settings = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(tmp_path / "source.onnx"))
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(settings)
    stream = extractor.create_stream()
    stream.accept_waveform(16_000, samples)
    stream.input_finished()
    assert cosine(model.measure(Speech(samples, Band.WIDE)), extractor.compute(stream)) > 0.999_999


@pytest.mark.parametrize(
    ("metadata", "window", "scale"),
    [
        ({}, "hamming", 32768),
        ({"framework": "wespeaker", "normalize_samples": "0"}, "hamming", 32768),
        (SHERPA, "povey", 1),
    ],
)
def test_a_network_gets_its_publishers_front_end(metadata, window, scale, tmp_path):
    _, front_end = read(masked_network(metadata), tmp_path)
    samples = np.random.default_rng(0).normal(0, 0.33 / scale, 8000).astype(np.float32)
    samples[:4000] *= 0.002  # Near the floor, which shows the scale.
    settings = knf.FbankOptions()
    settings.frame_opts.dither, settings.frame_opts.window_type = 0, window
    settings.mel_opts.num_bins, settings.mel_opts.high_freq = 80, 0
    kaldi = knf.OnlineFbank(settings)
    kaldi.accept_waveform(16_000, (samples * scale).tolist())
    expected = np.array([kaldi.get_frame(i) for i in range(kaldi.num_frames_ready)])
    np.testing.assert_allclose(front_end.features(samples), expected - expected.mean(0), atol=5e-3)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (build(MEAN, inputs="float[N, T] x"), "shapes"),
        (build(MEAN, inputs="float[N, 200, 80] x"), "shapes"),
        (build(MEAN, inputs="float[N, T, 80] x, int64[N] lengths"), "shapes"),
        (build(MEAN, inputs="double[N, T, 80] x"), "does not run"),
        (build("y = ReduceMax<axes=[2], keepdims=0>(x)"), "of shape"),
        (build("l = Log(x) y = ReduceMean<axes=[1], keepdims=0>(l)"), "not finite"),
        (build(MEAN, metadata={"sample_rate": "8000"}), "8000"),
        (build(MEAN, metadata={"framework": "nemo"}), "front end"),
    ],
)
def test_unsuitable_networks_are_refused(network, message, tmp_path):
    with pytest.raises(SetupError, match=message):
        read(network, tmp_path)


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(SetupError, match="WeSpeaker"):
        read_network(tmp_path / "a.onnx")


@pytest.mark.parametrize("n_frames", [7, 40, 41, 159])
def test_rewriting_keeps_the_results(clips, n_frames):
    network, clip = masked_network(), clips[0][50 : 50 + n_frames]
    changed = rewritten(network, clips[1:3])
    kinds = {node.op_type for node in changed.graph.node}
    assert not kinds & {"AveragePool", "Expand", "BatchNormalization"}
    np.testing.assert_allclose(embed(changed, clip), embed(network, clip), rtol=1e-4, atol=1e-5)


def test_rewriting_is_what_lets_eight_bits_agree(clips):
    network = masked_network()
    fast, agreement = adding.in_eight_bits(network, clips)
    assert [node.op_type for node in fast.graph.node].count("QLinearConv") == 5
    assert agreement > 0.999
    expected = embed(network, clips[0])
    plain_error = 1 - cosine(embed(quantised(network, clips), clips[0]), expected)
    assert 1 - cosine(embed(fast, clips[0]), expected) < plain_error / 10


def test_the_original_stays_if_eight_bits_disagree_or_do_not_apply(clips, monkeypatch, caplog):
    network = masked_network()
    monkeypatch.setattr(adding, "MIN_AGREEMENT", 1.0)
    assert adding.in_eight_bits(network, clips) == (network, None)
    assert "agree only" in caplog.text
    assert adding.in_eight_bits(build(MEAN), clips) == (build(MEAN), None)
    assert "no convolutions" in caplog.text


def test_compensated_rounding_beats_nearest_on_the_same_grid():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(500, 8)) @ rng.normal(size=(8, 64)) + rng.normal(0, 0.1, (500, 64))
    weights = rng.normal(size=(16, 64)).astype(np.float32)
    step = np.abs(weights).max(axis=1, keepdims=True) / WEIGHT_LEVELS
    rounded = round_compensating(weights, inputs.T @ inputs)
    np.testing.assert_allclose(rounded / step, np.round(rounded / step), atol=1e-4)
    nearest = np.round(weights / step) * step
    assert (inputs @ (rounded - weights).T).std() < (inputs @ (nearest - weights).T).std() / 2
