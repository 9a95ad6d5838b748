"""Tests for proxy selection, proxy URL parsing, proxy passwords and `no_proxy` rules."""

import base64
import json

import pytest

from searchdeck.errors import CallFailure, Cause, InvalidInput
from searchdeck.net.proxy import resolve_proxy
from tests.support.fakes.server import FakeServer, Response
from tests.support.sandbox import reserve_closed_port

PASSWORDS = [
    "123#ss",
    "12/ss",
    "12?ss",
    "a@b:ss",
    "ss100%",
    "ss%de",
    "ss%12",
    "密码：ss",
    "a://ss",
    "s%40#s",
]


class FakeProxy(FakeServer):
    """A fake HTTP proxy that responds to every request with empty results."""

    def handle_request(self, request):
        return Response({"results": []})

    @property
    def credentials(self):
        return base64.b64decode(self.requests[-1].headers["Proxy-Authorization"][6:]).decode()


@pytest.fixture
def proxy(api, tavily):
    api.settings.configure({"providers.tavily.base_url": "http://tavily.example"})
    with FakeProxy() as started:
        yield started


@pytest.mark.parametrize(
    "proxy_text", ["127.0.0.1:{}", " 127.0.0.1：{} ", "127。0。0。１：{}", "HTTP：//127.0.0.1：{}"]
)
def test_host_and_port_are_parsed_as_http_proxy(cli, proxy, proxy_text):
    cli("config", "set", "network.proxy", proxy_text.format(proxy.port))
    assert cli("config", "get", "network.proxy").stdout.strip() == proxy.url
    cli("search", "tides")
    assert proxy.requests[0].path == "http://tavily.example/search"


@pytest.mark.parametrize(
    "proxy_text", ["sytem", "7890", "127.0.0.1", "host:0", "host:99999", "me:ss＠host:1", "a b:1"]
)
def test_invalid_proxy_text_is_rejected(api, proxy_text):
    with pytest.raises(InvalidInput, match="must be system, direct"):
        api.settings.configure({"network.proxy": proxy_text})


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("scheme", ["http://", ""])
async def test_proxy_password_is_stored_as_credential_and_sent_unchanged(
    api, proxy, scheme, password
):
    api.settings.configure({"network.proxy": f"{scheme}me:{password}@127.0.0.1:{proxy.port}"})
    assert f'proxy = "http://me@127.0.0.1:{proxy.port}"' in api.paths.settings.read_text()
    await api.calls.search("tides")
    assert proxy.credentials == f"me:{password}"


def test_cli_output_never_contains_proxy_password(cli, api, proxy):
    runs = [
        cli("config", "set", "network.proxy", f"http://me:123#hunter@127.0.0.1:{proxy.port}"),
        cli("config", "set", "network.proxy", "ftp://me:123#hunter@127.0.0.1:1", status=2),
        cli("config", "get"),
    ]
    assert "hunter" not in "".join(run.stdout + run.stderr for run in runs)
    proxy.queued_responses.append(Response(b"", 407))
    stderr = cli("search", "tides", status=1).stderr
    assert f"proxy 127.0.0.1:{proxy.port}" in stderr
    assert "hunter" not in stderr


@pytest.mark.parametrize("password", PASSWORDS)
async def test_proxy_password_from_environment_is_sent_unchanged(api, proxy, monkeypatch, password):
    monkeypatch.setenv("HTTP_PROXY", f"http://me:{password}@127.0.0.1:{proxy.port}")
    await api.calls.search("tides")
    assert proxy.credentials == f"me:{password}"


@pytest.mark.parametrize(
    ("saved", "expected"), [("123%23ss", "123#ss"), ("%e5%af%86@%", "密@%"), ("a%2540", "a%40")]
)
async def test_percent_encoded_saved_password_is_decoded(api, proxy, saved, expected):
    api.settings.configure({"network.proxy": f"http://me:stand-in@127.0.0.1:{proxy.port}"})
    keys = api.paths.key_file
    keys.write_text(keys.read_text().replace('"stand-in"', json.dumps(saved)))
    await api.calls.search("tides")
    assert proxy.credentials == f"me:{expected}"


