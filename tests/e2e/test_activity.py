"""Tests the activity log of calls made by the real DSH."""

from searchdeck.api import RETENTION_DAYS_SETTING, Draft, call_formatting
from searchdeck.errors import Cause
from tests.support.factories.ledger import read_ledger_bytes
from tests.support.waiting import wait_for


def test_activity_records_attempts_and_erases_queries_when_retention_is_disabled(
    api, tavily, baidu, start_dsh
):
    tavily.keys.add("tvly-second")
    api.settings.save_provider("tavily", Draft(pasted="tvly-second"), add_keys=True)
    api.settings.configure({RETENTION_DAYS_SETTING: 1, "use.search": "tavily, baidu, default"})
    api.agents.connect()
    dsh = start_dsh()

    dsh.search("walrus plain")
    tavily.spent_keys.add(tavily.key)
    dsh.search("walrus spent")
    tavily.queued_responses.append(tavily.make_error_response(Cause.OUTAGE, "Lost walrus outage"))
    dsh.search("walrus outage")
    baidu.queued_responses.append(baidu.make_error_response(Cause.REFUSED))
    dsh.search("walrus default")
    wait_for(lambda: len(api.activity.list_calls(9)) == 4)
    calls = api.activity.list_calls(9)[::-1]
    assert [
        (
            call.subject,
            call_formatting.format_call_outcome(call),
            [attempt.outcome for attempt in call.attempts],
        )
        for call in calls
    ] == [
        ("walrus plain", "1 result", ["ok"]),
        ("walrus spent", "Retried", ["spent", "ok"]),
        ("walrus outage", "Fallback", ["spent", "outage", "ok"]),
        ("walrus default", "Fallback", ["spent", "outage", "refused", "ok"]),
    ]
    costs = [call_formatting.format_cost(call.attempts) for call in calls]
    assert costs == ["1 credit", "1 credit", "free", "unknown"]
    assert "Lost walrus outage" in calls[2].attempts[1].detail

    # No window is open, so only the worker can detect the settings change.
    text = api.paths.settings.read_text("utf-8")
    api.paths.settings.write_text(text.replace("days = 1", "days = 0"), "utf-8")
    dsh.search("walrus after")
    wait_for(
        lambda: len(api.activity.list_calls(9)) == 5 and b"walrus" not in read_ledger_bytes(api)
    )
