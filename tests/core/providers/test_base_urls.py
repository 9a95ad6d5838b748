"""Tests for pasted base URLs and for self-hosted servers."""

import json

import pytest

from searchdeck.errors import Cause
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from tests.support.failures import expect_call_failure
from tests.support.sandbox import save_key


@pytest.mark.parametrize(
    ("provider_id", "url_suffix"),
    [
        ("firecrawl", "/v2"),
        ("firecrawl", "/v1/"),
        ("firecrawl", "/v2/scrape"),
        ("firecrawl", "/v1/search"),
        ("brave", "/res/v1"),
        ("brave", "/res/v1/web/search"),
        ("tavily", "/search"),
        ("tavily", "/extract/"),
        ("exa", "/search"),
        ("exa", "/contents"),
        ("baidu", "/v2"),
        ("bocha", "/v1"),
        ("searxng", "/search/"),
    ],
)
async def test_version_or_endpoint_in_base_url_is_not_duplicated(
    api, services, provider_id, url_suffix
):
    save_key(api, provider_id)
    api.settings.configure(
        {f"providers.{provider_id}.base_url": services[provider_id].url + url_suffix}
    )
    assert (await api.calls.search("tides", provider_id)).sources
    if PROVIDERS[provider_id].can_serve(Kind.FETCH):
        assert (await api.calls.fetch("https://a.example/", provider_id)).content
    assert await api.calls.refresh_quotas(in_background=False) == []


@pytest.mark.parametrize(
    ("provider_id", "url_suffix", "expected_path"),
    [
        ("tavily", "/relay/v1", "/relay/v1/search"),
        ("tavily", "/research", "/research/search"),
        ("bocha", "/v1/team/bocha", "/v1/team/bocha/v1/web-search"),
        ("bocha", "/relay/v1", "/relay/v1/web-search"),
    ],
)
async def test_relay_path_in_base_url_is_preserved(
    api, services, provider_id, url_suffix, expected_path
):
    save_key(api, provider_id)
    api.settings.configure(
        {f"providers.{provider_id}.base_url": services[provider_id].url + url_suffix}
    )
    await expect_call_failure(api.calls.search("tides", provider_id))
    assert services[provider_id].requests[0].path == expected_path


def test_self_hosted_firecrawl_needs_no_key(services, cli):
    firecrawl = services["firecrawl"]
    firecrawl.keys = {None}
    assert "Test passed" in cli("test", "firecrawl").stdout
    assert [request.headers["Authorization"] for request in firecrawl.requests] == [None]
    assert json.loads(cli("providers", "--json").stdout)["providers"]["firecrawl"]["ready"]


async def test_self_hosted_server_requiring_key_fails_with_missing_key(api, services):
    assert (
        await expect_call_failure(api.calls.search("tides", "firecrawl"))
    ).cause == Cause.MISSING_KEY
    assert len(services["firecrawl"].requests) == 1


@pytest.mark.parametrize("base_url", ["https://api.firecrawl.dev", "https://API.firecrawl.dev./v2"])
async def test_hosted_firecrawl_is_not_called_without_key(api, base_url):
    api.settings.configure({"providers.firecrawl.base_url": base_url})
    assert not api.get_overview().providers["firecrawl"].is_ready
    assert (
        await expect_call_failure(api.calls.search("tides", "firecrawl"))
    ).cause == Cause.MISSING_KEY
