"""Tests for the `/searchdeck` slash command."""

import pytest

from searchdeck.errors import InvalidInput
from searchdeck.worker.commands import SlashCommands


@pytest.mark.parametrize("command_text", ["use --fetch glm", "use fetch GLM", "use glm --fetch"])
async def test_use_fetch_changes_only_fetch_route(api, tavily, command_text):
    api.settings.configure({"use.fetch": "tavily, default"})
    output = await SlashCommands(api).run("searchdeck", command_text)
    assert output.startswith("Fetching with")
    assert output.endswith("Fallback: Default.")
    routes = api.settings.read().use
    assert routes.search == ("tavily",)
    assert routes.fetch == ("glm", "default")


@pytest.mark.parametrize(
    ("command_text", "expected_text"),
    [("use --fetch", "Usage: /searchdeck"), ("use --fetch baidu", "does not support fetch")],
)
async def test_invalid_use_command_leaves_route_unchanged(api, tavily, command_text, expected_text):
    with pytest.raises(InvalidInput, match=expected_text):
        await SlashCommands(api).run("searchdeck", command_text)
    assert api.settings.read().use.fetch == ("tavily",)