async def test_proxy_url_with_fragment_is_accepted(api, proxy):
    text = api.paths.settings.read_text()
    api.paths.settings.write_text(text.replace("[network]", f'[network]\nproxy = "{proxy.url}#HK"'))
    await api.calls.search("tides")
    assert len(proxy.requests) == 1


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("localhost,192.168.0.0/16", "192.168.50.7:8080", "192.169.0.1"),
        ("10.1.2.3/8", "10.9.9.9", "ten.example"),
        ("192.168.*", "192.168.50.7:8080", "192.168.far.example"),
        ("*.Corp.example", "wiki.corp.example", "notcorp.example"),
        ("localhost; 172.16.*;nas", "nas", "172.160.0.1"),
        ("fd00::/8", "[fd00::7]:8080", "[fe00::7]"),
        ("fd00::7", "[fd00::7]:8080", "[fd00::8]"),
        ("192.168.*:8080", "192.168.0.7:8080", "192.168.0.7:9090"),
        ("<local>", "nas:8080", "nas.example"),
        ("bad/99,[,.corp.example", "corp.example", "far.example"),
    ],
)
def test_no_proxy_supports_ranges_and_wildcards(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:7890")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert resolve_proxy(f"http://{direct}/") is None
    assert resolve_proxy(f"http://{proxied}/") == "http://127.0.0.1:7890"


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(b"", 502), Cause.PROXY),
        (Response(b"<html>Gateway Timeout", 504), Cause.PROXY),
        (Response(b"<html>Denied", 403, {"X-Squid-Error": "ERR_ACCESS_DENIED 0"}), Cause.PROXY),
        (Response({"detail": {"error": "Down"}}, 502), Cause.OUTAGE),
        (Response(b"<html>Internal error", 500), Cause.OUTAGE),
    ],
)
async def test_proxy_error_response_is_distinguished_from_service_outage(
    api, proxy, response, cause
):
    api.settings.configure({"network.proxy": proxy.url})
    proxy.queued_responses.append(response)
    with pytest.raises(CallFailure) as raised:
        await api.calls.search("tides")
    assert raised.value.cause == cause
    assert (f"proxy 127.0.0.1:{proxy.port}" in str(raised.value)) == (cause == Cause.PROXY)


@pytest.mark.parametrize("scheme", ["http://", "socks://", "socks4://", ""])
async def test_proxy_error_names_proxy_without_password(api, tavily, monkeypatch, scheme):
    api.settings.configure({"providers.tavily.base_url": "http://tavily.example"})
    with reserve_closed_port() as address:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}me:hunter2@{address}/")
        with pytest.raises(CallFailure, match=f"through the proxy {address}:") as raised:
            await api.calls.search("tides")
    assert raised.value.cause == Cause.PROXY
    assert "hunter2" not in str(raised.value)


async def test_proxy_is_selected_per_request(api, tavily, monkeypatch, dns):
    dns["tavily.example"] = "127.0.0.1"
    api.settings.configure({"providers.tavily.base_url": f"http://tavily.example:{tavily.port}"})
    with FakeServer() as proxy:
        proxy.queued_responses.append(Response({"results": []}))
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        await api.calls.search("proxied")
        monkeypatch.setenv("NO_PROXY", "other.example, tavily.example")
        await api.calls.search("direct")
    assert [request.body["query"] for request in proxy.requests] == ["proxied"]
    assert tavily.searches == [("direct", 8)]


def test_gnome_socks_scheme_means_socks5_and_loopback_bypasses_proxy(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks://127.0.0.1:7890/")
    assert resolve_proxy("http://tavily.example/") == "socks5://127.0.0.1:7890/"
    assert resolve_proxy("http://localhost:8080/") is resolve_proxy("http://[::1]/") is None
