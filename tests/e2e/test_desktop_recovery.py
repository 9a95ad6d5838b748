"""Tests recovery from provider faults on a real display, using only the buttons on the errors."""

import sys
from operator import contains

import pytest

from searchdeck.errors import Cause
from tests.support.drivers.desktop import Desktop
from tests.support.programs import run_in_background
from tests.support.waiting import wait_for


@pytest.fixture
def desktop(tmp_path, api, tavily, cli):
    """Yield a desktop whose window shows a verified Tavily key."""
    api.settings.configure({"desktop.offer_launcher": False, "use.fetch": "default"})
    api.agents.connect()
    cli("search", "tides")
    with Desktop(tmp_path) as started:
        started.start_display()
        started.start_tray()
        with run_in_background(sys.executable, "-m", "searchdeck"):
            wait_for(started.find_window)
            started.wait_for_tooltip("Tavily: ")
            yield started


def enter_key_and_save(desktop, api_key):
    """Type `api_key` into the focused field, and click the primary button of its form."""
    desktop.type_text(api_key)
    (save_button,) = wait_for(lambda: desktop.find_primary_buttons()[1:])
    desktop.click(*save_button)


def test_revoked_key_is_replaced_from_the_header(desktop, tavily, api, cli):
    tavily.keys = {"tvly-dev-issued-after-revocation"}
    cli("search", "currents", status=1)
    desktop.wait_for_tooltip("Tavily rejected the key", contains)
    desktop.click(*wait_for(desktop.find_primary_buttons)[0])
    enter_key_and_save(desktop, "tvly-dev-issued-after-revocation")
    desktop.wait_for_tooltip("Tavily: ")
    assert "tavily.example" in cli("search", "currents").stdout
    assert len(api.settings.read().saved_keys["tavily"]) == 1
    wait_for(lambda: not desktop.find_primary_buttons())


def test_spent_quota_gets_a_fallback_from_the_header(desktop, tavily, services, api, cli):
    tavily.credits_used = 1000
    tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
    cli("search", "currents", status=1)
    desktop.wait_for_tooltip("Search is unavailable")
    desktop.click(*wait_for(desktop.find_primary_buttons)[0])
    wait_for(lambda: desktop.find_window("Add a fallback"))
    desktop.type_text("baidu")
    desktop.click(*wait_for(desktop.find_primary_buttons)[-1])
    wait_for(lambda: not desktop.find_window("Add a fallback"))
    enter_key_and_save(desktop, services["baidu"].key)
    desktop.wait_for_tooltip("Searching with Baidu, not Tavily")
    assert api.settings.read().use.search == ("tavily", "baidu")
    assert "baidu.example" in cli("search", "currents").stdout
