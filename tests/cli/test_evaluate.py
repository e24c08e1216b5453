import csv
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from app.errors import VoxprintError
from app.lab.metrics import equal_error_rate
from app.models.registry import SHIPPED
from app.scoring.scorer import Scorer
from app.settings import Settings
from app.store.calibrations import save_calibration
from app.store.database import open_database
from tests.lab.corpora import VOICES, example, in_sessions, run, three_speakers, write
from tests.real_speech import READERS, needs_real_speech
from tests.serving import VOXPRINT


@pytest.fixture
def corpus(tmp_path):
    return three_speakers(tmp_path / "corpus")


@pytest.fixture(scope="module")
def background(tmp_path_factory):
    return in_sessions(tmp_path_factory.mktemp("background"), (80, 90, 110, 120))


def evaluated(corpus, *options, model="gmm"):
    return json.loads(run("evaluate", corpus, "--model", model, "--json", *options).stdout)


def trial_rows(corpus, *options, model="gmm"):
    evaluated(corpus, "--scores", "scores.csv", *options, model=model)
    with Path("scores.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def scores(corpus, *options):
    return [float(row["score"]) for row in trial_rows(corpus, *options)]


def test_standard_output_is_only_json_and_nothing_is_created(corpus, tmp_path):
    (corpus / "john" / "probe-3.wav").write_text("not audio")
    write(corpus / "stranger" / "probe.wav", np.zeros(8_000))
    write(corpus / "silent" / "enrol.wav", np.zeros(0))
    command = [VOXPRINT, "evaluate", corpus, "--json", "--seconds", "2", "--seconds", "0.1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    results = json.loads(done.stdout)
    assert [(r["model"], r["seconds"]) for r in results] == [
        (model, seconds) for model in Settings().models for seconds in (2, 0.1)
    ]
    for result in results:
        assert (result["target_trials"], result["impostor_trials"]) == (6, 22)
        assert result["refused_probes"] == (1 if result["seconds"] == 2 else 7)
        assert (result["unreadable_files"], result["refused_enrolments"]) == (1, 1)
        assert all(0 <= result[name] <= 1 for name in ("eer", "min_dcf", "top1"))
    assert "probe-3.wav" in done.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("model", ["neural", "gaussian"])
def test_scores_and_thresholds_are_the_services(corpus, start, model):
    rows = trial_rows(corpus, model=model)
    client = start(models=[model])
    for voice in VOICES:
        client.enrol(voice, f"{voice}-1")
    assert len(rows) == 18
    for row in rows[::4]:
        answer = client.verify(row["enrolment"], (corpus / row["probe"]).read_bytes(), dry_run=True)
        for name in ("score", "raw_score", "threshold"):
            assert float(row[name]) == pytest.approx(answer[name], abs=0.01)


def test_a_stored_calibration_and_a_fixed_threshold_are_followed(corpus, monkeypatch):
    scorer = Scorer.load(SHIPPED / "gmm")
    ours = scorer.calibration.model_copy(update={"corpus": "our calls"})
    database = open_database(Settings())
    save_calibration(database, scorer.statistics_fingerprint, ours.model_dump_json())
    database.close()
    monkeypatch.setenv("VOXPRINT_THRESHOLD", "1000")
    (result,) = evaluated(corpus)
    assert result["calibration"] == "our calls"
    assert (result["seconds"], result["miss_rate"], result["false_accept_rate"]) == (None, 1, 0)


def test_the_csv_gives_back_the_error_rate(corpus):
    options = ("--seconds", 0.6, "--snr", -5)
    rows = trial_rows(corpus, *options)
    sides = [
        [
            -np.inf if row["refused"] == "1" else float(row["score"])
            for row in rows
            if row["target"] == kind
        ]
        for kind in "10"
    ]
    assert 0 < equal_error_rate(*sides) == pytest.approx(evaluated(corpus, *options)[0]["eer"])


def test_lines_make_trials_narrow_and_each_differs(corpus):
    seen = set()
    for options in (["fixed"], ["cellular"], ["cellular", "--both-sides"]):
        rows = trial_rows(corpus, "--line", *options)
        assert {row["band"] for row in rows} == {"narrow"}
        seen.add(rows[0]["score"])
    assert len(seen) == 3


def test_both_sides_share_the_very_condition(corpus, tmp_path):
    for number, hz in enumerate((700, 1900)):
        write(tmp_path / "noise" / f"{number}.wav", 0.1 * np.sin(np.arange(16_000) * hz / 2546))

    def strangers(*options):
        rows = trial_rows(corpus, "--noise", tmp_path / "noise", *options)
        return [float(row["raw_score"]) for row in rows if row["target"] == "0"]

    assert min(strangers("--both-sides")) > max(strangers())
    (result,) = evaluated(corpus, "--condition", "room", "--line", "fixed", "--both-sides")
    assert (result["conditions"], result["line"]) == (["room", "fixed"], "fixed")


def test_noise_follows_the_seed(corpus, tmp_path):
    write(tmp_path / "noise" / "hum.wav", 0.1 * np.sin(np.arange(9_000) / 9))
    noisy = scores(corpus, "--snr", 10)
    assert noisy == scores(corpus, "--snr", 10)
    assert noisy != scores(corpus, "--snr", 10, "--seed", 1)
    assert scores(corpus) != scores(corpus, "--noise", tmp_path / "noise") != noisy


def test_a_trial_list_scores_only_its_pairs(corpus):
    Path("list.txt").write_bytes(
        b"\xef\xbb\xbf1 john/enrol.wav john/probe-1.wav\r\n0 cori/enrol.wav john/probe-1.wav\r\n"
        b"\r\n0 john/probe-1.wav linda/enrol.wav\r\n"
    )
    (result,) = evaluated(corpus, "--trials", "list.txt")
    assert (result["target_trials"], result["impostor_trials"], result["top1"]) == (1, 2, None)
    whole = {(row["enrolment"], row["probe"]): row["score"] for row in trial_rows(corpus)}
    first = trial_rows(corpus, "--trials", "list.txt")[0]
    assert float(first["score"]) == pytest.approx(float(whole["john", first["probe"]]), abs=1e-3)


def test_the_papers_recipe_and_overrides_refit_the_model(corpus, background):
    paper = ("--recipe", "paper", "--background", background)
    rows = trial_rows(corpus, *paper)
    assert all(row["score"] == row["raw_score"] and not row["threshold"] for row in rows)
    assert scores(corpus, *paper, "--set", "n_components=4")[0] != float(rows[0]["score"])
    (result,) = evaluated(corpus, "--background", background, "--set", "n_components=4")
    assert (result["top1"], result["calibration"]) == (1, None)


def test_names_stay_text_and_the_report_loads_nothing(corpus):
    hostile = corpus.rename(corpus.with_name("<img src=x>[red]"))
    (hostile / "john").rename(hostile / "=1+1")
    (hostile / "speakers.tsv").write_text("cori\tF\nlinda\tF\n")
    output = run(
        "evaluate", hostile, "--model", "fbm", "--report", "out/r.html", "--scores", "s.csv"
    ).stdout
    assert "[red]" in output and "By sex" in output
    page = Path("out/r.html").read_text()
    assert "&lt;img src=x&gt;" in page and "<script" not in page
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/png"] * 2
    cells = {cell for row in csv.reader(Path("s.csv").read_text().splitlines()) for cell in row}
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "nope"], "no model named 'nope'"),
        (["--both-sides"], "add --line"),
        (["--condition", "cave"], "Choose from room"),
        (["--report", "corpus"], "is a folder"),
        (["--scores", "corpus/john/enrol.wav/s.csv"], "Cannot make the folder"),
        (["--model", "neural", "--recipe", "paper"], "cannot refit a network"),
        (["--model", "gmm", "--set", "colour=red"], "n_components"),
        (["--recipe", "paper"], "--background"),
        (["--background", "corpus"], "in both the corpus and the background"),
        (["--trials", "corpus/john/enrol.wav"], "not text"),
        (["--trials", "prose.txt"], "Line 1"),
        (["--trials", "missing.txt"], "such as .*nobody"),
        (["--trials", "targets.txt"], "both target"),
    ],
)
def test_mistakes_are_explained(corpus, options, message):
    Path("missing.txt").write_text("1 john/enrol.wav john/probe-1.wav\n0 john/enrol.wav nobody\n")
    Path("prose.txt").write_text("These are our trials.\n")
    Path("targets.txt").write_text("1 john/enrol.wav john/probe-1.wav\n")
    with pytest.raises(VoxprintError, match=message):
        run("evaluate", corpus, *options)


