"""Generates the `0.2.0` sample. It uses that release's API, so it runs on a checkout of 57ea2b3:

    PYTHONPATH=OLD:OLD/core:OLD/resources python -P make_0_2_0.py

`usage.csv` and `activity.json` are that release's own output, which later versions must match.
The `0.1.0` sample was generated in the same way from cd4e2e7, and has a copy of its bridge.
"""

import asyncio
import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from searchdeck.deck import Deck, Draft
from tests.support.services import STAND_INS

from searchdeck.errors import Cause
from searchdeck.results import DSH, USER, Caller
from tests.support.sandbox import sandbox, save_key

OUTPUT_DIRECTORY = Path(__file__).parent / "0.2.0"
KEYS = ("tvly-dev-FirstOfThePool01", "tvly-dev-SecondOfThePool2", "tvly-dev-ThirdOfThePool03")
CODEX = Caller(name="codex-mcp-client", may_prompt=False)
SETTINGS = """\
# 我的设置: kept in my dotfiles
format = 1

[use]
search = ["tavily", "serper", "bocha"]  # Bocha is billed, so it comes last
fetch = ["tavily"]

[history]
keep_queries_days = 30

[results]
blocked_sites = ["spam.example"]

[providers.tavily]
monthly_cap = 40   # not more!
requests_per_second = 0
"""
QWEN_SETTINGS = '// mine\n{\n  "theme": "深色",\n  "mcpServers": {   }\n}\n'


class Clock:
    now = datetime(2026, 12, 30, 9, tzinfo=UTC)

    def __call__(self):
        return self.now


async def make_calls(api, clock, tavily, serper):
    async def search(query, caller=DSH):
        clock.now += timedelta(minutes=20)
        await api.calls.search(query, caller=caller)

    for day in range(3):
        clock.now += timedelta(days=2 * bool(day))
        await search(f"tides {day}")
        await api.calls.search(f"tides {day}", caller=DSH)
        await search(f"潮汐 {day}", USER)
        await api.calls.fetch("https://tides.example/", caller=CODEX)
    await api.calls.test("bocha", Draft())
    tavily.planned.append(tavily.refusal(Cause.OUTAGE))
    serper.planned.append(serper.refusal(Cause.OUTAGE))
    await search("Bocha responds", CODEX)
    tavily.keys.remove(KEYS[0])
    await search("the second key responds")
    await api.calls.refresh_quotas(in_background=False)
    await api.calls.close()


def write_sample_file(name, text, home):
    """Write `text` to the sample file `name`, without this machine's paths."""
    for path, placeholder in ((home, "/home/user"), (sys.executable, "/opt/searchdeck/python")):
        for form in (str(path), json.dumps(str(path))[1:-1]):
            text = text.replace(form, placeholder)
    (OUTPUT_DIRECTORY / name).write_text(text, encoding="utf-8")


def main():
    clock = Clock()
    with (
        tempfile.TemporaryDirectory() as directory,
        sandbox(Path(directory)) as home,
        STAND_INS["tavily"]() as tavily,
        STAND_INS["serper"]() as serper,
        STAND_INS["bocha"]() as bocha,
    ):
        api = Deck(clock=clock)
        api.paths.config.mkdir()
        api.paths.settings.write_text(SETTINGS, encoding="utf-8")
        tavily.introduce_to(api, "tavily")
        tavily.keys = set(KEYS)
        api.settings.save("tavily", Draft(pasted=",".join(KEYS)))
        api.settings.label_key("tavily", api.settings.read().saved_keys["tavily"][1].id, "工作")
        for provider_id, service in (("serper", serper), ("bocha", bocha)):
            service.introduce_to(api, provider_id)
            save_key(api, provider_id)
        (qwen_file := home / ".qwen/settings.json").parent.mkdir()
        qwen_file.write_text(QWEN_SETTINGS, encoding="utf-8")
        api.agents.connect("qwen")
        asyncio.run(make_calls(api, clock, tavily, serper))

        OUTPUT_DIRECTORY.mkdir(exist_ok=True)
        api.usage.export_csv(OUTPUT_DIRECTORY / "usage.csv")
        calls = msgspec.json.format(msgspec.json.encode(api.activity.calls(100)), indent=1)
        write_sample_file("activity.json", f"{calls.decode()}\n", home)
        api.close()
        for path in (api.paths.settings, api.paths.key_file):
            shutil.copyfile(path, OUTPUT_DIRECTORY / path.name)
        write_sample_file("agents.json", (api.paths.data / "agents.json").read_text("utf-8"), home)
        write_sample_file("qwen-connected.json", qwen_file.read_text("utf-8"), home)
        write_sample_file("qwen-original.json", QWEN_SETTINGS, home)
        with closing(sqlite3.connect(api.paths.ledger)) as ledger:
            lines = ["PRAGMA journal_mode = WAL;", *ledger.iterdump(), "PRAGMA user_version = 2;"]
        write_sample_file("usage.sql", "\n".join(lines) + "\n", home)


if __name__ == "__main__":
    main()
