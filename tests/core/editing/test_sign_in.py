"""Tests for the Z.AI browser sign-in flow."""

import asyncio
import time

import pytest

from searchdeck.errors import SearchdeckError
from tests.support.fakes.services.zai import CONSENT_URL
from tests.support.platforms import skip_on_windows
from tests.support.waiting import wait_until


@pytest.fixture
def gateway(services):
    return services["zai"]


async def start_pending_sign_in(api, gateway):
    sign_in_task = asyncio.create_task((await api.calls.start_sign_in("zai")).wait_for_completion())
    await wait_until(lambda: gateway.polls)
    return sign_in_task


@pytest.mark.parametrize("flow", [{}, {"poll_token": "their-own"}])
async def test_consent_saves_token_without_changing_route(api, gateway, flow):
    gateway.flow |= flow
    sign_in_task = await start_pending_sign_in(api, gateway)
    gateway.close_connections()
    gateway.consent = "ready"
    await sign_in_task
    status = api.get_overview().providers["zai"].usage.status
    assert status.account == "you@example.com"
    assert status.token == "token 42m old"
    assert api.settings.read().use.search == ("default",)
    assert gateway.issued_token not in api.paths.settings.read_text()


async def test_denied_or_expired_sign_in_raises(api, gateway):
    gateway.consent = "denied"
    with pytest.raises(SearchdeckError, match="denied"):
        await (await api.calls.start_sign_in("zai")).wait_for_completion()
    gateway.consent, gateway.flow["expires_at"] = "pending", time.time() + 1
    with pytest.raises(SearchdeckError, match="expired"):
        await (await api.calls.start_sign_in("zai")).wait_for_completion()


async def test_logout_in_other_process_aborts_sign_in(api, gateway, cli):
    sign_in_task = await start_pending_sign_in(api, gateway)
    cli("logout")
    gateway.consent = "ready"
    with pytest.raises(SearchdeckError, match="canceled by another process"):
        await sign_in_task
    assert api.settings.read().saved_keys == {}


@pytest.mark.parametrize(
    "url", [CONSENT_URL.partition("&")[0], CONSENT_URL.replace("https", "file")]
)
async def test_truncated_or_non_http_authorize_url_is_rejected(api, gateway, url):
    gateway.flow["authorize_url"] = url
    with pytest.raises(SearchdeckError, match="incomplete"):
        await api.calls.start_sign_in("zai")


@skip_on_windows("its browser is a shell script")
async def test_browser_receives_full_url_unless_disabled(api, gateway, tmp_path, monkeypatch):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/opened\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    await api.calls.start_sign_in("zai")
    monkeypatch.delenv("ZAI_BROWSER_OPEN")
    gateway.flow["authorize_url"] += "2"
    await api.calls.start_sign_in("zai")
    opened_urls_file = tmp_path / "opened"
    assert (
        await wait_until(lambda: opened_urls_file.exists() and opened_urls_file.read_text())
        == f"{CONSENT_URL}2\n"
    )


def test_cli_login_and_logout_report_account_state(gateway, cli):
    gateway.consent = "ready"
    output = cli("login").stdout
    assert output.index("names ZCode") < output.index("quota only") < output.index(CONSENT_URL)
    assert "token 42m old · Start Plan" in output
    assert "account  you@example.com" in cli("status").stdout
    logout_output = cli("logout", env={"ZAI_JWT": gateway.key}).stdout
    assert logout_output == "Signed out. Still in use: Token from the environment.\n"
