"""Tests for the `searchdeck mcp` process, using the SDK client and raw JSON lines."""

import asyncio
import json
import os
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from searchdeck.agents.mcp_bootstrap import McpBootstrap
from searchdeck.api import AgentState
from searchdeck.json_lines import MAX_MESSAGE_BYTES
from searchdeck.mcp.protocol import Request
from searchdeck.results import Kind
from searchdeck.storage.installation import build_launch_command
from tests.support.drivers.mcp_client import McpClient
from tests.support.fakes.services.base import HANGING_QUERY
from tests.support.fixtures.agent_configs import install_agent
from tests.support.sandbox import save_key
from tests.support.waiting import wait_for

PAGE_URL = "https://93.184.216.34/tides"


@pytest.fixture
def client():
    with McpClient() as started:
        yield started


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_sdk_client_searches_and_fetches_and_is_recorded_by_name(api, tavily, mode, revision):
    from mcp import Client, StdioServerParameters
    from mcp.types import Implementation

    async def use_both_tools():
        command, *arguments = build_launch_command("mcp")
        server = StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
        name = Implementation(name="My editor", version="1")
        async with Client(server, mode=mode, client_info=name) as sdk:
            assert sdk.protocol_version == revision
            tools = (await sdk.list_tools()).tools
            search_result = await sdk.call_tool("web_search", {"query": "潮汐"})
            return tools, search_result, await sdk.call_tool("web_fetch", {"url": PAGE_URL})

    with ThreadPoolExecutor() as executor:
        tools, search_result, page = executor.submit(asyncio.run, use_both_tools()).result()
    assert [(tool.name, tool.annotations.read_only_hint) for tool in tools] == [
        ("web_search", True),
        ("web_fetch", True),
    ]
    assert search_result.structured_content is None
    assert "1. About 潮汐\nhttps://tavily.example/1\nSix o'clock." in search_result.content[0].text
    assert "High water at six." in page.content[0].text
    assert [call.caller for call in api.activity.list_calls(9)] == ["My editor"] * 2


def test_tools_are_listed_without_importing_heavy_modules(api, tavily, tmp_path):
    python, *arguments = build_launch_command("mcp")
    with (
        (log := tmp_path / "imports").open("w") as imports,
        McpClient([python, "-X", "importtime", *arguments], stderr=imports) as client,
    ):
        tools = client.open()
    loaded = {line.rpartition("| ")[2].strip() for line in log.read_text().splitlines()}
    assert "searchdeck.mcp.server" in loaded
    assert not loaded & {"asyncio", "click", "httpx", "mcp", "msgspec", "searchdeck.api"}
    assert len(json.dumps(tools, separators=(",", ":"))) < 2137 / 2


@pytest.mark.parametrize(
    "route", ['["default"]', '"default"', '["default", "tavily"]', '"tavily"', '"default，exa"']
)
def test_bootstrap_fetch_detection_matches_settings_parser(api, route):
    assert not McpBootstrap().has_fetch_provider()
    api.paths.config.mkdir(exist_ok=True)
    api.paths.settings.write_bytes(f"[use]\r\nfetch = {route}\r\n".encode("utf-8-sig"))
    assert McpBootstrap().has_fetch_provider() == (
        api.settings.read().get_route(Kind.FETCH) != ("default",)
    )


def test_each_call_uses_current_settings_and_errors_give_next_step(api, services, client):
    assert [tool["name"] for tool in client.open()] == ["web_search"]
    assert "searchdeck use" in client.call("web_search", query="tides", fails=True)
    save_key(api, "tavily", use_for=[Kind.SEARCH])
    assert "tavily.example" in client.call("web_search", query="tides")

    api.settings.configure({"use.fetch": ["default", "tavily"]})
    assert "High water" in client.call("web_fetch", url=PAGE_URL)
    assert "private" in client.call("web_fetch", url="http://192.168.1.1/", fails=True)
    assert services["tavily"].extracts == [PAGE_URL]

    services["tavily"].keys.clear()
    error_text = client.call("web_search", query="moon", fails=True)
    assert "rejected the key" in error_text
    assert services["tavily"].key not in error_text
    save_key(api, "baidu")
    api.settings.configure({"use.search": ["tavily", "baidu"]})
    assert "instead of Tavily" in client.call("web_search", query="moon")


def test_first_call_reports_corrupt_settings(api, tavily, client):
    api.paths.settings.write_text("[use")
    client.open()
    assert "settings.toml is invalid" in client.call("web_search", query="tides", fails=True)


def test_invalid_input_returns_error_and_server_continues(tavily, client):
    filler = b"x" * MAX_MESSAGE_BYTES
    future_version_meta = {"io.modelcontextprotocol/protocolVersion": "2031-01-01"}
    for line, id, code in [
        (b"{not json", None, -32700),
        (b'"\xff"', None, -32700),
        (b"[" * 100_000, None, -32700),
        (b"[]", None, -32600),
        (b"7", None, -32600),
        ({"id": [1], "method": "ping"}, None, -32600),
        ({"id": "a", "method": 5}, "a", -32600),
        ({"id": 0, "method": "prompts/list"}, 0, -32601),
        ({"id": 1, "method": "tools/call", "params": {"name": ["web_search"]}}, 1, -32602),
        ({"id": 2, "method": "tools/call", "params": 3}, 2, -32602),
        ({"id": 3, "method": "tools/list", "params": {"_meta": future_version_meta}}, 3, -32022),
        (b'{"jsonrpc":"2.0","id":4,"params":{"query":"%s"}}' % filler, 4, -32600),
        (b'{"params":{"id":9,"query":"%s"},"jsonrpc":"2.0","id":"5"}' % filler, "5", -32600),
    ]:
        client.write(line)
        response = client.read()
        assert response.get("id") == id
        assert response["error"]["code"] == code
    for ignored_message in (b"", {"method": "notifications/other"}, {"id": 6, "result": {}}):
        client.write(ignored_message)
    assert "query must be a string" in client.call("web_search", q="tides", fails=True)
    assert "query must be a string" in client.call("web_search", query=["tides"], fails=True)
    assert "empty" in client.call("web_search", query=" ", fails=True)
    assert "part must be" in client.call("web_fetch", url=PAGE_URL, part=0, fails=True)
    assert "Invalid URL" in client.call("web_fetch", url="file:///etc/hosts", fails=True)
    assert tavily.calls == []
    assert "About tides" in client.call("web_search", query="tides\ud83c")


