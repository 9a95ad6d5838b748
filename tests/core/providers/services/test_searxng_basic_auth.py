"""Tests for a SearXNG server behind HTTP Basic authentication."""

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.settings.key import Key
from tests.support.fakes.server import FakeServer, Response

CREDENTIAL = "reader:harbour-lights"


class BasicAuthSearxng(FakeServer):
    """A fake SearXNG server that responds with 401 unless the request carries `CREDENTIAL`."""

    def handle_request(self, request):
        if request.headers["Authorization"] != "Basic cmVhZGVyOmhhcmJvdXItbGlnaHRz":
            return Response(b"<html>401</html>", 401)
        return Response({"results": [{"url": "https://example.org/ferry", "title": "Ferry"}]})


@pytest.fixture(autouse=True)
def searxng(api):
    with BasicAuthSearxng() as server:
        api.settings.configure({"providers.searxng.base_url": server.url})
        yield server


def test_password_is_sent_and_stored_in_key_file(cli, api):
    cli("key", "set", "searxng", stdin=CREDENTIAL)
    assert "Test passed" in cli("test", "searxng").stdout
    assert "harbour" not in api.paths.settings.read_text("utf-8")
    assert CREDENTIAL in api.paths.key_file.read_text("utf-8")


def test_missing_password_error_requests_password(cli, searxng):
    stderr = cli("test", "searxng", status=1).stderr
    assert "requires a password" in stderr
    assert "user:password" in stderr
    assert [request.headers["Authorization"] for request in searxng.requests] == [None]


def test_wrong_password_is_rejected(cli):
    stderr = cli("test", "searxng", "--key-stdin", stdin="reader:wrong", status=1).stderr
    assert "rejected the key" in stderr


async def test_stored_key_id_is_not_password_fingerprint(api):
    api.settings.save_provider("searxng", Draft(pasted=CREDENTIAL))
    await api.calls.search("ferry", "searxng")
    (saved_key,) = api.settings.read().saved_keys["searxng"]
    assert saved_key.id != Key(CREDENTIAL).id
    assert api.activity.list_calls(1)[0].attempts[0].key_id == saved_key.id
