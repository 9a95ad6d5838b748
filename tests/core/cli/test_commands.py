"""Tests for the command line's key, search, status and config commands."""

import json
from datetime import datetime

import pytest

from searchdeck.results import Kind


def test_key_setup_search_and_usage_work_end_to_end(cli, services):
    key = services["tavily"].key
    assert "Test passed: 1 result" in cli("test", "tavily", "--key-stdin", stdin=f"{key}\n").stdout
    assert "has no key" in cli("test", "tavily", status=1).stderr
    assert (
        "only you can read" in cli("key", "set", "Tavily", stdin=f"TAVILY_API_KEY={key}\n").stdout
    )
    assert "pick a provider" in cli("search", "tides", status=1).stderr
    cli("use", "tavily")

    result = json.loads(cli("search", "杭州", "tides", "--json").stdout)
    assert result["provider"] == "tavily"
    assert result["content"] is None
    assert result["sources"] == [
        {
            "url": "https://tavily.example/1",
            "title": "About 杭州 tides",
            "snippet": "Six o'clock.",
            "published_at": None,
        }
    ]
    assert "High water" in cli("fetch", "https://tides.example/", "--provider", "tavily").stdout

    usage = json.loads(cli("usage", "--refresh", "--json").stdout)["providers"]["tavily"]
    (quota,) = usage["quotas"]
    assert usage["calls_this_month"] == 3
    assert [quota[name] for name in ("label", "unit", "remaining", "limit", "source")] == [
        "Researcher",
        "credits",
        658,
        1000,
        "service",
    ]
    assert all(datetime.fromisoformat(quota[name]).tzinfo for name in ("resets_at", "read_at"))
    assert "658 of 1,000 credits left" in cli("usage").stdout
    assert "Tavily: 658 credits left, resets in" in cli("status").stdout


def test_providers_and_status_report_primary_providers(cli, tavily):
    cli("use", "--fetch", "default")
    listed = json.loads(cli("providers", "--json").stdout)["providers"]
    assert [(provider_id, row["ready"], row["chosen_for"]) for provider_id, row in listed.items()][
        :4
    ] == [
        ("default", True, ["fetch"]),
        ("deepseek", False, []),
        ("tavily", True, ["search"]),
        ("baidu", False, []),
    ]
    assert "Key required" in cli("providers").stdout
    assert "key set baidu" in cli("use", "baidu").stderr
    assert "waiting" in cli("connect").stdout
    status = json.loads(cli("status", "--json").stdout)
    assert status["dsh"]["state"] == "waiting"
    assert status["search"]["provider"] == "baidu"
    cli("disconnect")
    assert "not connected" in cli("status").stdout


def test_use_lists_fallbacks_and_missing_keys(cli, tavily):
    completed_process = cli("use", "tavily", "baidu", "default")
    assert completed_process.stdout.splitlines()[1:] == [
        "Fallback: Baidu.",
        "Fallback: Default.",
    ]
    assert "key set baidu" in completed_process.stderr


def test_utf16_key_input_is_rejected_with_encoding_error(cli, api):
    utf16_key = "tvly-key\r\n".encode("utf-16-le").decode()
    assert "UTF-8" in cli("key", "set", "tavily", stdin=utf16_key, status=2).stderr
    assert api.settings.read().saved_keys == {}


def test_config_round_trips(cli):
    cli("config", "set", "dsh.profiles", "web，desktop")
    assert cli("config", "get", "dsh.profiles").stdout == "web, desktop\n"
    assert json.loads(cli("config", "get", "dsh", "--json").stdout) == {
        "dsh.home": "",
        "dsh.profiles": ["web", "desktop"],
    }
    assert "providers.baidu.daily_allowance = 50\n" in cli("config", "get").stdout


def test_output_is_utf8_under_another_code_page(cli, tavily):
    assert "About 潮汐 🌊" in cli("search", "潮汐 🌊", env={"PYTHONIOENCODING": "gbk"}).stdout


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["use", "tvly-hunter2"], "default, deepseek, tavily"),
        (["use", "--fetch", "baidu"], "does not support fetch"),
        (["key", "set", "tavily"], "The key is empty"),
        (["key", "set", "tavily", "tvly-hunter2"], "standard input"),
        (["config", "get", "nothing"], "Unknown setting"),
        (["config", "set", "budget.search_seconds", "-1"], "from 0.1 to 600"),
        (["search", " "], "empty"),
        (["search", "x" * 10_001], "10,000"),
        (["frobnicate"], "No such command"),
    ],
)
def test_usage_error_exits_2_and_sends_no_request(cli, tavily, arguments, expected_text):
    result = cli(*arguments, status=2)
    assert expected_text in result.stderr
    assert "hunter2" not in result.stderr
    assert result.stdout == ""
    assert tavily.requests == []


@pytest.mark.usefixtures("failover_route_at_fixed_time")
def test_cli_edits_route_and_labeled_keys(api, cli, tavily):
    cli("use", "baidu", "tavily", "default")
    api.settings.set_primary("tavily", Kind.SEARCH)
    assert api.settings.read().use.search == ("tavily", "default")
    assert "must be last" in cli("use", "default", "tavily", status=2).stderr
    cli("key", "add", "tavily", "--label", "工作", stdin="second")
    assert "工作: Ready" in cli("usage").stdout
    cli("key", "remove", "tavily", "--label", "1")
    assert [key.label for key in api.settings.read().saved_keys["tavily"]] == ["工作"]
