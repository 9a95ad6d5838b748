"""The base class of provider cards, and the card of Default, which has no settings."""

from typing import override

from PySide6.QtCore import Signal

from searchdeck.api import Overview, Provider
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.tabs.providers.view_models import RowAction, can_add_fallback
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Card,
    Divider,
    Label,
    make_column,
    make_row,
)
from searchdeck_gui.widgets.indicators import Avatar


def get_use_label(kind: Kind) -> str:
    return _("Use for search") if kind is Kind.SEARCH else _("Use for fetch")


class ProviderCard(Card):
    """A provider's heading and route actions."""

    action_requested = Signal(RowAction)

    def __init__(self, provider: Provider) -> None:
        super().__init__()
        self.provider = provider
        self.title = Label(_(provider.name), scale=1.45, bold=True)
        self.summary = Label(_(provider.summary), "muted", wrap=True)
        self.heading = make_row(
            Avatar(provider.id, 34), make_column(self.title, self.summary, spacing=2), spacing=12
        )
        self.heading.setStretch(1, 1)
        self.fallback_button = Button(
            _(RowAction.ADD_FALLBACK.value),
            lambda: self.action_requested.emit(RowAction.ADD_FALLBACK),
        )

    @property
    def is_edited(self) -> bool:
        return False

    def show_overview(self, overview: Overview, kind: Kind) -> None:
        raise NotImplementedError

    def _can_add_as_fallback(self, overview: Overview, kind: Kind) -> bool:
        is_off_the_route = self.provider.id not in overview.settings.get_route(kind)
        is_ready = overview.providers[self.provider.id].is_ready
        return is_off_the_route and is_ready and can_add_fallback(overview, kind)


class DefaultCard(ProviderCard):
    """The card of Default, which shows what it currently resolves to."""

    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self.meaning = Label(bold=True, wrap=True)
        self.use_button = Button("", lambda: self.action_requested.emit(RowAction.USE), "primary")
        self._hint = Label(
            _("More providers are under “Add provider…”. Several require no account."),
            "muted",
            wrap=True,
        )
        buttons = make_row(STRETCH, self.fallback_button, self.use_button)
        self.set_content(self.heading, Divider(), self.meaning, self._hint, buttons, spacing=10)

    @override
    def show_overview(self, overview: Overview, kind: Kind) -> None:
        state = overview.providers[self.provider.id]
        self.meaning.setText(_("Current: {meaning}").format(meaning=state.captions[kind]))
        self._hint.setVisible(overview.get_primary(kind) is state)
        self.use_button.setText(get_use_label(kind))
        self.use_button.setVisible(overview.get_primary(kind) is not state)
        self.fallback_button.setVisible(self._can_add_as_fallback(overview, kind))
