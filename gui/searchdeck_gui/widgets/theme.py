"""The light and dark colors, and the style sheet built from them."""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

import searchdeck_resources


class Colors(NamedTuple):
    """The colors of one theme. The style sheet refers to these fields by name."""

    window: str
    card: str
    line: str
    border: str
    track: str
    text: str
    muted: str
    disabled: str
    accent: str
    accent_fill: str
    accent_background: str
    chart: str
    good: str
    good_background: str
    warning: str
    warning_background: str
    bad: str
    bad_background: str

    def get_foreground(self, tone: str) -> str:
        """Return the text color for `tone`."""
        return self.text if tone == "plain" else str(getattr(self, tone))

    def get_background(self, tone: str) -> str:
        """Return the background color for `tone`."""
        return str(getattr(self, f"{tone}_background", self.track))


LIGHT = Colors(
    window="#f3f5f9",
    card="#ffffff",
    line="#dfe3ea",
    border="#b9c1cf",
    track="#e3e7ee",
    text="#18202e",
    muted="#566176",
    disabled="#9aa3b2",
    accent="#2755d4",
    accent_fill="#2f5fe0",
    accent_background="#e6edfe",
    chart="#a6bbf3",
    good="#17784a",
    good_background="#d8f2e3",
    warning="#9c5700",
    warning_background="#fdeecd",
    bad="#bf2c2c",
    bad_background="#fde9e9",
)
DARK = Colors(
    window="#171b22",
    card="#20252f",
    line="#323946",
    border="#4c5668",
    track="#343c4a",
    text="#e8ecf3",
    muted="#a5afc0",
    disabled="#687285",
    accent="#8fb0ff",
    accent_fill="#3a68e6",
    accent_background="#232f4b",
    chart="#41578f",
    good="#5bd39a",
    good_background="#1c3d2f",
    warning="#f0b055",
    warning_background="#43341a",
    bad="#ff8d8d",
    bad_background="#40252a",
)

