"""Formats money and prices for the window, the tray and the command line."""

from collections.abc import Sequence

from searchdeck.i18n import N_, _, ngettext
from searchdeck.providers.price import CURRENCIES, Price
from searchdeck.results import Kind
from searchdeck.settings.sections import Spending
from searchdeck.usage import formatting
from searchdeck.usage.spending import CurrencySpending, MonthSpending

_MIN_DISPLAYED_AMOUNT = 0.0001
_FREE_PERIODS = {
    "day": N_("{count} free per day"),
    "month": N_("{count} free per month"),
    "once": N_("first {count} free"),
}


def format_money(value: float | None, currency: str) -> str:
    """Format `value` in `currency`.

    Small amounts keep more digits, because a call can cost under a cent.
    """
    if value is None:
        return _("unknown")
    sign = formatting.CURRENCY_SIGNS[currency]
    if 0 < value < _MIN_DISPLAYED_AMOUNT:
        return f"<{sign}{_MIN_DISPLAYED_AMOUNT}"
    if value >= 1:
        return f"{sign}{value:,.2f}"
    return sign + f"{value:.4f}".removesuffix("0").removesuffix("0")


def format_call_cost(value: float | None, currency: str) -> str:
    return _("free") if value == 0 else format_money(value, currency)


def format_budget_usage(spent: float | None, budget: float, currency: str) -> str:
    template = _("{spent} of {budget}")
    return template.format(
        spent=format_money(spent, currency), budget=format_money(budget, currency)
    )


def format_total(spent: Sequence[CurrencySpending], budgets: Spending | None = None) -> str:
    """Format `spent` per currency, without conversion."""
    by_currency, parts = {entry.currency: entry.amount for entry in spent}, []
    for currency in CURRENCIES:
        value = by_currency.get(currency, 0)
        if budgets and (budget := budgets.get_budget(currency)):
            parts.append(format_budget_usage(value, budget, currency))
        elif value:
            parts.append(format_money(value, currency))
    has_budget = budgets is not None and any(map(budgets.get_budget, CURRENCIES))
    text = (_(", ") if has_budget else " + ").join(parts)
    return text or format_money(
        None if None in by_currency.values() else 0, next(iter(by_currency), "USD")
    )


def format_forecast_amounts(spent: Sequence[CurrencySpending]) -> str:
    return " + ".join(
        format_money(entry.forecast, entry.currency) for entry in spent if entry.forecast
    )


def format_saved_amounts(spent: Sequence[CurrencySpending]) -> str:
    """Format what free allowances saved per currency, or return "" if they saved nothing."""
    return " + ".join(format_money(entry.saved, entry.currency) for entry in spent if entry.saved)


def format_savings(spent: Sequence[CurrencySpending]) -> str:
    amounts = format_saved_amounts(spent)
    return amounts and _("Free allowances saved {amount} at list prices").format(amount=amounts)


def format_unpriced_calls(spent: Sequence[CurrencySpending]) -> str:
    count = sum(entry.unpriced_calls for entry in spent)
    text = ngettext(
        "Excludes {count} call of unknown cost",
        "Excludes {count} calls of unknown cost",
        count,
    )
    return text.format(count=formatting.format_amount(count)) if count else ""


def format_spending_forecast(spent: Sequence[CurrencySpending]) -> str:
    amounts = format_forecast_amounts(spent)
    return amounts and _("about {amount} by month end").format(amount=amounts)


def format_budget_or_forecast(spending: MonthSpending, budgets: Spending) -> tuple[str, str]:
    """Return a value and its caption: the most used budget, or else the forecast."""
    budgeted_currencies = [entry for entry in CURRENCIES if budgets.get_budget(entry)]
    if not budgeted_currencies:
        return format_forecast_amounts(spending.total) or "—", _("month-end forecast")
    currency = max(
        budgeted_currencies,
        key=lambda entry: spending.get_known_amount(entry) / budgets.get_budget(entry),
    )
    currency_spending = [entry for entry in spending.total if entry.currency == currency]
    value_text = format_budget_usage(
        currency_spending[0].amount if currency_spending else 0,
        budgets.get_budget(currency),
        currency,
    )
    if expected := format_forecast_amounts(currency_spending):
        return value_text, _("budget; forecast {amount}").format(amount=expected)
    return value_text, _("monthly budget")


def format_spending_parts(spent: Sequence[CurrencySpending], budgets: Spending) -> list[str]:
    """Return this month's total, forecast and unpriced call count, as the tray shows them."""
    parts = [_("Estimated this month: {amount}").format(amount=format_total(spent, budgets))]
    if expected := format_forecast_amounts(spent):
        parts.append(_("forecast {amount}").format(amount=expected))
    if count := sum(entry.unpriced_calls for entry in spent):
        text = ngettext("{count} call of unknown cost", "{count} calls of unknown cost", count)
        parts.append(text.format(count=formatting.format_amount(count)))
    return parts


def format_month_spending(
    spent: Sequence[CurrencySpending], budgets: Spending | None = None
) -> str:
    """Format this month's total, forecast, unpriced calls and savings on one line."""
    headline = _("Estimated spending this month: {amount}").format(
        amount=format_total(spent, budgets)
    )
    return formatting.SEPARATOR.join(
        filter(
            None,
            (
                headline,
                format_spending_forecast(spent),
                format_unpriced_calls(spent),
                format_savings(spent),
            ),
        )
    )


def format_price_per_thousand(price: Price, kind: Kind) -> str:
    call_price, sign = price.estimate_call_cost(kind), formatting.CURRENCY_SIGNS[price.currency]
    if price.in_plan:
        return _("Included in plan")
    if call_price == 0:
        return _("Free")
    if call_price is not None:
        return _("{amount} per 1,000").format(amount=f"{sign}{round(call_price * 1000, 2):g}")
    if price.roughly and kind is Kind.SEARCH:
        minimum, maximum = price.roughly
        return _("{amount} per 1,000").format(amount=f"{sign}{minimum:g}–{maximum:g}")
    return _("No listed price")


def format_free_allowance(price: Price, kind: Kind) -> str:
    """Format the free allowance as a number of `kind` calls, or return "" if there is none."""
    if price.free is None:
        return ""
    units = price.units_per_search if kind is Kind.SEARCH else price.units_per_fetch
    call_count = price.free.units / units
    # `free.units` counts searches, and a monetary credit buys fetches at their own price.
    if kind is Kind.FETCH and price.free.credit and (fetch_cost := price.estimate_call_cost(kind)):
        call_count = price.free.credit / fetch_cost
    count = formatting.format_amount(round(call_count, 6))
    return _(_FREE_PERIODS[price.free.period]).format(count=count)
