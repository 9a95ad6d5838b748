"""The banners below the header: problems, notices and setup prompts."""

import asyncio
from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from searchdeck.api import DIRECT_NOTICE, LOGIN, MENU, LauncherEntry, SettingsLost
from searchdeck.i18n import _, join_sentences
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import Button, Label, Tone, make_row
from searchdeck_gui.widgets.confirmation import show_confirmation


class Banner(QFrame):
    """A full-width message with optional buttons."""

    def __init__(self, tone: Tone, *buttons: Button) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.setProperty("tone", tone)
        self.message = Label(wrap=True)
        layout = make_row(self.message, *buttons, spacing=18)
        layout.setContentsMargins(14, 8, 14, 8)
        self.setLayout(layout)
        self.hide()

    def set_message(self, text: str | None) -> None:
        self.message.setText(text or "")
        self.setVisible(bool(text))


class SettingsResetBanner(Banner):
    """Offers to recreate the settings file when it is empty or missing."""

    def __init__(self, store: AppStore) -> None:
        self.button = Button(_("Reset settings…"), self._confirm, "link")
        super().__init__("plain", self.button)
        self._store = store

    def refresh(self) -> None:
        is_lost = isinstance(self._store.load_error, SettingsLost)
        self.set_message(
            _("If you have no backup of the file, reset the settings.") if is_lost else None
        )

    def _confirm(self) -> None:
        store = self._store

        def recreate_settings() -> None:
            store.start_task(store.apply_change(store.api.settings.recreate_lost_settings))

        warning = _("Until you pick a provider, DeepSeek Harness uses its own billed search.")
        question = join_sentences(
            (_("Reset the settings? You will have to save your keys again."), warning)
        )
        show_confirmation(self, question, {_("Reset settings"): recreate_settings}, _("Cancel"))


class LauncherBanner(Banner):
    """Offers to add the menu entry and start at login."""

    def __init__(self, store: AppStore) -> None:
        self.both_button = Button(
            _("Add both"), lambda: store.start_task(self._install_entries(MENU, LOGIN)), "link"
        )
        self.menu_button = Button(
            _("Menu only"), lambda: store.start_task(self._install_entries(MENU)), "link"
        )
        self.decline_button = Button(_("No thanks"), self._dismiss, "link")
        super().__init__("plain", self.both_button, self.menu_button, self.decline_button)
        self._store = store

    def refresh(self) -> None:
        # Responding to the banner saves a setting, which would recreate a lost settings file.
        overview = None if self._store.load_error else self._store.overview
        is_enabled = overview and overview.settings.desktop.offer_launcher
        offer = _(
            "Add Searchdeck to the applications menu and start it at login? Quota alerts require"
            " the tray icon."
        )
        self.set_message(offer if is_enabled else None)

    async def _install_entries(self, *entries: LauncherEntry) -> None:
        for entry in entries:
            await asyncio.to_thread(entry.install)
        self._dismiss()

    def _dismiss(self) -> None:
        self._store.configure("desktop.offer_launcher", False)


class DirectBanner(Banner):
    """Offers to put Direct at the head of the fetch route."""

    def __init__(self, store: AppStore) -> None:
        first_run = store.api.first_run
        self.accept_button = Button(
            _("Use Direct"), lambda: self._save_answer(first_run.accept_direct_offer), "link"
        )
        self.decline_button = Button(
            _("No thanks"), lambda: self._save_answer(first_run.dismiss_direct_offer), "link"
        )
        super().__init__("plain", self.accept_button, self.decline_button)
        self._store = store

    def refresh(self) -> None:
        overview = None if self._store.load_error else self._store.overview
        # It waits for the answer to the launcher's offer, so that the two do not stack.
        is_due = (
            overview is not None
            and not overview.settings.desktop.offer_launcher
            and self._store.api.first_run.is_direct_offer_due(overview)
        )
        offer = _("New: Direct reads web pages on this computer, free and with no key.")
        self.set_message(join_sentences((offer, _(DIRECT_NOTICE))) if is_due else None)

    def _save_answer(self, save: Callable[[], None]) -> None:
        self._store.start_task(self._store.apply_change(save))


class ImportBanner(Banner):
    """Offers to import the settings of older plugins."""

    def __init__(self, store: AppStore, review: Callable[[], object]) -> None:
        self.review_button = Button(_("Review…"), review, "link")
        decline = Button(
            _("No thanks"), lambda: store.configure("desktop.offer_import", False), "link"
        )
        super().__init__("plain", self.review_button, decline)
        self._store = store
        self._scanned_home: str | None = None
        self._plugins: list[str] = []

    def refresh(self) -> None:
        overview = None if self._store.load_error else self._store.overview
        is_enabled = overview is not None and overview.settings.desktop.offer_import
        if overview and is_enabled and overview.dsh.home != self._scanned_home:
            self._scanned_home = overview.dsh.home
            self._store.start_task(self._scan_plugins(), on_failure=lambda _error: None, owner=self)
        message = _("Found settings from {plugins}.").format(plugins=", ".join(self._plugins))
        self.set_message(message if is_enabled and self._plugins else None)

    async def _scan_plugins(self) -> None:
        await self._store.wait_for_first_paint()
        plan = await asyncio.to_thread(self._store.api.plan_import)
        self._plugins = [] if plan.is_empty else list(plan.preview)
        self.refresh()