_STYLE_SHEET = """
#card {{ background: {card}; border: 1px solid {line}; border-radius: 10px; }}
#header {{ background: {card}; border-bottom: 1px solid {line}; }}
#masthead, #footer {{ background: {card}; }}
#panel {{ background: {card}; border: 1px solid {border}; }}
#divider {{ background: {line}; }}
#pill {{ background: {track}; border-radius: 8px; padding: 2px 8px; }}
#pill[tone="good"] {{ background: {good_background}; }}
#pill[tone="warning"] {{ background: {warning_background}; }}
#pill[tone="bad"] {{ background: {bad_background}; }}
#banner {{ background: {accent_background}; border-radius: 8px; }}
#banner[tone="bad"] {{ background: {bad_background}; }}
#tabs {{ background: {track}; border-radius: 9px; }}
QScrollArea, QListView#picker {{ background: transparent; border: none; outline: none; }}

#calls, #calls QHeaderView {{ background: {card}; border: none; outline: none; }}
#calls QHeaderView::section {{
    background: {card}; color: {muted}; border: none; border-bottom: 1px solid {line};
    padding: 8px 7px;
}}
#link {{ color: {accent}; }}
#link:hover, #link:focus {{ text-decoration: underline; }}
#link:focus {{ background: {accent_background}; }}

QLabel[tone="muted"] {{ color: {muted}; }}
QLabel[tone="good"] {{ color: {good}; }}
QLabel[tone="warning"] {{ color: {warning}; }}
QLabel[tone="bad"] {{ color: {bad}; }}

QPushButton {{
    background: {card}; color: {text}; border: 1px solid {border}; border-radius: 7px;
    padding: 7px 15px; outline: none;
}}
QPushButton:hover {{ background: {accent_background}; }}
QPushButton:focus {{ border-color: {accent}; background: {accent_background}; }}
QPushButton:disabled {{ color: {disabled}; border-color: {line}; }}
QPushButton[look="primary"], QPushButton[look="primary"]:hover,
QPushButton[look="primary"]:focus {{
    background: {accent_fill}; border-color: {accent_fill}; color: white; font-weight: 600;
}}
QPushButton[look="primary"]:hover, QPushButton[look="primary"]:focus {{
    border-color: {text}; text-decoration: underline;
}}
QPushButton[look="primary"]:disabled {{
    background: {track}; border-color: {track}; color: {disabled};
}}
QPushButton::menu-indicator {{
    image: url("{icons}/chevron.svg"); width: 12px; subcontrol-position: right center; right: 8px;
}}
QPushButton[look="link"] {{
    background: transparent; border: none; color: {accent}; padding: 2px 0;
}}
QPushButton[look="link"]:hover, QPushButton[look="link"]:focus {{ text-decoration: underline; }}
QPushButton[look="link"]:focus {{ background: {accent_background}; }}
QPushButton[look="link"]:disabled {{ color: {disabled}; }}
QPushButton[look="small"] {{ padding: 4px 10px; }}
QPushButton#switch {{ padding-right: 26px; }}
QPushButton[look="page"] {{
    background: transparent; border: none; border-bottom: 2px solid transparent; border-radius: 0;
    color: {muted}; font-weight: 500; padding: 8px 0;
}}
QPushButton[look="page"]:hover {{ color: {text}; }}
QPushButton[look="page"]:checked {{ color: {text}; border-color: {accent}; }}
QPushButton[look="page"]:focus {{ background: {accent_background}; }}
QPushButton[look="tab"] {{
    background: transparent; border-color: transparent; color: {muted}; font-weight: 600;
    padding: 6px 12px;
}}
QPushButton[look="tab"]:checked {{ background: {card}; color: {text}; }}
QPushButton[look="tab"]:focus {{ border-color: {accent}; }}

QLineEdit, QComboBox, QPlainTextEdit {{
    background: {card}; color: {text}; border: 1px solid {border}; border-radius: 7px;
    padding: 6px 8px; placeholder-text-color: {muted};
}}
QLineEdit:focus, QComboBox:focus {{ border-color: {accent}; }}
QLineEdit:disabled {{
    background: {window}; color: {disabled}; border-color: {line};
    placeholder-text-color: {disabled};
}}
QLineEdit#keyLabel {{ font-weight: 600; padding: 3px 2px; placeholder-text-color: {text}; }}
QLineEdit#keyLabel:!focus:!hover, QLineEdit#keyLabel:read-only:!focus {{
    border-color: transparent;
}}
QComboBox::drop-down {{ border: none; width: 26px; }}
QComboBox::down-arrow {{ image: url("{icons}/chevron.svg"); width: 12px; height: 12px; }}
QComboBox[look="quiet"] {{ color: {muted}; border-color: {line}; padding: 2px 8px; }}
QComboBox[look="quiet"]:focus {{ border-color: {accent}; }}
QCheckBox {{ spacing: 8px; outline: none; }}
QCheckBox:focus {{ color: {accent}; text-decoration: underline; }}
QCheckBox::indicator {{
    width: 14px; height: 14px; border: 1px solid {muted}; border-radius: 4px; background: {card};
}}
QCheckBox::indicator:checked {{
    background: {accent_fill}; border-color: {accent_fill}; image: url("{icons}/tick.svg");
}}
QScrollBar:vertical {{ background: transparent; width: 12px; }}
QScrollBar::handle:vertical {{
    background: {border}; border-radius: 4px; min-height: 32px; margin-left: 4px;
}}
QScrollBar:horizontal {{ background: transparent; height: 12px; }}
QScrollBar::handle:horizontal {{
    background: {border}; border-radius: 4px; min-width: 32px; margin-top: 4px;
}}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
"""


def get_colors() -> Colors:
    return DARK if QApplication.palette().window().color() == QColor(DARK.window) else LIGHT


def resolve_colors(setting: str, app: QApplication) -> Colors:
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return DARK if setting == "dark" or (setting == "system" and system_is_dark) else LIGHT


def apply_theme(app: QApplication, colors: Colors) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colors.card), QColor(colors.window))
    for roles, color in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), colors.text),
        ((role.Base, role.ToolTipBase), colors.card),
        ((role.Highlight, role.Accent), colors.accent_fill),
        ((role.HighlightedText,), "white"),
    ):
        for color_role in roles:
            palette.setColor(color_role, QColor(color))
    for color_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, color_role, QColor(colors.muted))
    app.setPalette(palette)
    icons = searchdeck_resources.ICONS_DIRECTORY.as_posix()
    app.setStyleSheet(_STYLE_SHEET.format(icons=icons, **colors._asdict()))
