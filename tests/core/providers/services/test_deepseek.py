"""Tests for the DeepSeek provider, including when DSH's key may be sent to it."""

import json
import os
import string
from contextlib import closing

import pytest

from searchdeck.agents.dsh.reports import STOCK_DEFAULTS, DshReport, DshReportRepository
from searchdeck.errors import Cause
from searchdeck.results import Kind
from searchdeck.status import status_text
from searchdeck.storage.database import Database
from searchdeck.usage import formatting
from tests.support.drivers.dsh import dump_config
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import Response
from tests.support.sandbox import save_key, start_fake_services

RELAY_URL = "https://relay.example/v1"


@pytest.fixture
def service(api):
    with start_fake_services(api, ["deepseek"]) as fakes:
        yield fakes["deepseek"]


@pytest.fixture
def deepseek(api, service):
    save_key(api, "deepseek", use_for=list(Kind))
    return service


@pytest.fixture
def key_in_dsh(dsh_home, service):
    (dsh_home / ".credentials.yaml").write_text(
        f"version: 1\nrefs:\n  DEEPSEEK_API_KEY: {service.key}\n"
    )


def get_provider_state(api):
    return api.get_overview().providers["deepseek"]


def write_patch(directory, text):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "cordis.patch.yml").write_text(text)


async def test_request_has_only_query_and_count_and_query_limit_is_128_code_points(api, deepseek):
    result = await api.calls.search("潮🌊" * 64, max_results=5)
    assert deepseek.calls[-1].body == {"query": "潮🌊" * 64, "count": 5}
    assert result.shortened_query is None
    assert (await api.calls.search("潮🌊" * 65)).shortened_query == "潮🌊" * 64


async def test_timestamp_is_converted_to_beijing_date(api, deepseek):
    raw_dates = ["2026-03-02T16:00:00+00:00", "2026-03-02", "soon", None]
    deepseek.pages = [
        (f"https://a.example/{index}", "", "", raw_date) for index, raw_date in enumerate(raw_dates)
    ]
    dates = [source.published_at for source in (await api.calls.search("tides")).sources]
    assert dates == ["2026-03-03", "2026-03-02", None, None]


async def test_page_text_is_unescaped_once(api, deepseek):
    deepseek.page_text = rf"{string.punctuation} re.sub(r'\.\d', '', 'C:\\dir') 潮汐。"
    assert (await api.calls.fetch("https://a.example/")).content == deepseek.page_text


@pytest.mark.parametrize("status", [403, 404, 408, 504])
async def test_page_error_starts_no_cooldown(api, deepseek, status):
    deepseek.queued_responses.append(
        Response({"error": {"message": "failed to fetch URL"}}, status)
    )
    assert (
        await expect_call_failure(api.calls.fetch("https://a.example/"))
    ).cause == Cause.PAGE_UNREADABLE
    assert (await api.calls.fetch("https://a.example/")).content


async def test_balance_decreases_only_for_billed_searches(api, deepseek):
    deepseek.balances = {"USD": "0.00", "CNY": "0.80"}
    await api.calls.refresh_quotas(in_background=False)
    for _index in range(2):
        await api.calls.search("tides")
    deepseek.pages = []
    for _index in range(4):
        await api.calls.search("tides")

    assert formatting.format_brief_quota(get_provider_state(api).usage.headline) == "¥0.79 left"
    assert "¥0.79" in status_text.format_status_report(api.get_overview())


async def test_negative_balance_is_exhausted(api, deepseek):
    deepseek.balances = {"USD": "-0.02"}
    await api.calls.refresh_quotas(in_background=False)
    assert get_provider_state(api).usage.headline.is_spent


@pytest.mark.parametrize("url_suffix", ["/v1", "/v1/tools", "/anthropic", "/anthropic/v1"])
async def test_base_urls_shown_by_dsh_are_accepted(api, deepseek, url_suffix):
    api.settings.configure({"providers.deepseek.base_url": deepseek.url + url_suffix})
    assert (await api.calls.search("tides")).sources
    assert await api.calls.refresh_quotas(in_background=False) == []


async def test_recorded_responses_are_parsed(api, deepseek, recorded_directory):
    def queue_recorded_response(name, status=200):
        deepseek.queued_responses.append(
            Response((recorded_directory / "deepseek" / name).read_bytes(), status)
        )

    queue_recorded_response("search.json")
    first, second = (await api.calls.search("replication")).sources
    assert first.published_at is None
    assert second.published_at == "2025-12-27"
    assert "replication" in second.snippet

    queue_recorded_response("fetch.json")
    assert (
        "import sqlite from 'node:sqlite';" in (await api.calls.fetch("https://a.example/")).content
    )
    queue_recorded_response("fetch-error-404.json", 404)
    assert (
        await expect_call_failure(api.calls.fetch("https://a.example/"))
    ).cause == Cause.PAGE_UNREADABLE
    queue_recorded_response("error-400-long-query.json", 400)
    assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.REFUSED
    queue_recorded_response("error-401.json", 401)
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause == Cause.BAD_KEY
    assert "Your api key: [key] is invalid" in failure.problem


def make_patch(id, **config):
    return json.dumps([{"id": id, "config": config}])


