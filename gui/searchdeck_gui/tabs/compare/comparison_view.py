"""The provider columns of one comparison, and its summary line."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from searchdeck.api import ComparisonColumn, Overlap, Settings
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.tabs.compare.provider_column import ProviderColumn
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Label,
    make_column,
    make_row,
    make_scroll_area,
    wrap_layout,
)


class ComparisonView(QWidget):
    """Shows a `ProviderColumn` for each compared provider."""

    def __init__(self, use: Callable[[str, Kind], object]) -> None:
        super().__init__()
        self.columns: dict[str, ProviderColumn] = {}
        self._use_callback = use
        self._kind = Kind.SEARCH
        self._is_agent_view = False
        self._scroll = make_scroll_area(QWidget())
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self._scroll.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.summary = Label("", "muted")
        self.view_button = Button("", self._toggle_view, "link")
        self.setLayout(make_column(self._scroll, make_row(self.summary, STRETCH, self.view_button)))

    def start_comparison(self, kind: Kind, provider_ids: Sequence[str], settings: Settings) -> None:
        self._kind = kind
        self.columns = {
            id: ProviderColumn(id, lambda provider_id: self._use_callback(provider_id, kind))
            for id in provider_ids
        }
        self._scroll.setWidget(wrap_layout(make_row(*self.columns.values(), spacing=12)))
        self.summary.clear()
        self.show_primary(settings)
        self._show_view()

    def show_primary(self, settings: Settings) -> None:
        for provider_column in self.columns.values():
            provider_column.show_primary(settings.get_primary(self._kind))

    async def show_column(self, completed: ComparisonColumn) -> None:
        provider_column = self.columns[completed.provider]
        await provider_column.show_column(completed)
        provider_column.set_agent_view(self._is_agent_view)

    def finish_comparison(self) -> None:
        """Show the badges and the summary.

        Unique results are known only after every provider has finished.
        """
        completed = [
            provider_column.column
            for provider_column in self.columns.values()
            if provider_column.column
        ]
        successful = sorted(
            (result for result in completed if result.answer),
            key=lambda result: result.latency_seconds,
        )
        overlap = Overlap(completed)
        for provider_column in self.columns.values():
            provider_column.show_stopped()
            provider_column.show_badges(
                overlap, is_fastest=len(successful) > 1 and provider_column.column is successful[0]
            )
        self.summary.setText(overlap.format_summary())

    def _toggle_view(self) -> None:
        self._is_agent_view = not self._is_agent_view
        self._show_view()

    def _show_view(self) -> None:
        text = _("Show results") if self._is_agent_view else _("Show agent output")
        self.view_button.setText(text)
        for provider_column in self.columns.values():
            provider_column.set_agent_view(self._is_agent_view)
