"""The Network page of Settings: the proxy, its connection test and local proxy detection."""

import asyncio
from collections.abc import Coroutine, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QLineEdit, QWidget

from searchdeck.api import (
    DIRECT_PROXY,
    PROXY_SETTING,
    SYSTEM_PROXY,
    RemedyAction,
    get_provider_name,
)
from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Label,
    SegmentedControl,
    StatusMessage,
    make_column,
    make_row,
    set_tab_order,
)

if TYPE_CHECKING:
    from searchdeck.api import Reachability

# The values of the modes, by index. The last mode takes its value from the address field.
_MODE_VALUES = (SYSTEM_PROXY, DIRECT_PROXY)
_CUSTOM_INDEX = len(_MODE_VALUES)


class NetworkPage(QWidget):
    """Edits the general proxy setting. Its test uses the edited value and saves nothing."""

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self._store = store
        self._saved_value = SYSTEM_PROXY
        self._task: asyncio.Task[None] | None = None
        self.modes = SegmentedControl(
            [_("System"), _("None"), _("Custom")], lambda _index: self._handle_mode_selected()
        )
        self.address = QLineEdit(placeholderText="http://127.0.0.1:7890")
        self.address.setAccessibleName(_("Proxy URL"))
        self.explanation = Label("", "muted", scale=0.92, wrap=True)
        self.test_button = Button(_("Test"), lambda: self._start_task(self._test_proxy()))
        self.find_button = Button(
            _("Find local proxy"), lambda: self._start_task(self._find_proxies())
        )
        self.status_message = StatusMessage()
        self.result_widgets: list[Label | Button] = []
        self._results = make_column(spacing=4)
        self.setLayout(
            make_column(
                make_row(Label(_("Proxy")), 8, self.modes, STRETCH),
                self.address,
                self.explanation,
                make_row(self.test_button, self.find_button, STRETCH),
                self.status_message,
                self._results,
            )
        )
        self.setFocusProxy(self.test_button)
        self.address.textEdited.connect(self._clear_results)
        self._set_value(SYSTEM_PROXY)

    @property
    def is_edited(self) -> bool:
        return self._get_value() != self._saved_value

    def get_changes(self) -> dict[str, object]:
        """Return the edited setting, if any. Raise `InvalidInput` if its value is invalid."""
        return {PROXY_SETTING: self._get_valid_value()} if self.is_edited else {}

    def sync_saved_value(self, value: str) -> None:
        """Show the saved `value`, unless the user has made an edit."""
        was_edited, self._saved_value = self.is_edited, value
        if not was_edited and self.is_edited:
            self.revert()

    def revert(self) -> None:
        self.address.clear()
        self._set_value(self._saved_value)

    def _get_mode_index(self) -> int:
        return [button.isChecked() for button in self.modes.buttons].index(True)

    def _get_value(self) -> str:
        index = self._get_mode_index()
        return self.address.text().strip() if index == _CUSTOM_INDEX else _MODE_VALUES[index]

    def _get_valid_value(self) -> str:
        field = self._store.api.settings.schema.get_field(PROXY_SETTING)
        try:
            return str(field.parse(self._get_value(), PROXY_SETTING))
        except InvalidInput:
            raise InvalidInput(
                _("Invalid proxy URL."),
                _("Enter one such as http://127.0.0.1:7890 or socks5://127.0.0.1:1080."),
            ) from None

    def _set_value(self, value: str) -> None:
        if value.lower() in _MODE_VALUES:
            self.modes.buttons[_MODE_VALUES.index(value.lower())].setChecked(True)
        else:
            self.modes.buttons[_CUSTOM_INDEX].setChecked(True)
            self.address.setText(value)
        self._show_mode()

    def _handle_mode_selected(self) -> None:
        self._show_mode()
        if self._get_mode_index() == _CUSTOM_INDEX:
            self.address.setFocus()

    def _show_mode(self) -> None:
        explanations = (
            _("Uses HTTPS_PROXY or ALL_PROXY if set, or else the operating system's proxy."),
            _("Connects directly, and ignores proxy variables and system settings."),
            _("An HTTP or SOCKS5 proxy. A password in the URL is stored with your keys."),
        )
        self.explanation.setText(explanations[self._get_mode_index()])
        self.address.setVisible(self._get_mode_index() == _CUSTOM_INDEX)
        self._clear_results()

    def _clear_results(self) -> None:
        if self._task:
            self._task.cancel()
        self.status_message.set_message(None)
        while self.result_widgets:
            widget = self.result_widgets.pop()
            widget.hide()
            widget.deleteLater()

    def _show_results(self, widgets: Sequence[Label | Button]) -> None:
        self.result_widgets += widgets
        for widget in widgets:
            self._results.addWidget(widget)
        set_tab_order(self.window())

    def _start_task(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self._clear_results()
        # The error is passed as text, because this page needs no button to itself.
        self._task = self._store.start_task(
            coroutine, lambda error: self.status_message.show_error(str(error)), owner=self
        )

    async def _test_proxy(self) -> None:
        proxy, store = self._get_valid_value(), self._store
        self.status_message.set_message(_("Testing the connection. No search is sent…"), "muted")
        # Before setup there is no route, so the providers of Start free are tested.
        offers = store.overview and store.api.first_run.create_offer_builder(store.overview)
        default_ids = list(offers.build_free_offer().route) if offers else []
        results = await (await store.get_calls()).network.test_proxy(proxy, default_ids)
        reachable_count = sum(result.latency_seconds is not None for result in results)
        summary = _("Reachable providers: {count} of {total}.").format(
            count=reachable_count, total=len(results)
        )
        if reachable_count < len(results):
            advice = _("Select another proxy setting, or click “Find local proxy”.")
            self.status_message.show_warning(f"{summary} {advice}")
        elif self.is_edited:
            self.status_message.show_success(f"{summary} {_('Not saved yet.')}")
        else:
            self.status_message.show_success(summary)
            self._offer_retry()
        self._show_results([_create_result_label(result) for result in results])

    def _offer_retry(self) -> None:
        """Offer a real call if a route still reports a network failure, which only a call ends."""
        for route in self._store.overview.unhealthy_routes if self._store.overview else ():
            if (remedy := route.remedy) and remedy.action is RemedyAction.OPEN_NETWORK:
                start_retry = partial(self._start_retry, remedy.provider, route.kind)
                self.status_message.show_action(_("Retry now"), start_retry)

    def _start_retry(self, provider_id: str, kind: Kind) -> None:
        self._start_task(self._retry_provider(provider_id, kind))

    async def _retry_provider(self, provider_id: str, kind: Kind) -> None:
        name = get_provider_name(provider_id)
        progress = _("Running a test call with {provider}…").format(provider=name)
        self.status_message.set_message(progress, "muted")
        await (await self._store.get_calls()).retry_provider(provider_id, kind)
        self.status_message.show_success(_("{provider} has recovered.").format(provider=name))
        await self._store.reload()

    async def _find_proxies(self) -> None:
        self.status_message.set_message(_("Checking common proxy ports on 127.0.0.1…"), "muted")
        proxies = await (await self._store.get_calls()).network.find_local_proxies()
        if not proxies:
            self.status_message.show_warning(
                _("No local proxy found. Start your proxy client, or enter its URL under Custom.")
            )
            return
        self.status_message.set_message(_("Found on this computer:"))
        buttons = []
        for proxy in proxies:
            label = _("Use {url} (default port of {program})") if proxy.program else _("Use {url}")
            text = label.format(url=proxy.url, program=proxy.program)
            buttons.append(Button(text, partial(self._use_proxy, proxy.url), "link"))
        self._show_results(buttons)
        buttons[0].setFocus()

    def _use_proxy(self, url: str) -> None:
        self.test_button.setFocus()
        self._set_value(url)
        self.test_button.click()


def _create_result_label(result: Reachability) -> Label:
    parts = [get_provider_name(result.provider_id), result.detail]
    if result.has_own_proxy:
        parts.append(_("uses its own proxy setting"))
    if result.latency_seconds is None:
        return Label(f"✕ {' · '.join(parts)}", "bad", wrap=True)
    parts.insert(1, f"{max(result.latency_seconds * 1000, 1):.0f} ms")
    return Label(f"✓ {' · '.join(parts)}", wrap=True)
