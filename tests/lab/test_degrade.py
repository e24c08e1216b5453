import numpy as np
import pytest
from scipy import signal

from app.lab import degrade

TIME_S = np.arange(16_000) / 16_000
WHITE = np.random.default_rng(0).normal(0, 0.05, 48_000).astype(np.float32)


def tone(frequency_hz):
    return (0.1 * np.sin(2 * np.pi * frequency_hz * TIME_S)).astype(np.float32)


def snr_db(clean, degraded):
    return 10 * np.log10(np.sum(clean**2) / np.sum((degraded - clean) ** 2))


@pytest.mark.parametrize("line", [degrade.fixed_line, degrade.cellular])
def test_lines_carry_only_the_telephone_band(line):
    frequencies_hz, power = signal.welch(line(WHITE), 16_000)
    inside = power[(frequencies_hz > 500) & (frequencies_hz < 3000)].mean()
    assert power[frequencies_hz > 5000].max() < inside * 1e-5


def test_mu_law_has_its_textbook_noise_and_gsm_has_more():
    clean, middle = tone(1003), slice(1000, -1000)
    fixed = snr_db(clean[middle], degrade.fixed_line(clean)[middle])
    assert fixed == pytest.approx(38, abs=3)
    assert 10 < snr_db(clean[middle], degrade.cellular(clean)[middle]) < fixed - 3


@pytest.mark.parametrize("noises", [[], [WHITE[:700]]])
@pytest.mark.parametrize("wanted_db", [0, 10, 25])
def test_noise_is_added_at_the_ratio_asked_for(noises, wanted_db):
    noisy = degrade.add_noise(tone(440), wanted_db, np.random.default_rng(1), noises)
    assert snr_db(tone(440), noisy) == pytest.approx(wanted_db, abs=0.01)


def test_a_room_gives_a_click_a_dying_tail():
    click = np.float32(np.arange(16_000) == 0)
    heard = degrade.convolved(click, degrade.room_response(np.random.default_rng(0), (0.15, 0.7)))
    assert np.argmax(heard) == 0
    assert np.std(heard[1:800]) > 10 * np.std(heard[6000:]) > 0


def test_a_microphone_colours_the_sound_and_keeps_its_level():
    coloured = degrade.convolved(WHITE, degrade.microphone_response(np.random.default_rng(0)))
    gains_db = 10 * np.log10(signal.welch(coloured)[1] / signal.welch(WHITE)[1])
    assert 3 < np.ptp(gains_db) < 30
    assert np.std(coloured) == pytest.approx(np.std(WHITE), rel=0.01)


def test_suppression_lowers_steady_noise_and_keeps_a_passing_tone():
    burst = np.pad(tone(1000), 16_000)
    noisy = burst + 0.2 * WHITE
    assert snr_db(burst, degrade.denoised(noisy, 2, -30)) > snr_db(burst, noisy) + 8
    np.testing.assert_allclose(degrade.denoised(noisy, 0, -30), noisy, atol=1e-6)


def test_compression_divides_a_change_of_level():
    step = np.append(tone(440), 0.25 * tone(440))
    loud, quiet = np.std(degrade.compressed(step, 4, 0.05).reshape(4, -1)[[0, 3]], axis=1)
    assert loud / quiet == pytest.approx(4 ** (1 / 4), rel=0.03)


def test_hard_clipping_gives_a_sine_the_harmonics_of_a_square_wave():
    sizes = np.abs(np.fft.rfft(degrade.overdriven(tone(101), 0.01, is_hard=True)))
    assert sizes[[303, 505]] / sizes[101] == pytest.approx([1 / 3, 1 / 5], rel=0.01)
