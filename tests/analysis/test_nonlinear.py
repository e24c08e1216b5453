import io

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from app.analysis.nonlinear import analyse
from app.audio.decoding import AudioSource, read_samples
from app.errors import NoSpeech
from tests.real_speech import ROOT

VOICE = read_samples(ROOT / "examples" / "linda-1.wav")


def analysed(samples, rate_hz=16_000, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate_hz, format="WAV")
    file.seek(0)
    return analyse(AudioSource(file, **options), max_duration_s=600)


def test_times_are_those_of_the_recording_not_of_the_speech():
    silence = np.zeros(3 * 16_000)
    analysis = analysed(np.concatenate([silence, VOICE / 4, silence, VOICE]))
    second_s = 6 + len(VOICE) / 16_000
    times = np.array(analysis.fractal_dimension.time_seconds)
    assert times.min() > 2.8
    assert not np.any((times > second_s - 2.7) & (times < second_s - 0.3))
    assert all(any(s.start_seconds <= t <= s.end_seconds for s in analysis.segments) for t in times)
    assert analysis.phase_space.start_seconds > second_s


def test_each_exponent_comes_from_the_line_through_its_diagram():
    hurst = analysed(np.tile(VOICE, 3)).hurst
    assert (hurst.fitted_scales, len(hurst.rows)) == ([3, 4, 5], 15)
    weights = 1 / np.array(hurst.standard_errors[2:5])
    for row in hurst.rows:
        line = np.polyfit([3, 4, 5], row.log2_energies[2:5], 1, w=weights)
        assert line == pytest.approx([row.slope, row.intercept], abs=0.02)
        assert row.exponent == pytest.approx((line[0] - 1) / 2, abs=0.01)


def test_short_speech_is_fitted_on_the_finest_scales():
    assert analysed(VOICE, end_seconds=2.5).hurst.fitted_scales == [1, 2, 3]


def test_a_syllable_is_too_short_for_hurst_exponents_and_gets_the_rest():
    start_s = max(analysed(VOICE).phase_space.start_seconds - 0.1, 0)
    analysis = analysed(VOICE, start_seconds=start_s, end_seconds=start_s + 0.4)
    assert analysis.hurst.rows == []
    assert start_s < analysis.fractal_dimension.time_seconds[0] < start_s + 0.4
    assert len(analysis.phase_space.trajectory) == 640


def test_telephone_audio_is_analysed_in_its_own_band():
    analysis = analysed(resample_poly(VOICE, 1, 2), 8_000)
    assert analysis.quality.band == "narrow"
    assert 0 < analysis.fractal_dimension.mean < 2


def test_the_answer_stays_small_however_long_the_recording():
    analysis = analysed(np.tile(VOICE, 25))
    assert analysis.quality.speech_seconds == pytest.approx(60)
    assert len(analysis.model_dump_json()) < 60_000


def test_silence_is_refused():
    with pytest.raises(NoSpeech):
        analysed(np.zeros(16_000))
