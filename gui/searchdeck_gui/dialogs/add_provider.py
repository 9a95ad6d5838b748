"""A searchable list of providers, with what each costs and what it needs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, override

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QObject, QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from searchdeck.api import SEPARATOR, Overview, ProviderState, money_formatting
from searchdeck.i18n import N_, _
from searchdeck.results import Kind
from searchdeck_gui.tabs.providers.route_model import Index, draw_background, draw_text
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Label,
    Tone,
    install_viewport,
    make_column,
    make_row,
    scale_font,
)
from searchdeck_gui.widgets.indicators import draw_avatar, draw_badge
from searchdeck_gui.widgets.theme import get_colors

_LANGUAGES = {"en": N_("Best for English"), "zh": N_("Best for Chinese")}
_LIST_KEYS = {Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown}


class ProviderViewModel(NamedTuple):
    """The text of one provider's row in the dialog."""

    id: str
    name: str
    details: str
    """Its price, free allowance and language."""
    requirement: str
    requirement_tone: Tone
    summary: str

    @classmethod
    def from_state(cls, state: ProviderState, overview: Overview, kind: Kind) -> ProviderViewModel:
        provider = state.provider
        options = overview.settings.providers[provider.id]
        if _is_offered_keyless(state):
            options = replace(options, keyless=True)
        price = provider.get_price(options)
        language = _("English and Chinese")
        if len(provider.languages) == 1:
            language = _(_LANGUAGES[provider.languages[0]])
        details = (
            money_formatting.format_price_per_thousand(price, kind),
            money_formatting.format_free_allowance(price, kind),
            language,
        )
        requirement, requirement_tone = _get_requirement(state, kind)
        return cls(
            id=provider.id,
            name=state.name,
            details=SEPARATOR.join(filter(None, details)),
            requirement=requirement,
            requirement_tone=requirement_tone,
            summary=_(provider.summary),
        )

    def matches_filter(self, filter_text: str) -> bool:
        searchable_text = (
            f"{self.id} {self.name} {self.details} {self.requirement} {self.summary}".casefold()
        )
        return all(word in searchable_text for word in filter_text.casefold().split())


def _is_offered_keyless(state: ProviderState) -> bool:
    return state.provider.offers_keyless and state.keys is None and not state.is_ready


def _get_requirement(state: ProviderState, kind: Kind) -> tuple[str, Tone]:
    if state.is_ready:
        return _("Ready"), "good"
    if _is_offered_keyless(state):
        return _("No key required"), "good"
    return state.captions[kind], "muted"


def rank_provider(state: ProviderState, overview: Overview, kind: Kind) -> int:
    """Return the sort key of `state` for calls of `kind`: free providers that work come first."""
    provider, billing = state.provider, state.billing.get(kind)
    price = provider.get_price(overview.settings.providers[provider.id])
    is_available = state.is_ready and kind not in state.unavailable_reasons
    conditions = (
        is_available and billing is not None and billing.is_free,
        _is_offered_keyless(state),
        is_available,
        price.free is not None or not price.can_bill(kind),
        True,
    )
    # Default works only inside DSH, which bills its searches.
    return conditions.index(True) if provider.service else len(conditions)


class AddProviderDialog(QDialog):
    """Lets the user filter providers, and calls `on_add` with the selected ID."""

    def __init__(
        self,
        title: str,
        view_models: Sequence[ProviderViewModel],
        on_add: Callable[[str], object],
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.view_models = view_models
        self._add_callback = on_add
        self.search = QLineEdit(placeholderText=_("Filter by name, language or “free”"))
        self.search.setAccessibleName(_("Filter providers"))
        self.list = QListWidget()
        self.list.setObjectName("picker")
        self.list.setAccessibleName(_("Providers"))
        self.list.setItemDelegate(_ProviderDelegate(view_models, self))
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        install_viewport(self.list).setAttribute(Qt.WidgetAttribute.WA_Hover)
        for view_model in view_models:
            item = QListWidgetItem(view_model.name, self.list)
            item.setData(
                Qt.ItemDataRole.AccessibleTextRole,
                f"{view_model.name}, {view_model.requirement}, {view_model.details}",
            )
        self.summary = Label("", "muted", wrap=True)
        self.summary.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.add_button = Button(_("Continue"), self._accept_selection, "primary")
        self.add_button.setDefault(True)
        note = Label(
            _("List prices. Nothing is sent until you test or use a provider."), "muted", scale=0.92
        )
        buttons = make_row(note, STRETCH, Button(_("Cancel"), self.reject), self.add_button)
        layout = make_column(self.search, self.list, self.summary, buttons, spacing=10)
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self.resize(640, 560)
        self.search.textChanged.connect(self._apply_filter)
        self.search.installEventFilter(self)
        self.list.currentRowChanged.connect(self._show_summary)
        self.list.doubleClicked.connect(self._accept_selection)
        self._apply_filter("")

    @override
    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        """Forward navigation keys from the search field to the list."""
        if isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS:
            QApplication.sendEvent(self.list, event)
            return True
        return False

    def _apply_filter(self, filter_text: str) -> None:
        matching_indexes = [
            index
            for index, view_model in enumerate(self.view_models)
            if view_model.matches_filter(filter_text)
        ]
        for index in range(len(self.view_models)):
            self.list.setRowHidden(index, index not in matching_indexes)
        # Prefer an exact name match over providers whose text only mentions it.
        word = filter_text.strip().casefold()
        exact_indexes = [
            n
            for n in matching_indexes
            if word in (self.view_models[n].id, self.view_models[n].name.casefold())
        ]
        self.list.setCurrentRow(next(iter(exact_indexes or matching_indexes), -1))
        self._show_summary(self.list.currentRow())

    def _show_summary(self, index: int) -> None:
        self.summary.setText(
            self.view_models[index].summary if index >= 0 else _("No matching providers.")
        )
        self.add_button.setEnabled(index >= 0)

    def _accept_selection(self) -> None:
        self.accept()
        self._add_callback(self.view_models[self.list.currentRow()].id)


class _ProviderDelegate(QStyledItemDelegate):
    def __init__(self, view_models: Sequence[ProviderViewModel], parent: QWidget) -> None:
        super().__init__(parent)
        self._view_models = view_models

    @override
    def sizeHint(self, option: QStyleOptionViewItem, _index: Index) -> QSize:
        return QSize(0, 2 * option.fontMetrics.height() + 20)

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view_model, theme = self._view_models[index.row()], get_colors()
        box, height = QRectF(option.rect).adjusted(12, 0, -12, 0), option.fontMetrics.height() + 2
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_background(painter, option)
        draw_avatar(
            painter, QRectF(box.x(), box.center().y() - 15, 30, 30), view_model.id, option.font
        )
        badge_rect = draw_badge(
            painter,
            box,
            view_model.requirement,
            view_model.requirement_tone,
            option.font,
            at_right=True,
        )
        lower = QRectF(box.x() + 40, box.center().y(), badge_rect.left() - box.x() - 48, height)
        upper = lower.translated(0, -height)
        draw_text(
            painter, upper, view_model.name, scale_font(option.font, 1.04, bold=True), theme.text
        )
        draw_text(painter, lower, view_model.details, scale_font(option.font, 0.92), theme.muted)
        painter.restore()
