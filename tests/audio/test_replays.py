import numpy as np
import pytest

from app.audio.decoding import read_samples
from app.audio.recording import extract_speech_from_samples as extract
from app.audio.replays import Disguises
from app.audio.reuse import audio_fingerprint
from tests.alterations import DISGUISES
from tests.audio.helpers import RATE, voice
from tests.real_speech import READERS, needs_real_speech


def is_copy(samples, earlier):
    return Disguises(extract(samples)).are_among(earlier)


@pytest.mark.parametrize("way", DISGUISES)
def test_a_disguised_excerpt_is_found_in_a_full_history_and_amid_fresh_speech(way):
    rng = np.random.default_rng(0)
    earlier = [rng.bytes(1200) for _ in range(500)]
    fresh, copy = voice(takes=(2, 3)), DISGUISES[way](voice()[12_345 : 12_345 + 4 * RATE])
    assert not is_copy(copy, earlier)
    earlier.insert(250, audio_fingerprint(extract(voice())))
    assert is_copy(copy, earlier) and is_copy(np.concatenate([fresh, copy]), earlier)
    assert not is_copy(fresh, earlier)


def test_a_syllable_and_an_empty_history_are_no_trouble():
    syllable = extract(voice()).after(extract(voice()).speech.seconds - 0.1)
    assert not Disguises(syllable).are_among([audio_fingerprint(extract(voice("john")))])
    assert not is_copy(voice(), [b""])


@needs_real_speech
def test_real_readers():
    for folder in sorted(path.parent for path in READERS.glob("*/enrol.opus"))[1::10]:
        samples = read_samples(folder / "enrol.opus")
        earlier = [audio_fingerprint(extract(samples))]
        for way, alter in DISGUISES.items():
            assert is_copy(alter(samples[200_001 : 200_001 + 5 * RATE]), earlier), (folder, way)
        assert not any(is_copy(read_samples(path), earlier) for path in folder.glob("probe*"))
