"""The check boxes that turn off an agent's built-in search and pre-approve Searchdeck's tools."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from searchdeck.api import AgentState, AgentStatus, Switch
from searchdeck.i18n import N_, _
from searchdeck_gui.widgets.basic import STRETCH, make_row

_LABELS = {
    Switch.EXCLUSIVE: N_("Turn off built-in search"),
    Switch.APPROVE: N_("Pre-approve Searchdeck's tools"),
}


class SwitchRow(QWidget):
    """Shows the saved switches. A click only calls `on_request` with the requested changes."""

    def __init__(self, on_request: Callable[[dict[Switch, bool]], object]) -> None:
        super().__init__()
        self._on_request = on_request
        self.checkboxes = {switch: QCheckBox(_(label)) for switch, label in _LABELS.items()}
        for switch, checkbox in self.checkboxes.items():
            checkbox.clicked.connect(partial(self._handle_click, switch))
        self.setLayout(make_row(*self.checkboxes.values(), STRETCH, spacing=18))

    def show_status(self, status: AgentStatus) -> None:
        for switch, checkbox in self.checkboxes.items():
            checkbox.setChecked(switch in status.switches)
            checkbox.setAccessibleDescription(status.name)
        # DSH has no switches: Searchdeck already serves its built-in tools.
        is_editable = status.has_entry or status.state is AgentState.FOUND
        self.setVisible(is_editable and not status.has_default_provider)

    def _handle_click(self, switch: Switch, *_signal_arguments: object) -> None:
        checkbox = self.checkboxes[switch]
        is_on = checkbox.isChecked()
        # The check mark follows the agent's files, which change only after the preview.
        checkbox.setChecked(not is_on)
        self._on_request({switch: is_on})
