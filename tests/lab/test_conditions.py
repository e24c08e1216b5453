import numpy as np
import pytest
import soundfile
from scipy import signal

from app.errors import InvalidRequest, SetupError
from app.lab.conditions import KINDS, LINES, Condition, Sounds
from tests.clips import samples_of

WHITE = np.random.default_rng(0).normal(0, 0.05, 48_000).astype(np.float32)


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "samples", [WHITE[:0], WHITE[:1], WHITE[:333], 0 * WHITE, 1e-39 * WHITE, np.sign(WHITE)]
)
def test_length_type_and_range_are_kept(kind, samples):
    for seed in range(3):
        recorded = Condition.draw([kind], rng(seed)).apply(samples, rng())
        assert (recorded.shape, recorded.dtype) == (samples.shape, np.float32)
        assert np.all(np.abs(recorded) <= 1)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_changes_speech_and_leaves_it_in_step(kind):
    speech = samples_of("john-1")[:48_000]
    recorded = Condition.draw([kind], rng(), snr_db=15).apply(speech, rng())
    assert np.std(recorded - speech) > 0.01 * np.std(speech)
    loudness = [np.abs(each).reshape(-1, 1600).mean(axis=1) for each in (speech, recorded)]
    assert np.corrcoef(*loudness)[0, 1] > 0.4


def test_recordings_in_one_condition_share_its_room_and_not_its_stretch_of_noise():
    room, noise = (Condition.draw([kind], rng()) for kind in ("room", "hiss"))
    assert np.array_equal(room.apply(WHITE, rng(1)), room.apply(WHITE, rng(2)))
    assert not np.array_equal(noise.apply(WHITE, rng(1)), noise.apply(WHITE, rng(2)))


def test_a_recorded_response_is_applied_as_it_is():
    response = np.float32([1, 0.5, -0.25])
    recorded = Condition.draw(["room"], rng(), Sounds(rooms=[response])).apply(WHITE, rng())
    assert np.corrcoef(recorded, signal.lfilter(response, 1, WHITE))[0, 1] > 0.999_99


def test_the_line_comes_last_however_the_kinds_are_given():
    assert Condition.draw(["fixed", "hiss", "room"], rng()).kinds == ("room", "hiss", "fixed")
    assert all(Condition.everyday(rng(n), by_telephone=True).kinds[-1] in LINES for n in range(20))


def test_an_unknown_kind_lists_the_known_ones():
    with pytest.raises(InvalidRequest, match=r"'cave'.*room, hall"):
        Condition.draw(["cave"], rng())


def test_a_folder_must_hold_sound(tmp_path):
    soundfile.write(tmp_path / "silent.wav", 0 * WHITE, 16_000)
    with pytest.raises(SetupError, match="no sound"):
        Sounds.read(tmp_path)
    soundfile.write(tmp_path / "hiss.wav", WHITE, 16_000)
    assert [len(noise) for noise in Sounds.read(tmp_path).noises] == [len(WHITE)]
