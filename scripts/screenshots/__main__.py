"""Saves a screenshot of every screen, in both themes and languages.

Usage: python -m scripts.screenshots OUTPUT_DIRECTORY [NAME...]

Each module in `screens` defines `async def capture_screens(session)`. NAME selects a module; the
default is all of them.
"""

import asyncio
import os
import sys
import tempfile
from contextlib import closing
from importlib import import_module
from itertools import product
from pathlib import Path

from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from searchdeck.api import CoreApi
from searchdeck_gui.app import create_event_loop
from searchdeck_gui.tray.icon import IconState, IconViewModel
from searchdeck_gui.widgets import theme
from tests.support.drivers.gui import GuiDriver
from tests.support.sandbox import enter_sandbox, start_fake_services

SCREENS_DIRECTORY = Path(__file__).parent / "screens"


class ScreenshotSession:
    """A window in a temporary home directory, with all fake services running."""

    def __init__(self, driver, services, home, format_path):
        self.driver, self.window, self.api = driver, driver.window, driver.store.api
        self.services, self.dsh_home, self.format_path = services, home / ".dsh", format_path

    async def capture(self, name, widget=None):
        for scheme, colors in (("dark", theme.DARK), ("light", theme.LIGHT)):
            await self.driver.store.reload()
            theme.apply_theme(QApplication.instance(), colors)
            await asyncio.sleep(0.15)
            (widget or self.window).grab().save(self.format_path(f"{name}-{scheme}"))

    async def run_module(self, name):
        """Capture the screens of the module `name`, then close the window, also on an exception."""
        try:
            await import_module(f"scripts.screenshots.screens.{name}").capture_screens(self)
        finally:
            await self.driver.close_app()

    async def run_provider_test(self, expected_text):
        self.driver.click(self.driver.card.test_button)
        await self.driver.wait_for_text(self.driver.card.status_message, expected_text)


def save_tray_icons(path):
    sheet = QImage(len(IconState) * 150, 240, QImage.Format.Format_RGB32)
    with QPainter(sheet) as painter:
        for row, (background, as_template) in enumerate(
            (("#f3f3f3", False), ("#111", False), ("#ddd", True))
        ):
            painter.fillRect(0, row * 80, sheet.width(), 80, QColor(background))
            for column, state in enumerate(IconState):
                degrees = {IconState.PLENTY: 240, IconState.LOW: 50, IconState.STALE: 240}.get(
                    state, 0
                )
                icon = IconViewModel(state, degrees).render_icon(as_template=as_template)
                for left, size in ((4, 16), (26, 32), (66, 64)):
                    icon.paint(painter, column * 150 + left, row * 80 + 8, size, size)
    sheet.save(str(path))


def main(output_directory, names):
    output_directory.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app = QApplication([])
    app.setStyle("Fusion")
    app.setQuitOnLastWindowClosed(False)
    save_tray_icons(output_directory / "tray-icons.png")
    with asyncio.Runner(loop_factory=lambda: create_event_loop(app)) as runner:
        for name, language in product(names, ("en", "zh")):
            with (
                tempfile.TemporaryDirectory() as temp_directory,
                enter_sandbox(Path(temp_directory)) as home,
                closing(CoreApi()) as api,
                start_fake_services(api) as services,
            ):
                api.settings.configure({"desktop.language": language})
                api.apply_language()
                driver = GuiDriver(api, runner.get_loop(), app, QTest)
                session = ScreenshotSession(
                    driver, services, home, f"{output_directory}/{{}}-{language}.png".format
                )
                runner.run(session.run_module(name))


if __name__ == "__main__":
    main(
        Path(sys.argv[1]),
        sys.argv[2:] or sorted(path.stem for path in SCREENS_DIRECTORY.glob("*.py")),
    )
