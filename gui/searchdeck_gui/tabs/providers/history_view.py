"""The usage panel's lower half: the month's figures, and requests a day."""

import asyncio
from datetime import date
from pathlib import Path
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from searchdeck.api import CurrencySpending, ProviderState, Totals, formatting, money_formatting
from searchdeck.i18n import _, ngettext
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Label,
    Metric,
    StatusMessage,
    make_column,
    make_row,
    set_style_property,
)
from searchdeck_gui.widgets.charts import DailyChart
from searchdeck_gui.widgets.editors import ComboBox


class HistoryView(QWidget):
    """Shows the usage of one provider or all providers for the selected period."""

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self._store = store
        self._state: ProviderState | None = None
        self._load_task: asyncio.Task[None] | None = None
        self.scope, self.period = ComboBox(), ComboBox()
        self.scope.addItems([_("This provider"), _("All providers")])
        self.period.addItem(_("Last 30 days"))
        for box, name in ((self.scope, _("Providers")), (self.period, _("Period"))):
            box.setAccessibleName(name)
            box.setSizeAdjustPolicy(ComboBox.SizeAdjustPolicy.AdjustToContents)
            set_style_property(box, "look", "quiet")
            box.activated.connect(self._refresh)
        self.chart = DailyChart()
        self.chart.day_highlighted.connect(self._show_day)
        self.chart_caption = Label("", "muted", scale=0.92)
        self.first_day, self.last_day = (
            Label("", "muted", scale=0.92),
            Label("", "muted", scale=0.92),
        )
        self.calls, self.success_rate, self.median = Metric(), Metric(), Metric()
        self.spending = Metric()
        self.spending.hide()
        self.details = Label("", "muted", scale=0.92, wrap=True)
        self.export_button = Button(_("Export CSV…"), self._open_export_dialog, "link")
        self.status_message = StatusMessage()
        metrics_row = make_row(
            self.calls, self.success_rate, self.median, self.spending, STRETCH, spacing=32
        )
        days = make_row(self.first_day, STRETCH, self.chart_caption, STRETCH, self.last_day)
        choices = make_row(self.scope, self.period, STRETCH, self.export_button, spacing=6)
        layout = make_column(
            metrics_row,
            self.details,
            2,
            self.chart,
            days,
            2,
            choices,
            self.status_message,
            spacing=4,
        )
        layout.setStretchFactor(self.chart, 1)
        self.setLayout(layout)

    def show_state(self, state: ProviderState) -> None:
        self._state = state
        self._refresh()

    @override
    def showEvent(self, _event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if self._state is None or not self.isVisible():
            return
        if self._load_task:
            self._load_task.cancel()
        provider_id = None if self.scope.currentIndex() else self._state.provider.id
        self._load_task = self._store.start_task(
            self._load(provider_id), on_failure=self.status_message.show_error
        )

    async def _load(self, provider_id: str | None) -> None:
        api, month = self._store.api, self.period.currentData()
        totals = await asyncio.to_thread(api.usage.get_totals, provider_id, month)
        spending = self._store.overview.spending if self._store.overview else None
        if month and self._store.overview:
            settings = self._store.overview.settings
            spending = await asyncio.to_thread(api.usage.get_spending, settings, month)
        self._show_totals(totals, spending.get_for_provider(provider_id) if spending else (), month)
        self._add_months(await asyncio.to_thread(api.usage.list_months))

    def _add_months(self, months: list[date]) -> None:
        """Insert the `months` that the period list lacks, newest first, keeping the selection."""
        listed_months = {self.period.itemData(index) for index in range(1, self.period.count())}
        for index, month in enumerate(sorted(listed_months.union(months), reverse=True), start=1):
            if month not in listed_months:
                self.period.insertItem(index, formatting.format_month_name(month), month)

    def _show_totals(
        self, totals: Totals, spent: tuple[CurrencySpending, ...], month: date | None
    ) -> None:
        self.chart.show_days(totals.days, ends_today=month is None)
        self.first_day.setText(formatting.format_day(totals.days[0].day))
        self.last_day.setText(formatting.format_day(totals.days[-1].day) if month else _("Today"))
        calls, median = totals.calls_this_month, totals.median_latency_seconds
        period = ngettext("request this month", "requests this month", calls)
        if month:
            period = ngettext("request in {month}", "requests in {month}", calls)
        self.calls.set_value(
            formatting.format_amount(calls),
            period.format(month=month and formatting.format_month_name(month)),
        )
        # Tests of unsaved values are calls, but count as neither answered nor failed.
        has_outcomes = calls and (median is not None or totals.failures)
        success_rate = (
            f"{100 * (calls - totals.failed_this_month) // calls}%" if has_outcomes else None
        )
        self.success_rate.set_value(success_rate, _("success rate"))
        self.median.set_value(
            None if median is None else formatting.format_seconds(median), _("median latency")
        )
        amount = money_formatting.format_total(spent).capitalize() if spent else None
        self.spending.set_value(amount, _("estimated spending"))
        details = (
            *_format_details(totals),
            money_formatting.format_spending_forecast(spent),
            money_formatting.format_unpriced_calls(spent),
        )
        line = formatting.SEPARATOR.join(filter(None, details))
        self.details.set_message(line[:1].upper() + line[1:])
        self._show_day(self.chart.highlighted_index)

    def _show_day(self, index: int) -> None:
        days = self.chart.days
        max_calls = max((day_count.calls for day_count in days), default=0)
        if 0 <= index < len(days):
            self.chart_caption.setText(
                f"{formatting.format_day(days[index].day)}: "
                f"{formatting.format_amount(days[index].calls)}"
            )
        else:
            self.chart_caption.setText(
                _("Daily peak: {count}").format(count=formatting.format_amount(max_calls))
                if max_calls
                else ""
            )

    def _open_export_dialog(self) -> None:
        dialog = QFileDialog(self, _("Export CSV…"), str(Path.home() / "searchdeck-usage.csv"))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(
            lambda name: self._store.start_task(
                self._export(Path(name)), on_failure=self.status_message.show_error
            )
        )
        dialog.open()

    async def _export(self, path: Path) -> None:
        await asyncio.to_thread(self._store.api.usage.export_csv, path)
        self.status_message.show_success(_("Saved {path}").format(path=path))


def _format_details(totals: Totals) -> list[str]:
    details = [formatting.format_failures(totals)] if totals.failures else []
    if totals.cached_this_month:
        details.append(
            _("{count} from cache").format(count=formatting.format_amount(totals.cached_this_month))
        )
    if totals.tokens_this_month:
        details.append(
            _("{count} tokens").format(count=formatting.format_amount(totals.tokens_this_month))
        )
    return details
