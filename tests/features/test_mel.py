import kaldi_native_fbank as knf
import numpy as np
import pytest

from app.features.framing import frame
from app.features.mel import MelOptions, log_mel, mel_cepstra


def coloured_noise(n_samples):
    noise = np.random.default_rng(0).normal(size=n_samples)
    return (0.02 * np.convolve(noise, [1, 0.9, 0.5], "same") + 0.1).astype(np.float32)


def run_kaldi(extractor, settings, samples, options):
    settings.frame_opts.dither = 0
    settings.frame_opts.samp_freq = options.sample_rate_hz
    settings.frame_opts.window_type = options.window
    settings.mel_opts.num_bins = options.n_bands
    settings.mel_opts.low_freq = options.low_hz
    settings.mel_opts.high_freq = options.high_hz or 0
    online = extractor(settings)
    online.accept_waveform(options.sample_rate_hz, samples.tolist())
    online.input_finished()
    return np.array([online.get_frame(i) for i in range(online.num_frames_ready)])


@pytest.mark.parametrize("n_samples", [400, 20_720, 20_880, 50_001])
@pytest.mark.parametrize(
    "options",
    [
        MelOptions(),
        MelOptions(window="hamming", high_hz=7600),
        MelOptions(sample_rate_hz=8000, n_bands=24, low_hz=300, high_hz=3400),
    ],
)
def test_filterbanks_agree_with_kaldi(options, n_samples):
    samples = coloured_noise(n_samples)
    expected = run_kaldi(knf.OnlineFbank, knf.FbankOptions(), samples, options)
    found = log_mel(samples, options)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=5e-3)  # float32 rounding in weak bands


def test_cepstra_agree_with_kaldi():
    samples, options, settings = coloured_noise(8000), MelOptions(n_bands=23), knf.MfccOptions()
    settings.use_energy, settings.cepstral_lifter = False, 0
    expected = run_kaldi(knf.OnlineMfcc, settings, samples, options)
    np.testing.assert_allclose(mel_cepstra(log_mel(samples, options), 13), expected, atol=5e-3)


@pytest.mark.parametrize("n_samples", [0, 1, 399])
def test_less_than_a_frame_gives_no_rows(n_samples):
    assert log_mel(np.ones(n_samples, np.float32)).shape == (0, 80)


def test_silence_is_finite():
    assert np.isfinite(log_mel(np.zeros(1600, np.float32))).all()


def test_framing_by_hand():
    samples = np.arange(1, 7, dtype=np.float32)
    assert frame(samples, 3, 2).tolist() == [[1, 2, 3], [3, 4, 5]]
