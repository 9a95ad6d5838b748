"""Tests for the Z.AI account provider."""

import json
import re
import time
from contextlib import closing

import pytest

from searchdeck.api import CoreApi
from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.results import Kind
from searchdeck.status import status_text
from tests.support.fakes.server import Response
from tests.support.fakes.services.zai import make_jwt


def get_provider_state(api):
    return api.get_overview().providers["zai"]


async def test_signed_in_account_is_not_ready_until_search_succeeds(api, zai):
    assert get_provider_state(api).is_ready is False
    assert get_provider_state(api).captions[Kind.SEARCH] == "Signed in, not tested"
    await api.calls.test_provider("zai", Draft())
    assert get_provider_state(api).is_ready
    assert re.fullmatch(r"Token \d+d \d+h old", get_provider_state(api).captions[Kind.SEARCH])


async def test_requests_do_not_impersonate_zcode(api, zai):
    await api.calls.search("tides")
    await api.calls.fetch("https://tides.example/")
    await api.calls.refresh_quotas(in_background=False)
    standard_headers = {
        "host",
        "accept",
        "accept-encoding",
        "connection",
        "content-length",
        "content-type",
    }
    for request in zai.requests:
        assert {name.lower() for name in request.headers} - standard_headers <= {
            "user-agent",
            "authorization",
            "anthropic-version",
        }
        assert "system" not in (request.body or {})


@pytest.mark.parametrize(("code", "status"), [(3007, 400), (3012, 405)])
async def test_client_rejection_blocks_all_calls_until_next_connection_test(api, zai, code, status):
    zai.queued_responses.append(Response({"code": code, "msg": "no"}, status))
    with closing(CoreApi()) as other_api:
        for call in (
            api.calls.search("a"),
            api.calls.fetch("https://a.example/"),
            other_api.calls.search("b"),
        ):
            with pytest.raises(CallFailure, match=r"only in its own app.*API key.*without a key"):
                await call
    assert len(zai.calls) == 1

    assert await api.calls.refresh_quotas(in_background=False) == []
    assert get_provider_state(api).captions[Kind.SEARCH] == "Quota only"
    assert get_provider_state(api).usage.headline.remaining == 450_000
    await api.calls.test_provider("zai", Draft())
    assert (await api.calls.search("tides")).sources


@pytest.mark.parametrize(("name", "status"), [("3007", 400), ("3012", 405)])
async def test_recorded_gateway_errors_are_client_rejections(
    api, zai, recorded_directory, name, status
):
    zai.queued_responses.append(
        Response((recorded_directory / f"zai/gateway_error_{name}.json").read_bytes(), status)
    )
    with pytest.raises(CallFailure) as raised:
        await api.calls.search("tides")
    assert raised.value.cause == Cause.CLIENT_REFUSED


async def test_fetch_returns_page_text_or_fails_for_unreadable_page(api, zai):
    assert (await api.calls.fetch("https://a.example/")).content == "# Tides\n\nHigh water at six."
    with pytest.raises(CallFailure, match=r"could not fetch the page.*fetch failed"):
        await api.calls.fetch("https://broken.example/")


async def test_model_comes_from_setting_or_live_model_list(api, zai):
    zai.models.append({"modelId": "GLM-6", "priority": 10})
    await api.calls.search("tides")
    assert zai.calls[0].body["model"] == "GLM-6"
    with pytest.raises(CallFailure, match="enter a model in your plan"):
        await api.calls.test_provider("zai", Draft({"model": "other"}))


