"""Tests for connections that another program removed, damaged or blocked."""

import json
import shutil
import threading

import pytest

from searchdeck.agents.undo_records import UndoRecordStore
from searchdeck.api import AgentState
from searchdeck.errors import SearchdeckError
from tests.support.fixtures.agent_configs import CONFIG_PATHS, install_agent, read_server_entry

SWITCHER_CONFIG = 'model_provider = "proxy"\n\n[model_providers.proxy]\nname = "Proxy"\n'
ENABLEMENT_PATH = ".gemini/mcp-server-enablement.json"


def get_agent_report(cli, agent_id):
    reports = json.loads(cli("agents", "--json").stdout)["agents"]
    return next(report for report in reports if report["id"] == agent_id)


def run_doctor(cli, *options):
    """Return the doctor's report. Its exit status is 1, because the sandbox's proxy is dead."""
    return cli("doctor", *options, status=1).stdout


def list_broken_ids(api):
    return [status.id for status in api.get_overview().broken_agents]


def claim_alerts(api):
    return api.usage.claim_alerts(api.get_overview())


def test_replaced_codex_config_is_broken_until_doctor_repairs_it(api, cli, home, tavily):
    file = install_agent(home, "codex", "# Mine\n")
    api.agents.connect("codex")
    file.write_text(SWITCHER_CONFIG)
    report = get_agent_report(cli, "codex")
    assert report["state"] == "broken"
    assert "was removed" in report["detail"]
    assert "Codex: Searchdeck's entry was removed" in run_doctor(cli)
    run_doctor(cli, "--fix")
    assert read_server_entry(file, "codex")["args"][-1] == "mcp"
    api.agents.disconnect("codex")
    assert file.read_text() == SWITCHER_CONFIG


@pytest.mark.parametrize("agent_id", CONFIG_PATHS)
def test_removed_entry_notifies_once_and_disconnect_dismisses_it(api, home, tavily, agent_id):
    file = install_agent(home, agent_id)
    for _occurrence in range(2):
        api.agents.connect(agent_id)
        assert claim_alerts(api) == []
        file.unlink()
        assert api.agents.get_status(agent_id).state is AgentState.BROKEN
        (alert,) = claim_alerts(api)
        assert api.agents.get_status(agent_id).name in alert
        assert claim_alerts(api) == []
    api.agents.disconnect(agent_id)
    assert api.agents.get_status(agent_id).state is AgentState.FOUND
    assert "entry" not in api.run_checks().format_report()


def test_codex_entry_without_env_vars_is_named_and_restored(cli, home, tavily):
    content = '[mcp_servers.searchdeck]\ncommand = "searchdeck"\nargs = ["mcp"]\n'
    file = install_agent(home, "codex", content)
    assert "env_vars" in run_doctor(cli)
    run_doctor(cli, "--fix")
    assert "HTTPS_PROXY" in read_server_entry(file, "codex")["env_vars"]
    file.write_text("")
    assert get_agent_report(cli, "codex")["state"] == "broken"


@pytest.mark.parametrize("field", ["command", "args"])
def test_entry_without_required_field_is_repaired(api, home, field):
    file = install_agent(home, "qwen")
    api.agents.connect("qwen")
    entry = read_server_entry(file, "qwen")
    damaged_entry = {name: value for name, value in entry.items() if name != field}
    file.write_text(json.dumps({"mcpServers": {"searchdeck": damaged_entry}}))
    assert api.agents.get_status("qwen").needs_reconnect
    api.agents.reconnect("qwen")
    assert read_server_entry(file, "qwen") == entry


