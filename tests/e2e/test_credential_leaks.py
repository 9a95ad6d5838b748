"""Runs every flow with marked keys and services that echo them.

Only the key store may contain a marker.
"""

import subprocess
from pathlib import Path

from PySide6.QtWidgets import QLabel

from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from tests.support.drivers.dsh import make_plugin_row, write_profile_patch
from tests.support.platforms import needs_proc
from tests.support.programs import require_programs
from tests.support.waiting import wait_for


# Not an async test: on a busy machine, all flows together exceed the timeout of `run`.
@needs_proc
def test_credentials_appear_only_in_key_store(
    api, services, dsh_home, home, cli, start_dsh, open_window, run, async_cleanup
):
    keyed_services = {
        id: item for id, item in services.items() if PROVIDERS[id].takes_key and item.key
    }
    markers, outputs = ["MARKproxyPassword"], []

    def run_command(*arguments, **options):
        process = cli(*arguments, **options)
        outputs.append(process.stdout + process.stderr)

    def run_dsh_flows():
        dsh = start_dsh()
        for id, service in keyed_services.items():
            api.settings.set_primary(id, Kind.SEARCH)
            outputs.append(dsh.search(f"rejected by {id}").text)
            assert "[key]" in outputs[-1] or id in {"glm", "kimi"}
            service.keys.add(f"MARK{id}Secret0001")
            service.queued_responses.append(
                service.make_error_response(Cause.OUTAGE, f"<b>key=MARK{id}Secret0001&x</b>")
            )
            outputs.extend(
                dsh.search(f"{prefix} by {id}").text for prefix in ("echoed", "answered")
            )
        outputs.extend(
            dsh.run_slash_command(line)["text"] for line in ("/searchdeck", "/dsh-glm-status")
        )
        return dsh

    async def run_window_flow():
        async with async_cleanup:
            driver = open_window()
            keyed_services["tavily"].keys.clear()
            driver.click(driver.click_row("tavily").test_button)
            await driver.wait_for_text(driver.card.status_message, "[key]")
            outputs.extend(label.text() for label in driver.window.findChildren(QLabel))

    for id in keyed_services:
        markers.append(f"MARK{id}Secret0001")
        api.settings.save_provider(id, Draft(pasted=markers[-1]))
    run_command("config", "set", "providers.tavily.proxy", f"http://me:{markers[0]}@127.0.0.1:1")
    run_command("test", "tavily", "--key-stdin", stdin="MARKtypedSecret0001", status=1)
    write_profile_patch(dsh_home, make_plugin_row("slash_command"))
    api.agents.connect()
    dsh = run_dsh_flows()
    for arguments in (
        ["status"],
        ["usage", "--csv"],
        ["usage", "--json"],
        ["config", "get"],
        ["providers", "--json"],
    ):
        run_command(*arguments)
    run_command("doctor", status=1)
    run(run_window_flow())
    outputs += [
        repr(api.get_overview()),
        repr([request.body for request in services["tavily"].requests]),
    ]

    (lock,) = api.paths.locks.glob("worker-*.lock")
    worker_directory = Path("/proc", lock.name.split("-")[1])
    outputs.append((worker_directory / "cmdline").read_text())
    dsh.close()
    # The worker outlives DSH, and still writes and deletes files as it exits.
    wait_for(lambda: not (worker_directory / "exe").exists())
    (transcript,) = dsh_home.glob("sessions/**/*.zstd")
    require_programs("zstd")
    outputs.append(subprocess.check_output(["zstd", "-dc", transcript], encoding="utf-8"))
    assert "[key]" in outputs[-1]
    assert [text for text in outputs if "MARK" in text] == []
    files_with_markers = [
        path
        for path in home.rglob("*")
        if path.is_file() and any(item.encode() in path.read_bytes() for item in markers)
    ]
    assert files_with_markers == [api.paths.key_file]
