"""Screenshots of Activity and Compare: empty, filled, failing, and at the minimum window size."""

import sqlite3
from contextlib import closing
from datetime import timedelta

from searchdeck.api import RETENTION_DAYS_SETTING
from searchdeck.errors import Cause
from tests.support.factories.ledger import make_attempt, make_call_record, record_calls
from tests.support.sandbox import save_key
from tests.support.waiting import wait_until

WAL_PAGE = (
    "https://sqlite.example/wal",
    "Write-Ahead Logging",
    "Readers and a writer can work at once, but there is still only one writer.",
    "2026-03-03",
)
LOCKED_PAGE = (
    "https://forum.example/1",
    "Locked although a timeout is set",
    "A read that turns into a write cannot wait, so begin it as immediate. " * 4,
    None,
)
BUSY_PAGE = (
    "https://sqlite.example/busy",
    "Setting a busy timeout",
    "The handler sleeps and tries again until the time is used up.",
    None,
)
CHINESE_PAGE = (
    "https://biji.example/",
    "SQLite 数据库被锁定的原因",
    "同一时间只能有一个写入者，其余的需要等待。",
    None,
)
MARKUP_PAGE = ("https://markup.example/" + "long" * 30, None, "<b>Markup</b> stays text", None)


def record_sample_calls(api):
    def make_sample_attempt(provider, outcome="ok", seconds=0.7, **fields):
        return make_attempt(provider, outcome, seconds, **{"estimate": 0, "proxy": ""} | fields)

    successful = make_sample_attempt("tavily", results=8, credits=1)
    slow = make_sample_attempt("tavily", "slow", 3.2, proxy="http://127.0.0.1:7890")
    capped = make_attempt("baidu", "capped", None, detail="50 calls per day")
    billed = make_sample_attempt("exa", results=8, estimate=0.007, currency="USD")
    rejected = make_sample_attempt("exa", "bad_key", 0.3, detail="HTTP 401: Invalid key [key]")
    calls = [
        ("dsh", "qt model view drag to reorder", successful),
        (
            "dsh",
            "https://doc.qt.example/qt-6/qlistview.html",
            make_sample_attempt("tavily", characters=18_204, credits=0.2),
        ),
        ("codex-mcp-client", "httpx socks handshake timeout", slow, capped, billed),
        ("dsh", "通义千问 上下文长度", make_sample_attempt("baidu", seconds=0.5, results=8)),
        (
            "dsh",
            "sqlite wal busy timeout",
            make_sample_attempt("tavily", "cached", 0.002, results=8),
        ),
        ("test", "DeepSeek", rejected),
        ("claude-code", "<b>markup</b> =1+1 stays text", make_attempt("default")),
        *[("dsh", "pytest-qt wait for signal", successful)] * 200,
    ]
    record_calls(
        api,
        (
            make_call_record(
                api.now() - timedelta(minutes=7 * age), subject, *attempts, caller=caller
            )
            for age, (caller, subject, *attempts) in reversed(list(enumerate(calls)))
        ),
    )


async def capture_screens(session):
    driver, api, services = session.driver, session.api, session.services
    api.settings.configure({"desktop.offer_launcher": False})
    driver.window.resize(1080, 690)
    compare = driver.window.show_tab("compare")
    activity = driver.window.show_tab("activity")
    await session.capture("activity-empty")

    for id in ("baidu", "exa", "tavily"):
        save_key(api, id, use_for=["search"])
    api.settings.configure(
        {RETENTION_DAYS_SETTING: 7, "spending.monthly_usd": 5, "providers.exa.price": 7}
    )
    await api.calls.search("tides", "exa")
    record_sample_calls(api)
    await wait_until(lambda: len(activity.table.call_model.rows) > 9)
    activity.table.selectRow(2)
    await session.capture("activity")

    driver.window.show_tab("compare")
    await session.capture("compare-empty")
    services["tavily"].pages = [WAL_PAGE, LOCKED_PAGE, BUSY_PAGE, MARKUP_PAGE]
    services["baidu"].pages = [LOCKED_PAGE, CHINESE_PAGE, WAL_PAGE, BUSY_PAGE]
    services["exa"].queued_responses.append(services["exa"].make_error_response(Cause.OUTAGE))
    release = services["tavily"].block_next_call()
    for id in ("exa", "baidu"):
        driver.click(compare.checklist.checkboxes[id])
    driver.paste(compare.query, "sqlite database is locked in WAL mode")
    driver.click(compare.run_button)
    await wait_until(
        lambda: compare.comparison_view.columns and compare.comparison_view.columns["baidu"].rows
    )
    await session.capture("compare-waiting")
    release.set()
    await wait_until(compare.comparison_view.summary.text)
    await session.capture("compare")
    driver.click(compare.comparison_view.view_button)
    await session.capture("compare-as-agent")
    driver.click(compare.comparison_view.view_button)

    driver.window.resize(driver.window.minimumSize())
    await session.capture("compare-smallest")
    driver.window.show_tab("activity")
    await session.capture("activity-smallest")
    driver.window.resize(1080, 690)
    await capture_ledger_errors(session, activity)


async def capture_ledger_errors(session, activity):
    driver, api = session.driver, session.api
    driver.click(activity.filters.scope.buttons[1])
    with closing(sqlite3.connect(api.paths.ledger, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM call_texts").fetchall()
        activity.retention_selector.choices[0].trigger()
        await wait_until(lambda: driver.store.overview.problems)
        await session.capture("activity-erase-waits")
        reader.execute("ROLLBACK")
        reader.execute("DROP TABLE call_log")
    await session.capture("activity-unreadable")