def test_older_protocol_versions_are_negotiated_and_batches_accepted(tavily, client):
    for requested_version, expected_version in [
        ("2024-11-05",) * 2,
        ("2025-03-26",) * 2,
        ("1999", "2025-11-25"),
    ]:
        assert (
            client.send_and_receive("initialize", protocolVersion=requested_version)["result"][
                "protocolVersion"
            ]
            == expected_version
        )
    search = {"name": "web_search", "arguments": {"query": "tides"}}
    client.write(
        [
            {"id": "a", "method": "tools/call", "params": search},
            {"method": "notifications/initialized"},
            {"id": "b", "method": "ping"},
        ]
    )
    search_result, pong = client.read()
    assert "About tides" in search_result["result"]["content"][0]["text"]
    assert pong == {"jsonrpc": "2.0", "id": "b", "result": {}}


def start_hanging_search(client, tavily):
    id = client.send("tools/call", name="web_search", arguments={"query": HANGING_QUERY})
    return id, wait_for(lambda: tavily.calls)[0]


def test_calls_run_concurrently_and_canceled_call_gets_no_response(tavily, client):
    id, request = start_hanging_search(client, tavily)
    assert "About tides" in client.call("web_search", query="tides")
    assert not request.client_disconnected.is_set()
    for _ in range(2):
        client.notify("notifications/cancelled", requestId=id)
    wait_for(request.client_disconnected.is_set)
    assert "About moon" in client.call("web_search", query="moon")


@pytest.mark.parametrize("signal_number", [None, signal.SIGTERM, signal.SIGINT])
def test_eof_or_signal_exits_server_and_records_call(api, tavily, client, signal_number):
    if signal_number and sys.platform == "win32":
        pytest.skip("Windows ends a process without telling it")
    client.open()
    start_hanging_search(client, tavily)
    client.process.send_signal(signal_number) if signal_number else client.process.stdin.close()
    assert client.process.wait(30) == 0
    assert [(call.caller, call.outcome) for call in api.activity.list_calls(9)] == [
        ("tester", "cancelled")
    ]


def test_long_page_is_paginated_from_single_fetch(tavily, client):
    tavily.page_text = "\n".join(f'第 {n} 行 "quoted"' + "潮" * (n % 90) for n in range(700))
    client.open()
    parts = [client.call("web_fetch", url=PAGE_URL)]
    while next_part_match := re.search(r"part=(\d+)\.$", parts[-1]):
        parts.append(client.call("web_fetch", url=PAGE_URL, part=int(next_part_match[1])))
    bodies = [re.search(r"(?s)URL: \S+\n\n(.*)\n</web-", part)[1] for part in parts]
    assert len(parts) > 3
    assert "".join(bodies) == tavily.page_text
    assert f"ends with part {len(parts)}" in client.call(
        "web_fetch", url=PAGE_URL, part=99, fails=True
    )
    assert tavily.extracts == [PAGE_URL]


def test_project_modules_and_env_file_are_not_loaded(api, services, project, monkeypatch):
    api.settings.set_primary("tavily", Kind.SEARCH)
    (project / ".env").write_text(f"TAVILY_API_KEY={services['tavily'].key}")
    for module in ("searchdeck", "json", "httpx", "sitecustomize"):
        (project / f"{module}.py").write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", ".")
    with McpClient(cwd=project) as client:
        assert "has no key" in client.call("web_search", query="tides", fails=True)


def test_agent_state_goes_from_waiting_to_running_to_connected(api, home, tavily):
    install_agent(home, "opencode")
    api.agents.connect("opencode")

    def get_state():
        return api.agents.get_status("opencode").state

    with McpClient() as other_client, McpClient() as first:
        other_client.open()
        assert get_state() is AgentState.WAITING
        first.open("opencode")
        with McpClient() as second:
            second.open("opencode")
            second.call("web_search", query="tides")
        assert get_state() is AgentState.RUNNING
    assert get_state() is AgentState.CONNECTED
    assert api.agents.get_status("opencode").format_summary(api.now()).endswith("1 call this month")
    api.remove_everything(delete_data=True)
    assert not api.paths.data.exists()


@pytest.mark.parametrize(
    ("client_name", "recorded_directory"),
    [
        ("codex-mcp-client", "codex-mcp-client"),
        ("通义 灵码", "通义 灵码"),
        ("dsh", "mcp-dsh"),
        (" Ｕｓｅｒ\0", "mcp-User"),
        ("te\u200bst", "mcp-te st"),
        ("compare", "mcp-compare"),
        ("DeepSeek Harness", "mcp-DeepSeek Harness"),
        ("=cmd|'<b>\x1b[2J\n", "cmd b 2J"),
        ("\ud800", "mcp"),
        ("x" * 10_000, "x" * 48),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_client_name_is_sanitized_and_cannot_match_builtin_caller(client_name, recorded_directory):
    request = Request(
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": client_name}}}
    )
    assert request.client_name == recorded_directory
