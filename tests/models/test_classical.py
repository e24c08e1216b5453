"""The three classical models, fitted to made-up voices and as shipped."""

import numpy as np
import pytest
from scipy import signal, special, stats

from app.audio.band import as_band
from app.audio.decoding import read_samples
from app.audio.recording import speech_in
from app.audio.speech import Band, Speech
from app.errors import SetupError
from app.models.registry import SHIPPED, load_model, model_class
from tests.features.exact_fbm import fractional_noise
from tests.real_speech import ROOT, WORDS, needs_real_speech

KINDS = ["gaussian", "fbm", "gmm"]


def voice(speaker, take, seconds=2.0, band=Band.WIDE):
    """Noise through four sets of resonances in turn, which are the speaker's own."""
    tracts = np.random.default_rng(speaker).uniform(0.15, 1.3, (4, 3))
    rng = np.random.default_rng([speaker, take])
    sounds = []
    for index in range(round(seconds * 10)):
        poles = 0.9 * np.exp(1j * tracts[index % 4])
        sound = signal.lfilter([1], np.poly([*poles, *poles.conj()]), rng.standard_normal(1600))
        sounds.append(0.05 * sound / sound.std())
    return as_band(Speech(np.concatenate(sounds, dtype=np.float32), Band.WIDE), band)


def train(kind, recipe, folder, bands=tuple(Band), **overrides):
    speakers = [[voice(s, t, band=b) for t in range(2) for b in bands] for s in range(100, 116)]
    cls = model_class(kind)
    cls.fit(speakers, folder, cls.RECIPES[recipe] | overrides, seed=0)
    return load_model(folder)


def scores(model, probe, enrolments):
    voiceprints = np.array([model.voiceprint(model.measure(e), e.band) for e in enrolments])
    return model.score(model.probe(model.measure(probe), probe.band), voiceprints)


def example(name):
    return speech_in(read_samples(ROOT / "examples" / f"{name}.wav"))


