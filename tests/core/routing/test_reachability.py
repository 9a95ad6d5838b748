"""Tests the connection test of the Network page."""

from tests.support.fakes.forwarding import ProxiedTavily
from tests.support.sandbox import reserve_closed_port


async def test_each_routed_provider_is_tested_without_key_or_search(api, tavily, baidu):
    with reserve_closed_port() as address:
        api.settings.configure(
            {
                "use.search": "tavily, baidu, default",
                "providers.baidu.base_url": f"http://{address}",
            }
        )
        reachable, unreachable = await api.calls.network.test_proxy("direct")
    assert reachable.latency_seconds > 0
    assert unreachable.latency_seconds is None
    assert unreachable.detail == "direct connection: connection refused"
    assert [(request.method, request.bearer) for request in tavily.requests] == [("HEAD", None)]
    assert api.settings.read().network.proxy == "system"
    assert not api.get_overview().unhealthy_routes


async def test_saved_password_goes_only_to_saved_proxy(api, tavily):
    with ProxiedTavily() as saved_proxy, ProxiedTavily() as typed_proxy:
        api.settings.configure(
            {
                "providers.tavily.base_url": ProxiedTavily.base_url,
                "network.proxy": f"http://me:hunter2@127.0.0.1:{saved_proxy.port}",
            }
        )
        for proxy in (saved_proxy, typed_proxy):
            await api.calls.network.test_proxy(f"http://me@127.0.0.1:{proxy.port}")
    assert saved_proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6aHVudGVyMg=="
    assert typed_proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6"
