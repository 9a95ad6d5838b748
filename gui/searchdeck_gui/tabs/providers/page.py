"""The Providers tab: the route on the left; the shown provider's card and usage on the right."""

from collections.abc import Callable
from typing import TYPE_CHECKING, override

from PySide6.QtGui import QKeyEvent, QKeySequence

from searchdeck.api import DEFAULT_PROVIDER, Overview, ProviderState
from searchdeck.i18n import _, get_language
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.base import TabPage
from searchdeck_gui.tabs.providers.card import DefaultCard, ProviderCard
from searchdeck_gui.tabs.providers.form import ProviderForm
from searchdeck_gui.tabs.providers.sidebar import ProviderSidebar
from searchdeck_gui.tabs.providers.usage_panel import UsagePanel
from searchdeck_gui.tabs.providers.view_models import RowAction, can_add_fallback, is_set_up
from searchdeck_gui.widgets.basic import (
    make_column,
    make_row,
    make_scroll_area,
    set_tab_order,
    wrap_layout,
)

if TYPE_CHECKING:
    from searchdeck_gui.dialogs.add_provider import AddProviderDialog


class ProvidersPage(TabPage):
    """Connects the provider list to the provider cards and the usage panel."""

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self._store = store
        self.cards: dict[str, ProviderCard] = {}
        self.add_dialog: AddProviderDialog | None = None
        self.sidebar = ProviderSidebar(store)
        self.usage_panel = UsagePanel(store)
        self._card_column = make_column(self.usage_panel, spacing=12)
        self._card_column.setStretchFactor(self.usage_panel, 1)
        self.scroll_area = make_scroll_area(wrap_layout(self._card_column))
        self.setLayout(make_row(self.sidebar, self.scroll_area, spacing=14))
        self.setFocusProxy(self.sidebar.route_list)
        self.sidebar.selection_changed.connect(self._show_card)
        self.sidebar.add_requested.connect(self.open_add_dialog)
        self.sidebar.route_list.action_requested.connect(self._handle_row_action)
        self.sidebar.route_list.provider_dropped.connect(self._move_to_index)
        store.changed.connect(self._refresh)
        self._refresh()

    @property
    def form(self) -> ProviderForm | None:
        """The form of the selected provider, or None for Default."""
        card = self.cards.get(self.sidebar.selected_id or "")
        return card if isinstance(card, ProviderForm) else None

    def get_draft_names(self) -> list[str]:
        names = [card.title.text() for card in self.cards.values() if card.is_edited]
        return names + ([_("Rules")] if self.sidebar.rules.is_edited else [])

    def show_provider(self, provider_id: str, kind: Kind) -> ProviderForm | None:
        if kind is not self.sidebar.kind:
            self.sidebar.show_tab(kind)
        self.sidebar.show_provider(provider_id)
        return self.form

    def prompt_for_setup(self, provider_id: str, kind: Kind) -> None:
        if form := self.show_provider(provider_id, kind):
            form.prompt_for_setup()

    def open_add_dialog(self) -> None:
        """Open the dialog with the providers that are not set up."""
        self._open_provider_dialog(
            _("Add provider"), lambda state: not is_set_up(state), self._set_up
        )

    def open_fallback_dialog(self) -> None:
        self._open_provider_dialog(_("Add a fallback"), lambda _state: True, self._add_fallback)

    def open_primary_dialog(self) -> None:
        kind = self.sidebar.kind
        self._open_provider_dialog(
            _("Pick a provider"),
            lambda state: state.provider.id != DEFAULT_PROVIDER,
            lambda id: self.primary_requested.emit(id, kind),
        )

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste) and self.form:
            self.form.credential.paste()
        else:
            super().keyPressEvent(event)

    def _open_provider_dialog(
        self,
        title: str,
        predicate: Callable[[ProviderState], bool],
        on_add: Callable[[str], object],
    ) -> None:
        from searchdeck_gui.dialogs.add_provider import (
            AddProviderDialog,
            ProviderViewModel,
            rank_provider,
        )

        if (overview := self._store.overview) is None:
            return
        kind = self.sidebar.kind
        route, language = overview.settings.get_route(kind), get_language()[:2]
        states = [
            s
            for s in overview.list_capable_providers(kind)
            if predicate(s) and s.provider.id not in route
        ]
        states.sort(
            key=lambda s: (rank_provider(s, overview, kind), s.provider.languages[0] != language)
        )
        if self.add_dialog:
            self.add_dialog.deleteLater()
        view_models = [ProviderViewModel.from_state(state, overview, kind) for state in states]
        self.add_dialog = AddProviderDialog(title, view_models, on_add, self.window())
        self.add_dialog.open()

    def _set_up(self, provider_id: str, action: RowAction | None = None) -> None:
        if form := self.show_provider(provider_id, self.sidebar.kind):
            form.request_action(action)
            form.focus_initial_widget()

    def _handle_row_action(self, action: RowAction, provider_id: str) -> None:
        settings, kind = self._store.api.settings, self.sidebar.kind
        match action:
            case RowAction.USE:
                self.primary_requested.emit(provider_id, kind)
            case RowAction.ADD_FALLBACK:
                self._add_fallback(provider_id)
            case RowAction.MOVE_UP | RowAction.MOVE_DOWN:
                steps = -1 if action is RowAction.MOVE_UP else 1
                self._store.start_task(
                    self._store.apply_change(settings.move_provider, provider_id, kind, steps)
                )
            case RowAction.REMOVE:
                self._store.start_task(
                    self._store.apply_change(settings.set_route_index, provider_id, kind, None)
                )
            case RowAction.ALLOW_OVERAGE:
                change = {f"providers.{provider_id}.overage": "allow"}
                self._store.start_task(self._store.apply_change(settings.configure, change))
            case RowAction.REPLACE_KEY:
                if form := self.show_provider(provider_id, kind):
                    form.credential.start_replacing(None)

    def _add_fallback(self, provider_id: str) -> None:
        overview, kind = self._store.overview, self.sidebar.kind
        # It would otherwise be inserted before Default and become the primary.
        if overview and can_add_fallback(overview, kind):
            self._move_to_index(provider_id, len(overview.providers))

    def _move_to_index(self, provider_id: str, index: int) -> None:
        store, kind = self._store, self.sidebar.kind
        if (overview := store.overview) is None:
            return
        if overview.providers[provider_id].is_ready or provider_id in overview.settings.get_route(
            kind
        ):
            store.start_task(
                store.apply_change(store.api.settings.set_route_index, provider_id, kind, index)
            )
        else:
            self._set_up(provider_id, RowAction.ADD_FALLBACK if index else RowAction.USE)

    def _refresh(self) -> None:
        self.setEnabled(self._store.load_error is None)
        if overview := self._store.overview:
            self.sidebar.show_overview(overview)
            self._show_card()

    def _show_card(self) -> None:
        overview, selected_id = self._store.overview, self.sidebar.selected_id
        if overview is None or selected_id is None:
            return
        for id, card in self.cards.items():
            if id != selected_id:
                card.hide()
        is_new = selected_id not in self.cards
        if is_new:
            self.cards[selected_id] = self._create_card(selected_id, overview)
        for id, card in self.cards.items():
            # Other cards are updated when they are shown.
            if id == selected_id or card.is_edited:
                card.show_overview(overview, self.sidebar.kind)
        if self.cards[selected_id].isHidden():
            self.scroll_area.verticalScrollBar().setValue(0)
            self.cards[selected_id].show()
        if is_new:
            set_tab_order(self.sidebar, self.cards[selected_id])
        self.usage_panel.show_state(overview.providers[selected_id], overview.now)

    def _create_card(self, provider_id: str, overview: Overview) -> ProviderCard:
        """Create the card of `provider_id`.

        Each provider has its own, so that drafts stay separate.
        """
        provider = overview.providers[provider_id].provider
        card = (
            ProviderForm(provider, self._store, overview, self.scroll_area)
            if provider.service
            else DefaultCard(provider)
        )
        card.action_requested.connect(lambda action: self._handle_row_action(action, provider_id))
        card.hide()
        self._card_column.insertWidget(0, card)
        return card