def test_a_corpus_that_makes_no_trials_is_explained(corpus):
    for path in corpus.glob("*/enrol.wav"):
        path.write_bytes(b"")
    with pytest.raises(VoxprintError, match=r"readable.*enrol\.wav"):
        evaluated(corpus)
    for path in corpus.glob("*/probe*"):
        path.unlink()
    with pytest.raises(VoxprintError, match="something to test"):
        evaluated(corpus)


@needs_real_speech
def test_real_readers_are_told_apart(tmp_path):
    for folder in sorted(READERS.glob("*/"))[:8]:
        (tmp_path / folder.name).symlink_to(folder)
    (result,) = evaluated(tmp_path, "--seconds", 5)
    assert result["intervals"]["eer"][0] <= result["eer"] < 0.15


def test_two_channel_calls_need_a_channel_and_then_score_as_mono(corpus):
    as_mono = scores(corpus)
    for voice, other in zip(VOICES, VOICES[1:] + VOICES[:1], strict=True):
        for path in (corpus / voice).glob("probe*"):
            caller = soundfile.read(path)[0]
            agent = np.resize(soundfile.read(example(other, 1))[0], len(caller))
            write(path, np.column_stack([agent, caller]))
    with pytest.raises(VoxprintError, match="--channel 0 or --channel 1"):
        scores(corpus)
    with pytest.raises(VoxprintError, match="has 2 channels"):
        scores(corpus, "--channel", 2)
    assert scores(corpus, "--channel", 1) == as_mono


