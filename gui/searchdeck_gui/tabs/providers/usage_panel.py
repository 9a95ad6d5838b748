"""The selected provider's remaining quota and usage history."""

from datetime import datetime

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from searchdeck.api import AccountStatus, ProviderState, Quota, formatting
from searchdeck.errors import NETWORK_CAUSES
from searchdeck.i18n import _
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.providers.history_view import HistoryView
from searchdeck_gui.widgets.basic import STRETCH, Button, Card, Label, make_column, make_row
from searchdeck_gui.widgets.charts import QuotaBar, get_quota_tone
from searchdeck_gui.widgets.navigation import open_network_settings

_NO_STATUS = AccountStatus((), None, None, (), None)


class QuotaRow(QWidget):
    """One quota's remaining amount, reset time, forecast and source."""

    def __init__(self) -> None:
        super().__init__()
        self.amount = Label(scale=1.15, bold=True)
        self.reset = Label("", "muted")
        self.bar = QuotaBar()
        self.forecast = Label(scale=0.92, wrap=True)
        self.origin = Label("", "muted", scale=0.92, wrap=True)
        last_line = make_row(self.forecast, self.origin, spacing=10)
        last_line.setStretchFactor(self.forecast, 3)
        last_line.setStretchFactor(self.origin, 2)
        self.setLayout(
            make_column(make_row(self.amount, STRETCH, self.reset), self.bar, last_line, spacing=5)
        )

    def show_quota(self, quota: Quota, provider_name: str, now: datetime) -> None:
        self.amount.set_message(
            formatting.format_remaining(quota),
            get_quota_tone(quota) if quota.is_low or quota.stale else "plain",
        )
        self.reset.setText(formatting.format_reset(quota, now))
        self.bar.show_quota(quota)
        self.bar.setVisible(quota.has_meter)
        origin = (_(quota.label), formatting.format_quota_source(quota, provider_name, now))
        self.origin.setText(formatting.SEPARATOR.join(origin))
        falls_short = quota.runs_out_at and quota.resets_at and quota.runs_out_at < quota.resets_at
        self.forecast.set_message(
            formatting.format_forecast(quota, now), "warning" if falls_short else "muted"
        )
        alignment = (
            Qt.AlignmentFlag.AlignLeft if self.forecast.isHidden() else Qt.AlignmentFlag.AlignRight
        )
        self.origin.setAlignment(alignment | Qt.AlignmentFlag.AlignVCenter)


class UsagePanel(Card):
    """Shows a provider's account status, quotas and history."""

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self._store = store
        self._state: ProviderState | None = None
        self.quota_rows: list[QuotaRow] = []
        self._quota_column = make_column(spacing=12)
        self.refresh_button = Button(_("Refresh"), self.refresh, "link")
        self.summary = Label(bold=True, wrap=True)
        self.account = Label("", "muted", wrap=True)
        self.cycle = Label("", "muted", wrap=True)
        self.note = Label("", "muted", wrap=True)
        self.network_button = Button(
            _("Network settings"), lambda: open_network_settings(self), "link"
        )
        self.history = HistoryView(store)
        quota_layout = make_column(
            self.summary,
            self.account,
            self._quota_column,
            self.cycle,
            self.note,
            self.network_button,
        )
        top = make_row(quota_layout, self.refresh_button, spacing=14)
        top.setStretch(0, 1)
        top.setAlignment(self.refresh_button, Qt.AlignmentFlag.AlignTop)
        self.set_content(top, 2, self.history, bottom=12)

    def show_state(self, state: ProviderState, now: datetime) -> None:
        self._state, usage = state, state.usage
        quotas = usage.totals or usage.quotas
        while len(self.quota_rows) < len(quotas):
            self.quota_rows.append(QuotaRow())
            self._quota_column.addWidget(self.quota_rows[-1])
        for quota_row, quota in zip(self.quota_rows, quotas, strict=False):
            quota_row.show_quota(quota, state.name, now)
        for index, quota_row in enumerate(self.quota_rows):
            quota_row.setVisible(index < len(quotas))
        status = usage.status or _NO_STATUS
        self.summary.set_message(status.summary)
        self.account.set_message("\n".join(filter(None, (status.account, *status.plans))))
        self.cycle.set_message(status.cycle)
        self.refresh_button.setVisible(state.can_refresh)
        self.network_button.setVisible(usage.refresh_cause in NETWORK_CAUSES)
        if usage.refresh_problem:
            self.note.set_message(usage.refresh_problem, "warning")
        else:
            self.note.set_message(None if quotas else _explain_missing_quota(state), "muted")
        self.history.show_state(state)

    def refresh(self) -> None:
        if self._state and self._state.can_refresh:
            self._store.start_task(self._refresh_quotas(self._state.provider.id))

    async def _refresh_quotas(self, provider_id: str) -> None:
        self.refresh_button.setText(_("Refreshing…"))
        try:
            await (await self._store.get_calls()).refresh_quotas(provider_id, in_background=False)
            await self._store.reload()
        finally:
            self.refresh_button.setText(_("Refresh"))


def _explain_missing_quota(state: ProviderState) -> str:
    if state.provider.service is None:
        return _("DeepSeek Harness reports no quota. Calls are counted while it is connected.")
    if state.needs_key and not state.keys:
        return (
            _("Sign in to see the remaining quota.")
            if state.signs_in
            else _("Save a key to see the remaining quota.")
        )
    if state.provider.service.allowance is None:
        return _("This provider reports no quota, so only calls are counted.")
    if not state.needs_key:
        return _("{provider} reports no quota without a key.").format(provider=state.name)
    return _("{provider} has not reported a quota yet.").format(provider=state.name)
