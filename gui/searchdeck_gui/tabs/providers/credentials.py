"""The credential section of a provider's form: API keys or account sign-in."""

import asyncio
from contextlib import suppress
from typing import override

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from searchdeck.api import Overview, Provider, ProviderState, SetupState, Store, notices
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.providers.key_widgets import MANAGED_KEY_SOURCES, KeyField, KeyList
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Label,
    StatusMessage,
    make_column,
    make_row,
    wrap_layout,
)
from searchdeck_gui.widgets.confirmation import show_confirmation


class CredentialSection(QWidget):
    """The base section, which shows only Test. Providers without a credential use it directly."""

    edited = Signal()
    submitted = Signal()
    focus_requested = Signal(QWidget)
    key_test_requested = Signal(str)
    use_requested = Signal()
    """Asks the form to test the provider and make it primary if the test passes."""

    def __init__(
        self,
        provider: Provider,
        store: AppStore,
        test_button: Button,
        status_message: StatusMessage,
    ) -> None:
        super().__init__()
        self.replaced_key_id: str | None = None
        """The ID of the saved key that the entered key replaces."""
        self._provider = provider
        self._store = store
        self._test_button = test_button
        self._status_message = status_message
        self._build()

    @property
    def entered_key(self) -> str | None:
        return None

    @property
    def initial_focus_widget(self) -> QWidget:
        return self._test_button

    def clear(self) -> None:
        pass

    def paste(self) -> None:
        pass

    def show_overview(self, overview: Overview, *, needs_key: bool) -> None:
        pass

    def prompt_for_setup(self, state: ProviderState) -> None:
        self._status_message.show_warning(
            str(state.setup_error or _("Run a test to check whether the account can search."))
        )

    def start_adding(self) -> None:
        self.focus_requested.emit(self.initial_focus_widget)

    def start_replacing(self, key_id: str | None) -> None:
        """Prompt for a replacement of `key_id`. None means the first key."""
        self.start_adding()

    def _build(self) -> None:
        self.setLayout(make_row(self._test_button, STRETCH))

    async def _remove_keys(self, key_id: str | None = None) -> None:
        warnings = await self._store.apply_change(
            self._store.api.settings.remove_keys, self._provider.id, key_id
        )
        if overview := self._store.overview:
            self._status_message.show_success(
                notices.format_key_removed(overview.providers[self._provider.id]), warnings
            )


