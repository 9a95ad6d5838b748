"""Applies a `Remedy`, by running its action or by focusing the field that needs a change."""

from collections.abc import Callable
from typing import assert_never

from PySide6.QtCore import QObject, Signal

from searchdeck.api import PROXY_SETTING, Remedy, RemedyAction, get_provider_name
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.providers.page import ProvidersPage


class RemedyHandler(QObject):
    """Dispatches each remedy action to the store, the Providers page or a signal.

    `show_provider` displays a provider for a `Kind` and returns the Providers page.
    """

    doctor_requested = Signal()
    setting_requested = Signal(str)
    """Carries the dotted name of the setting to focus."""
    retry_started = Signal(str)
    """Carries the progress message."""
    retry_finished = Signal()

    def __init__(
        self, store: AppStore, show_provider: Callable[[str, Kind], ProvidersPage], parent: QObject
    ) -> None:
        super().__init__(parent)
        self._store = store
        self._show_provider = show_provider
        self._retrying_ids: set[str] = set()

    def apply_remedy(self, remedy: Remedy, kind: Kind) -> None:
        store = self._store
        match remedy.action:
            case RemedyAction.CONNECT:
                store.start_task(store.apply_change(store.api.agents.connect))
            case RemedyAction.RECONNECT:
                store.start_task(store.apply_change(store.api.agents.reconnect_broken))
            case RemedyAction.RESTART_COUNTS:
                store.start_task(store.apply_change(store.api.usage.accept_lost_counts))
            case RemedyAction.TRY_NOW | RemedyAction.TEST:
                store.start_task(self._retry_provider(remedy.provider, kind))
            case RemedyAction.OPEN_NETWORK:
                self._show_proxy_setting(remedy.provider, kind)
            case RemedyAction.OPEN_DOCTOR:
                self.doctor_requested.emit()
            case RemedyAction.ALLOW_PAID_CALLS if remedy.option == "overage":
                if form := self._show_provider(remedy.provider, kind).form:
                    form.focus_option(remedy.option)
            case RemedyAction.RAISE_BUDGET | RemedyAction.ALLOW_PAID_CALLS:
                self.setting_requested.emit(remedy.option or "")
            case RemedyAction.ADD_FALLBACK:
                self._show_provider(remedy.provider, kind).open_fallback_dialog()
            case RemedyAction.PICK_PROVIDER:
                self._show_provider(remedy.provider, kind).open_primary_dialog()
            case RemedyAction.ADD_KEY | RemedyAction.SIGN_IN:
                if form := self._show_provider(remedy.provider, kind).form:
                    form.credential.start_adding()
            case RemedyAction.REPLACE_KEY:
                if form := self._show_provider(remedy.provider, kind).form:
                    form.credential.start_replacing(remedy.key_id)
            case RemedyAction.RAISE_CAP | RemedyAction.LOWER_RESERVE | RemedyAction.CHECK_SETTINGS:
                if form := self._show_provider(remedy.provider, kind).form:
                    form.focus_option(remedy.option)
            case _:
                assert_never(remedy.action)

    def _show_proxy_setting(self, provider_id: str, kind: Kind) -> None:
        """Open the Network page, or the proxy option of `provider_id` if that overrides it."""
        overview = self._store.overview
        if not (overview and overview.settings.get_value(f"providers.{provider_id}.proxy")):
            self.setting_requested.emit(PROXY_SETTING)
        elif form := self._show_provider(provider_id, kind).form:
            form.focus_option("proxy")

    async def _retry_provider(self, provider_id: str, kind: Kind) -> None:
        # It may be billed, so a second click sends nothing more.
        if provider_id in self._retrying_ids:
            return
        self._retrying_ids.add(provider_id)
        trying = (
            _("Running a test search with {provider}…")
            if kind is Kind.SEARCH
            else _("Running a test fetch with {provider}…")
        )
        self.retry_started.emit(trying.format(provider=get_provider_name(provider_id)))
        try:
            await (await self._store.get_calls()).retry_provider(provider_id, kind)
        finally:
            self._retrying_ids.discard(provider_id)
            self.retry_finished.emit()
            # The error banner compares later states with the one that this call left.
            await self._store.reload()