@pytest.fixture(scope="module", params=[(k, r) for k in KINDS for r in ("tuned", "paper")], ids=str)
def model(request, tmp_path_factory):
    return train(*request.param, tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize("band", Band)
def test_unseen_voices_are_identified(model, band):
    enrolments = [voice(speaker, 0, 4, band) for speaker in range(5)]
    chosen = [scores(model, voice(s, 1, 2, band), enrolments).argmax() for s in range(5)]
    assert chosen == list(range(5))


@pytest.mark.parametrize("band", Band)
def test_the_shortest_and_oddest_input_scores_finitely(model, band):
    tone = np.sin(np.arange(1600) / 5, dtype=np.float32)
    clicks = np.float32(np.arange(1600) % 400 == 0)
    odd = [Speech(samples, band) for samples in (tone, clicks, 0 * tone)]
    speeches = [*odd, voice(0, 0, 0.1, band), voice(0, 0, 3, band)]
    assert len({model.measure(speech).shape for speech in speeches}) == 1
    for probe in speeches:
        found = scores(model, probe, speeches)
        assert found.dtype == np.float32
        assert np.isfinite(found).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_sum_over_seconds_stands_for_the_whole(kind):
    model = load_model(SHIPPED / kind)
    whole = example("linda-1")
    seconds = np.array_split(whole.samples, round(whole.seconds))
    summed = sum(model.measure(Speech(part, whole.band)) for part in seconds)
    voiceprints = np.array([model.voiceprint(model.measure(whole), whole.band)])
    by_parts = model.score(model.probe(summed, whole.band), voiceprints)
    assert by_parts > 0.9 * scores(model, whole, [whole])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("band", Band)
def test_shipped_models_tell_the_example_voices_apart(kind, band):
    model = load_model(SHIPPED / kind)
    names = ["linda", "john", "cori"]
    enrolments = [as_band(example(f"{name}-1"), band) for name in names]
    for index, name in enumerate(names):
        assert scores(model, as_band(example(f"{name}-2"), band), enrolments).argmax() == index


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_audio_gives_the_same_model(kind, tmp_path):
    first, again = (train(kind, "tuned", tmp_path / name, [Band.WIDE]) for name in "ab")
    other = train(kind, "tuned", tmp_path / "c", [Band.WIDE], nuisance_rank=2)
    assert first.fingerprint == again.fingerprint != other.fingerprint


def test_a_band_that_was_not_trained_is_a_clear_error(tmp_path):
    model = train("gaussian", "paper", tmp_path, [Band.NARROW])
    with pytest.raises(SetupError, match="trained without wide-band speech"):
        model.measure(voice(0, 0))


@pytest.mark.parametrize(
    ("kind", "parameters", "message"),
    [
        ("gaussian", {"cepstra": 12}, "cepstra: Extra inputs.*Its parameters are .*n_cepstra"),
        ("gaussian", {"n_cepstra": 0}, "n_cepstra: Input should be greater"),
        ("gmm", {"n_cepstra": 50}, "less than wide_bands"),
        ("gmm", {"relevance": float("nan")}, "relevance"),
        ("fbm", {"first_scale": 3}, "less than last_scale"),
        ("fbm", {}, "no speech to train on"),
    ],
)
def test_what_cannot_be_fitted_is_refused(kind, parameters, message, tmp_path):
    with pytest.raises(SetupError, match=message):
        model_class(kind).fit([], tmp_path / "model", parameters, seed=0)
    assert not (tmp_path / "model").exists()


def test_the_papers_gaussian_score_is_a_difference_of_distances_between_plain_gaussians(tmp_path):
    model = train("gaussian", "paper", tmp_path, [Band.WIDE], prior_frames=0.01)
    probe, enrolments = voice(0, 1, 8), [voice(0, 0, 8), voice(1, 0, 8)]

    def distance(*pair):
        frames = [model.features(speech, model.parameters) for speech in pair]
        assert frames[0].shape[1] == 17 + 1
        offset = frames[0].mean(axis=0) - frames[1].mean(axis=0)
        one, other = (np.cov(each.T, bias=True) for each in frames)
        middle, *own = (np.linalg.slogdet(each)[1] for each in ((one + other) / 2, one, other))
        return offset @ np.linalg.solve(one + other, offset) / 4 + (middle - np.mean(own)) / 2

    expected = distance(probe, enrolments[1]) - distance(probe, enrolments[0])
    assert -np.diff(scores(model, probe, enrolments)) == pytest.approx(expected, rel=0.01)


def test_the_papers_gmm_score_is_the_likelihood_ratio_of_a_slightly_adapted_mixture(tmp_path):
    model = train("gmm", "paper", tmp_path, [Band.WIDE], relevance=1e5)
    background = model.background(Band.WIDE)
    probe, enrolment = voice(0, 1), voice(0, 0)
    tested, enrolled = (model.features(each, model.parameters) for each in (probe, enrolment))

    def log_joint(frames, means):
        densities = stats.norm(means, background["spreads"]).logpdf(frames[:, None].astype("d"))
        return densities.sum(axis=2) + np.log(background["weights"])

    means = background["centres"].astype("d")
    shares = special.softmax(log_joint(enrolled, means), axis=1)
    adapted = (shares.T @ enrolled + 1e5 * means) / (shares.sum(axis=0)[:, None] + 1e5)
    own, usual = (special.logsumexp(log_joint(tested, m), axis=1) for m in (adapted, means))
    assert scores(model, probe, [enrolment]) == pytest.approx(np.mean(own - usual), rel=0.05)


def test_fbm_tells_apart_rows_that_differ_only_in_their_hurst_exponent():
    model = load_model(SHIPPED / "fbm")
    background = model.background(Band.WIDE)
    n_cepstra = model.parameters.n_cepstra
    colouring = np.linalg.inv(background["projection"][:, :n_cepstra])

    def table(hurst, use_hurst):
        rows = fractional_noise(hurst, 400, n_cepstra).cumsum(axis=0)
        left, _, right = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        # Whatever H is, these frames have exactly the background's mean and covariance.
        frames = np.float32(20 * left @ right @ colouring + background["mean"])
        parameters = model.parameters.model_copy(update={"hurst": use_hurst})
        statistics = model.summarise(frames, background, parameters)
        return model.supervector(statistics, background, parameters)

    assert np.abs(table(0.2, False) - table(0.8, False)).max() < 1e-3
    assert np.abs(table(0.2, True) - table(0.8, True)).max() > 0.1


@needs_real_speech
def test_gaussian_identifies_people_from_one_word():
    model = load_model(SHIPPED / "gaussian")

    def measure(path):
        return model.measure(Speech(speech_in(read_samples(path)).samples, Band.WIDE))

    folders = sorted(path for path in WORDS.iterdir() if path.is_dir())[:12]
    voiceprints = np.array(
        [model.voiceprint(sum(map(measure, f.glob("enrol*"))), Band.WIDE) for f in folders]
    )
    right = [
        model.score(model.probe(measure(path), Band.WIDE), voiceprints).argmax() == index
        for index, folder in enumerate(folders)
        for path in folder.glob("probe*")
    ]
    assert len(right) == 120
    assert np.mean(right) > 0.9
