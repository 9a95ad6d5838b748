"""Tests for filtering, counting, reporting and exporting calls."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest

from searchdeck.api import RETENTION_DAYS_SETTING, CallFilter, call_formatting
from searchdeck.errors import Cause
from searchdeck.usage import activity
from tests.support.factories.ledger import make_attempt, make_call_record, record_calls

NOW = datetime(2027, 3, 15, 4, tzinfo=UTC)
TIMED_OUT_ATTEMPT = make_attempt(
    "tavily", "timeout", 3.2, proxy="http://wiki.corp:7890", detail="no ÉCLAIR"
)


@pytest.fixture(autouse=True)
def recorded_calls(api, clock, monkeypatch):
    monkeypatch.setattr(activity, "_SCAN_BATCH_SIZE", 2)
    clock.fixed = NOW
    api.settings.configure({RETENTION_DAYS_SETTING: 60})
    record_calls(
        api,
        [
            make_call_record(NOW - timedelta(days=30), "last month"),
            make_call_record(NOW, "=1+1", make_attempt("exa", "bad_key"), caller="test"),
            make_call_record(
                NOW, "通义千问 100%", make_attempt("baidu", results=3), caller="=my-client"
            ),
            make_call_record(NOW, "socks [x]", TIMED_OUT_ATTEMPT, make_attempt("baidu", results=8)),
            make_call_record(NOW, "<b>x\x1b[31m\nnext", make_attempt("tavily", "cancelled")),
        ],
    )


@pytest.mark.parametrize(
    ("filter_fields", "expected_ids"),
    [
        ({}, [5, 4, 3, 2, 1]),
        ({"only_problems": True}, [4, 2]),
        ({"provider": "tavily"}, [5, 4, 1]),
        ({"caller": "dsh", "provider": "baidu"}, [4]),
        ({"text": "SOCKS"}, [4]),
        ({"text": "éclair"}, [4]),
        ({"text": "千问"}, [3]),
        ({"text": "%"}, [3]),
        ({"text": "[x]"}, [4]),
        ({"text": "*"}, []),
        ({"text": "'\""}, []),
        ({"text": "baidu"}, [4, 3]),
        ({"text": "key rej"}, [2]),
    ],
)
def test_filter_returns_matching_calls(api, filter_fields, expected_ids):
    assert [
        call.id for call in api.activity.list_calls(9, CallFilter(**filter_fields))
    ] == expected_ids


def test_calls_are_paginated_by_id_range(api):
    assert [call.id for call in api.activity.list_calls(1)] == [5]
    assert [call.id for call in api.activity.list_calls(3, ids=range(5))] == [4, 3, 2]
    assert api.activity.list_calls(3, ids=range(6, 6)) == []


def test_monthly_counts_update_incrementally(api, clock):
    first = api.activity.count_calls()
    assert first.calls == 4
    assert first.answered == 2
    assert first.failed == 1
    assert first.by_fallback == 1
    record_calls(api, [make_call_record(NOW, "more", caller="user")])
    assert api.activity.count_calls(first) == api.activity.count_calls() != first
    clock.fixed += timedelta(days=31)
    assert api.activity.count_calls(first).calls == 0


def test_public_report_omits_user_and_service_text(api, home):
    failed = make_attempt(
        "searxng", "network", proxy="socks5://wiki.corp:1", detail=f"{home} wiki.corp"
    )
    report = api.activity.format_public_report(
        make_call_record(NOW, "secret", failed, caller="ann-laptop")
    )
    assert report.splitlines()[1:] == [
        "2027-03-15 04:00:00 UTC · Other agent · Search · network error · 0.7 s",
        "1. SearXNG · Failed after 0.7 s: network error · Via proxy [network]",
    ]


def test_export_writes_filtered_rows_and_escapes_formulas(api, home):
    path = home / "calls.csv"
    assert api.activity.export_csv(path, CallFilter(text="1")) == 3
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert [(row["caller"], row["subject"]) for row in rows] == [
        ("dsh", "<b>x[31m next"),
        ("'=my-client", "通义千问 100%"),
        ("test", "'=1+1"),
    ]


def test_cli_activity_lists_sanitized_calls(cli):
    text = cli("activity").stdout
    assert "“<b>x[31m next”" in text
    assert "\x1b" not in text
    assert "Tavily (timeout) → Baidu (succeeded) · Tavily: no ÉCLAIR" in text
    (call,) = json.loads(cli("activity", "--problems", "--limit", "1", "--json").stdout)["calls"]
    assert call["caller"] == "dsh"
    assert call["subject"] == "socks [x]"
    assert call["provider"] == "baidu"
    assert [
        (attempt["provider"], attempt["outcome"], attempt["sent"]) for attempt in call["attempts"]
    ] == [
        ("tavily", "timeout", True),
        ("baidu", "ok", True),
    ]


async def test_recorded_call_describes_each_attempt(api, tavily, baidu):
    api.settings.configure({"use.search": "exa, tavily, baidu"})
    tavily.queued_responses.append(tavily.make_error_response(Cause.SPENT))
    for _ in range(2):
        await api.calls.search("tides")
    second, first = api.activity.list_calls(2)
    outcome_texts = [call_formatting.format_attempt_outcome(attempt) for attempt in first.attempts]
    assert call_formatting.format_call_outcome(first) == "Fallback"
    assert outcome_texts[0] == "Skipped: no key"
    assert outcome_texts[1].endswith("s: quota used up")
    assert outcome_texts[2].startswith("1 result in ")
    assert call_formatting.format_attempt_outcome(second.attempts[1]).startswith(
        "Skipped (cooldown)"
    )
