import base64

import pytest

from tests.serving import clip, problem


@pytest.fixture
def database_url():
    """Nothing here depends on the database."""


def test_fields_are_read_whatever_the_body_is_labelled(client):
    """curl -d says URL-encoded, fetch() says plain text, and others say nothing."""
    for label in ("application/x-www-form-urlencoded", "text/plain;charset=UTF-8", None):
        for body in ('{"group": "José"}', "group=José&label=", "group=Jos%C3%A9"):
            headers = {"Content-Type": label} if label else {}
            answer = client.post("/keys", content=body.encode(), headers=headers).json()
            assert answer["group"] == "José", (label, body)


def test_a_body_that_holds_no_fields_is_not_taken_for_an_empty_form(client):
    for body in (b"[1]", b'{"group": ', b"group", b"group=%E9", b"\xff", b'{"a":' * 50_000):
        assert problem(client.post("/keys", content=body)) == (422, "invalid_request"), body[:20]


def test_odd_json_values_are_refused(client):
    odd = ["1", "true", "{}", "[[]]", "NaN", "9" * 5000, r'"\u0000"', r'"\ud800"', '["a", "b"]']
    for body in [*(f'{{"group": {value}}}' for value in odd), r'{"\ud800": 1}']:
        assert problem(client.post("/keys", content=body)) == (422, "invalid_request"), body[:20]


def test_long_text_in_place_of_a_file_is_told_what_to_send(client):
    text = base64.b64encode(clip("john-2") * 8)
    response = client.post("/identify", files={"audio": (None, text)})
    assert problem(response) == (422, "invalid_request")
    assert "as a file" in response.json()["detail"]


def test_a_query_follows_the_rules_of_a_form(client):
    client.enrol("a+b c", "john-1")
    for url in ("/speakers?limit=&group=&prefix=&cursor=", "/speakers?prefix=a%2Bb+c"):
        assert len(client.get(url).json()["speakers"]) == 1
    assert len(client.get("/audit?limit=&cursor=&speaker_id=").json()["events"]) == 1
    for response in [
        client.get("/speakers?grup=x"),
        client.get("/speakers?group=x&group=y"),
        client.get(f"/audit?cursor={2**63}"),
        client.delete("/speakers/a+b c?dry_run=true"),
    ]:
        assert problem(response) == (422, "invalid_request")
    assert client.get("/speakers/a+b c").is_success


def test_a_form_that_is_cut_off_does_not_lose_its_last_field(client):
    part = b'--edge\r\nContent-Disposition: form-data; name="group"\r\n\r\nacme\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    assert problem(client.post("/keys", content=part, headers=headers)) == (422, "invalid_request")
    for end in (b"--edge--", b"--edge--\r\n"):
        assert client.post("/keys", content=part + end, headers=headers).json()["group"] == "acme"