async def test_token_precedence_is_saved_then_record_then_env_var_then_file(
    api, zai, dsh_home, monkeypatch
):
    zai.keys |= {"record", "variable", "file"}
    records = {"records": {"dsh-glm-web-search/ZAI_JWT": {"kind": "api-key", "key": "record"}}}
    (credentials := dsh_home / ".credentials.yaml").write_text(json.dumps(records))
    monkeypatch.setenv("ZAI_JWT", "variable")
    (token_file := dsh_home / "dsh-glm-web-search/token.json").parent.mkdir()
    token_file.write_text(json.dumps({"jwt": "file", "savedAt": (time.time() - 7230) * 1000}))
    steps = [
        (zai.key, lambda: api.settings.remove_keys("zai")),
        ("record", credentials.unlink),
        ("variable", lambda: monkeypatch.delenv("ZAI_JWT")),
        ("file", lambda: None),
    ]
    for expected, remove_token in steps:
        await api.calls.refresh_quotas(in_background=False)
        assert zai.requests[-1].bearer == expected
        remove_token()
    assert get_provider_state(api).usage.status.token == "token 2h 0m old"
    token_file.write_text('{"deviceMid": "kept after sign-out"}')
    assert get_provider_state(api).captions[Kind.SEARCH] == "Not signed in"


@pytest.mark.parametrize(
    ("claims", "expected_text"),
    [
        ({"iat": -7200}, "token 2h 0m old"),
        ({"iat": -90, "exp": 1830}, "token 1m old, 30m left"),
        ({"iat": -90, "exp": 330}, "token 1m old, 5m left, sign in again soon"),
        ({"iat": -90, "exp": -1}, "token 1m old, EXPIRED"),
        ({}, "token present"),
    ],
)
def test_token_expiry_is_shown_only_with_exp_claim(api, claims, expected_text):
    jwt = make_jwt(**{name: int(time.time()) + offset for name, offset in claims.items()})
    api.settings.save_provider("zai", Draft(pasted=jwt))
    assert get_provider_state(api).usage.status.token == expected_text


async def test_account_status_lists_token_plan_and_quotas(api, zai):
    api.settings.save_provider("zai", Draft(pasted=zai.issued_token))
    await api.calls.refresh_quotas(in_background=False)
    text = re.sub(
        r"(\d\d-\d\d )?\d\d:\d\d( [^ (]+)?",
        "TIME",
        status_text.format_account(api.get_overview(), get_provider_state(api)),
    )
    assert text.splitlines() == [
        "token 42m old · Start Plan · GLM-5.3 450K left LOW · resets 5h 3m",
        "",
        "account  token 42m old",
        "",
        "plan     ZCode Start Plan [active] · ends TIME (3d 5h)",
        "quota    GLM-5.3        ██░░░░░░░░  15%  450K/3M    resets 5h 3m",
        "quota    GLM-5.3-Flash  ██████████ full             resets 5h 3m",
        "cycle    daily grant, refills at TIME",
    ]


async def test_account_status_shows_failed_lookup_multiple_plans_and_grants(api, zai):
    zai.keys.clear()
    await api.calls.refresh_quotas(in_background=False)
    assert (
        get_provider_state(api)
        .usage.status.plans[0]
        .startswith("unavailable: Z.AI account is not signed in")
    )

    zai.keys.add(zai.key)
    grant = {"entitlement_id": "e", "show_name": "GLM-6", "grant_units": "5000"}
    zai.account = {
        "plans": [{"plan_id": "a", "name": "ZCode Pro"}, {"name": "Gift", "entitlements": [grant]}],
        "balances": [
            {"plan_id": "a", "show_name": "GLM-5.3", "total_units": 4, "remaining_units": 1}
        ],
    }
    await api.calls.refresh_quotas(in_background=False)
    text = status_text.format_account(api.get_overview(), get_provider_state(api))
    for part in ("Pro + Gift", "Gift · GLM-6 5,000", "GLM-5.3 (ZCode Pro) ███░", "one-time grant"):
        assert part in text


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(b"<html>No</html>", 401), Cause.SIGNED_OUT),
        (Response(b"<html>No</html>", 402), Cause.SPENT),
        (Response({"code": 0}), Cause.BAD_RESPONSE),
    ],
)
async def test_unexpected_gateway_response_is_classified(api, zai, response, cause):
    zai.queued_responses.append(response)
    with pytest.raises(CallFailure) as raised:
        await api.calls.search("tides")
    assert raised.value.cause == cause
