"""Warns about budgets that are nearly reached, and providers that no budget covers."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from searchdeck.i18n import _
from searchdeck.providers.price import CURRENCIES
from searchdeck.providers.registry import PROVIDERS, get_provider_name
from searchdeck.results import Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings, get_budget_setting_name
from searchdeck.status.overview import Overview
from searchdeck.usage import money_formatting
from searchdeck.usage.estimates import COST_DECIMAL_PLACES

_WARNING_THRESHOLD = 0.8


class BudgetWarning(Struct, frozen=True, kw_only=True):
    """A budget that is nearly or fully reached."""

    currency: str
    budget: float
    level: Literal["near", "stop"]
    blocked_provider_ids: frozenset[str]
    """The providers on a route that it stops."""
    text: str


def iter_budget_warnings(overview: Overview) -> Iterator[BudgetWarning]:
    for currency in CURRENCIES:
        budget = overview.settings.spending.get_budget(currency)
        if not budget or overview.spending is None:
            continue
        spent = overview.spending.get_known_amount(currency)
        # A budget blocks the call that would exceed it, so some of it usually remains.
        stopped = frozenset(
            id
            for id, kind in _list_routed_providers(overview.settings)
            if (unavailable_reason := overview.providers[id].unavailable_reasons.get(kind))
            and unavailable_reason.limit == get_budget_setting_name(currency)
        )
        has_stopped = bool(stopped) or spent >= budget
        if not has_stopped and spent < round(budget * _WARNING_THRESHOLD, COST_DECIMAL_PLACES):
            continue
        text = (
            _(
                "Your monthly budget is reached, so billed calls are blocked: about {spent} of"
                " {budget} spent."
            )
            if has_stopped
            else _("Your monthly budget is running low: about {spent} of {budget} spent.")
        )
        yield BudgetWarning(
            currency=currency,
            budget=budget,
            level="stop" if has_stopped else "near",
            blocked_provider_ids=stopped,
            text=text.format(
                spent=money_formatting.format_money(spent, currency),
                budget=money_formatting.format_money(budget, currency),
            ),
        )


def list_budget_coverage_warnings(settings: Settings) -> list[str]:
    """Return a warning for each routed provider that may bill outside the budgets, if any budget is
    set.
    """
    if settings.spending.free_only or not any(map(settings.spending.get_budget, CURRENCIES)):
        return []
    texts = []
    for id, kind in _list_routed_providers(settings):
        price = PROVIDERS[id].get_price(settings.providers[id])
        if not price.can_bill(kind) or PROVIDERS[id].get_options(settings).overage == "stop":
            continue
        if id == DEFAULT_PROVIDER:
            text = _("No budget covers Default: DeepSeek Harness does not report search costs.")
        elif price.get_per_thousand(kind) is None:
            text = _(
                "No budget covers {provider} because its price is unknown. Set a custom price or"
                " a cap."
            )
        elif not settings.spending.get_budget(price.currency):
            text = _("{provider} bills in {currency}, for which no budget is set.")
        else:
            continue
        texts.append(text.format(provider=get_provider_name(id), currency=price.currency))
    return list(dict.fromkeys(texts))


def _list_routed_providers(settings: Settings) -> list[tuple[str, Kind]]:
    for_chinese = [(id, Kind.SEARCH) for id in settings.use.search_chinese]
    return [(id, kind) for kind in Kind for id in settings.get_route(kind)] + for_chinese