@pytest.mark.parametrize(
    ("agent_id", "path", "content", "expected_detail"),
    [
        ("gemini", CONFIG_PATHS["gemini"], '{"mcp": {"allowed": [ "wiki" ]}}', "mcp.allowed"),
        ("qwen", CONFIG_PATHS["qwen"], '{"mcp":{"excluded":["searchdeck"]}}', "mcp.excluded"),
        (
            "gemini",
            CONFIG_PATHS["gemini"],
            '{"mcp": {"excluded": [\n  "wiki", // sk-secret\n  "searchdeck"\n]}}',
            "mcp.excluded",
        ),
        ("gemini", ENABLEMENT_PATH, '{"searchdeck":{"enabled":false}}', "is disabled"),
        (
            "claude-code",
            ".claude/settings.json",
            '{"permissions": {"deny": ["mcp__searchdeck", "Read(sk-secret)"]}}',
            "permissions.deny",
        ),
    ],
)
def test_blocked_entry_is_broken_until_repaired_and_disconnect_restores_the_block(
    api, cli, home, tavily, agent_id, path, content, expected_detail
):
    install_agent(home, agent_id)
    (file := home / path).write_text(content)
    output = cli("connect", agent_id).stdout
    assert expected_detail in output
    assert "is connected" not in output
    status = api.agents.get_status(agent_id)
    assert status.state is AgentState.BROKEN
    assert expected_detail in status.detail
    assert list_broken_ids(api) == [agent_id]

    api.apply_repairs(api.run_checks())
    api.agents.connect(agent_id)
    assert api.agents.get_status(agent_id).state is AgentState.WAITING
    assert "secret" not in repr(UndoRecordStore(api.paths.agent_undo_records).read_all())
    api.agents.disconnect(agent_id)
    assert file.read_text() == content
    assert list_broken_ids(api) == []


def test_uninstalled_agent_is_not_broken(api, home):
    file = install_agent(home, "codex")
    api.agents.connect("codex")
    shutil.rmtree(file.parent)
    assert api.agents.get_status("codex").state is AgentState.NOT_FOUND


@pytest.mark.parametrize("lost_record", [None, "agents.json", "bridge directory"])
def test_removed_dsh_row_is_broken_until_repaired_or_disconnected(
    api, cli, dsh_home, tavily, lost_record
):
    """0.2.0 kept no record of DSH in agents.json."""
    api.agents.connect()
    (patch_file := dsh_home / "cordis.patch.yml").write_text("[]\n")
    if lost_record == "agents.json":
        api.paths.agent_undo_records.unlink(missing_ok=True)
    elif lost_record:
        shutil.rmtree(dsh_home / "searchdeck")
    assert api.agents.get_status("dsh").state is AgentState.BROKEN
    (alert,) = claim_alerts(api)
    assert "DeepSeek Harness" in alert
    run_doctor(cli, "--fix")
    assert api.agents.get_status("dsh").state is AgentState.WAITING
    patch_file.write_text("[]\n")
    api.agents.disconnect()
    assert api.agents.get_status("dsh").state is AgentState.FOUND


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("]}\n", "]}\n- id: searchdeck\n  disabled: true\n"),
        ("bridge.mjs", "bridge.mjs, disabled: true"),
        ("bridge.mjs", "missing.mjs"),
    ],
)
def test_disabled_or_damaged_dsh_row_is_repaired(api, dsh_home, tavily, old, new):
    api.agents.connect()
    patch_file = dsh_home / "cordis.patch.yml"
    patch_file.write_text(patch_file.read_text().replace(old, new))
    assert api.agents.get_status("dsh").needs_reconnect
    api.agents.reconnect_broken()
    assert api.agents.get_status("dsh").state is AgentState.WAITING
    assert "true" not in patch_file.read_text()
    assert "missing" not in patch_file.read_text()


def test_failed_reconnect_does_not_prevent_the_others(api, home):
    files = [install_agent(home, agent_id) for agent_id in ("codex", "qwen")]
    for agent_id, file in zip(("codex", "qwen"), files, strict=True):
        api.agents.connect(agent_id)
        file.write_text("")
    files[0].chmod(0o400)
    with pytest.raises(SearchdeckError, match="read-only"):
        api.agents.reconnect_broken()
    assert list_broken_ids(api) == ["codex"]


@pytest.mark.parametrize("agent_id", ["dsh", "codex"])
def test_concurrent_connect_and_disconnect_are_never_reported_as_broken(
    api, home, tavily, agent_id
):
    install_agent(home, "codex")

    def toggle_connection():
        for _cycle in range(8):
            api.agents.connect(agent_id)
            api.agents.disconnect(agent_id)

    (thread := threading.Thread(target=toggle_connection)).start()
    broken_ids = []
    while thread.is_alive():
        broken_ids += list_broken_ids(api)
    assert broken_ids == []
