"""Speech that is read wrongly is refused by name, through every way in."""

import numpy as np
import pytest

from app.audio.decoding import read_samples
from app.audio.naturalness import evidence_of
from app.audio.recording import speech_in
from app.lab.assessor.examples import at_speed
from app.lab.degrade import whispered
from tests import clips
from tests.calling import coded, dial, pcm
from tests.real_speech import NOISE, READERS, WORDS, needs_real_speech
from tests.serving import problem
from tests.shared_service import enrolled_ids, shared_service

LINDA = pcm("linda-1")
TWO_CHANNELS = np.repeat(np.frombuffer(LINDA, "<i2"), 2).tobytes()
WHISPER = whispered(clips.samples_of("linda-1"), np.random.default_rng(0)).tobytes()

#: The bytes, what they are declared to be, and what the answer must name.
MISTAKES = {
    "16 as 8 kHz": (LINDA, "pcm_s16le", 8000, "higher than stated"),
    "48 as 16 kHz": (coded(LINDA, 48_000, "PCM_16"), "pcm_s16le", 16_000, "higher than stated"),
    "8 as 16 kHz": (coded(LINDA, 8000, "PCM_16"), "pcm_s16le", 16_000, "lower than stated"),
    "16 as 48 kHz": (LINDA, "pcm_s16le", 48_000, "lower than stated"),
    "stereo as mono": (TWO_CHANNELS, "pcm_s16le", 16_000, "two channels"),
    "A-law as mu-law": (coded(LINDA, 8000, "ALAW"), "mulaw", 8000, "`encoding`"),
    "mu-law as A-law": (coded(LINDA, 8000, "ULAW"), "alaw", 8000, "`encoding`"),
    "bytes swapped": (LINDA, "pcm_s16be", 16_000, "pcm_s16le"),
    "PCM as mu-law": (LINDA, "mulaw", 16_000, "pcm_s16le"),
    "a whisper": (WHISPER, "pcm_f32le", 16_000, "whisper"),
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with shared_service(tmp_path_factory.mktemp("unnatural")) as client:
        client.enrol("john", "john-1")
        yield client


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_and_leaves_nothing(service, mistake):
    data, encoding, rate, named = MISTAKES[mistake]
    form = {"encoding": encoding, "sample_rate": rate}
    for response in (
        service.upload("/speakers", data, speaker_id="linda", force=True, **form),
        service.upload("/speakers/john/samples", data, **form),
        service.upload("/verify", data, speaker_id="john", **form),
        service.upload("/identify", data, **form),
        service.upload("/identify", data, window_seconds=3, **form),
        service.upload("/compare", data, data, **form),
    ):
        assert problem(response) == (422, "unnatural_audio"), response.url
        assert named in response.json()["detail"]
    with dial(service, speaker_id="john", **form) as caller:
        caller.say(data, 3200)
        caller.send({"event": "stop"})
        assert caller.problem()[0] == "unnatural_audio"
    assert enrolled_ids(service) == ["john"]
    assert len(service.get("/speakers/john").json()["samples"]) == 1


def test_a_wrong_header_is_caught_too(service):
    slowed = clips.saved(at_speed(clips.samples_of("linda-1"), 1 / 3), format="FLAC")
    assert problem(service.upload("/speakers", slowed)) == (422, "unnatural_audio")


@pytest.mark.parametrize("level", [0.0002, 0.05, 0.3])
def test_hiss_is_no_speech_and_spoils_no_enrolment(service, level):
    hiss = clips.saved(np.random.default_rng(0).normal(0, level, 48_000).clip(-1, 1))
    assert problem(service.upload("/identify", hiss)) == (422, "no_speech")
    assert service.enrol("linda", "linda-1", hiss)["heard"][1] is None
    service.delete("/speakers/linda")


@needs_real_speech
def test_too_little_natural_speech_is_called_just_that(service):
    for path in sorted(READERS.glob("*/probe-1.*")):
        response = service.upload("/speakers", clips.saved(read_samples(path)[:32_000]))
        assert problem(response)[1] in ("not_enough_speech", "no_speech"), path


@needs_real_speech
def test_other_sounds_are_not_taken_for_speech_read_wrongly(service):
    answers = [
        service.upload("/identify", path.read_bytes()) for path in sorted(NOISE.iterdir())[::4]
    ]
    assert sum(answer.json().get("code") == "unnatural_audio" for answer in answers) <= 2


@needs_real_speech
def test_real_voices_are_natural_however_high_low_or_brief():
    probes = [read_samples(path)[:48_000] for path in sorted(READERS.glob("*/probe-1.*"))]
    voices = [at_speed(samples, speed) for samples in probes for speed in (0.8, 1, 1.3)]
    voices += [read_samples(path) for path in sorted(WORDS.glob("*/probe*"))]
    assert np.mean([evidence_of([speech_in(v)]).fault is not None for v in voices]) < 0.005
