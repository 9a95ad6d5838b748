"""Tests for monthly spending totals, the spending forecast and their formatting."""

import json
from datetime import date, timedelta

import pytest

from searchdeck.api import money_formatting
from tests.support.factories.ledger import search_with_default
from tests.support.spending import get_spending, search_and_get_outcome


async def test_usage_reports_spending_per_currency_and_unpriced_calls(api, configure_route, cli):
    configure_route("perplexity", "bocha", "deepseek", settings={"spending.monthly_usd": 5})
    for provider_id in ("perplexity", "perplexity", "bocha"):
        await api.calls.search("tides", provider_id)
    await search_with_default(api.calls)
    report = json.loads(cli("usage", "--json", "--refresh").stdout)
    assert report["spent_this_month"] == {"USD": 0.01, "CNY": 0.036}
    assert report["calls_of_unknown_cost"] == 1
    assert report["budgets"] == {"USD": 5, "CNY": None}
    by_provider = {
        provider_id: value["spent_this_month"] for provider_id, value in report["providers"].items()
    }
    assert {provider_id: value for provider_id, value in by_provider.items() if value} == {
        "perplexity": {"USD": 0.01},
        "bocha": {"CNY": 0.036},
        "default": {"USD": None},
    }
    assert [
        provider_id for provider_id, value in report["providers"].items() if value["balance"]
    ] == ["deepseek"]
    assert cli("usage").stdout.splitlines()[0] == (
        "Estimated spending this month: $0.01 of $5.00, ¥0.036 · Excludes 1 call of unknown cost"
    )


def test_spending_is_unknown_when_ledger_is_unreadable(api, cli):
    api.get_overview()
    api.close()
    api.paths.ledger.write_bytes(b"not a database " * 100)
    assert json.loads(cli("usage", "--json").stdout)["spent_this_month"] is None


async def test_forecast_requires_one_day_of_data_and_uses_last_week(api, configure_route, clock):
    def get_forecast():
        return api.get_overview().spending.total[0].forecast

    configure_route("perplexity", settings={"providers.perplexity.price": 1000})
    clock.fixed = clock().astimezone().replace(2027, 6, 1, 0, 0, 0, 0)
    await search_and_get_outcome(api)
    clock.fixed += timedelta(hours=23)
    assert get_forecast() is None
    clock.fixed += timedelta(hours=25)
    assert get_forecast() == pytest.approx(15, rel=0.01)
    clock.fixed += timedelta(days=14)
    assert get_forecast() == 1
    await search_and_get_outcome(api)
    assert get_forecast() == pytest.approx(4, rel=0.01)

    clock.fixed += timedelta(days=20)
    assert get_spending(api) == {}
    (june,) = api.usage.get_spending(api.settings.read(), date(2027, 6, 1)).total
    assert june.amount == 2
    assert june.forecast is None


def test_positive_amount_is_never_formatted_as_zero():
    amounts = (None, 0, 0.00001, 0.0016, 0.005, 0.5, 1234.567)
    assert [money_formatting.format_call_cost(amount, "USD") for amount in amounts] == (
        ["unknown", "free", "<$0.0001", "$0.0016", "$0.005", "$0.50", "$1,234.57"]
    )
