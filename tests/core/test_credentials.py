"""Tests for resolving, rotating and replacing a provider's API keys."""

import pytest

from searchdeck.credentials import CredentialSource
from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause, SearchdeckError
from tests.support.sandbox import save_key


async def test_key_precedence_is_saved_then_dsh_credentials_then_environment_then_env_file(
    api, services, dsh_home, monkeypatch
):
    tavily, credentials = services["tavily"], dsh_home / ".credentials.yaml"
    tavily.keys = {"saved", "0123", "environment", "env-file"}
    api.settings.save_provider("tavily", Draft(pasted="saved"))
    credentials.write_text("version: 1\nrefs:\n  TAVILY_API_KEY: 0123\n")
    monkeypatch.setenv("TAVILY_API_KEY", " environment\n")
    (dsh_home / ".env").write_bytes(b"\xef\xbb\xbfexport TAVILY_API_KEY='env-file' # \xb3\xb1\r\n")

    async def get_active_key():
        await api.calls.search("tides", "tavily")
        return tavily.requests[-1].bearer, api.get_overview().providers["tavily"].keys.source

    assert await get_active_key() == ("saved", CredentialSource.FILE)
    api.settings.remove_keys("tavily")
    assert await get_active_key() == ("0123", CredentialSource.DSH_CREDENTIALS)
    credentials.unlink()
    assert await get_active_key() == ("environment", CredentialSource.ENVIRONMENT)
    monkeypatch.delenv("TAVILY_API_KEY")
    assert await get_active_key() == ("env-file", CredentialSource.DSH_ENV_FILE)


async def test_project_env_file_is_never_read(api, services, project, monkeypatch):
    (project / ".env").write_text(f"TAVILY_API_KEY={services['tavily'].key}")
    monkeypatch.chdir(project)
    with pytest.raises(CallFailure, match="has no key"):
        await api.calls.search("tides", "tavily")


async def test_corrupt_credentials_error_omits_file_content(api, services, dsh_home):
    (dsh_home / ".credentials.yaml").write_text('refs:\n  TAVILY_API_KEY: "tvly-hunter2\n')
    with pytest.raises(CallFailure, match="not valid YAML") as raised:
        await api.calls.search("tides", "tavily")
    assert raised.value.cause == Cause.KEY_UNREADABLE
    assert "hunter2" not in str(raised.value)


async def test_second_key_is_used_when_first_is_exhausted(api, tavily):
    tavily.keys.add("second")
    tavily.spent_keys.add(tavily.key)
    api.settings.save_provider("tavily", Draft(pasted=f"second，{tavily.key}"), add_keys=True)
    assert (await api.calls.search("tides")).sources
    assert [request.bearer for request in tavily.requests] == [tavily.key, "second"]
    assert api.get_overview().providers["tavily"].usage.headline is None


async def test_service_outage_does_not_try_other_keys(api, tavily):
    api.settings.save_provider("tavily", Draft(pasted="second"), add_keys=True)
    tavily.queued_responses.append(tavily.make_error_response(Cause.OUTAGE))
    with pytest.raises(CallFailure):
        await api.calls.search("tides")
    assert len(tavily.requests) == 1


async def test_provider_test_identifies_rejected_key(api, tavily):
    with pytest.raises(CallFailure, match="key 2 of 2"):
        await api.calls.test_provider("tavily", Draft(pasted=f"{tavily.key}, wrong-key"))


async def test_saving_options_preserves_keys(api, tavily, baidu):
    api.settings.save_provider("tavily", Draft())
    api.settings.save_provider("baidu", Draft({"max_results": 2}))
    assert (await api.calls.search("tides", "tavily")).sources
    assert (await api.calls.search("tides", "baidu")).sources


def test_rejected_save_preserves_old_key(api):
    save_key(api, "tavily")
    before = api.paths.key_file.read_bytes()
    with pytest.raises(SearchdeckError, match="max_results"):
        api.settings.save_provider("tavily", Draft({"max_results": 0}, "new-key"))
    api.paths.settings.chmod(0o400)
    with pytest.raises(SearchdeckError, match="read-only"):
        api.settings.save_provider("tavily", Draft(pasted="new-key"))
    assert api.paths.key_file.read_bytes() == before


def test_replaced_keys_are_deleted_from_store(api):
    api.settings.save_provider("tavily", Draft(pasted="first-key, second-key"))
    api.settings.replace_keys("tavily", Draft(pasted="third-key"))
    stored = api.paths.key_file.read_text()
    assert "first-key" not in stored
    assert "second-key" not in stored
    assert "third-key" in stored
