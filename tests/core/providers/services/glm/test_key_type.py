"""Tests for GLM's plan key check.

The key type determines what is billed, so a key configured as a plan key must be confirmed as one.
"""

from contextlib import closing

import pytest

from searchdeck.api import CoreApi
from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import HANG, Response
from tests.support.fakes.services.glm import make_glm_error
from tests.support.sandbox import save_key

PAGE_URL = "https://tides.example/"
UNREADABLE_RESPONSES = [
    Response(b"<html>", 200),
    Response({}),
    Response({"code": 200, "success": True, "data": {"limits": []}}),
    Response({"code": 500, "msg": "404 NOT_FOUND", "success": False}),
    make_glm_error("1302", "Too many requests", 429),
    Response(b"<html>", 502),
]


@pytest.fixture
def official_glm(api, glm, dns):
    """The GLM fake on loopback, reached through Z.AI's host name."""
    dns["api.z.ai"] = "127.0.0.1"
    # Only resolved, never contacted: an unresolvable page would be withheld.
    dns["tides.example"] = "93.184.216.34"
    api.settings.configure({"providers.glm.base_url": glm.url.replace("127.0.0.1", "api.z.ai")})
    return glm


async def search_after_restart(query):
    with closing(CoreApi()) as restarted_api:
        try:
            return await restarted_api.calls.search(query)
        finally:
            await restarted_api.calls.close()


def override_quota_response(glm, response=UNREADABLE_RESPONSES[0]):
    glm._handle_quota = lambda _request: response


@pytest.mark.parametrize("response", UNREADABLE_RESPONSES)
async def test_unconfirmed_plan_blocks_search_fetch_and_describe(
    api, official_glm, project, response
):
    override_quota_response(official_glm, response)
    calls = api.calls
    for call in (
        calls.search("tides"),
        calls.fetch(PAGE_URL),
        calls.describe_image(PAGE_URL, "", project),
    ):
        failure = await expect_call_failure(call)
        assert failure.cause == Cause.WRONG_SETTING
        assert failure.suggestion.label == "This is a plan key"
    assert official_glm.calls == []
    assert await api.calls.test_provider("glm", Draft(failure.suggestion.options))


@pytest.mark.parametrize("response", UNREADABLE_RESPONSES)
async def test_confirmed_plan_stays_valid_after_unreadable_check(api, official_glm, response):
    await api.calls.search("one")
    override_quota_response(official_glm, response)
    await api.calls.refresh_quotas(in_background=False)
    assert (await search_after_restart("two")).sources


async def test_hanging_plan_check_leaves_time_for_search(api, official_glm):
    await api.calls.search("one")
    api.settings.configure({"providers.glm.timeout_seconds": 2})
    override_quota_response(official_glm, HANG)
    assert (await search_after_restart("two")).sources


async def test_plan_reported_missing_also_blocks_running_worker(api, official_glm):
    await api.calls.search("one")
    official_glm.has_plan = False
    await api.calls.refresh_quotas(in_background=False)
    override_quota_response(official_glm)
    for call in (api.calls.search("two"), search_after_restart("three")):
        assert (await expect_call_failure(call)).suggestion.label == "This is a plan key"
    assert official_glm.charged == ["plan"]


async def test_expired_plan_requires_new_confirmation(api, official_glm):
    official_glm.renews_on = "2021-03-04"
    assert (await api.calls.search("the monitor still shows it")).sources
    override_quota_response(official_glm)
    assert (
        await expect_call_failure(api.calls.search("two"))
    ).suggestion.label == "This is a plan key"
    assert official_glm.charged == ["plan"]


async def test_plan_confirmation_applies_to_one_key(api, official_glm):
    await api.calls.search("one")
    official_glm.keys.add(other_key := "77aa31c0d9e2.Pq5Rs8Tu1Vw4")
    api.settings.save_provider("glm", Draft(pasted=other_key))
    override_quota_response(official_glm)
    assert (await expect_call_failure(api.calls.search("two"))).cause == Cause.WRONG_SETTING


async def test_rejected_key_is_not_reported_as_missing_plan(api, official_glm):
    official_glm.keys.clear()
    assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.BAD_KEY


@pytest.mark.parametrize(
    "response", [*UNREADABLE_RESPONSES, Response({"message": "Admins only"}, 401)]
)
async def test_billing_setting_is_trusted_behind_relay(api, glm, response):
    override_quota_response(glm, response)
    assert (await api.calls.search("tides")).sources


async def test_blocked_call_does_not_count_against_cap(api, glm):
    api.settings.configure({"providers.glm.daily_cap": 1})
    glm.has_plan = False
    await expect_call_failure(api.calls.search("one"))
    glm.has_plan = True
    assert (await api.calls.search("two")).sources


def test_cli_confirmation_of_team_key_does_not_cover_replacement_key(glm, cli):
    glm.has_plan = False
    stderr = cli("test", "glm", status=1).stderr
    assert "Team" in stderr
    assert glm.calls == []
    cli(*stderr.partition(": searchdeck ")[2].partition(" or ")[0].split())
    cli("test", "glm")

    glm.keys.add(other_key := "77aa31c0d9e2.Pq5Rs8Tu1Vw4")
    cli("key", "set", "glm", stdin=other_key)
    assert "This is a plan key" in cli("search", "tides", status=1).stderr
    assert len(glm.calls) == 1


async def test_each_pool_key_is_confirmed_separately(api, glm):
    glm.has_plan = False
    glm.keys.add(other_key := "77aa31c0d9e2.Pq5Rs8Tu1Vw4")
    api.settings.save_provider("glm", Draft(pasted=other_key), add_keys=True)
    for _key in range(2):
        failure = await expect_call_failure(api.calls.test_provider("glm", Draft()))
        api.settings.save_provider("glm", Draft(failure.suggestion.options))
    assert len(await api.calls.test_provider("glm", Draft())) == 2


def test_raw_key_is_rejected_as_fingerprint(api, glm, cli):
    stderr = cli("config", "set", "providers.glm.plan_keys", glm.key, status=2).stderr
    assert "fingerprints" in stderr
    assert glm.key not in stderr + api.paths.settings.read_text()


async def test_balance_billing_skips_plan_check(api, glm):
    api.settings.save_provider("glm", Draft({"billing": "balance"}))
    assert (await api.calls.search("tides")).sources
    assert glm.requests == glm.calls


def test_fetch_without_balance_does_not_block_search(api, glm, cli):
    glm.has_plan = glm.has_balance = False
    api.settings.save_provider("glm", Draft({"billing": "balance"}))
    save_key(api, "tavily")
    cli("use", "glm", "tavily")
    assert "Key type" in cli("fetch", PAGE_URL, "--provider", "glm", status=1).stderr
    assert "0 left" not in cli("status").stdout
    assert "https://glm.example/1" in cli("search", "tides").stdout
