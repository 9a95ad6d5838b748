"""The checklist of providers to compare."""

from collections.abc import Iterable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from searchdeck.api import Overview
from searchdeck.results import Kind

_COLUMN_COUNT = 6


class ProviderChecklist(QWidget):
    """A checkbox for each ready provider. Only those on the route are checked by default."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.checkboxes: dict[str, QCheckBox] = {}
        self._overrides: dict[str, bool] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(18)

    @property
    def checked_ids(self) -> list[str]:
        return [id for id, box in self.checkboxes.items() if box.isChecked()]

    def update_providers(self, overview: Overview, kind: Kind) -> None:
        route = overview.settings.get_route(kind)
        ready = {
            state.provider.id: state.name
            for state in overview.list_capable_providers(kind)
            if state.is_ready and state.provider.service
        }
        if ready.keys() != self.checkboxes.keys():
            for box in self.checkboxes.values():
                self._grid.removeWidget(box)
                box.hide()
                box.deleteLater()
            ids = dict.fromkeys(id for id in (*route, *ready) if id in ready)
            self.checkboxes = {
                id: self._create_checkbox(id, ready[id], index) for index, id in enumerate(ids)
            }
        for id, box in self.checkboxes.items():
            box.setChecked(self._overrides.get(id, id in route))

    def check_providers(self, provider_ids: Iterable[str]) -> None:
        """Check `provider_ids`, and keep them checked if the route changes."""
        for id in self.checkboxes.keys() & provider_ids:
            self._overrides[id] = True
            self.checkboxes[id].setChecked(True)

    def _create_checkbox(self, provider_id: str, name: str, index: int) -> QCheckBox:
        def handle_click(is_checked: bool) -> None:
            self._overrides[provider_id] = is_checked
            self.changed.emit()

        box = QCheckBox(name)
        box.clicked.connect(lambda: handle_click(box.isChecked()))
        self._grid.addWidget(box, *divmod(index, _COLUMN_COUNT))
        return box
