"""Tests search through DSH's model providers, and the doctor's repairs of a DSH profile."""

import json

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.results import Kind
from tests.support.drivers.dsh import (
    BUILT_IN_RESULT_URL,
    DshDriver,
    FakeDshBackend,
    write_profile_patch,
)
from tests.support.fakes.services.responses import FakeResponsesApi
from tests.support.waiting import wait_for


class FakeModelProvider(FakeResponsesApi):
    """A fake Responses API that also serves the conversation through the Messages API."""

    conversation = FakeDshBackend()

    def handle_request(self, request):
        return (
            self.conversation.handle_request(request)
            if "/messages" in request.path
            else super().handle_request(request)
        )


def set_keys(dsh_home, **keys):
    (credentials := dsh_home / ".credentials.yaml").write_text(
        json.dumps({"version": 1, "refs": keys})
    )
    credentials.chmod(0o600)


def test_search_uses_conversation_model_then_custom_model(api, dsh_home, start_dsh, home):
    with FakeModelProvider() as main_provider, FakeModelProvider() as other:
        providers = {
            "talker": {
                "api": "anthropic-messages",
                "baseURL": f"{main_provider.url}/v1",
                "apiKeyEnv": "TALKER_KEY",
                "models": [{"id": "chatty"}],
            },
            "other": {
                "api": "openai-responses",
                "baseURL": f"{other.url}/v1/chat/completions?token=query-secret",
                "headers": {"X-Gate": "header-secret"},
                "models": [{"id": "thinker", "reasoningEfforts": {"low": "low", "high": "xhigh"}}],
            },
        }
        write_profile_patch(
            dsh_home, json.dumps([{"id": "llm-pi-ai", "config": {"providers": providers}}])
        )
        set_keys(dsh_home, TALKER_KEY=main_provider.key)
        api.settings.configure(
            {"use.search": "responses", "cache.seconds": 0, "network.warm_up": False}
        )
        api.agents.connect()
        assert api.get_overview().providers["responses"].captions[Kind.SEARCH] == "Start DSH once"
        dsh = start_dsh(provider="talker", model="chatty")
        main_provider.conversation = dsh.deepseek

        assert "chatty says six" in dsh.search("tides").text
        main_provider.keys = {"sk-changed-key"}
        set_keys(dsh_home, TALKER_KEY="sk-changed-key")
        assert "https://responses.example/1" in dsh.search("tides").text

        other.keys = {None}
        choice = {
            "mode": "custom",
            "model_provider": "other",
            "model": "thinker",
            "reasoning_effort": "high",
        }
        api.settings.save_provider("responses", Draft(choice))
        assert "thinker says six" in dsh.search("tides").text
        (request,) = other.requests
        assert request.path == "/v1/responses?token=query-secret"
        assert request.headers["X-Gate"] == "header-secret"
        assert request.body["reasoning"] == {"effort": "xhigh"}
        other.queued_responses.append(
            other.make_error_response("bad_key", "header-secret and query-secret are wrong")
        )
        assert "[key] and [key] are wrong" in dsh.search("tides").text

    catalog = api.get_overview().dsh_environment.catalog
    assert catalog.conversation.model == "chatty"
    assert [provider.is_redacted for provider in catalog.providers] == [False, True]
    data_files = [path for path in api.paths.data.rglob("*") if path.is_file()]
    assert not any(b"-secret" in path.read_bytes() for path in data_files)


def test_subagent_searches_with_its_own_model(api, dsh_home, start_dsh):
    with FakeModelProvider() as main_provider, FakeModelProvider() as helper:
        providers = {
            id: {
                "api": "anthropic-messages",
                "baseURL": f"{server.url}/v1",
                "apiKeyEnv": "MODEL_KEY",
                "models": [{"id": f"{id}-model"}],
            }
            for id, server in (("talker", main_provider), ("helper", helper))
        }
        delegation = {
            "provider": "spawn",
            "toolName": "subagent",
            "agentOptions": {"provider": "helper", "model": "helper-model"},
        }
        rows = [
            {"id": "llm-pi-ai", "config": {"providers": providers}},
            {"id": "tool-subagent", "config": delegation},
        ]
        write_profile_patch(dsh_home, json.dumps(rows))
        set_keys(dsh_home, MODEL_KEY=main_provider.key)
        api.settings.configure({"use.search": "responses", "network.warm_up": False})
        api.agents.connect()
        dsh = start_dsh(provider="talker", model="talker-model")
        main_provider.conversation = dsh.deepseek
        with FakeDshBackend() as helper.conversation:
            helper.conversation.next_tool_call = "web_search", {"queries": ["tides"]}
            dsh.call("subagent", description="Find the tides", prompt="Find the tides.")
            wait_for(
                lambda: any(
                    "helper-model says six" in str(request.body) for request in helper.requests
                )
            )
        assert len(helper.searches) == 1
        assert main_provider.searches == []


def test_doctor_repairs_patch_file_that_prevents_dsh_start(
    api, tavily, dsh_home, project, start_dsh, cli
):
    api.agents.connect()
    write_profile_patch(dsh_home, "[]\n- id: web\n  config: {searchProvider: tavily}\n")
    failing = DshDriver(dsh_home, project)
    with pytest.raises(Exception, match="failed to parse"):
        failing.__enter__()
    cli("doctor", "--fix", env={"HTTPS_PROXY": ""})
    assert "tavily.example" in start_dsh().search("tides").text


def test_doctor_removes_pin_of_missing_provider(dsh_home, start_dsh, cli):
    write_profile_patch(
        dsh_home, "- id: web\n  config: {searchProvider: glm, fetchProvider: http}\n"
    )
    assert start_dsh().search("tides").error_code == "WEB_PROVIDER_CONFIGURED_MISSING"
    cli("doctor", "--fix", env={"HTTPS_PROXY": ""})
    assert BUILT_IN_RESULT_URL in start_dsh().search("tides").text
