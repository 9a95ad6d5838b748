"""Tests that stored data survives killed processes and format upgrades."""

import asyncio
import random
import shutil
import sqlite3
import sys
from collections import namedtuple
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from searchdeck.api import CoreApi
from searchdeck.editing.drafts import Draft
from searchdeck.results import Kind
from tests.support.drivers.dsh import dump_config
from tests.support.fixtures.patch_files import USER_ROW
from tests.support.programs import LONG_TESTS_ENABLED, run_in_background

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples"

WRITE_LOOP_SCRIPT = """
import asyncio, itertools
from searchdeck.api import CoreApi
from tests.support.factories.ledger import search_with_default
from searchdeck.editing.drafts import Draft
api = CoreApi()
for iteration in itertools.count():
    api.settings.configure({"providers.baidu.max_results": 1 + iteration % 2})
    api.settings.save_provider("tavily", Draft(pasted=["tvly-one", "tvly-two"][iteration % 2]))
    (api.agents.disconnect if iteration % 2 else api.agents.connect)()
    asyncio.run(search_with_default(api.calls))
    print(flush=True)
"""


async def test_every_store_has_old_or_new_value_after_kill(api, tavily, dsh_home):
    (patch := dsh_home / "cordis.patch.yml").write_text(USER_ROW)
    tavily.keys, rng, recorded = {"tvly-one", "tvly-two"}, random.Random(8), 0
    for _kill in range(200 if LONG_TESTS_ENABLED else 5):
        with run_in_background(sys.executable, "-c", WRITE_LOOP_SCRIPT) as process:
            assert process.stdout.readline()
            await asyncio.sleep(rng.uniform(0, 0.08))
            process.kill()
            recorded += 1 + process.stdout.read().count(b"\n")
        with closing(CoreApi()) as reopened:
            overview = reopened.get_overview()
            assert overview.problems == ()
            assert overview.settings.providers["baidu"].max_results in {1, 2}
            counted = reopened.usage.get_totals("default").calls_this_month
            assert counted in {recorded, recorded + 1}
            recorded = counted
            assert (await reopened.calls.search("tides")).sources
            await reopened.calls.close()
        assert "searchMaxResults: 5" in dump_config(dsh_home)
    api.agents.disconnect()
    api.settings.save_provider("tavily", Draft(pasted="tvly-last"))
    assert patch.read_text() == USER_ROW
    assert [path.name for path in api.paths.data.glob("*keys*")] == ["keys.json"]


def test_a_full_disk_is_reported(api, monkeypatch):
    assert api.get_overview().problems == ()
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: namedtuple("Usage", "free")(0))
    assert "No space left" in api.get_overview().problems[0]


def test_all_format_1_data_is_loaded(api, clock):
    """The samples never change. A later format adds its own, and a migration for these."""
    clock.fixed = datetime(2027, 1, 15, 12, tzinfo=UTC)
    shutil.copytree(SAMPLES_DIRECTORY / "format-1", api.paths.data)
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        connection.executescript((api.paths.data / "usage.sql").read_text("utf-8"))
    overview = api.get_overview()
    settings, tavily = overview.settings, overview.providers["tavily"].usage
    assert overview.problems == ()
    assert settings.use.search == ("tavily", "baidu", "default")
    assert settings.get_primary(Kind.FETCH) == "tavily"
    assert settings.providers["tavily"].search_depth == "advanced"
    assert settings.network.proxy == "socks5://me@127.0.0.1:7890"
    assert [key.label for key in settings.saved_keys["tavily"]] == ["工作"]
    assert api.usage.get_totals("tavily").calls_this_month == 9
    assert api.usage.get_totals("tavily").failures == {"outage": 1}
    assert tavily.headline.remaining == 658
    assert tavily.keys[0].unavailable_reason.label == "Server error · retry in 15 s"
    assert any(call.provider == "baidu" for call in api.activity.list_calls(20))
    assert overview.providers["zai"].usage.status.account == "you@example.com"
    assert overview.providers["zai"].usage.status.plans[0].startswith("ZCode Start Plan")
    (alert,) = api.usage.claim_alerts(overview)
    assert alert.startswith("Searching with Baidu, not Tavily")
    assert api._credential_store.load(
        settings.saved_keys["tavily"][0], may_prompt=False
    ).secret.startswith("tvly-dev-")
    assert (
        api._dsh.reports.list_reports(PurePosixPath("/dsh"))[0].catalogue.providers[0].models[1].id
        == "thinker"
    )
