import re

import pytest

from app.errors import SetupError
from app.settings import Settings, load_settings, mistyped_settings
from tests.real_speech import ROOT


def test_the_environment_beats_the_env_file(monkeypatch, tmp_path):
    (tmp_path / ".env").write_text("VOXPRINT_MODELS=gmm, fbm\nVOXPRINT_THRESHOLD=1\nOTHER=x\n")
    monkeypatch.setenv("VOXPRINT_THRESHOLD", "2")
    monkeypatch.setenv("VOXPRINT_API_KEY", "")
    settings = load_settings()
    assert (settings.models, settings.threshold, settings.api_key) == (["gmm", "fbm"], 2, None)


def test_both_kinds_of_threshold_are_an_error(monkeypatch):
    monkeypatch.setenv("VOXPRINT_THRESHOLD", "2")
    monkeypatch.setenv("VOXPRINT_FALSE_ACCEPT_RATE", "0.01")
    with pytest.raises(SetupError, match="not both"):
        load_settings()


def test_a_bad_secret_is_named_but_not_shown(monkeypatch):
    monkeypatch.setenv("VOXPRINT_ENCRYPTION_KEY", "hunter2")
    with pytest.raises(SetupError, match="VOXPRINT_ENCRYPTION_KEY") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_the_manual_lists_every_setting_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \|", (ROOT / "docs/settings.md").read_text(), re.M)
    assert sorted(name.lower() for name, _ in rows) == sorted(Settings.model_fields)
    for name, shown in rows:
        default = Settings.model_fields[name.lower()].get_default()
        if shown.startswith("`"):
            documented = Settings(**{name.lower(): shown.strip("`")})
            assert getattr(documented, name.lower()) == default, name
        else:
            assert default is None or name == "DATA_DIR", name


def test_an_infinite_limit_stops_the_start(monkeypatch):
    monkeypatch.setenv("VOXPRINT_MAX_UPLOAD_MB", "inf")
    with pytest.raises(SetupError, match="VOXPRINT_MAX_UPLOAD_MB"):
        load_settings()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_an_env_file_in_another_encoding_is_named(tmp_path, monkeypatch, encoding):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("# café\nVOXPRINT_MAX_CALLS=3\n", encoding)
    with pytest.raises(SetupError, match=r"\.env is not in UTF-8"):
        load_settings()


def test_a_mistyped_setting_is_named_with_the_nearest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("VOXPRINT_MAX_CALLS=3\nvoxprint_keepaudio=0\n", "utf-8-sig")
    monkeypatch.setenv("VOXPRINT_MODEL", "gmm")
    assert load_settings().max_calls == 3
    assert [re.findall(r"VOXPRINT_\w+", each) for each in mistyped_settings()] == [
        ["VOXPRINT_KEEPAUDIO", "VOXPRINT_KEEP_AUDIO"],
        ["VOXPRINT_MODEL", "VOXPRINT_MODELS"],
    ]
