"""Helpers that make calls and read their estimated costs."""

from datetime import timedelta

from searchdeck.errors import CallFailure
from tests.support.factories.ledger import DELEGATING_CALLER
from tests.support.fakes.server import Response


def get_spending(api, provider_id=None):
    return {
        total.currency: total.amount
        for total in api.get_overview().spending.get_for_provider(provider_id)
    }


def get_last_call_costs(api):
    return [attempt.estimate for attempt in api.activity.list_calls(1)[0].attempts]


async def search_and_get_outcome(api, query="tides"):
    """Search for `query` and return the ID of the provider that responded, or the
    failure's cause.
    """
    try:
        return (await api.calls.search(query, caller=DELEGATING_CALLER)).provider
    except CallFailure as failure:
        return failure.cause


async def search_and_get_costs(api, count):
    costs = []
    for _ in range(count):
        await search_and_get_outcome(api)
        costs.append(get_last_call_costs(api)[-1])
    return costs


async def advance_and_refresh_quotas(api, clock):
    """Advance `clock` and refresh the quotas.

    A call with the same timestamp as a reading would count as made after it.
    """
    clock.fixed += timedelta(seconds=1)
    assert await api.calls.refresh_quotas(in_background=False) == []


def make_exa_response(dollars):
    return Response({"results": [{"url": "https://a.example/"}], "costDollars": {"total": dollars}})
