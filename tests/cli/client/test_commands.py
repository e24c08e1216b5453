"""The client commands against a real service."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from app.cli.client import bulk_enrolment
from tests.cli.client.scripted import problem, scripted, success
from tests.clips import joined
from tests.serving import KEY
from tests.shared_service import enrolled_ids, example

# Thresholds that make a decision independent of how good the models are.
ANYONE, NOBODY = "--threshold=-1000", "--threshold=1000"


def lay_out(files):
    """{path: the name of an example, or bytes}."""
    for name, content in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            shutil.copy(example(content), path)


def write_call(path, *sides):
    """A channel for each example; None is a silent one."""
    channels = np.zeros((4 * 16000, len(sides)))
    for index, name in enumerate(sides):
        if name:
            channels[:, index] = soundfile.read(example(name), frames=len(channels))[0]
    Path(path).parent.mkdir(exist_ok=True)
    soundfile.write(path, channels, 16000)


def test_exit_codes_tell_accepted_rejected_and_error_apart(voxprint, service):
    assert voxprint("enrol", "linda", example("linda-1")).code == 0
    probe = example("linda-2")

    accepted = voxprint("verify", "linda", probe, ANYONE)
    assert (accepted.code, accepted.out.splitlines()[0]) == (0, "Accepted as linda")
    replayed = voxprint("verify", "linda", probe, ANYONE)
    assert replayed.code == 1
    assert "used before" in replayed.out
    assert voxprint("verify", "linda", probe, ANYONE, "--dry-run").code == 0
    assert voxprint("verify", "linda", probe, NOBODY).code == 1
    unknown = voxprint("verify", "lynda", probe, "--json")
    assert (unknown.code, unknown.json["code"]) == (2, "speaker_not_found")
    assert voxprint("verify", "linda", "missing.wav").code == 2

    assert "Identified linda" in voxprint("identify", probe, ANYONE).out
    assert voxprint("identify", probe, NOBODY).code == 1
    assert voxprint("identify", probe, ANYONE, "--rate", "0.001").code == 2


def test_json_is_what_the_api_answers_to_the_same_fields(voxprint, service):
    service.enrol("linda", "linda-1", group="staff")
    service.enrol("john", "john-1", group="staff")
    service.enrol("cori", "cori-1")
    shared = {"model": "neural", "false_accept_rate": 0.002, "start_seconds": 0.5, "end_seconds": 4}

    def run(*arguments, **fields):
        options = [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]
        return voxprint(*arguments, example("john-2"), *options, "--dry-run", "--json").json

    assert run("verify", "john", **shared) == service.verify("john", "john-2", dry_run=1, **shared)
    search = shared | {"group": "staff", "top_k": 1, "window_seconds": 2, "channel": 0}
    assert run("identify", **search) == service.identify("john-2", **search)
    assert run("identify", "--speaker=cori", "--speaker=john")["searched"] == 2
    assert "From s" in voxprint("identify", example("john-2"), "--window-seconds=2").out


def test_a_speaker_from_enrolment_to_erasure(voxprint, service):
    speaker_id, name = "[bold]é?#%", "[red]Cori[/] :smile:"
    enrolled = voxprint("enrol", speaker_id, example("cori-1"), "--name", name, "--group", "[b]x")
    assert name in enrolled.out
    added = voxprint("enrol", speaker_id, example("cori-2"), "--add", "--force", "--json")
    first, second = (sample["sample_id"] for sample in added.json["samples"])

    for listing in voxprint("speakers"), voxprint("speakers", "show", speaker_id):
        assert all(text in listing.out for text in (speaker_id, name, "[b]x"))
    assert voxprint("speakers", "list", "--group", "other", "--json").json == []

    assert voxprint("speakers", "delete", speaker_id, "--sample", first).code == 0
    [left] = voxprint("speakers", "show", speaker_id, "--json").json["samples"]
    assert left["sample_id"] == second
    assert voxprint("speakers", "--url", service.base_url, "delete", speaker_id).code == 2
    assert voxprint("speakers", "delete", speaker_id).code == 0
    assert enrolled_ids(service) == []


def test_a_folder_is_enrolled_despite_bad_files_and_can_be_resumed(voxprint, service):
    lay_out(
        {
            "people/linda/a-broken.wav": b"not audio",
            "people/linda/b.wav": "linda-1",
            "people/linda/copy.wav": "linda-1",
            "people/linda/later/c.wav": "linda-2",
            "people/john/enrol.wav": "john-1",
            "people/john/probe.wav": "john-2",
            "people/cori/\x1b[2J.wav": b"",
            "people/stranger/probe.wav": "cori-1",
            "people/spaced /a.wav": "cori-2",
        }
    )
    write_call("people/linda/silent.wav", None)
    Path("people/linda/gone.wav").symlink_to("nowhere")

    run = voxprint("enrol", "--folder", "people", "--group", "staff", "--force", "--json")
    assert (run.code, run.json["enrolled"]) == (1, ["john", "linda"])
    assert run.json["not_enrolled"] == ["cori", "spaced "]
    assert {Path(each["file"]).name: each["code"] for each in run.json["refused"]} == {
        "a-broken.wav": "unreadable_audio",
        "copy.wav": "duplicate_sample",
        "gone.wav": "unreadable_file",
        "silent.wav": "no_speech",
        "\x1b[2J.wav": "unreadable_audio",
        "a.wav": "invalid_request",
    }
    staff = service.get("/speakers", params={"group": "staff"}).json()["speakers"]
    assert {each["speaker_id"]: len(each["samples"]) for each in staff} == {"john": 1, "linda": 2}

    again = voxprint("enrol", "--folder", "people")
    assert "2 speakers already enrolled" in again.out
    assert r"\x1b[2J.wav" in again.out

    shutil.rmtree("people/spaced ")
    lay_out({"people/cori/\x1b[2J.wav": "cori-1"})
    assert voxprint("enrol", "--folder", "people").code == 0
    assert enrolled_ids(service) == ["cori", "john", "linda"]


def test_without_named_files_all_enrol_unless_sessions_are_kept_back():
    lay_out({"people/a/1/x.wav": b"", "people/a/2/y.wav": b""})
    for first_session, expected in (False, ["x", "y"]), (True, ["x"]):
        files = bulk_enrolment.files_by_speaker(Path("people"), first_session)["a"]
        assert [file.stem for file in files] == expected


def test_a_request_holds_at_most_100_files_and_fewer_if_too_large(voxprint, monkeypatch):
    monkeypatch.setenv("VOXPRINT_API_KEY", KEY)
    lay_out({f"people/a/{number:03}.wav": b"clip %d;" % number for number in range(250)})
    answers = problem(404, "speaker_not_found"), problem(413, "too_large")
    with scripted(*answers, success({"heard": [{"speech_seconds": 1}] * 50})) as (url, requests):
        run = voxprint("enrol", "--folder", "people", "--json", "--url", url)
    assert [request.body.count(b"clip ") for request in requests] == [0, 100, 50]
    assert b"clip 245;" in requests[-1].body
    assert (run.code, run.json["spare_files"]) == (0, 200)


def test_a_run_that_is_cut_short_still_names_the_files_it_refused(voxprint, monkeypatch):
    monkeypatch.setenv("VOXPRINT_API_KEY", KEY)
    lay_out({"people/a/silent.wav": b"", "people/b/x.wav": b""})
    first = problem(404, "speaker_not_found"), problem(422, "no_speech", "Nothing heard.")
    with scripted(*first, problem(500, "internal_error")) as (url, _):
        run = voxprint("enrol", "--folder", "people", "--jobs", "1", "--url", url)
    assert run.code == 2
    assert "silent.wav: Nothing heard." in run.err


@pytest.mark.parametrize("command", [("enrol", "--folder"), ("identify", "--csv", "kept.csv")])
def test_a_wrong_key_stops_a_batch_and_overwrites_nothing(voxprint, service, monkeypatch, command):
    monkeypatch.setenv("VOXPRINT_API_KEY", "not-the-key-of-this-service")
    lay_out({"people/john/a.wav": "john-1", "kept.csv": b"earlier"})
    run = voxprint(*command, "people", "--json")
    assert (run.code, run.json["code"]) == (2, "unauthorized")
    assert Path("kept.csv").read_text() == "earlier"


def test_screening_both_sides_of_calls_against_a_watchlist(voxprint, service):
    service.enrol("=linda", "linda-1", group="watchlist")
    service.enrol("john", "john-1", group="watchlist")
    service.enrol("cori", "cori-1")
    write_call("@calls/a.wav", "linda-2", "john-2")
    write_call("@calls/b.flac", None, "linda-3")
    write_call("@calls/c.wav", "john-3")
    screen = ("identify", "@calls", "--group", "watchlist", "--each-channel")

    run = voxprint(*screen, ANYONE, "--csv", "out/hits.csv")
    assert run.code == 0
    assert "named in 3 of 3 files" in run.out
    rows = list(csv.DictReader(Path("out/hits.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["file"], row["channel"], row["speaker_id"], row["code"]) for row in rows] == [
        ("'@calls/a.wav", "0", "'=linda", ""),
        ("'@calls/a.wav", "1", "john", ""),
        ("'@calls/b.flac", "0", "", "no_speech"),
        ("'@calls/b.flac", "1", "'=linda", ""),
        ("'@calls/c.wav", "0", "john", ""),
    ]
    assert float(rows[0]["threshold"]) == -1000
    assert voxprint(*screen, NOBODY).code == 1

    lay_out({"@calls/broken.wav": b"not audio"})
    run = voxprint(*screen, ANYONE, "--json")
    assert (run.code, len(run.json)) == (2, 6)
    assert run.json[4]["error"]["code"] == "unreadable_audio"


def test_a_folder_is_searched_whatever_its_files_are_called(voxprint, service):
    service.enrol("john", "john-1")
    soundfile.write("raw", soundfile.read(example("john-3"))[0], 16000, "ULAW", format="RAW")
    lay_out({"calls/a.mov": "john-2", "calls/b": "john-2", "calls/notes.txt": b"Monday"})
    lay_out({"calls/c.ulaw": Path("raw").read_bytes()})
    search = ("identify", "calls", ANYONE, "--json")
    run = voxprint(*search, "--encoding", "mulaw", "--sample-rate", "16000")
    assert [row["speaker_id"] for row in run.json] == ["john"] * 3
    assert "Skipped 'calls/notes.txt'" in run.err
    run = voxprint(*search)
    assert (run.code, run.json[2]["error"]["code"]) == (2, "unreadable_audio")

    lay_out({"people/linda/a.dat": "linda-1", "people/stray.wav": "cori-1"})
    run = voxprint("enrol", "--folder", "people", "--json")
    assert run.json["enrolled"] == ["linda"] and "Skipped 'people/stray.wav'" in run.err


def test_csv_does_not_overwrite_a_recording(voxprint, service):
    lay_out({"a.wav": "john-1", "b.wav": "john-2"})
    assert voxprint("identify", "--csv", "a.wav", "b.wav").code == 2
    assert Path("a.wav").read_bytes() == example("john-1").read_bytes()


def test_a_speaker_is_unlocked_and_enrolled_afresh(voxprint, service):
    service.enrol("x", "john-1", "john-2")
    assert voxprint("verify", "x", example("linda-2")).code == 1
    assert service.get("/speakers/x").json()["failed_attempts"] == 1
    assert voxprint("speakers", "unlock", "x").code == 0
    assert service.get("/speakers/x").json()["failed_attempts"] == 0
    assert (
        len(voxprint("enrol", "x", example("linda-1"), "--replace", "--json").json["samples"]) == 1
    )
    assert voxprint("verify", "x", example("linda-2")).code == 0


def test_screening_never_clears_what_it_did_not_search(voxprint, service):
    service.enrol("john", "john-1", group="watchlist")
    lay_out({"calls/short.wav": "linda-2", "calls/long.wav": joined(*["linda-1"] * 20)})
    mistyped = voxprint("identify", "calls", "--group", "watchlst", "--csv", "hits.csv")
    assert (mistyped.code, "nobody to search" in mistyped.err) == (2, True)

    assert "start of 1 file was" in voxprint("identify", "calls", "--csv", "hits.csv").out
    with Path("hits.csv").open(newline="", encoding="utf-8-sig") as file:
        codes = [row["code"] for row in csv.DictReader(file)]
    assert codes == ["below_threshold cut_short", "below_threshold"]
    assert "start of" not in voxprint("identify", "calls", "--window-seconds", 30).out
