"""Tests the warnings that `connect` prints."""

from tests.support.fixtures.agent_configs import install_agent


def test_connect_warns_while_fetch_route_has_only_default(cli, api, home, baidu):
    install_agent(home, "codex")
    api.settings.configure({"use.search": "baidu"})
    (warning,) = cli("connect", "codex").stderr.splitlines()
    assert "web_fetch" in warning
    assert warning in cli("status").stdout
    api.settings.configure({"use.fetch": "direct, default"})
    assert cli("connect", "codex").stderr == ""
