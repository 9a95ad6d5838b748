"""The call filters and the query retention selector."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QMenu, QWidget

from searchdeck.api import MAX_FILTER_LENGTH, CallFilter
from searchdeck.i18n import _, ngettext
from searchdeck.text import collapse_whitespace
from searchdeck_gui.widgets.basic import Button, Label, SegmentedControl, make_row
from searchdeck_gui.widgets.editors import ComboBox

_DEBOUNCE_MS = 150
_RETENTION_DAY_OPTIONS = (1, 7, 30, 90)


class FilterBar(QWidget):
    """Filters calls by text, outcome, provider and agent."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.text = QLineEdit(placeholderText=_("Filter"), maxLength=MAX_FILTER_LENGTH)
        self.text.setAccessibleName(_("Filter"))
        self.text.setMinimumWidth(90)
        self.text.setMaximumWidth(250)
        self.scope = SegmentedControl([_("All"), _("Problems")], lambda _index: self.changed.emit())
        self.provider = self._create_combo_box(_("Provider"), _("All providers"))
        self.agent = self._create_combo_box(_("Agent"), _("All agents"))
        self.setLayout(make_row(self.text, self.scope, self.provider, self.agent))
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self.changed)
        self.changed.connect(self._debounce_timer.stop)
        self.text.textEdited.connect(lambda: self._debounce_timer.start())
        self.setFocusProxy(self.text)

    @property
    def call_filter(self) -> CallFilter:
        return CallFilter(
            text=collapse_whitespace(self.text.text()),
            provider=self.provider.currentData(),
            caller=self.agent.currentData(),
            only_problems=self.scope.buttons[1].isChecked(),
        )

    def add_options(self, providers: Mapping[str, str], callers: Mapping[str, str]) -> None:
        """Add `providers` and `callers`, which map IDs to names.

        Existing options stay, so the selection never changes.
        """
        for combo_box, names in ((self.provider, providers), (self.agent, callers)):
            for id, name in names.items():
                if combo_box.findData(id) < 0:
                    combo_box.addItem(name, id)

    def clear(self) -> None:
        self.text.clear()
        self.scope.buttons[0].setChecked(True)
        self.provider.setCurrentIndex(0)
        self.agent.setCurrentIndex(0)
        self.changed.emit()

    def _create_combo_box(self, name: str, all_label: str) -> ComboBox:
        combo_box = ComboBox()
        combo_box.setAccessibleName(name)
        combo_box.addItem(all_label, None)
        # An MCP client supplies its own name, which can be of any length.
        combo_box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        combo_box.setMinimumWidth(combo_box.fontMetrics().horizontalAdvance(all_label) + 48)
        combo_box.view().setMinimumWidth(200)
        combo_box.activated.connect(lambda: self.changed.emit())
        return combo_box


class RetentionSelector(QWidget):
    """Shows how long queries are kept, with a menu to change it."""

    def __init__(self, on_select: Callable[[int], object]) -> None:
        super().__init__()
        self.label = Label("", "muted", scale=0.92)
        self.button = Button("", self.open_menu, "link")
        self.button.setAccessibleName(_("Change how long queries are kept"))
        self.menu = QMenu(self)
        self.menu.addAction(_("Queries are stored only on this computer")).setEnabled(False)
        self.menu.addSeparator()
        self.choices = {
            days: self.menu.addAction(_format_retention_option(days), partial(on_select, days))
            for days in (*_RETENTION_DAY_OPTIONS, 0)
        }
        self.setLayout(make_row(self.label, self.button))

    def show_days(self, days: int) -> None:
        template = ngettext(
            "Queries are kept for {count} day", "Queries are kept for {count} days", days
        )
        self.label.setText(template.format(count=days) if days else _("Queries are not kept"))
        self.button.setText(_("Change") if days else _("Keep queries…"))
        for option_days, action in self.choices.items():
            action.setCheckable(True)
            action.setChecked(option_days == days)

    def open_menu(self) -> None:
        self.menu.popup(self.button.mapToGlobal(self.button.rect().bottomLeft()))


def _format_retention_option(days: int) -> str:
    keep = ngettext("Keep for {count} day", "Keep for {count} days", days)
    return keep.format(count=days) if days else _("Disable and delete query history")
