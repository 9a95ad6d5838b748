"""Tests cost accounting in the real DSH over a long session with provider failures."""

import json
from collections import Counter
from decimal import Decimal

from searchdeck.api import Draft
from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.sandbox import save_key

PRICES = {
    "tavily": ("USD", Decimal("0.008")),
    "perplexity": ("USD", Decimal("0.005")),
    "bocha": ("CNY", Decimal("0.036")),
}
SECOND_KEY = "tvly-of-another-account"
CREDITS_LEFT = 3


def install_request_log(service, id, log, faults):
    """Make `service` append (provider ID, key, succeeded) to `log` for each search, and return the
    response in `faults` if there is one.
    """
    original_handler = service.handle_request

    def handle_and_log(request):
        if (request.path, request.bearer) == ("/usage", SECOND_KEY):
            return Response({"account": {"plan_usage": 0, "plan_limit": 1000}})
        response = faults.get(id) or original_handler(request)
        if request.path.endswith("search"):
            log.append((id, request.bearer, response.status == 200))
        return response

    service.handle_request = handle_and_log


def compute_invoice(log, first_key):
    free, sums = Counter({first_key: CREDITS_LEFT, SECOND_KEY: 1000}), Counter()
    for id, key, succeeded in log:
        free[key] -= succeeded
        if succeeded and free[key] < 0:
            sums[PRICES[id][0]] += PRICES[id][1]
    return {currency: float(amount) for currency, amount in sums.items()}


def test_activity_lists_every_attempt_and_spending_matches_service_logs(
    api, services, start_dsh, cli
):
    log, faults, tavily = [], {}, services["tavily"]
    for id in PRICES:
        save_key(api, id)
        install_request_log(services[id], id, log, faults)
    tavily.credits_used, tavily.paid_use["paygo_limit"] = 1000 - CREDITS_LEFT, 4
    cli("usage", "--refresh")
    api.settings.configure({"use.search": [*PRICES, "default"], "cache.seconds": 300})
    api.agents.connect()
    dsh = start_dsh()

    def search(*queries):
        assert dsh.search(*queries).error_code is None

    search("a", "b", "c", "d")
    search("a")
    search("e", "f", "g")
    tavily.keys.add(SECOND_KEY)
    api.settings.save_provider("tavily", Draft(pasted=SECOND_KEY), add_keys=True)
    api.settings.configure({"providers.tavily.separate_accounts": True})
    search("h")
    search("i")
    faults["tavily"] = tavily.make_error_response(Cause.OUTAGE)
    search("j")
    search("k")
    faults["perplexity"] = Response(b"{cut off")
    search("l")
    api.settings.configure({"use.search": "bocha, default", "spending.monthly_cny": 0.08})
    search("m")
    assert "budget" in dsh.search("n").text
    api.settings.configure({"use.search": "default"})
    search("o")

    calls = json.loads(cli("activity", "--json", "--limit", "99").stdout)["calls"][::-1]
    attempt_summaries = [
        " ".join(f"{attempt['provider']}:{attempt['outcome']}" for attempt in call["attempts"])
        for call in calls
    ]
    assert attempt_summaries == [
        *["tavily:ok"] * 4,
        "tavily:cached",
        *["tavily:ok"] * 5,
        "tavily:outage perplexity:ok",
        "tavily:outage tavily:outage perplexity:ok",
        "tavily:outage tavily:outage perplexity:bad_reply bocha:ok",
        "bocha:ok",
        "bocha:over_budget default:over_budget",
        "default:ok",
    ]
    attempts = [attempt for call in calls for attempt in call["attempts"]]
    sent = Counter(attempt["provider"] for attempt in attempts if attempt["sent"])
    assert sent == Counter(id for id, *_ in log) + Counter(
        default=dsh.deepseek.built_in_search_count
    )

    report, by_attempt = json.loads(cli("usage", "--json").stdout), Counter()
    for attempt in attempts:
        if attempt["estimate"]:
            by_attempt[attempt["currency"]] += attempt["estimate"]
    assert (
        report["spent_this_month"]
        == compute_invoice(log, tavily.key)
        == {"USD": 0.047, "CNY": 0.072}
    )
    assert report["spent_this_month"] == {name: round(sum, 9) for name, sum in by_attempt.items()}
    assert report["calls_of_unknown_cost"] == dsh.deepseek.built_in_search_count == 1