class ApiKeySection(CredentialSection):
    """Lists the saved API keys, with a field to add or replace one."""

    @override
    def _build(self) -> None:
        self._key_store: Store | None = None
        self._lookup_key: object = None
        self.field = KeyField()
        self.note = Label("", "muted", scale=0.92, wrap=True)
        self.keep_button = Button(_("Keep the old key"), self.start_adding, "link")
        self.key_list = KeyList()
        self.key_list.test_requested.connect(self.key_test_requested)
        self.key_list.replacement_requested.connect(self.start_replacing)
        self.key_list.removal_requested.connect(self._confirm_removal)
        self.key_list.label_changed.connect(self._save_label)
        self.setLayout(
            make_column(
                self.key_list,
                make_row(self.field, self._test_button),
                make_row(self.note, self.keep_button),
            )
        )
        self.field.textEdited.connect(self.edited)
        self.field.returnPressed.connect(self.submitted)

    @property
    @override
    def entered_key(self) -> str | None:
        return self.field.text() if self.field.text().strip() else None

    @property
    @override
    def initial_focus_widget(self) -> QWidget:
        return self.field if self.field.isEnabled() else self._test_button

    @override
    def clear(self) -> None:
        self.replaced_key_id = None
        self.field.clear()

    @override
    def paste(self) -> None:
        if self.field.isEnabled():
            self.field.setFocus()
            self.field.paste()

    @override
    def show_overview(self, overview: Overview, *, needs_key: bool) -> None:
        state = overview.providers[self._provider.id]
        self.field.setEnabled(needs_key)
        self.key_list.show_keys(state, overview.now, needs_key=needs_key)
        if self.replaced_key_id not in self.key_list.rows:
            self.replaced_key_id = None
        if self._lookup_key != (
            lookup_key := (overview.settings.keys.store, list(self.key_list.rows))
        ):
            self._lookup_key = lookup_key
            self._store.start_task(self._load_key_store_info())
        self._update_labels()

    @override
    def prompt_for_setup(self, state: ProviderState) -> None:
        if state.config_error:
            super().prompt_for_setup(state)
        elif self._status_message.isHidden() and self._provider.offers_keyless:
            self._status_message.show_warning(_("Paste a key, or select “Use without a key”."))
        elif self._status_message.isHidden():
            self._status_message.show_warning(_("Paste a key first, then choose “Save and use”."))

    @override
    def start_adding(self) -> None:
        self._prompt_for_key(None)

    @override
    def start_replacing(self, key_id: str | None) -> None:
        self._prompt_for_key(
            key_id if key_id in self.key_list.rows else next(iter(self.key_list.rows), None)
        )

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.replaced_key_id:
            self.start_adding()
        else:
            super().keyPressEvent(event)

    def _prompt_for_key(self, replacing: str | None) -> None:
        self.replaced_key_id = replacing
        self._update_labels()
        self.focus_requested.emit(self.initial_focus_widget)

    def _update_labels(self) -> None:
        if (overview := self._store.overview) is None:
            return
        state = overview.providers[self._provider.id]
        are_managed = state.keys is not None and state.keys.source in MANAGED_KEY_SOURCES
        prompt = _("Paste another key") if are_managed else _("Paste your key")
        note = self._describe_key_store(overview.settings.keys.store)
        if self.replaced_key_id and are_managed:
            name = self.key_list.rows[self.replaced_key_id].name
            prompt = _("Paste a new key for “{name}”").format(name=name)
            note = _("Saving replaces “{name}”.").format(name=name)
        elif self.entered_key and state.keys:
            note = (
                _("Saving adds this key.")
                if are_managed
                else _("Once saved, this key is used instead.")
            )
        elif state.key_description:
            note = state.key_description
        self.field.setPlaceholderText(prompt)
        self.note.setText(note)
        self.keep_button.setVisible(bool(self.replaced_key_id and are_managed))

    def _describe_key_store(self, preferred: Store) -> str:
        if self._key_store != "file":
            return _("Keys are stored in the system keyring.") if self._key_store else ""
        if preferred == "file":
            return _("Keys are stored in a file that only you can read.")
        return _(
            "No system keyring is available, so keys are stored in a file that only you can read."
        )

    async def _load_key_store_info(self) -> None:
        await self._store.wait_for_first_paint()
        settings = self._store.api.settings
        # An unavailable keyring is reported by the next save that needs it.
        with suppress(SearchdeckError):
            self._key_store = await asyncio.to_thread(settings.get_store_for_new_keys)
            self._update_labels()
            if self.key_list.rows:
                suffixes = await asyncio.to_thread(settings.get_key_suffixes, self._provider.id)
                self.key_list.show_suffixes(suffixes)
                if self.key_list.rows.keys() - suffixes.keys():
                    # Only reading the keyring reveals that a key is missing from it.
                    self._store.schedule_reload()

    def _save_label(self, key_id: str, label: str) -> None:
        store = self._store
        store.start_task(
            store.apply_change(store.api.settings.label_key, self._provider.id, key_id, label)
        )

    def _confirm_removal(self, key_id: str) -> None:
        key_row = self.key_list.rows[key_id]
        question = _("Remove “{name}” from {provider}?").format(
            name=f"{key_row.name} {key_row.suffix_label.text()}".strip(),
            provider=_(self._provider.name),
        )

        def remove() -> None:
            self._store.start_task(self._remove_keys(key_id))

        show_confirmation(self, question, {_("Remove"): remove}, _("Keep"))


