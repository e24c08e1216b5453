"""The guide's web login, as printed: its page in Chromium, and its backend on a real service."""

import re
from types import SimpleNamespace

import pytest

from tests.clips import excerpt, silence
from tests.real_speech import ROOT
from tests.serving import clip, free_port
from tests.shared_service import enrolled_ids


def printed(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/guides.md").read_text(), re.S)[1]


@pytest.fixture
def site(service, monkeypatch):
    monkeypatch.setenv("VOXPRINT_URL", str(service.base_url))
    monkeypatch.setenv("ENROL_KEY", service.new_key("enrol", group="web"))
    monkeypatch.setenv("VERIFY_KEY", service.new_key("verify", group="web"))
    exec(printed("python"), names := {})
    return SimpleNamespace(**names)


def test_the_browsers_recording_signs_its_owner_in_once(site, open_page):
    script = f"async () => {{ {printed('js')}; return [...await (await record(5)).bytes()]; }}"
    recording = bytes(open_page("/health").evaluate(script))
    assert site.enrol("linda", clip("linda-1")) is None
    assert site.enrol("john", clip("john-1")) is None
    assert "not recognise" in site.check("john", recording)
    assert site.check("linda", recording) is None
    assert "not recognise" in site.check("linda", recording)


def test_every_ordinary_event_has_a_message(site, monkeypatch):
    assert "not set up" in site.check("sam", clip("john-2"))
    assert site.enrol("sam", clip("john-1")) is None
    assert "not hear enough" in site.enrol("sam", excerpt("linda-1", 0, 2))
    assert "not hear you" in site.check("sam", silence(3))
    assert site.check("sam", clip("john-2")) is None
    assert "Too many" in [site.check("sam", clip("linda-2")) for _ in range(6)][-1]
    monkeypatch.setenv("VOXPRINT_URL", f"http://127.0.0.1:{free_port()}")
    assert "not available" in site.check("sam", clip("john-3"))


def test_odd_ids_touch_nobody_else(site, service):
    for user_id in ("sam", "sam#2"):
        assert site.enrol(user_id, clip("john-1")) is None
    site.erase("sam#2")
    site.erase("sam#2")
    with pytest.raises(ValueError, match="no user id"):
        site.enrol("", clip("john-1"))
    with pytest.raises(RuntimeError, match="An id is"):
        site.enrol("CORP\\sam", clip("john-1"))
    assert enrolled_ids(service) == ["sam"]
