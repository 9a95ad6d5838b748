"""Tests for stale keep-alive connections and for the request state that an attempt records."""

import asyncio
import socket
import ssl
import time

import pytest
import trustme

from searchdeck.errors import CallFailure, Cause
from searchdeck.net.client import Http, HttpClient
from tests.support.calls import search_and_get_provider
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import DROP, HANG, RESET, FakeServer, Response, Stream
from tests.support.platforms import skip_on_windows
from tests.support.sandbox import reserve_closed_port
from tests.support.waiting import wait_until


@pytest.fixture
def create_http(run):
    client = HttpClient()
    yield lambda proxy="direct": Http(client, proxy, {})
    run(client.close())


@pytest.fixture(params=["http", "https"])
def server(request, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with FakeServer(tls if request.param == "https" else None) as started:
        yield started


@pytest.fixture
def unresponsive_address():
    """Yield the `host:port` of a socket that accepts connections and never responds."""
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listening:
        yield f"127.0.0.1:{listening.getsockname()[1]}"


async def expect_request_failure(http, url):
    with pytest.raises(CallFailure) as raised:
        await http.request("POST", url, {})
    return raised.value


async def expect_request_timeout(http, url, timeout_seconds=0.2):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(http.request("POST", url, {}), timeout_seconds)


async def has_response(http, url):
    return (await asyncio.wait_for(http.request("POST", url, {}), 5)).status == 404


@pytest.mark.parametrize("failure_mode", [RESET, DROP])
async def test_stale_connection_discards_other_pooled_connections(
    create_http, server, failure_mode
):
    await create_http().warm_up(server.url, 4)
    server.make_connections_stale(failure_mode)
    http = create_http()
    assert (await expect_request_failure(http, server.url)).cause == Cause.NETWORK
    assert await has_response(create_http(), server.url)
    assert http.hit_stale_connection is True
    assert http.has_sent is True
    await create_http().warm_up(server.url, 4)
    assert [request.method for request in server.requests] == [*["HEAD"] * 4, "POST", *["HEAD"] * 4]


@skip_on_windows("the fake server's threads do not notice that it closed their sockets")
async def test_warm_up_opens_only_missing_connections(create_http, server):
    for connection_count in (4, 4, 2):
        await create_http().warm_up(server.url, connection_count)
    assert len(server.requests) == 4
    releases = [server.block_next_call() for _ in range(10)]
    warm_up_task = asyncio.create_task(create_http().warm_up(server.url, 10))
    await wait_until(lambda: len(server.requests) == 14)
    for release in releases:
        release.set()
    await warm_up_task
    assert len({request.client_port for request in server.requests}) == 10
    server.close_connections()
    await wait_until(lambda: not server._connections)
    await create_http().warm_up(server.url, 4)
    assert len(server.requests) == 18


async def test_unresponsive_connection_discards_other_pooled_connections(create_http, server):
    await create_http().warm_up(server.url, 4)
    server.make_connections_stale(HANG)
    await expect_request_timeout(create_http(), server.url)
    assert await has_response(create_http(), server.url)


async def test_in_flight_request_completes_after_pool_is_discarded(create_http, server):
    await create_http().warm_up(server.url, 2)
    server.queued_responses.extend([Stream([0.4, {"last": "word"}]), RESET])
    slow_request = asyncio.create_task(create_http().request("POST", server.url, {}))
    await wait_until(lambda: len(server.requests) == 3)
    http = create_http()
    await expect_request_failure(http, server.url)
    assert http.hit_stale_connection
    assert b"word" in (await slow_request).body
    await wait_until(lambda: not server._connections)


async def test_connections_are_not_reused_after_system_sleep(create_http, server, monkeypatch):
    await create_http().warm_up(server.url, 4)
    server.make_connections_stale()
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 60)
    assert await has_response(create_http(), server.url)


async def test_reset_of_new_connection_is_not_reported_as_stale(create_http, server):
    server.queued_responses.append(RESET)
    await expect_request_failure(http := create_http(), server.url)
    assert http.hit_stale_connection is False
    assert http.has_sent is True
    assert http.proxy_used == ""