def test_ordinary_stereo_scores_as_mono(corpus):
    as_mono = scores(corpus)
    for path in corpus.glob("*/*.wav"):
        samples = soundfile.read(path)[0]
        write(path, np.column_stack([0 * samples, samples]))
    assert scores(corpus) == as_mono


def test_a_stricter_rate_can_be_tried(corpus, monkeypatch):
    def thresholds(*options):
        return [float(row["threshold"]) for row in trial_rows(corpus, *options)]

    usual, tried = thresholds(), thresholds("--false-accept-rate", 0.001)
    monkeypatch.setenv("VOXPRINT_FALSE_ACCEPT_RATE", "0.001")
    assert tried == thresholds()
    assert all(stricter > threshold for stricter, threshold in zip(tried, usual, strict=True))


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("long_at", [0, 2])
def test_an_enrolment_is_the_same_in_any_order_and_as_the_service_has_it(
    corpus, start, monkeypatch, long_at
):
    long, other = (soundfile.read(example("john", n))[0] for n in (1, 2))
    files = [other[:32_000], other[48_000:80_000]]
    files.insert(long_at, long)
    (corpus / "john" / "enrol.wav").unlink()
    paths = [corpus / "john" / f"enrol-{number}.wav" for number in range(3)]
    for path, samples in zip(paths, files, strict=True):
        write(path, samples)

    client = start(data_dir=corpus.with_name("served"), models=["gmm"], max_enrol_seconds=7)
    enrolled = client.enrol("john", *(path.read_bytes() for path in paths), force=True)
    assert enrolled["speech_seconds"] == pytest.approx(7, abs=0.021)
    assert [part["cut_short"] for part in enrolled["heard"]] == [n == long_at for n in range(3)]

    monkeypatch.setenv("VOXPRINT_MAX_ENROL_SECONDS", "7")
    rows = trial_rows(corpus, "--false-accept-rate", 0.001)
    [row] = [
        r for r in rows if r["enrolment"] == "john" and r["probe"].endswith("john/probe-2.wav")
    ]
    answer = client.verify("john", "john-3", false_accept_rate=0.001)
    assert float(row["score"]) == pytest.approx(answer["score"], abs=2e-3)
    assert float(row["threshold"]) == pytest.approx(answer["threshold"], abs=2e-3)