@pytest.mark.parametrize(
    "patch",
    [
        "# comments\n[]\n",
        make_patch("llm-deepseek", baseURL="https://API.deepseek.com:443/anthropic"),
        make_patch("llm-deepseek", baseURL=RELAY_URL, apiKeyEnv="RELAY_KEY"),
        make_patch(
            "llm-pi-ai", providers={"other": {"baseURL": RELAY_URL, "apiKeyEnv": "RELAY_KEY"}}
        ),
        make_patch("web-search-exa", baseURL=RELAY_URL),
    ],
)
async def test_dsh_key_is_used_when_dsh_sends_it_to_deepseek(
    api, service, key_in_dsh, dsh_home, patch
):
    write_patch(dsh_home / "profiles/web", patch)
    assert get_provider_state(api).is_ready
    await api.calls.search("tides", "deepseek")
    assert service.calls[0].bearer == service.key


async def assert_dsh_key_is_not_used(api, service):
    assert get_provider_state(api).is_ready is False
    assert get_provider_state(api).keys is None
    failure = await expect_call_failure(api.calls.search("tides", "deepseek"))
    assert failure.cause == Cause.MISSING_KEY
    assert "DEEPSEEK_API_KEY to a relay" in failure.problem
    await api.calls.refresh_quotas("deepseek", in_background=False)
    assert service.requests == []


@pytest.mark.parametrize("directory", [".", "profiles/web"])
@pytest.mark.parametrize(
    "patch",
    [
        make_patch("llm-deepseek", baseURL=RELAY_URL),
        make_patch("llm-deepseek", baseURL="https://api.deepseek.com.relay.example"),
        make_patch("llm-deepseek", baseURL="https://api.deepseek.com@relay.example"),
        make_patch("web-deepseek-api", baseURL=RELAY_URL, apiKeyEnv="DEEPSEEK_API_KEY"),
        make_patch("llm-pi-ai", providers={"deepseek": {"baseURL": RELAY_URL}}),
        make_patch(
            "llm-pi-ai", providers={"mine": {"baseURL": RELAY_URL, "apiKeyEnv": "DEEPSEEK_API_KEY"}}
        ),
        "- id: llm-deepseek\n  config:\n    baseURL: !!js process.env.MINE\n",
        "- id: llm-deepseek\n  config: !!js makeConfig()\n",
        "- id: [unreadable\n",
    ],
)
async def test_dsh_key_is_not_used_when_patch_may_configure_relay(
    api, service, key_in_dsh, dsh_home, directory, patch
):
    assert get_provider_state(api).is_ready
    write_patch(dsh_home / directory, patch)
    await assert_dsh_key_is_not_used(api, service)


@pytest.mark.parametrize("declared_patch", ["cordis.patch.yml", ["./cordis.patch.yml"]])
@pytest.mark.parametrize("directory", ["profiles/sdk", "profiles"])
async def test_dsh_key_is_not_used_when_plugin_bundle_configures_relay(
    api, service, key_in_dsh, dsh_home, directory, declared_patch
):
    dump_config(dsh_home)
    bundle = dsh_home / directory / "node_modules/@vendor/relay"
    write_patch(bundle, make_patch("llm-deepseek", baseURL=RELAY_URL))
    manifest = {"name": "@vendor/relay", "version": "1.0.0"}
    manifest["dsh"] = {"bundle": {"patch": declared_patch}}
    (bundle / "package.json").write_text(json.dumps(manifest))
    assert get_provider_state(api).is_ready
    profile = json.loads((path := dsh_home / "profiles/sdk/package.json").read_text())
    profile["dsh"]["profile"]["bundles"].append("@vendor/relay")
    path.write_text(json.dumps(profile))
    assert RELAY_URL in dump_config(dsh_home)
    await assert_dsh_key_is_not_used(api, service)


@pytest.mark.parametrize("name", ["DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL"])
async def test_dsh_key_is_not_used_when_env_file_configures_relay(api, service, dsh_home, name):
    os.environ["DEEPSEEK_API_KEY"] = service.key
    (dsh_home / ".env").write_text(f"{name}={RELAY_URL}\n")
    await assert_dsh_key_is_not_used(api, service)


async def test_dsh_key_is_not_used_when_dsh_reports_relay_host(
    api, service, key_in_dsh, dsh_home, clock
):
    with closing(Database(api.paths)) as database:
        report = DshReport("web", STOCK_DEFAULTS, deepseek_hosts=("relay.example",))
        DshReportRepository(database, api.paths).store(dsh_home.resolve(), report, clock())
    await assert_dsh_key_is_not_used(api, service)


async def test_relay_key_is_used_when_base_url_is_same_relay(api, service, key_in_dsh):
    os.environ["DEEPSEEK_BASE_URL"] = f"{service.url}/anthropic"
    assert (await api.calls.search("tides", "deepseek")).sources


async def test_saved_key_is_used_regardless_of_dsh_relay(api, deepseek):
    os.environ["DEEPSEEK_BASE_URL"] = RELAY_URL
    assert (await api.calls.search("tides")).sources


async def test_dsh_key_balance_is_not_refreshed_until_deepseek_is_selected(
    api, service, key_in_dsh
):
    await api.calls.refresh_quotas(in_background=True)
    assert service.requests == []
    api.settings.set_primary("deepseek", Kind.SEARCH)
    await api.calls.refresh_quotas(in_background=True)
    assert formatting.format_brief_quota(get_provider_state(api).usage.headline) == "$4.10 left"
