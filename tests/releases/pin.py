"""Records what a release stores, for `test_releases.py`. Run it once, in the release's checkout:

    python -m tests.releases.pin tests/releases/VERSION

It writes a SQLite database, a backup that also holds two added models, and `answers.json`.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import onnx

from tests import clips, operating
from tests.lab.corpora import shifted_voices, write
from tests.networks import masked_network

MODELS = ("neural", "gmm", "gaussian", "fbm", "trained", "added")
SETTINGS = {"models": ",".join(MODELS)}


def enrolment(voice):
    return clips.excerpt(f"{voice}-1", 0, 6)


def add_models(data, scratch):
    corpus = scratch / "voices"
    for name, (first, second, _) in shifted_voices(range(82, 122, 4)).items():
        write(corpus / name / "enrol.wav", first[:48_000])
        write(corpus / name / "probe.wav", second[:32_000])
    onnx.save(masked_network(), scratch / "network.onnx")
    small = ["--set", "n_components=4", "--set", "nuisance_rank=4"]
    for command in (
        ["train", corpus, "--model", "gmm", "--name", "trained", *small],
        ["models", "add", scratch / "network.onnx", "--name", "added", "--calibrate", corpus],
        ["calibrate", corpus, "--model", "gmm"],
    ):
        operating.output(data, *command)


def use(data):
    """Linda and John have their speech kept, and Cori has not."""
    with operating.service(data, **SETTINGS, keep_audio=False) as service:
        service.enrol("cori", enrolment("cori"), name="Cori")
    with operating.service(data, **SETTINGS) as service:
        service.enrol("linda", enrolment("linda"), name="Linda", group="staff", consent="Form 7")
        service.enrol("john", enrolment("john"))
        keys = {"staff": service.new_key("verify", group="staff")}
        assert service.verify("linda", "linda-2", key=keys["staff"])["accepted"]
        assert service.verify("cori", "cori-2")["accepted"]
        assert not service.verify("john", "linda-3")["accepted"]
        return {
            "keys": keys,
            "speakers": service.get("/speakers").json()["speakers"],
            "verifications": {
                model: {
                    voice: service.verify(voice, f"{voice}-3", model=model, dry_run=True)
                    for voice in ("cori", "linda")
                }
                for model in MODELS
            },
            "audit": service.get("/audit").json()["events"],
        }


def main(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        add_models(data, Path(scratch))
        (folder / "answers.json").write_text(json.dumps(use(data), indent=1) + "\n")
        operating.output(data, "backup", folder.resolve() / "backup")
        [database] = data.glob("*.db")
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copy(database, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
