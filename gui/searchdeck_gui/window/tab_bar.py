"""The tab registry, the tab bar and the lazily built pages."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QFrame, QWidget

from searchdeck.i18n import N_, _
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.base import TabPage
from searchdeck_gui.widgets.basic import STRETCH, Button, make_column, make_row, set_tab_order


class Tab(NamedTuple):
    """A tab's title and the import path of its page class."""

    title: str
    page: str
    """The import path of the page class, resolved lazily. It takes the store."""


TABS = {
    "providers": Tab(
        title=N_("Providers"), page="searchdeck_gui.tabs.providers.page:ProvidersPage"
    ),
    "activity": Tab(title=N_("Activity"), page="searchdeck_gui.tabs.activity.page:ActivityPage"),
    "compare": Tab(title=N_("Compare"), page="searchdeck_gui.tabs.compare.page:ComparePage"),
    "agents": Tab(title=N_("Agents"), page="searchdeck_gui.tabs.agents.page:AgentsPage"),
}


class TabBar(QFrame):
    """The row of tab buttons, with the About link."""

    tab_selected = Signal(str)
    about_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("header")
        self.buttons = {
            name: Button(_(tab.title), partial(self.tab_selected.emit, name), "page")
            for name, tab in TABS.items()
        }
        group = QButtonGroup(self)
        for button in self.buttons.values():
            button.setCheckable(True)
            group.addButton(button)
        self.about_button = Button(_("About and shortcuts"), self.about_requested.emit, "link")
        layout = make_row(*self.buttons.values(), STRETCH, self.about_button, spacing=22)
        layout.setContentsMargins(20, 0, 20, 0)
        self.setLayout(layout)


class PageStack(QWidget):
    """Shows one page at a time, and builds each on first use."""

    def __init__(self, page_factory: Callable[[Callable[[AppStore], TabPage]], QWidget]) -> None:
        super().__init__()
        self._page_factory = page_factory
        self._column = make_column()
        self.setLayout(self._column)
        self.first_controls: dict[str, QWidget | None] = {}
        self.built_pages: dict[str, QWidget] = {}

    def get_page(self, name: str) -> QWidget:
        if name not in self.built_pages:
            self.built_pages[name] = self._page_factory(resolve_name(TABS[name].page))
            self.built_pages[name].hide()
            self.first_controls[name] = _take_first_control(self.built_pages[name])
            self._column.addWidget(self.built_pages[name])
            set_tab_order(self.built_pages[name])
        return self.built_pages[name]

    def show_page(self, name: str) -> QWidget:
        current_page = self.get_page(name)
        for page in self.built_pages.values():
            if page is not current_page:
                page.hide()
        current_page.show()
        return current_page


def _take_first_control(container: QWidget) -> QWidget | None:
    """Return the end of the focus proxy chain of `container`, and clear the proxies, which would
    keep Tab from reaching the header.
    """
    if (proxy := container.focusProxy()) is None:
        return None
    container.setFocusProxy(None)  # type: ignore[arg-type]
    return _take_first_control(proxy) or proxy
