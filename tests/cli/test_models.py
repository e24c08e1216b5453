import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import onnx
import pytest

from app.audio.band import as_band
from app.audio.decoding import read_samples
from app.audio.speech import Band, Speech
from app.errors import SetupError
from app.lab.pretrained import adding, sources
from app.lab.pretrained.sources import KNOWN
from app.models.neural import NeuralModel
from app.models.registry import find_model, read_description
from app.settings import load_settings
from tests.lab.corpora import run
from tests.networks import masked_network
from tests.serving import running_service

NETWORK = masked_network({}).SerializeToString()
REPOSITORIES = {
    **{
        KNOWN[name].repository: {KNOWN[name].file: NETWORK}
        for name in ("campplus", "wespeaker-campplus")
    },
    "someone/one": {"README.md": b"", "onnx/speaker.onnx": NETWORK},
    "someone/two": {"a.onnx": NETWORK, "b.onnx": b"not a network"},
}
REVISIONS = {pinned.repository: pinned.revision for pinned in KNOWN.values()}
# The command, with the checksums of what the mock serves in place of the real ones.
WITH_MOCK_CHECKSUMS = """
import json, sys
from app.cli.main import main
from app.lab.pretrained import librispeech, sources
archives, network = json.loads(sys.argv.pop(1))
librispeech.ARCHIVES.update(archives)
sources.KNOWN["campplus"] = sources.KNOWN["campplus"]._replace(sha256=network)
main()
"""


class Hub(BaseHTTPRequestHandler):
    """The two routes of Hugging Face's hub that list a repository and serve a file; and OpenSLR."""

    def do_HEAD(self):
        path, self.body = unquote(urlsplit(self.path).path), None
        for repository, files in REPOSITORIES.items():
            if path == f"/api/models/{repository}":
                siblings = [{"rfilename": name} for name in files]
                self.body = json.dumps({"id": repository, "siblings": siblings}).encode()
            elif path.startswith(
                prefix := f"/{repository}/resolve/{REVISIONS.get(repository, 'main')}/"
            ):
                self.body = files.get(path.removeprefix(prefix))
        if path.startswith("/openslr/"):
            self.body = self.server.archives.get(path.removeprefix("/openslr/"))
        self.send_response(404 if self.body is None else 200)
        self.body = self.body or b""
        self.send_header("Content-Length", len(self.body))
        self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def as_librispeech(folders, subset):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive:
        archive.addfile(tarfile.TarInfo("LibriSpeech/SPEAKERS.TXT"))
        for number, folder in folders:
            for chapter, path in enumerate(sorted(folder.iterdir())):
                archive.add(path, f"LibriSpeech/{subset}/{number}/{chapter}/{number}-{chapter}.wav")
    return file.getvalue()


@pytest.fixture
def hosts(thirty_voices):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    folders = list(enumerate(sorted(thirty_voices.iterdir())))
    server.archives = {
        f"{subset}.tar.gz": as_librispeech(folders[start::2], subset)
        for start, subset in enumerate(("dev-clean", "dev-other"))
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def add(hosts, tmp_path):
    """In a new process, because the hub's client reads its address once."""
    url = f"http://127.0.0.1:{hosts.server_port}"
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
        "HF_ENDPOINT": url,
        "HF_HOME": str(tmp_path / "hub"),
        "VOXPRINT_LIBRISPEECH_URL": f"{url}/openslr",
        "NO_PROXY": "127.0.0.1",
    }
    checksums = [{name: sha256(data) for name, data in hosts.archives.items()}, sha256(NETWORK)]
    command = [sys.executable, "-c", WITH_MOCK_CHECKSUMS, json.dumps(checksums), "models", "add"]
    return lambda *more, **variables: subprocess.run(
        [*command, *more, "--no-quantise"], env=env | variables, capture_output=True, text=True
    )


@pytest.fixture
def add_from_hub(add, thirty_voices):
    return partial(add, "--name", "new", "--calibrate", thirty_voices)


def added():
    return sorted(path.name for path in load_settings().data_dir.glob("models/*"))


