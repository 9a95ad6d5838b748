"""The monthly metrics above the call table."""

import math

from PySide6.QtWidgets import QSizePolicy, QWidget

from searchdeck.api import CallCounts, Overview, formatting, money_formatting
from searchdeck.i18n import _, ngettext
from searchdeck_gui.widgets.basic import Card, Metric, make_column, make_row

_UNKNOWN = "—"
# An amount in two currencies needs more width than a count.
_CARD_STRETCHES = (13, 18, 18, 20, 18)


class MonthlyMetrics(QWidget):
    """Shows this month's call count, success rate, spending, savings and budget."""

    def __init__(self) -> None:
        super().__init__()
        self.calls, self.success_rate, self.spent, self.saved, self.budget = metrics = [
            Metric() for _n in range(5)
        ]
        cards = [Card() for _metric in metrics]
        for card, metric in zip(cards, metrics, strict=True):
            card.setLayout(card_layout := make_column(metric))
            card_layout.setContentsMargins(12, 10, 10, 10)
            card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(row := make_row(*cards, spacing=12))
        for index, stretch in enumerate(_CARD_STRETCHES):
            row.setStretch(index, stretch)

    def show_counts(self, counts: CallCounts | None) -> None:
        caption = ngettext("call this month", "calls this month", counts.calls if counts else 0)
        self.calls.set_value(f"{counts.calls:,}" if counts else _UNKNOWN, caption)
        if counts is None or not (completed_count := counts.answered + counts.failed):
            self.success_rate.set_value(_UNKNOWN, _("succeeded"))
            return
        # Rounded down, so that a failure never hides in 100%.
        success_percent = math.floor(counts.answered * 1000 / completed_count) / 10
        fallback_caption = _("succeeded; {count:,} via fallback").format(count=counts.by_fallback)
        self.success_rate.set_value(
            f"{success_percent:g}%", fallback_caption if counts.by_fallback else _("succeeded")
        )

    def show_spending(self, overview: Overview) -> None:
        if overview.spending is None:
            self.spent.set_value(_UNKNOWN, _("estimated this month"))
            self.saved.set_value(_UNKNOWN, _("saved by free allowances"))
            self.budget.set_value(_UNKNOWN, _("monthly budget"))
            return
        spent, budgets = overview.spending.total, overview.settings.spending
        total, left_out = (
            money_formatting.format_total(spent),
            money_formatting.format_unpriced_calls(spent),
        )
        unpriced = _("estimated; {count} of unknown cost").format(
            count=formatting.format_amount(
                sum(spending_entry.unpriced_calls for spending_entry in spent)
            )
        )
        self.spent.set_value(
            total[0].upper() + total[1:], unpriced if left_out else _("estimated this month")
        )
        self.spent.setToolTip(money_formatting.format_month_spending(spent))
        self.saved.set_value(
            money_formatting.format_saved_amounts(spent) or _UNKNOWN, _("saved by free allowances")
        )
        self.saved.setToolTip(money_formatting.format_savings(spent))
        self.budget.set_value(
            *money_formatting.format_budget_or_forecast(overview.spending, budgets)
        )
        self.budget.setToolTip(money_formatting.format_month_spending(spent, budgets))
