"""Failover after Default, code snippets and URL credentials in the real DSH."""

from searchdeck.errors import Cause
from tests.support.drivers.dsh import BUILT_IN_RESULT_URL
from tests.support.fakes.server import Response


def test_provider_in_cooldown_is_retried_only_when_default_fails(api, tavily, start_dsh, cli):
    cli("use", "tavily", "default")
    api.agents.connect()
    dsh = start_dsh()
    tavily.queued_responses.append(tavily.make_error_response(Cause.BAD_KEY))
    for query in ("first", "second"):
        assert BUILT_IN_RESULT_URL in dsh.search(query).text
    assert len(tavily.calls) == 1

    answer = dsh.deepseek.handle_request
    dsh.deepseek.handle_request = lambda request: (
        Response({}, 400) if request.path.startswith("/search/") else answer(request)
    )
    tavily.queued_responses.append(tavily.make_error_response(Cause.BAD_KEY))
    failure = dsh.search("third")
    assert failure.error_code
    assert "Tavily" in failure.text
    assert "tavily.example" in dsh.search("fourth").text


def test_model_receives_code_lines(api, tavily, start_dsh):
    code = "if ready:\n    start()\nstop()"
    tavily.pages = [("https://a.example/", "Start", code, None)]
    api.agents.connect()
    assert code in start_dsh().search("start").text


def test_url_with_credential_goes_to_the_local_fetch(api, tavily, start_dsh):
    api.agents.connect()
    # The local fetch ends at the sandbox's proxy, a closed loopback port.
    assert start_dsh().fetch("https://a.example/?token=hunter2").error_code
    assert tavily.extracts == []
