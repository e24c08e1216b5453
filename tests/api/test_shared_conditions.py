"""What recordings share besides a voice lets no stranger in: a room, noise or announcement."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from sqlalchemy import select

from app.audio.decoding import read_samples
from app.lab.corpus import read_corpus
from app.service.speakers import intake
from app.store import tables
from tests import clips
from tests.calling import dial
from tests.lab.corpora import run
from tests.real_speech import READERS, needs_real_speech
from tests.serving import problem
from tests.shared_service import erase_everyone, shared_service

MODELS = ["neural", "neural-0.1", "gmm", "gaussian", "fbm"]
HISS = "anoisesrc=r=16000:c=white:a=0.02:seed={seed}[hiss];[0][hiss]amix=duration=first:normalize=0"
#: Made by FFmpeg, whose filters nothing here was fitted to.
CONDITIONS = {
    "hiss": HISS,
    "suppressed hiss": HISS + ",afftdn=nr=20:nf=-35",
    "echo by telephone": "aecho=0.8:0.8:23|41|67:0.6|0.4|0.3,highpass=300,aresample=8000",
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with shared_service(tmp_path_factory.mktemp("shared"), models=",".join(MODELS)) as client:
        yield client


def recorded(path, seconds, graph, seed):
    samples = read_samples(path)[: seconds * 16_000]
    command = ["ffmpeg", "-v", "error", "-i", "-", "-filter_complex", graph.format(seed=seed)]
    data = clips.saved(0.05 * samples / samples.std())
    return subprocess.check_output([*command, "-f", "wav", "-"], input=data)


@needs_real_speech
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("condition", CONDITIONS)
def test_strangers_of_one_sex_in_one_condition_are_rarely_accepted(condition, tmp_path):
    women = [each for each in read_corpus(READERS) if each.sex == "F"]
    women = [each for each in women if each.enrolment and each.probes][:20]
    for seed, woman in enumerate(women):
        (folder := tmp_path / "women" / woman.name).mkdir(parents=True)
        graph = CONDITIONS[condition]
        (folder / "enrol.wav").write_bytes(recorded(woman.enrolment[0], 15, graph, seed))
        (folder / "probe.wav").write_bytes(recorded(woman.probes[0], 6, graph, 100 + seed))
    models = [f"--model={model}" for model in MODELS]
    for result in json.loads(run("evaluate", tmp_path / "women", "--json", *models).stdout):
        assert result["refused_probes"] == result["refused_enrolments"] == 0
        assert result["false_accept_rate"] <= 0.02, result["model"]


@pytest.mark.parametrize("model", MODELS)
def test_every_way_in_keeps_out_a_stranger_in_the_same_hiss(service, model):
    erase_everyone(service)
    cori, linda = clips.in_hiss("cori-1", seed=1), clips.in_hiss("linda-2", seed=2)
    service.enrol("cori", cori, force=True)
    assert not service.verify("cori", linda, model=model, dry_run=True)["match"]
    assert not service.upload("/compare", cori, linda, model=model).json()["match"]
    assert service.identify(linda, model=model)["speaker_id"] is None
    with dial(service, speaker_id="cori", model=model, dry_run=True) as caller:
        caller.say(clips.as_pcm(linda), 3200)
        assert not any(message.get("accepted") for message in caller.stop())


def announced(*names):
    """A call on a mu-law line, which opens with five seconds of Cori."""
    parts = [clips.samples_of("cori-1")[:80_000], *map(clips.samples_of, names)]
    return clips.saved(np.concatenate(parts), 8000, subtype="ULAW")


def is_free_of_the_announcer(client, speaker_id):
    return not client.verify(speaker_id, clips.by_telephone("cori-2"), dry_run=True)["match"]


def test_after_one_refusal_callers_enrol_without_the_announcement(client):
    assert problem(client.upload("/speakers", announced("john-1"))) == (422, "mixed_voices")
    enrolled = client.enrol("linda", announced("linda-1"))
    alone = client.enrol("alone", clips.by_telephone("linda-1"))
    assert enrolled["heard"][0]["start_seconds"] == pytest.approx(5.2, abs=0.5)
    assert enrolled["speech_seconds"] == pytest.approx(alone["speech_seconds"], abs=0.5)
    assert is_free_of_the_announcer(client, "linda")


def test_an_announcement_that_slipped_in_is_cut_out_when_it_comes_again(client, monkeypatch):
    monkeypatch.setattr(intake, "has_mixed_voices", lambda *_: False)
    [before] = client.enrol("john", announced("john-1"))["samples"]
    alone = client.enrol("alone", clips.by_telephone("john-1"))
    for name in ("linda-1", "linda-2"):
        client.enrol(name, announced(name))
        [after] = client.get("/speakers/john").json()["samples"]
        assert after["sample_id"] == before["sample_id"]
        assert after["speech_seconds"] == pytest.approx(alone["speech_seconds"], abs=0.5)
    assert is_free_of_the_announcer(client, "john")
    assert client.verify("john", clips.by_telephone("john-1"))["reasons"] == ["reused_audio"]
    events = client.get("/audit", params={"speaker_id": "john"}).json()["events"]
    assert [event["action"] for event in events].count("cut_announcement") == 1


def test_only_a_shared_start_in_one_group_is_an_announcement(client, monkeypatch):
    monkeypatch.setattr(intake, "has_mixed_voices", lambda *_: False)
    whole = client.enrol("john", announced("john-1"), group="north")["speech_seconds"]
    assert client.enrol("twin", announced("john-1"), group="north")["speech_seconds"] == whole
    assert (
        client.enrol("linda", announced("linda-1"), group="south")["heard"][0]["start_seconds"] < 1
    )
    assert client.get("/speakers/john").json()["speech_seconds"] == whole


def test_two_calls_in_one_request_lose_their_announcement(client):
    enrolled = client.enrol("linda", announced("linda-1"), announced("linda-2"))
    assert all(heard["start_seconds"] > 4.5 for heard in enrolled["heard"])


def test_two_new_calls_cut_an_earlier_sample_only_once(client, monkeypatch):
    monkeypatch.setattr(intake, "has_mixed_voices", lambda *_: False)
    short = np.append(clips.samples_of("cori-1")[:80_000], clips.samples_of("john-1")[:56_000])
    client.enrol("john", clips.saved(short, 8000, subtype="ULAW"))
    client.enrol("linda", announced("linda-1"), announced("linda-2"))
    assert 2 < client.get("/speakers/john").json()["speech_seconds"] < 3.5


def test_a_message_late_in_a_stored_sample_cuts_nothing_from_it(client, monkeypatch):
    monkeypatch.setattr(intake, "has_mixed_voices", lambda *_: False)
    parts = [clips.samples_of(name)[:96_000] for name in ("john-1", "cori-1", "john-2")]
    whole = client.enrol("john", clips.saved(np.concatenate(parts), 8000, subtype="ULAW"))
    client.enrol("linda", announced("linda-1"))
    assert client.get("/speakers/john").json()["speech_seconds"] == whole["speech_seconds"]


def test_a_refused_sample_leaves_no_trace_once_its_speaker_is_deleted(client):
    client.enrol("john", "john-2")
    refused = client.upload("/speakers/john/samples", announced("john-1"))
    assert problem(refused) == (422, "mixed_voices")
    client.delete("/speakers/john")
    with client.app.state.service.database.read() as session:
        assert session.rows(select(tables.openings)) == []
