"""The first-run page. Each of its three options tests, saves, selects and connects in one step."""

import asyncio
from functools import partial
from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent
from PySide6.QtWidgets import QCheckBox, QWidget
from shiboken6 import isValid

import searchdeck_resources
from searchdeck.api import DIRECT_NOTICE, LOGIN, MENU, Offer, get_provider_name
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _, join_sentences
from searchdeck_gui.dialogs.backup import RestoreDialog
from searchdeck_gui.first_run.agent_selector import AgentSelector
from searchdeck_gui.first_run.cards import OfferCard, PasteCard
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Label,
    make_column,
    make_row,
    make_scroll_area,
    wrap_layout,
)
from searchdeck_gui.widgets.confirmation import show_confirmation
from searchdeck_gui.window.banners import ImportBanner

_MAX_WIDTH = 720
_LOGO_SIZE = 48


class FirstRunPage(QWidget):
    """Replaces the tabs until a provider is set up or the user skips setup."""

    import_requested = Signal()
    notice_raised = Signal(str)
    finished = Signal()

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        assert store.overview is not None
        self._store = store
        self._first_run = store.api.first_run
        self._setup_task: asyncio.Task[None] | None = None
        self._can_cancel = False
        heading = Label(_("Set up web search for your agent"), scale=1.9, bold=True)
        self.summary = Label("", "muted", wrap=True)
        logo = Label()
        logo.setPixmap(QIcon(str(searchdeck_resources.APP_ICON)).pixmap(_LOGO_SIZE))
        for label in (logo, heading, self.summary):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.agent_selector = AgentSelector(store)
        self.import_banner = ImportBanner(store, self.import_requested.emit)
        self.free_card = OfferCard(_("Start free, with no account"), _("Start free"), "primary")
        self.dsh_key_card = OfferCard(_("Use the DeepSeek key from DSH"), _("Use my key"))
        self.paste_card = PasteCard(self._first_run.create_offer_builder(store.overview))
        self._cards = (self.free_card, self.dsh_key_card, self.paste_card)
        self.launcher_checkbox = QCheckBox(_("Add to the menu and start in the tray at login"))
        self.launcher_checkbox.setChecked(store.overview.settings.desktop.offer_launcher)
        self.direct_checkbox = QCheckBox(
            _("Read web pages on this computer with Direct: free, with no key")
        )
        self.direct_checkbox.setChecked(True)
        self.direct_notice = Label(_(DIRECT_NOTICE), "muted", scale=0.9, wrap=True)
        self.direct_checkbox.setAccessibleDescription(self.direct_notice.text())
        # The window owns the dialog, which stays open after a restore has closed this page.
        self.restore_button = Button(
            _("Restore backup…"), lambda: RestoreDialog(store, self.window()).open(), "link"
        )
        self.skip_button = Button(_("Skip and show all providers"), self._confirm_skip, "link")
        self.skip_button.setAutoDefault(True)

        footer = make_row(self.launcher_checkbox, STRETCH, self.restore_button, 8, self.skip_button)
        direct_option = make_column(self.direct_checkbox, self.direct_notice, spacing=2)
        top = (logo, heading, self.summary, self.agent_selector, 4, self.import_banner)
        # Not centered vertically, because the buttons would move whenever a status message appears.
        middle = wrap_layout(
            make_column(28, *top, *self._cards, direct_option, footer, STRETCH, spacing=12)
        )
        middle.setMaximumWidth(_MAX_WIDTH)
        centered = make_row(STRETCH, middle, STRETCH)
        centered.setStretchFactor(middle, _MAX_WIDTH)
        self._area = make_scroll_area(wrap_layout(centered))
        self.setLayout(make_column(self._area))
        self.setFocusProxy(self.free_card.button)

        for card in self._cards:
            card.selected.connect(partial(self._start_setup, card))
        self.agent_selector.changed.connect(self._refresh)
        self.direct_checkbox.toggled.connect(lambda _is_checked: self._refresh())
        store.changed.connect(self._refresh)
        self._refresh()

    @property
    def has_draft(self) -> bool:
        return bool(self.paste_card.field.text().strip())

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._cancel()
        else:
            super().keyPressEvent(event)

    def _refresh(self) -> None:
        overview = self._store.overview
        if overview is None or self._setup_task:
            return
        if self._store.load_error or not self._first_run.is_due(overview):
            self.finished.emit()
            return
        offers = self._first_run.create_offer_builder(
            overview, uses_direct=self.direct_checkbox.isChecked()
        )
        self.agent_selector.refresh(has_dsh=offers.has_dsh)
        self.summary.setText(self.agent_selector.format_summary())
        self.import_banner.refresh()
        self.free_card.show_offer(offers.build_free_offer())
        self.dsh_key_card.show_offer(offers.build_dsh_key_offer())
        self.dsh_key_card.setHidden(self.dsh_key_card.offer is None)
        self.paste_card.show_offers(offers)

    def _start_setup(self, card: OfferCard) -> None:
        if self._setup_task or not self.agent_selector.is_loaded:
            return
        if card.offer is None or (card is self.paste_card and not self.has_draft):
            self.paste_card.prompt_for_missing_input()
            return
        for other_card in self._cards:
            other_card.status_message.set_message(None)
        card.status_message.set_message(_("Running a test search…"), "muted")
        card.status_message.show_action(_("Cancel"), self._cancel)
        card.status_message.action_button.setFocus()
        self._set_busy(True)
        self._can_cancel = True
        self._setup_task = self._store.start_task(
            self._run_setup(card, card.offer), card.show_error, owner=self
        )
        self._setup_task.add_done_callback(partial(self._handle_setup_done, card))

    async def _run_setup(self, card: OfferCard, offer: Offer) -> None:
        store, pasted_key, agent_ids = (
            self._store,
            card.pasted_key,
            self.agent_selector.selected_ids,
        )
        should_install_launcher = self.launcher_checkbox.isChecked()
        await store.get_calls()
        tested = await self._first_run.test_offer(offer, pasted_key)
        self._can_cancel = False
        card.status_message.set_message(_("Test passed. Saving and connecting…"), "muted")
        warnings = await store.apply_change(
            self._first_run.apply_offer, tested, pasted_key, agent_ids
        )
        warnings += await store.apply_change(self._apply_launcher_choice, should_install_launcher)
        self.notice_raised.emit(
            join_sentences([*self._format_success_messages(tested, agent_ids), *warnings])
        )

    def _format_success_messages(self, offer: Offer, agent_ids: list[str]) -> list[str]:
        name = get_provider_name(next(iter(offer.route)))
        agents = self._store.api.agents
        return [
            _("{provider} passed the test and is now in use.").format(provider=name),
            *(agents.get_integration(agent_id).format_start_hint() for agent_id in agent_ids),
        ]

    def _apply_launcher_choice(self, should_install: bool) -> list[str]:
        """Install the launcher entries if `should_install`.

        A failure is returned as a warning, and the prompt appears again later.
        """
        try:
            for entry in (MENU, LOGIN) if should_install else ():
                entry.install()
            self._store.api.settings.configure({"desktop.offer_launcher": False})
        except SearchdeckError as error:
            return [str(error)]
        return []

    def _cancel(self) -> None:
        if self._setup_task and self._can_cancel:
            self._setup_task.cancel()

    def _handle_setup_done(self, card: OfferCard, task: asyncio.Task[None]) -> None:
        if not isValid(self):
            return
        self._setup_task = None
        self._set_busy(False)
        if task.cancelled():
            card.status_message.set_message(_("Canceled. Nothing was saved."), "muted")
        (self.paste_card.field if card is self.paste_card else card.button).setFocus()
        self._area.ensureWidgetVisible(card.status_message)
        self._refresh()

    def _set_busy(self, is_busy: bool) -> None:
        for card in self._cards:
            card.set_busy(is_busy)
        for widget in (
            self.agent_selector,
            self.import_banner,
            self.direct_checkbox,
            self.launcher_checkbox,
            self.restore_button,
            self.skip_button,
        ):
            widget.setEnabled(not is_busy)

    def _confirm_skip(self) -> None:
        def skip() -> None:
            self._store.start_task(self._store.apply_change(self._first_run.skip))
            self.finished.emit()

        if self.has_draft:
            show_confirmation(
                self, _("The pasted key is not saved."), {_("Skip"): skip}, _("Go back")
            )
        else:
            skip()
