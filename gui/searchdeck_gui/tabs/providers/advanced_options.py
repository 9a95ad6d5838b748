"""A provider form's "Limits and options": the order, groups and layout of its fields."""

from enum import Enum

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from searchdeck.api import Field, Provider, get_fields
from searchdeck.i18n import N_, _
from searchdeck_gui.widgets.basic import Button, make_column, set_tab_order
from searchdeck_gui.widgets.editors import EditorGroup

# Laying them out with the form, or on the click that opens them, would cause a visible delay.
_DEFERRED_LAYOUT_MS = 400


class OptionGroup(Enum):
    """A group of advanced options. The value is its heading."""

    LIMITS = N_("Limits and cost")
    RESULTS = N_("Results")
    CONNECTION = N_("Connection")


_OPTION_NAMES = {
    OptionGroup.LIMITS: (
        "daily_cap",
        "monthly_cap",
        "reserve_percent",
        "daily_allowance",
        "overage",
        "price",
        "separate_accounts",
        "plan_keys",
    ),
    OptionGroup.RESULTS: ("max_results",),
    OptionGroup.CONNECTION: (
        "base_url",
        "proxy",
        "timeout_seconds",
        "requests_per_second",
        "api_key_env",
        "token_path",
    ),
}


def _get_group(field: Field) -> OptionGroup:
    """Return the group of `field`. A name that `_OPTION_NAMES` does not list is in Results."""
    groups = (group for group, names in _OPTION_NAMES.items() if field.name in names)
    return next(groups, OptionGroup.RESULTS)


def _get_sort_key(field: Field) -> tuple[int, int]:
    if not field.advanced:
        return -1, 0
    names = _OPTION_NAMES[group := _get_group(field)]
    return list(OptionGroup).index(group), (*names, field.name).index(field.name)


def create_editors(provider: Provider, parent: QWidget) -> EditorGroup:
    """Return the editors of `provider`: its basic options, then the advanced ones by group."""
    fields = sorted(get_fields(provider.options).values(), key=_get_sort_key)
    return EditorGroup({field.name: field for field in fields}, parent)


class AdvancedOptions(QWidget):
    """The collapsible limits and advanced options. They are laid out after the form is painted."""

    def __init__(self, editors: EditorGroup) -> None:
        super().__init__()
        self._editors = editors
        self.button = Button("", lambda: self.set_open(self.isHidden()), "link")
        self.button.setAccessibleName(_("Limits and options"))
        self.set_open(False)
        QTimer.singleShot(_DEFERRED_LAYOUT_MS, self, self._build_layout)

    def set_open(self, is_open: bool) -> None:
        if is_open:
            self._build_layout()
        self.setVisible(is_open)
        self.button.setText(_("Limits and options") + (" ▴" if is_open else " ▸"))

    def _build_layout(self) -> None:
        if self.layout() is None:
            fields = self._editors.build_form(
                lambda field: field.advanced, lambda field: _(_get_group(field).value)
            )
            self.setLayout(make_column(fields))
            self.ensurePolished()
            set_tab_order(self.parentWidget() or self)