class SignInSection(CredentialSection):
    """Signs in to an account in the browser, instead of taking API keys."""

    @override
    def _build(self) -> None:
        self._sign_in_task: asyncio.Task[None] | None = None
        self._state: ProviderState | None = None
        self.sign_in_button = Button(_("Sign in"), self._start_or_cancel)
        self.sign_out_button = Button(_("Sign out"), self._sign_out)
        self.url_field = QLineEdit(readOnly=True)
        self.url_field.setAccessibleName(_("Sign-in URL"))
        copy = Button(_("Copy"), lambda: QApplication.clipboard().setText(self.url_field.text()))
        hint = Label(
            _("Finish signing in with your browser. If it did not open, go to this URL:"), wrap=True
        )
        self._url_row = wrap_layout(make_column(hint, make_row(self.url_field, copy)))
        self.note = Label("", "muted", wrap=True)
        buttons = make_row(self.sign_in_button, self.sign_out_button, self._test_button, STRETCH)
        self.setLayout(make_column(buttons, self._url_row, self.note))
        self._url_row.hide()

    @property
    @override
    def initial_focus_widget(self) -> QWidget:
        return self._test_button if self.sign_in_button.isHidden() else self.sign_in_button

    @override
    def show_overview(self, overview: Overview, *, needs_key: bool) -> None:
        self._state = state = overview.providers[self._provider.id]
        self._update_buttons()
        if state.setup_state is SetupState.QUOTA_ONLY and not self._status_message.has_failure:
            self.note.set_message(f"{state.setup_error} {state.key_description}", "warning")
        else:
            self.note.set_message(state.key_description, "muted")

    @override
    def prompt_for_setup(self, state: ProviderState) -> None:
        if state.keys:
            super().prompt_for_setup(state)
        else:
            self._status_message.show_warning(_("Sign in first."))

    @override
    def start_adding(self) -> None:
        if self._sign_in_task is None:
            self._start_or_cancel()
        super().start_adding()

    def _update_buttons(self) -> None:
        if (state := self._state) is None:
            return
        is_managed = state.keys is not None and state.keys.source in MANAGED_KEY_SOURCES
        is_signed_in = state.keys is not None and state.setup_state is not SetupState.SIGNED_OUT
        label = _("Switch account") if is_signed_in else _("Sign in")
        self.sign_in_button.setText(_("Cancel sign-in") if self._sign_in_task else label)
        # A token that an older plugin holds cannot be removed here, only overridden by a new
        # sign-in.
        self.sign_in_button.setVisible(
            bool(self._sign_in_task) or not (is_signed_in and is_managed)
        )
        self.sign_out_button.setVisible(is_managed)

    def _start_or_cancel(self) -> None:
        if self._sign_in_task:
            self._sign_in_task.cancel()
            self._status_message.set_message(_("Sign-in canceled."), "muted")
        else:
            self._sign_in_task = self._store.start_task(
                self._sign_in(), self._status_message.show_error
            )
            self._sign_in_task.add_done_callback(self._handle_sign_in_done)
            self._update_buttons()

    async def _sign_in(self) -> None:
        self._status_message.set_message(_("Starting sign-in…"), "muted")
        sign_in_session = await (await self._store.get_calls()).start_sign_in(self._provider.id)
        self.url_field.setText(sign_in_session.url)
        self.url_field.home(False)
        self._url_row.show()
        self._status_message.set_message(None)
        await sign_in_session.wait_for_completion()
        await self._store.reload()
        self._status_message.show_success(_("Signed in."))
        self._status_message.show_action(_("Test and use"), self.use_requested.emit)
        # When its button goes, the focus would pass to Sign out.
        if self.window().focusWidget() is self.sign_in_button:
            self._status_message.action_button.setFocus()
        self._store.start_task(self._read_quota())

    async def _read_quota(self) -> None:
        calls = await self._store.get_calls()
        await calls.refresh_quotas(self._provider.id, in_background=False)

    def _handle_sign_in_done(self, _task: object) -> None:
        self._sign_in_task = None
        self._url_row.hide()
        self._update_buttons()

    def _sign_out(self) -> None:
        if self._sign_in_task:
            self._sign_in_task.cancel()
        self._store.start_task(self._remove_keys())
