"""Builds input widgets from declared fields, and tracks edited values separately from
saved ones.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, override

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from searchdeck.api import Field, Value, format_value
from searchdeck.errors import InvalidInput
from searchdeck.i18n import _, join_names
from searchdeck_gui.widgets.basic import Divider, Label, make_column, make_row, wrap_layout


class ComboBox(QComboBox):
    """A combo box that ignores the mouse wheel."""

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling the page past it must not change a setting.
        event.ignore()


class FieldEditor:
    """The input widget and the saved value of one settings field."""

    def __init__(self, field: Field, on_edit: Callable[[], object]) -> None:
        self.field = field
        self.saved_value: Value = field.default
        self._choices: dict[str, str] = {}
        # Cached, because a form reads every field many times on each change.
        self._parse_value = lru_cache(maxsize=1)(partial(_parse_value, field))
        self.widget: QCheckBox | QComboBox | QLineEdit
        if field.type is bool:
            self.widget = QCheckBox(_(field.label))
            self.widget.clicked.connect(lambda: on_edit())
        elif field.choices or field.dynamic_choices:
            self.widget = ComboBox()
            for label, choice in zip(field.choice_labels, field.choices, strict=True):
                self.widget.addItem(_(label), choice)
            self.widget.activated.connect(lambda: on_edit())
        else:
            self.widget = QLineEdit(placeholderText=format_value(field.default))
            self.widget.textEdited.connect(lambda: on_edit())
        self.widget.setAccessibleName(_(field.label))
        self.widget.setAccessibleDescription(_(field.explanation))
        self.revert()

    @property
    def value(self) -> object:
        """The parsed value, or the raw text if it is invalid. Empty text means the default."""
        if isinstance(self.widget, QCheckBox):
            return self.widget.isChecked()
        text = (
            self.widget.currentData() if isinstance(self.widget, QComboBox) else self.widget.text()
        )
        return self._parse_value(text)

    @property
    def is_edited(self) -> bool:
        return self.value != self.saved_value

    def revert(self) -> None:
        self.set_value(self.saved_value)

    def set_choices(self, choices: dict[str, str], *, reset: bool) -> None:
        """Replace the choices.

        Unless `reset` is true, a selected value that is missing from `choices` stays, marked as
        gone.
        """
        assert isinstance(self.widget, QComboBox)
        value = self.widget.currentData()
        if reset or (not value and "" not in choices):
            value = next(iter(choices), "")
        if value not in choices:
            choices = choices | {value: _("{name} (missing)").format(name=value) if value else ""}
        if choices != self._choices or self.widget.count() != len(choices):
            self._choices = choices
            self.widget.clear()
            for choice, label in choices.items():
                self.widget.addItem(label, choice)
        self.set_value(value)

    def set_value(self, value: Value) -> None:
        if isinstance(self.widget, QCheckBox):
            self.widget.setChecked(bool(value))
        elif isinstance(self.widget, QComboBox):
            if self.widget.findData(value) < 0:
                self.widget.addItem(format_value(value), value)
            self.widget.setCurrentIndex(self.widget.findData(value))
        else:
            self.widget.setText(format_value(value))


def _parse_value(field: Field, text: str) -> object:
    with suppress(InvalidInput):
        return field.parse(text, "") if text.strip() else field.default
    return text


class EditorGroup(QObject):
    """The editors of one form, by field name."""

    edited = Signal(str)
    submitted = Signal()
    """Enter was pressed in a field."""

    def __init__(self, fields: Mapping[str, Field], parent: QObject) -> None:
        super().__init__(parent)
        self._form_rows: dict[str, tuple[QFormLayout, int]] = {}
        self.by_name = {
            name: FieldEditor(field, partial(self.edited.emit, name))
            for name, field in fields.items()
        }
        for editor in self.by_name.values():
            if isinstance(editor.widget, QLineEdit):
                editor.widget.returnPressed.connect(self.submitted)

    def build_form(
        self, predicate: Callable[[Field], bool], get_heading: Callable[[Field], str] | None = None
    ) -> QWidget:
        """Return a form of the fields that match `predicate`.

        A heading precedes each run of fields for which `get_heading` returns the same text.
        """
        form, heading = QFormLayout(), None
        form.setContentsMargins(0, 0, 0, 0)
        form.setHorizontalSpacing(16)
        form.setVerticalSpacing(10)
        for name, editor in self.by_name.items():
            if predicate(field := editor.field):
                if get_heading and get_heading(field) != heading:
                    heading = get_heading(field)
                    form.addRow(make_column(Divider(), Label(heading, scale=1.08, bold=True)))
                self._form_rows[name] = form, form.rowCount()
                note = Label(_(field.explanation), "muted", scale=0.92, wrap=True)
                if isinstance(editor.widget, QCheckBox):
                    form.addRow(
                        make_column(editor.widget, make_row(24, note, spacing=0), spacing=1)
                    )
                else:
                    label = Label(_(field.label))
                    label.setAlignment(Qt.AlignmentFlag.AlignTop)
                    label.setContentsMargins(0, 7, 0, 0)
                    form.addRow(
                        label,
                        make_column(
                            editor.widget, *([note] if field.explanation else []), spacing=2
                        ),
                    )
        box = wrap_layout(form)
        if form.isEmpty():
            box.hide()
        return box

    def update_choices(
        self, options: Callable[[], Any], environment: object, edited: str | None = None
    ) -> None:
        """Update the choices that depend on other options, after `edited` has changed."""
        reset_names = {edited}
        for name, editor in self.by_name.items():
            if offer := editor.field.dynamic_choices:
                reset = offer.depends_on is not None and offer.depends_on in reset_names
                reset_names |= {name} if reset else set()
                choices = offer.get_choices(options(), environment)
                if name in self._form_rows:
                    form, row_index = self._form_rows[name]
                    form.setRowVisible(row_index, choices is not None)
                if choices is not None or reset:
                    editor.set_choices(choices or {}, reset=reset)

    def get_changes(self) -> dict[str, object]:
        return {name: editor.value for name, editor in self.by_name.items() if editor.is_edited}

    def require_valid(self) -> None:
        """Raise `InvalidInput` with the field's label, before the core would raise it with the
        dotted name.
        """
        for editor in self.by_name.values():
            editor.field.parse(editor.value, f"“{_(editor.field.label)}”")

    def sync_saved_values(self, get_saved_value: Callable[[str], Value]) -> list[str]:
        """Load saved values and keep edits.

        Return the labels of edited fields whose saved value changed.
        """
        conflicts = []
        for name, editor in self.by_name.items():
            if (value := get_saved_value(name)) != editor.saved_value:
                was_edited, editor.saved_value = editor.is_edited, value
                if not was_edited:
                    editor.revert()
                elif editor.is_edited:
                    conflicts.append(_(editor.field.label))
        return conflicts

    def revert(self) -> None:
        for editor in self.by_name.values():
            editor.revert()


def format_conflict_notice(labels: list[str]) -> str:
    notice = _(
        "Changed by another process while you were editing: {names}. Saving overwrites those"
        " changes."
    )
    return notice.format(names=join_names(labels))
