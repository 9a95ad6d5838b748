"""Tests for concurrent writes by the window, the command line and other processes."""

import asyncio
import subprocess
import sys

from tests.support.waiting import wait_until

RECORD_CALLS_SCRIPT = """
import asyncio
from searchdeck.api import CoreApi
from tests.support.factories.ledger import search_with_default
async def record(calls):
    for _ in range(1250):
        await search_with_default(calls)
    await calls.close(record_timeout_seconds=60)
asyncio.run(record(CoreApi().calls))
"""


async def test_no_write_is_lost_with_eight_recorders_and_gui_and_cli_edits(
    open_window, api, tavily, baidu, cli
):
    driver = open_window()
    command = [sys.executable, "-c", RECORD_CALLS_SCRIPT]
    recorders = [subprocess.Popen(command, stderr=subprocess.PIPE) for _ in range(8)]
    for iteration, provider_id in enumerate(("baidu", "tavily", "baidu"), start=1):
        edit = asyncio.create_task(
            asyncio.to_thread(cli, "config", "set", "providers.exa.max_results", str(iteration))
        )
        driver.click_row(provider_id, on_radio=True)
        await edit
        await wait_until(lambda id=provider_id: driver.get_provider_row(id).is_primary)
        assert api.settings.read().providers["exa"].max_results == iteration
    stderr_outputs = [(await asyncio.to_thread(process.communicate))[1] for process in recorders]
    assert stderr_outputs == [b""] * 8
    assert api.usage.get_totals("default").calls_this_month == 10_000
    assert driver.store.overview.problems == ()
