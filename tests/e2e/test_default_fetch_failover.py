"""Tests `use --fetch default tavily` in the real DSH: the paid provider runs only if DSH's fetch
fails.
"""

from tests.support.drivers.dsh import make_plugin_row, write_profile_patch
from tests.support.waiting import wait_for

# DSH's built-in fetch rejects loopback URLs, so a test plugin replaces it.
FETCH_PLUGIN_PATCH = (
    make_plugin_row("competitor") + "- {id: web, config: {fetchProvider: competitor}}\n"
)


def test_paid_fetch_runs_only_when_default_fetch_returns_no_text(
    api, tavily, dsh_home, start_dsh, cli
):
    write_profile_patch(dsh_home, FETCH_PLUGIN_PATCH)
    cli("use", "--fetch", "default", "tavily")
    api.settings.configure({"budget.fetch_seconds": 4})
    api.agents.connect()
    dsh = start_dsh()
    assert "Fetched by the competitor" in dsh.fetch("https://a.example/fine").text
    assert dsh.fetch(f"{tavily.url}/private").error_code == "WEB_BLOCKED_URL"
    assert tavily.extracts == []

    unreadable = [f"https://a.example/{page}" for page in ("app", "forbidden", "broken", "hang")]
    for url in unreadable:
        assert "Served by Tavily instead of Default" in dsh.fetch(url).text
    assert tavily.extracts == unreadable

    tavily.unreadable_urls.update(unreadable)
    assert "Fetched by the competitor" in dsh.fetch(unreadable[1]).text
    failed = dsh.fetch(unreadable[2]).text
    assert "The competitor is broken" in failed
    assert "Tavily could not fetch" in failed

    wait_for(lambda: len(api.activity.list_calls(20)) == 8)
    providers = [call.provider for call in reversed(api.activity.list_calls(20))]
    assert providers == ["default", None, *["tavily"] * 4, None, None]
    assert api.get_overview().routes["fetch"].health == "ok"
