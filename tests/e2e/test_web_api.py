"""Tests the legacy plugin's Web API on DSH's real web server."""

import json
from contextlib import ExitStack

import httpx
import pytest

from searchdeck.results import Kind
from tests.support.drivers.dsh import make_plugin_row, write_profile_patch
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.sandbox import reserve_closed_port

API_PATH = "/plugins/web-search-providers/api"
AUTH_PLUGIN_PATCH = '- insert: [{id: connection, name: "@deepseek-ai/dsh-client-connection"}]\n'


@pytest.fixture
def start_web_server(api, dsh_home, start_dsh):
    with ExitStack() as stack:

        def start(rows):
            with reserve_closed_port() as address:
                config = {"host": "127.0.0.1", "port": int(address.partition(":")[2])}
            server = {
                "id": "webserver",
                "name": "@deepseek-ai/dsh-host-webserver",
                "config": config,
            }
            write_profile_patch(dsh_home, f"- {json.dumps({'insert': [server]})}\n{rows}")
            api.agents.connect()
            dsh = start_dsh()
            dsh.get_offered_tools()
            return dsh, stack.enter_context(
                httpx.Client(base_url=f"http://{address}", trust_env=False)
            )

        yield start


def sign_in(dsh, client):
    client.get(dsh.call("web_login", origin=str(client.base_url)).text)


def test_legacy_api_works_after_dsh_authentication(start_web_server, tavily, baidu, api):
    dsh, client = start_web_server(AUTH_PLUGIN_PATCH + make_plugin_row("web_login"))

    def post(name, **body):
        return client.post(f"{API_PATH}/{name}", json=body)

    assert client.get(f"{API_PATH}/config").status_code == 401
    assert post("config", activeProvider="none").status_code == 401
    sign_in(dsh, client)
    assert (
        client.get(f"{API_PATH}/usage", headers={"Origin": "https://evil.example"}).status_code
        == 403
    )

    config = client.get(f"{API_PATH}/config").json()
    assert config == {
        "activeProvider": "tavily",
        "tavilyApiKey": "********",
        "tavilyBaseURL": tavily.url,
        "tavilyMaxResults": 8,
        "tavilySearchDepth": "basic",
        "baiduApiKey": "********",
        "baiduMaxResults": 8,
        "timeoutMs": 30000,
    }
    before = api.paths.settings.read_bytes()
    assert post("config", **config).json() == {"ok": True, "persisted": True}
    assert api.paths.settings.read_bytes() == before
    post("config", activeProvider="baidu", baiduApiKey="", baiduMaxResults=3)
    assert "baidu.example" in dsh.search("tides").text
    assert baidu.searches == [("tides", 3)]

    assert post("test", provider="tavily").json() == {"ok": True, "status": 200}
    rejected = post("test", provider="tavily", tavilyApiKey="tvly-typed-key").json()
    assert rejected["ok"] is False
    assert "rejected the key" in rejected["error"]
    assert client.get(f"{API_PATH}/usage").json()["providers"] == {
        "tavily": {"used": 2, "quota": 1000},
        "baidu": {"used": 1, "quota": 1500},
    }

    with FakeTavily() as other_host:
        assert (
            post("config", tavilyBaseURL=other_host.url, tavilyApiKey="********").status_code == 400
        )
        assert post(
            "config", tavilyBaseURL=other_host.url, tavilyApiKey="tvly-for-there"
        ).is_success
        post("test", provider="tavily")
    assert [request.bearer for request in other_host.requests] == ["tvly-for-there"]

    assert client.post(f"{API_PATH}/config", content=b"{cut").status_code == 400
    assert client.post(f"{API_PATH}/config", content=b" " * 200_000).status_code == 413
    api.paths.settings.chmod(0o400)
    failed = post("config", activeProvider="none")
    assert failed.status_code == 500
    assert "read-only" in failed.json()["error"]
    assert api.settings.read().get_primary(Kind.SEARCH) == "baidu"


def test_without_request_rejection_only_the_owner_peer_is_served(start_web_server, tavily, api):
    _dsh, client = start_web_server(make_plugin_row("peer_admission"))

    def post_as(principal):
        headers = {"x-principal": principal} if principal else {}
        return client.post(f"{API_PATH}/config", json={"activeProvider": "none"}, headers=headers)

    statuses = [post_as(principal).status_code for principal in (None, "guest", "none")]
    assert statuses == [401, 403, 403]
    assert api.settings.read().get_primary(Kind.SEARCH) == "tavily"
    assert post_as("owner").json() == {"ok": True, "persisted": True}
    assert api.settings.read().get_primary(Kind.SEARCH) == "default"


def test_api_is_not_mounted_without_dsh_authentication(start_web_server):
    _dsh, client = start_web_server("")
    assert client.get(f"{API_PATH}/config").status_code == 404


def test_api_is_not_mounted_while_legacy_plugin_is_loaded(start_web_server, dsh_home):
    (plugin := dsh_home / "dsh-web-search-providers.mjs").write_text("export function apply() {}")
    _dsh, client = start_web_server(
        f"{AUTH_PLUGIN_PATCH}- {json.dumps({'insert': [{'id': 'old', 'name': str(plugin)}]})}"
    )
    assert client.get(f"{API_PATH}/config").status_code == 404


def test_posted_key_joins_pool_and_host_change_is_rejected(start_web_server, tavily, api, cli):
    cli("key", "add", "tavily", stdin="tvly-second")
    pool = api.settings.read().saved_keys["tavily"]
    dsh, client = start_web_server(AUTH_PLUGIN_PATCH + make_plugin_row("web_login"))
    sign_in(dsh, client)
    assert client.post(f"{API_PATH}/config", json={"tavilyApiKey": "tvly-third"}).is_success
    assert api.settings.read().saved_keys["tavily"][:-1] == pool

    before = api.paths.settings.read_bytes()
    moved = {"tavilyBaseURL": "http://localhost:1", "tavilyApiKey": "tvly-for-there"}
    assert client.post(f"{API_PATH}/config", json=moved).status_code == 400
    assert api.paths.settings.read_bytes() == before
