"""The base class of the tab pages."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget


class TabPage(QWidget):
    """A tab's page. It requests actions outside the tab through these signals."""

    tab_requested = Signal(str)
    """Carries the name of the tab to show."""
    primary_requested = Signal(str, str)
    """Carries the id of a provider and the `Kind` for which it should become primary."""
    comparison_requested = Signal(object)
    """Carries the `CallRecord` to load in the Compare tab."""
    doctor_requested = Signal()
