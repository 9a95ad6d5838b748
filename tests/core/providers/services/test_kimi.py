"""Tests for the Kimi provider."""

import asyncio
import json
import os

import pytest

from searchdeck.errors import Cause
from searchdeck.providers.base import ServiceClient
from searchdeck.providers.services import kimi as kimi_module
from searchdeck.results import Kind
from searchdeck.usage import formatting
from tests.support.failures import expect_call_failure
from tests.support.fakes.services.kimi import FakeKimi
from tests.support.sandbox import save_key, start_fake_services


@pytest.fixture
def kimi(api):
    with start_fake_services(api, ["kimi"]) as fakes:
        api.settings.configure({"use.search": "kimi", "use.fetch": "kimi"})
        os.environ["MOONSHOT_API_KEY"] = fakes["kimi"].key
        yield fakes["kimi"]


async def test_kimi_balance_decreases_by_search_price(api, kimi):
    await api.calls.refresh_quotas(in_background=False)
    await api.calls.search("潮汐")
    assert (
        await expect_call_failure(api.calls.fetch("https://risky.example/"))
    ).cause == Cause.PAGE_UNREADABLE
    assert (
        formatting.format_brief_quota(api.get_overview().providers["kimi"].usage.headline)
        == "¥49.58 left"
    )


@pytest.mark.parametrize(
    ("region", "host", "other_region"),
    [("china", "api.moonshot.cn", "global"), ("global", "api.moonshot.ai", "china")],
)
async def test_kimi_rejected_key_suggests_other_region_without_trying_it(
    api, kimi, monkeypatch, region, host, other_region
):
    api.settings.configure({"providers.kimi.base_url": "", "providers.kimi.region": region})
    assert kimi_module.Options(region=region).effective_base_url == f"https://{host}"
    monkeypatch.setattr(ServiceClient, "build_url", lambda _client, path: kimi.url + path)
    kimi.keys.clear()
    failure = await expect_call_failure(api.calls.search("潮汐"))
    assert failure.suggestion.options == {"region": other_region}
    assert len(kimi.requests) == 1


async def test_moonshot_key_is_not_used_when_dsh_sends_it_to_relay(api, kimi, dsh_home):
    config = {"providers": {"moonshotai-cn": {"baseURL": "https://relay.example/v1"}}}
    (dsh_home / "cordis.patch.yml").write_text(json.dumps([{"id": "llm-pi-ai", "config": config}]))
    assert (await expect_call_failure(api.calls.search("潮汐"))).cause == Cause.MISSING_KEY
    assert kimi.requests == []


async def test_kimi_403_without_a_body_is_an_inactive_account(api, kimi):
    kimi.queued_responses.append(kimi.make_error_response(Cause.ACCOUNT))
    failure = await expect_call_failure(api.calls.fetch("https://a.example/"))
    assert failure.cause == Cause.ACCOUNT
    assert "inactive or suspended" in failure.problem


async def test_concurrent_kimi_searches_stay_within_the_lowest_rate_limit(api):
    with FakeKimi() as service:
        service.searches_per_second = 1
        service.configure_base_url(api, "kimi")
        save_key(api, "kimi", use_for=[Kind.SEARCH])
        # The first request also loads the HTTP client, which delays it.
        await api.calls.refresh_quotas(in_background=False)
        await asyncio.gather(*(api.calls.search(f"tide {index}") for index in range(4)))
    assert len(service.searches) == 4
