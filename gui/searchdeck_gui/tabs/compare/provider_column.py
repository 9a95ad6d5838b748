"""One provider's column in a comparison: its results as a list, or as the text that an agent would
read.
"""

import asyncio
import html
from collections.abc import Callable
from typing import override
from urllib.parse import urlsplit

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy, QWidget

from searchdeck.api import ComparisonColumn, Overlap, formatting, get_provider_name
from searchdeck.errors import is_network_failure
from searchdeck.i18n import _
from searchdeck.results import Page, Source
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Card,
    Divider,
    Label,
    make_column,
    make_row,
    make_scroll_area,
    open_link,
    wrap_layout,
)
from searchdeck_gui.widgets.indicators import Avatar, Badge
from searchdeck_gui.widgets.navigation import open_network_settings
from searchdeck_gui.widgets.paragraph import Paragraph

_TITLE_LENGTH = 120
_SNIPPET_LENGTH = 160
_ACTIVATION_KEYS = {Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space}


class Link(Paragraph):
    """A label that opens `url`. It is not a button, because a button cannot wrap its text."""

    def __init__(self, text: str, url: str) -> None:
        super().__init__(text, bold=True, max_length=_TITLE_LENGTH)
        self._url = url
        self.setObjectName("link")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleDescription(url)
        # Qt guesses whether a tooltip is rich text, so mark it explicitly and escape the URL.
        self.setToolTip(f"<qt>{html.escape(url[:300])}</qt>")

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_inside = self.rect().contains(event.position().toPoint())
        if event.button() == Qt.MouseButton.LeftButton and is_inside:
            open_link(self._url)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ACTIVATION_KEYS:
            open_link(self._url)
        else:
            super().keyPressEvent(event)


class ResultRow(QWidget):
    """One search result: its title, host, date and snippet."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        host = (urlsplit(source.url).hostname or "").removeprefix("www.")
        self.title = Link(source.title or host, source.url)
        self.unique_badge = Badge(_("Unique"))
        origin = formatting.SEPARATOR.join(filter(None, (host, (source.published_at or "")[:10])))
        site = make_row(Paragraph(origin, "good", scale=0.92), self.unique_badge)
        layout = make_column(Divider(), 7, self.title, site, spacing=1)
        if source.snippet:
            snippet = " ".join(source.snippet.split())
            layout.addWidget(Paragraph(snippet, "muted", scale=0.92, max_length=_SNIPPET_LENGTH))
        layout.setContentsMargins(0, 0, 0, 9)
        self.setLayout(layout)
        self.unique_badge.hide()


_MIN_WIDTH = 275
_FRAME_SECONDS = 0.005
_WRITTEN_ANSWER_LENGTH = 600
_PAGE_LENGTH = 1_500


class ProviderColumn(Card):
    """Shows one provider's latency and response."""

    def __init__(self, provider_id: str, use: Callable[[str], object]) -> None:
        super().__init__()
        self.provider_id = provider_id
        self.column: ComparisonColumn | None = None
        self.rows: list[ResultRow] = []
        name = get_provider_name(provider_id)
        self.stats_label = Label(_("Waiting…"), "muted", scale=0.92, wrap=True)
        self.in_use = Badge(_("In use"), "good")
        self.fastest = Badge(_("Fastest"), "good")
        self.use_button = Button(_("Use"), lambda: use(provider_id), "small")
        self.use_button.setAccessibleName(_("Use {provider}").format(provider=name))
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName(_("Agent output"))
        self.abridged = Label("", "warning", scale=0.92, wrap=True)
        self._list = make_column(STRETCH, spacing=0)
        self._scroll = make_scroll_area(content := wrap_layout(self._list))
        content.setAutoFillBackground(False)
        self._scroll.viewport().setAutoFillBackground(False)

        title = Label(name, scale=1.08, bold=True, wrap=True)
        heading = make_row(Avatar(provider_id), title, self.fastest, self.in_use, self.use_button)
        heading.setStretchFactor(title, 1)
        self.set_content(heading, self.stats_label, self._scroll, self.text, self.abridged)
        self.setMinimumWidth(_MIN_WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        for widget in (self.text, self.abridged, self.fastest):
            widget.hide()

    def show_primary(self, primary: str) -> None:
        self.in_use.setVisible(primary == self.provider_id)
        self.use_button.setVisible(primary != self.provider_id)

    def show_stopped(self) -> None:
        if self.column is None:
            self.stats_label.setText(_("Stopped"))

    async def show_column(self, completed: ComparisonColumn) -> None:
        self.column = completed
        stats = (
            formatting.format_seconds(completed.latency_seconds),
            completed.format_size() or _("Failed"),
        )
        self.stats_label.setText(formatting.SEPARATOR.join(stats))
        self._add_paragraphs(completed)
        for source in completed.sources:
            self.rows.append(result := ResultRow(source))
            self._add_widget(result)
            # Laying out wrapped text is slow, so each result gets a frame of its own.
            await asyncio.sleep(_FRAME_SECONDS)

    def show_badges(self, overlap: Overlap, *, is_fastest: bool) -> None:
        self.fastest.setVisible(is_fastest)
        for result in self.rows:
            result.unique_badge.setVisible(overlap.is_unique(result.source))

    def set_agent_view(self, is_enabled: bool) -> None:
        successful = self.column if is_enabled and self.column and self.column.answer else None
        if successful and self.text.document().isEmpty():
            self.text.setPlainText(successful.format_agent_text())
        self._scroll.setVisible(successful is None)
        self.text.setVisible(successful is not None)
        note = _(
            "This exceeds the output limit of DeepSeek Harness, which truncates the middle near"
            " […] and gives the model a file with the full text."
        )
        self.abridged.set_message(note if successful and successful.is_abridged() else None)

    def _add_paragraphs(self, completed: ComparisonColumn) -> None:
        response, paragraphs = completed.answer, []
        if completed.failure:
            paragraphs = [Paragraph(f"✕ {completed.failure.problem}", "bad")]
            paragraphs.append(Paragraph(completed.failure.next_step, "muted"))
        elif isinstance(response, Page):
            paragraphs = [Paragraph(response.content, scale=0.92, max_length=_PAGE_LENGTH)]
        elif response:
            nothing = "" if response.sources else _("No results.")
            texts = filter(
                None, (formatting.format_result_notice(response), response.content, nothing)
            )
            paragraphs = [Paragraph(text, max_length=_WRITTEN_ANSWER_LENGTH) for text in texts]
        if paragraphs:
            self._add_widget(wrap_layout(make_column(Divider(), *paragraphs, 8)))
        if is_network_failure(completed.failure):
            self._add_widget(
                Button(_("Network settings"), lambda: open_network_settings(self), "link")
            )

    def _add_widget(self, part: QWidget) -> None:
        self._list.insertWidget(self._list.count() - 1, part)
