"""Protocol details that clients and the 2026-07-28 revision require."""

import pytest

from tests.support.drivers.mcp_client import McpClient

PREFIX = "io.modelcontextprotocol/"
VERSION_META = {f"{PREFIX}protocolVersion": "2026-07-28"}
COMPLETE_META = VERSION_META | {f"{PREFIX}clientCapabilities": {}}


@pytest.fixture
def client():
    with McpClient() as started_client:
        yield started_client


def test_resource_lists_are_empty(client):
    client.open()
    assert client.send_and_receive("resources/list")["result"] == {"resources": []}
    assert client.send_and_receive("resources/templates/list")["result"] == {
        "resourceTemplates": []
    }
    assert client.send_and_receive("resources/list", _meta=COMPLETE_META)["result"]["ttlMs"] == 0


@pytest.mark.parametrize("meta", [VERSION_META, VERSION_META | {f"{PREFIX}clientCapabilities": 1}])
def test_request_without_client_capabilities_is_invalid(client, meta):
    error = client.send_and_receive("tools/list", _meta=meta)["error"]
    assert error["code"] == -32602
    assert "clientCapabilities" in error["message"]


def test_every_stateless_result_names_the_server(tavily, client):
    search = {"name": "web_search", "arguments": {"query": "tides"}}
    for method, params in [("server/discover", {}), ("tools/list", {}), ("tools/call", search)]:
        result = client.send_and_receive(method, _meta=COMPLETE_META, **params)["result"]
        assert result["_meta"][f"{PREFIX}serverInfo"]["name"] == "searchdeck"


@pytest.mark.parametrize("line", [b"{not json", b'{"id": null, "method": "ping"}'])
def test_error_omits_an_unknown_id(client, line):
    client.write(line)
    assert client.read().keys() == {"jsonrpc", "error"}
