"""Tests for keys that are missing, unreadable or unexpanded variable references."""

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Kind
from searchdeck.settings.key import parse_keys
from tests.support.fixtures.key_store import save_pool_with_missing_key


def test_status_reports_the_missing_key_and_keeps_the_provider_available(api, tavily):
    save_pool_with_missing_key(api, tavily.key)
    state = api.get_overview().providers["tavily"]
    missing_key, present_key = state.usage.keys
    assert missing_key.unavailable_reason.cause == Cause.KEY_UNREADABLE
    assert present_key.unavailable_reason is None
    assert state.unavailable_reasons == {}


def test_status_reports_a_provider_whose_only_key_is_missing(api, tavily):
    api.paths.key_file.unlink()
    assert (
        api.get_overview().providers["tavily"].unavailable_reasons[Kind.SEARCH].cause
        is Cause.KEY_UNREADABLE
    )


def test_copy_in_the_environment_substitutes_for_a_missing_key(api, tavily, cli, monkeypatch):
    api.paths.key_file.unlink()
    monkeypatch.setenv("TAVILY_API_KEY", tavily.key)
    assert api.get_overview().providers["tavily"].unavailable_reasons == {}
    assert "Test passed" in cli("test", "tavily").stdout


async def test_testing_a_missing_or_removed_key_fails_without_a_request(api, tavily):
    for key_id in (save_pool_with_missing_key(api, tavily.key), "0123456789ab"):
        with pytest.raises(CallFailure, match="missing from the credential store"):
            await api.calls.test_provider("tavily", Draft(), key_id=key_id)
    assert tavily.calls == []


def test_testing_a_pool_names_its_missing_key(api, tavily, cli):
    save_pool_with_missing_key(api, tavily.key)
    assert "key 1 of 2" in cli("test", "tavily", status=1).stderr
    assert "tavily.example" in cli("search", "tides").stdout


@pytest.mark.parametrize(
    "reference",
    [
        "${TAVILY_API_KEY}",
        "${TAVILY_API_KEY:-}",
        "${env:TAVILY_API_KEY}",
        "{env:TAVILY_API_KEY}",
        "$TAVILY_API_KEY",
        "$env:TAVILY_API_KEY",
        "%TAVILY_API_KEY%",
    ],
)
def test_unexpanded_variable_is_not_sent(services, cli, reference):
    environment = {"TAVILY_API_KEY": reference}
    result = cli("search", "ferry", "--provider", "tavily", env=environment, status=1)
    assert "TAVILY_API_KEY" in result.stderr
    assert "not expanded" in result.stderr
    assert services["tavily"].requests == []


def test_unexpanded_variable_is_not_saved(api, cli):
    assert "not expanded" in cli("key", "set", "tavily", stdin="${MY_KEY}", status=2).stderr
    assert not api.paths.key_file.exists()


@pytest.mark.parametrize("password", ["$ecret", "$SECRET1", "%41bc%", "pa${s}word"])
def test_password_with_a_dollar_or_percent_sign_is_accepted(password):
    assert [key.secret for key in parse_keys(password)] == [password]


@pytest.mark.usefixtures("failover_route")
def test_unreadable_saved_key_falls_back_only_to_identical_environment_key(api, tavily, cli):
    api.settings.configure({"use.search": "tavily"})
    api.paths.key_file.write_text("{damaged")
    tavily.keys.add("another-account")
    result = cli("search", "tides", env={"TAVILY_API_KEY": "another-account"}, status=1)
    assert "keys.json is damaged" in result.stderr
    assert tavily.requests == []
    cli("search", "tides", env={"TAVILY_API_KEY": f"another-account,{tavily.key}"})
    assert [request.bearer for request in tavily.requests] == [tavily.key]


@pytest.mark.usefixtures("failover_route")
@pytest.mark.parametrize("corruption", ["directory", "too large"])
def test_unreadable_env_file_fails_only_searches_that_need_it(glm, dsh_home, cli, corruption):
    if corruption == "directory":
        (dsh_home / ".env").mkdir()
    else:
        (dsh_home / ".env").write_text("#" * 3_000_000)
    assert "tavily.example" in cli("search", "tides", "--provider", "tavily").stdout
    assert ".env" in cli("search", "tides", "--provider", "exa", status=1).stderr
    cli("status")
