"""Drives the real window with mouse and keyboard events."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakKeyDictionary

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QMessageBox, QSystemTrayIcon

from searchdeck_gui.controller import AppController
from searchdeck_gui.store import AppStore
from tests.support.waiting import wait_until

_executors_by_loop = WeakKeyDictionary()


def _replace_executor(loop):
    """Give `loop` a new default executor, and return the previous one, which its windows shared."""
    previous, _executors_by_loop[loop] = _executors_by_loop.get(loop), ThreadPoolExecutor()
    loop.set_default_executor(_executors_by_loop[loop])
    return previous


class GuiDriver:
    """Opens the window and tray, and operates them as a user would."""

    def __init__(self, api, loop, app, events, *, show_first_run=False):
        """`events` is pytest-qt's `qtbot`, or `QTest`."""
        self._events = events
        if loop not in _executors_by_loop:
            _replace_executor(loop)
        self.store = AppStore(api, loop, app)
        self.controller = AppController(app, self.store)
        if not show_first_run and self.window.overlay_page:
            self.window.show_tab("providers")
            self.window.providers_page.sidebar.route_list.setFocus()
        self.controller.show_window()

    async def close_app(self):
        await self.store.close()
        # Wait for the threads, as Quit does: one that is still reading would reopen the ledger
        # after the API has closed it.
        await asyncio.to_thread(_replace_executor(asyncio.get_running_loop()).shutdown)
        self.tray.dispose()
        self.window.dispose()
        self.store.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    @property
    def window(self):
        return self.controller.window

    @property
    def tray(self):
        return self.controller.tray

    @property
    def card(self):
        return self.window.providers_page.cards[self.window.providers_page.sidebar.selected_id]

    def intercept_quit(self):
        """Prevent the app from quitting, and return a list that gains an item at each attempt."""
        quits = []
        self.store.finished.disconnect()
        self.store.finished.connect(lambda: quits.append(True))
        return quits

    def get_provider_row(self, provider_id):
        return next(
            row
            for row in self.window.providers_page.sidebar.route_list.rows
            if row.id == provider_id
        )

    def click(self, button):
        assert button.isVisible()
        assert button.isEnabled()
        label_start = button.rect().center()
        label_start.setX(8)
        self._events.mouseClick(button, Qt.MouseButton.LeftButton, pos=label_start)

    def click_row(self, provider_id, *, on_radio=False, on_action=False, twice=False):
        """Click the row of `provider_id` and return its card.

        A provider that is not listed is first added with Add provider.
        """
        view = self.window.providers_page.sidebar.route_list
        if provider_id not in {row.id for row in view.rows}:
            self.click(self.window.providers_page.sidebar.add_button)
            self.choose_provider(provider_id)
        index = view.find_index(provider_id)
        view.scrollTo(index)
        zones = view.get_row_geometry(index)
        zone = zones.radio if on_radio else zones.action if on_action else zones.text
        point = zone.center().toPoint()
        self._events.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point)
        if twice:
            self._events.mouseDClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point)
        return self.card

    def choose_provider(self, provider_id):
        dialog = self.window.providers_page.add_dialog
        self._events.keyClicks(dialog.search, provider_id)
        self.press(dialog.search, Qt.Key.Key_Return)
        self.window.activateWindow()

    def drag_row(self, provider_id, point, *, drop=True):
        view = self.window.providers_page.sidebar.route_list
        start = view.get_row_geometry(view.find_index(provider_id)).handle.center().toPoint()
        self._events.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=start)
        self.hover(view.viewport(), point, Qt.MouseButton.LeftButton)
        if drop:
            self._events.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=point)

    def click_dialog_button(self, label):
        """Click the button `label` in the open message box, and return the box's text."""
        (box,) = (child for child in self.window.findChildren(QMessageBox) if child.isVisible())
        question = box.text()
        self.click(next(button for button in box.buttons() if button.text() == label))
        return question

    def hover(self, widget, point, held=Qt.MouseButton.NoButton):
        # QTest.mouseMove spins the event loop, which loses the asyncio tasks that it steps.
        no_button = Qt.MouseButton.NoButton
        move = QMouseEvent(
            QEvent.Type.MouseMove,
            point,
            widget.mapToGlobal(point),
            no_button,
            held,
            Qt.KeyboardModifier.NoModifier,
        )
        QApplication.sendEvent(widget, move)

    def press(self, widget, key, modifier=Qt.KeyboardModifier.NoModifier):
        self._events.keyClick(widget, key, modifier)

    def paste(self, field, text):
        assert field.isVisible()
        assert field.isEnabled()
        QApplication.clipboard().setText(text)
        field.selectAll()
        self._events.keyClick(field, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)

    def set_option(self, name, text):
        if self.card.advanced.isHidden():
            self.click(self.card.advanced_button)
        self.paste(self.card.editors.by_name[name].widget, text)

    async def wait_for_text(self, label, text):
        try:
            await wait_until(lambda: label.isVisible() and text in label.text())
        except AssertionError:
            raise AssertionError(f"waited for {text!r}, saw {label.text()!r}") from None


def open_panel(driver):
    driver.window.hide()
    driver.tray.activated.emit(QSystemTrayIcon.ActivationReason.Trigger)
    assert driver.tray.panel.isVisible()
    return driver.tray.panel