def test_a_local_network_is_added_listed_and_served(thirty_voices, tmp_path, start, monkeypatch):
    onnx.save(masked_network(), "mine.onnx")
    output = run(
        "models", "add", "mine.onnx", "--name", "mine", "--calibrate", thirty_voices
    ).output
    assert "eight bits" in output
    assert added() == ["mine"]
    assert not list(load_settings().data_dir.rglob("cohort*"))

    monkeypatch.setenv("VOXPRINT_MODELS", "mine,gmm")
    rows = [line.split() for line in run("models", "list").output.splitlines()]
    assert ["mine", "neural", "added", "default"] in rows
    assert ["gmm", "gmm", "shipped", "yes"] in rows
    assert ["neural", "neural", "shipped", "no"] in rows

    client = start(models=["mine"])
    client.enrol("john", "john-1", force=True)
    assert client.verify("john", "john-2")["model"] == "mine"


def test_the_name_alone_gives_the_next_start_its_default(add, hosts, tmp_path):
    result = add("campplus")
    assert result.returncode == 0, result.stderr
    for models, default in ((None, "campplus"), ("gmm,campplus", "gmm")):
        with running_service(tmp_path / "data", models=models) as service:
            assert service.upload("/compare", "john-1", "john-2").json()["model"] == default
            assert f"with the model {default}" in service.log.read_text()
    assert not list((tmp_path / "data").glob(".corpus-*"))
    hosts.archives.clear()
    assert add("campplus", "--replace").returncode == 0, "the corpus is not fetched twice"


@pytest.mark.parametrize(("archive", "message"), [(None, "404"), (b"cut short", "SHA256")])
def test_a_corpus_that_cannot_be_had_says_why(add, hosts, archive, message):
    hosts.archives["dev-other.tar.gz"] = archive
    result = add("campplus")
    assert (result.returncode, added()) == (2, [])
    assert message in result.stderr.splitlines()[-1] and "--calibrate" in result.stderr


def test_an_error_of_the_hubs_xet_transport_is_one_message(monkeypatch, tmp_path):
    def fail(*_, **__):
        raise RuntimeError("Data processing error: CAS service error")

    monkeypatch.setattr(sources, "hf_hub_download", fail)
    with pytest.raises(SetupError, match=r"Could not download.*CAS service"):
        sources.obtain("campplus", None, tmp_path)


def test_a_network_is_downloaded(add_from_hub):
    result = add_from_hub("someone/one")
    assert result.returncode == 0, result.stderr
    assert (load_settings().data_dir / "models/new/network.onnx").read_bytes() == NETWORK


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["someone/two"], "--file"),
        (["someone/two", "--file", "b.onnx"], "not an ONNX file"),
        (["someone/absent"], "Could not download"),
        (["wespeaker-resnet34"], "Could not download"),
        (["wespeaker-campplus"], "SHA-256"),
    ],
)
def test_a_failed_download_says_why(add_from_hub, arguments, message):
    result = add_from_hub(*arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert added() == []


def test_the_hubs_own_reason_is_given(add_from_hub):
    assert "offline mode" in add_from_hub("wespeaker-campplus", HF_HUB_OFFLINE="1").stderr.lower()


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("models/absent.onnx", "new", "no file"),
        ("mine.onnx", "neural", "--replace"),
        ("mine.onnx", "../up", "cannot name"),
    ],
)
def test_bad_arguments_are_refused(thirty_voices, source, name, message):
    with pytest.raises(SetupError, match=message):
        run("models", "add", source, "--name", name, "--calibrate", thirty_voices)


def test_a_late_failure_leaves_nothing(thirty_voices, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    monkeypatch.setattr(adding, "write_backend", fail)
    onnx.save(masked_network(), "mine.onnx")
    with pytest.raises(OSError, match="disk full"):
        run(
            "models",
            "add",
            "mine.onnx",
            "--name",
            "new",
            "--calibrate",
            thirty_voices,
            "--no-quantise",
        )
    assert added() == []


def test_embeddings_are_centred_on_the_corpus(thirty_voices):
    onnx.save(masked_network(), "mine.onnx")
    run(
        "models", "add", "mine.onnx", "--name", "new", "--calibrate", thirty_voices, "--no-quantise"
    )
    folder = find_model("new", load_settings().data_dir)
    parameters = read_description(folder)[1]
    centred, plain = (NeuralModel(folder, parameters | each) for each in ({}, {"centres": {}}))
    for band in Band:
        probes = thirty_voices.glob("*/probe.wav")
        speeches = [as_band(Speech(read_samples(path), Band.WIDE), band) for path in probes]
        after, before = (
            np.linalg.norm(np.mean([model.measure(speech) for speech in speeches], axis=0))
            for model in (centred, plain)
        )
        assert after < before / 2