async def test_truncated_response_is_not_reported_as_stale_connection(create_http, server):
    await create_http().warm_up(server.url, 1)
    server.queued_responses.append(
        Response({}, headers={"Content-Length": 99, "Connection": "close"})
    )
    await expect_request_failure(http := create_http(), server.url)
    assert http.hit_stale_connection is False
    assert http.has_sent is True


async def test_untracked_client_retries_only_get_and_records_nothing(create_http, server):
    http = create_http()
    await http.warm_up(server.url, 4)
    server.make_connections_stale()
    assert (await http.create_untracked().request("GET", server.url, {})).status == 404
    server.make_connections_stale()
    await expect_request_failure(http.create_untracked(), server.url)
    assert http.hit_stale_connection is False
    assert http.has_sent is False
    assert http.proxy_used is None


async def test_connection_failure_leaves_request_marked_unsent(create_http, unresponsive_address):
    http = create_http()
    with reserve_closed_port() as address:
        await expect_request_failure(http, f"http://{address}")
    await expect_request_failure(http, "http://nowhere.example")
    await expect_request_timeout(http, f"https://{unresponsive_address}")
    with FakeServer() as plain:
        await expect_request_failure(http, f"https://127.0.0.1:{plain.port}")
    assert not http.has_sent


async def test_proxy_connect_refusal_leaves_request_marked_unsent(create_http):
    with FakeServer() as proxy:
        http = create_http(f"http://me:hunter2@127.0.0.1:{proxy.port}")
        assert (await expect_request_failure(http, "https://far.example")).cause == Cause.PROXY
    assert http.has_sent is False
    assert http.proxy_used == f"127.0.0.1:{proxy.port}"
    assert http.is_proxied("https://far.example")
    assert not http.is_proxied("http://localhost")
    assert not create_http().is_proxied("https://far.example")


async def test_cookies_are_not_shared_between_keys(create_http, server):
    server.queued_responses.append(Response({}, headers={"Set-Cookie": "account=first"}))
    for key in ("first", "second"):
        await create_http().request("POST", server.url, {"Authorization": f"Bearer {key}"})
    assert server.requests[1].headers["Cookie"] is None


@pytest.mark.parametrize(
    ("scheme", "cause"), [(None, Cause.NETWORK), ("socks5", Cause.PROXY), ("http", Cause.PROXY)]
)
async def test_stalled_handshake_times_out_without_tls_error(
    create_http, unresponsive_address, monkeypatch, scheme, cause
):
    monkeypatch.setattr("searchdeck.net.request_trace.HANDSHAKE_TIMEOUT_SECONDS", 0.2)
    http = create_http(f"{scheme}://{unresponsive_address}" if scheme else "direct")
    url = "https://far.example" if scheme else f"https://{unresponsive_address}"
    failure = await asyncio.wait_for(expect_request_failure(http, url), 12)
    assert failure.cause == cause
    assert http.has_sent is False
    assert "the connection timed out" in failure.detail


async def test_canceled_handshakes_do_not_exhaust_pool(
    create_http, unresponsive_address, monkeypatch
):
    await create_http(f"socks5://{unresponsive_address}").warm_up("https://far.example", 0)
    await asyncio.gather(
        *(
            expect_request_timeout(
                create_http(f"socks5://{unresponsive_address}"), "https://far.example"
            )
            for _ in range(32)
        )
    )
    monkeypatch.setattr("searchdeck.net.request_trace.HANDSHAKE_TIMEOUT_SECONDS", 0.2)
    next_request = expect_request_failure(
        create_http(f"socks5://{unresponsive_address}"), "https://far.example"
    )
    assert (await asyncio.wait_for(next_request, 3)).cause == Cause.PROXY


@pytest.mark.usefixtures("failover_route")
async def test_stale_connection_is_retried_once_and_both_requests_count(api, tavily):
    api.settings.configure({"use.search": "tavily", "providers.tavily.daily_cap": 4})
    await api.calls.search("opens the connection")
    tavily.queued_responses.append(RESET)
    assert await search_and_get_provider(api) == "tavily"
    assert api.usage.get_totals("tavily").calls_this_month == 3
    tavily.queued_responses.append(RESET)
    await expect_call_failure(api.calls.search("the cap leaves no room for a second request"))
    assert len(tavily.requests) == 4
