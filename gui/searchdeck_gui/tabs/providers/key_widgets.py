"""The API key input field and the list of a provider's saved keys."""

from collections.abc import Mapping
from datetime import datetime

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from searchdeck.api import (
    MAX_LABEL_LENGTH,
    SEPARATOR,
    CredentialSource,
    KeyState,
    ProviderState,
    formatting,
)
from searchdeck.errors import Cause
from searchdeck.i18n import _
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Divider,
    Label,
    Tone,
    make_column,
    make_row,
    set_tab_order,
)

MANAGED_KEY_SOURCES = {CredentialSource.KEYRING, CredentialSource.FILE}
_KEY_REPLACEMENT_CAUSES = {Cause.BAD_KEY, Cause.ACCOUNT, Cause.KEY_UNREADABLE, Cause.SIGNED_OUT}


class KeyRow(QWidget):
    """One key's label, suffix and state, with Test, Replace and Remove buttons."""

    def __init__(self, key_id: str, owner: KeyList) -> None:
        super().__init__()
        self.label = QLineEdit(maxLength=MAX_LABEL_LENGTH)
        self.label.setObjectName("keyLabel")
        self.label.setFixedWidth(self.fontMetrics().horizontalAdvance("x" * 12) + 16)
        self.label.editingFinished.connect(lambda: self._handle_label_edited(key_id, owner))
        self.suffix_label = Label("", "muted")
        self.suffix_label.setMinimumWidth(self.fontMetrics().horizontalAdvance("…wwww"))
        self.state = Label(wrap=True)
        self.test_button = Button(_("Test"), lambda: owner.test_requested.emit(key_id), "small")
        self.replace_button = Button(
            _("Replace"), lambda: owner.replacement_requested.emit(key_id), "small"
        )
        self.remove_button = Button(
            _("Remove"), lambda: owner.removal_requested.emit(key_id), "small"
        )
        self._buttons = (self.test_button, self.replace_button, self.remove_button)
        line = make_row(self.label, self.suffix_label, self.state, *self._buttons, spacing=6)
        line.setStretchFactor(self.state, 1)
        self.setLayout(make_column(line, Divider(), spacing=7))

    @property
    def name(self) -> str:
        return self.label.text() or self.label.placeholderText()

    def show_name(self, label: str, number: int) -> None:
        self.label.setPlaceholderText(_("Key {number}").format(number=number))
        if not self.label.isModified() and label != self.label.text():
            self.label.setText(label)
            self.label.home(False)
        named = _("{provider}: {detail}")
        self.label.setAccessibleName(named.format(provider=self.name, detail=_("Label")))
        for button in self._buttons:
            button.setAccessibleName(named.format(provider=self.name, detail=button.text()))

    def _handle_label_edited(self, key_id: str, owner: KeyList) -> None:
        if self.label.isModified():
            self.label.setModified(False)
            owner.label_changed.emit(key_id, self.label.text())


class KeyList(QWidget):
    """A `KeyRow` for each of a provider's keys."""

    test_requested = Signal(str)
    replacement_requested = Signal(str)
    removal_requested = Signal(str)
    label_changed = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, KeyRow] = {}
        self._column = make_column(spacing=7)
        self.setLayout(self._column)

    def show_keys(self, state: ProviderState, now: datetime, *, needs_key: bool) -> None:
        keys = state.keys.keys if state.keys else ()
        are_managed = state.keys is not None and state.keys.source in MANAGED_KEY_SOURCES
        self.setVisible(bool(keys))
        if list(self.rows) != [key.id for key in keys]:
            self._rebuild([key.id for key in keys])
        states = {key_state.id: key_state for key_state in state.usage.keys}
        for number, key in enumerate(keys, start=1):
            key_row = self.rows[key.id]
            key_row.show_name(key.label, number)
            key_row.state.set_message(*_format_key_state(states.get(key.id), now))
            key_row.label.setReadOnly(not are_managed)
            key_row.remove_button.setVisible(are_managed)
            key_row.test_button.setEnabled(needs_key)
            key_row.replace_button.setEnabled(needs_key)

    def show_suffixes(self, suffixes: Mapping[str, str]) -> None:
        for key_id, key_row in self.rows.items():
            key_row.suffix_label.setText(f"…{suffixes[key_id]}" if suffixes.get(key_id) else "")

    def _rebuild(self, ids: list[str]) -> None:
        for old in self.rows.values():
            old.hide()
            old.deleteLater()
        self.rows = {key_id: KeyRow(key_id, self) for key_id in ids}
        for added in self.rows.values():
            self._column.addWidget(added)
        if self.isVisible():
            set_tab_order(self.window())


def _format_key_state(key: KeyState | None, now: datetime) -> tuple[str, Tone]:
    if key is None:
        return _("Not in use"), "muted"
    quota_texts = [formatting.format_brief_quota(key.quota)] if key.quota else []
    if key.unavailable_reason is None and not key.is_verified:
        return SEPARATOR.join([_("Not tested yet"), *quota_texts]), "muted"
    if key.unavailable_reason is None:
        return SEPARATOR.join([f"✓ {_('Ready')}", *quota_texts]), "good"
    if key.unavailable_reason.cause in _KEY_REPLACEMENT_CAUSES:
        return f"✕ {key.unavailable_reason.label}", "bad"
    if key.unavailable_reason.cause is Cause.SPENT and key.quota and key.quota.resets_at:
        return formatting.append_reset_time(_("Quota used up"), key.quota.resets_at, now), "warning"
    return SEPARATOR.join([key.unavailable_reason.label, *quota_texts]), "warning"


class KeyField(QLineEdit):
    """A masked input with a Show button.

    It holds only typed text: a saved key is never loaded into it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(_("API key"))
        self.reveal_button = Button(_("Show"), self._toggle_revealed, "link")
        layout = make_row(STRETCH, self.reveal_button)
        layout.setContentsMargins(0, 0, 12, 0)
        self.setLayout(layout)
        self.setTextMargins(0, 0, self.reveal_button.sizeHint().width() + 8, 0)
        self.textChanged.connect(self._handle_text_changed)
        self._handle_text_changed("")

    def _handle_text_changed(self, text: str) -> None:
        self.reveal_button.setEnabled(bool(text))
        if not text:
            self._set_revealed(False)

    def _toggle_revealed(self) -> None:
        self._set_revealed(self.echoMode() == QLineEdit.EchoMode.Password)

    def _set_revealed(self, revealed: bool) -> None:
        self.setEchoMode(QLineEdit.EchoMode.Normal if revealed else QLineEdit.EchoMode.Password)
        self.setInputMethodHints(self.inputMethodHints() | Qt.InputMethodHint.ImhSensitiveData)
        self.reveal_button.setText(_("Hide") if revealed else _("Show"))
