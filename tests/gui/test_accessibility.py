"""Tests for contrast, color-independent icons and keyboard focus order."""

from itertools import combinations

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit

from searchdeck_gui.tray.icon import IconState, IconViewModel
from searchdeck_gui.widgets import theme
from searchdeck_gui.window.tab_bar import TABS
from tests.support.waiting import wait_until


def compute_contrast_ratio(*pair):
    def compute_luminance(color):
        linear_channels = [
            channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
            for channel in QColor(color).getRgbF()[:3]
        ]
        return (
            0.2126 * linear_channels[0]
            + 0.7152 * linear_channels[1]
            + 0.0722 * linear_channels[2]
            + 0.05
        )

    darker, lighter = sorted(map(compute_luminance, pair))
    return lighter / darker


@pytest.mark.parametrize("colors", [theme.LIGHT, theme.DARK], ids=["light", "dark"])
def test_text_contrast_meets_wcag_aa(colors):
    foregrounds = (
        colors.text,
        colors.muted,
        colors.accent,
        colors.good,
        colors.warning,
        colors.bad,
    )
    pairs = [
        (foreground, background)
        for foreground in foregrounds
        for background in (colors.window, colors.card, colors.accent_background)
    ]
    pairs += [
        ("white", colors.accent_fill),
        (colors.good, colors.good_background),
        (colors.muted, colors.track),
        (colors.warning, colors.warning_background),
        (colors.bad, colors.bad_background),
    ]
    pairs += [(colors.text, colors.bad_background), (colors.accent, colors.bad_background)]
    assert [pair for pair in pairs if compute_contrast_ratio(*pair) < 4.5] == []


def test_tray_icons_differ_without_color_at_smallest_size(qapp):
    degrees = {IconState.PLENTY: 60, IconState.LOW: 60, IconState.STALE: 60}
    icons = [
        IconViewModel(icon_state, degrees.get(icon_state, 0)).render_icon(as_template=True)
        for icon_state in IconState
    ]
    images = [icon.pixmap(16).toImage() for icon in icons]
    opaque_pixels = [
        {(x, y) for x in range(16) for y in range(16) if image.pixelColor(x, y).alpha() > 127}
        for image in images
    ]
    assert all(icon.isMask() for icon in icons)
    assert min(len(first ^ second) for first, second in combinations(opaque_pixels, 2)) >= 4


async def test_tab_key_visits_controls_in_reading_order(open_window, baidu):
    driver = open_window()
    window = driver.window
    await wait_until(window.providers_page.sidebar.route_list.hasFocus)
    driver.press(window.providers_page.sidebar.route_list, Qt.Key.Key_B)
    card = driver.card
    assert card.title.text() == "Baidu"
    driver.paste(card.credential.field, "typed")
    window.providers_page.sidebar.route_list.setFocus()
    visited = []
    for _ in range(40):
        driver.press(QApplication.focusWidget(), Qt.Key.Key_Tab)
        visited.append(QApplication.focusWidget())
    expected = [
        card.key_link,
        card.credential.field,
        card.test_button,
        card.use_button,
        window.providers_page.usage_panel.history.chart,
        window.header.settings_button,
    ]
    assert [widget for widget in dict.fromkeys(visited) if widget in expected] == expected
    assert all(
        widget.accessibleName()
        for widget_type in (QLineEdit, QComboBox)
        for widget in window.findChildren(widget_type)
    )
    assert (
        window.providers_page.sidebar.route_list.find_index("baidu").data(
            Qt.ItemDataRole.AccessibleTextRole
        )
        == "Baidu, 50 of 50 left (local count)"
    )


async def test_tab_key_reaches_header_from_every_page(open_window, tavily):
    driver = open_window()
    await wait_until(driver.window.isActiveWindow)
    for name in TABS:
        driver.window.focus_tab(name)
        visited = []
        for _ in range(60):
            driver.press(QApplication.focusWidget(), Qt.Key.Key_Tab)
            visited.append(QApplication.focusWidget())
        assert driver.window.header.settings_button in visited, name
