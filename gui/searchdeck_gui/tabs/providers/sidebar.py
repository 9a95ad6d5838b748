"""The left column: the Search and Fetch switch, the provider list, Add provider and the rules."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from searchdeck.api import Overview
from searchdeck.i18n import _, ngettext
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.providers.route_list import RouteList
from searchdeck_gui.tabs.providers.view_models import build_rows
from searchdeck_gui.widgets.basic import Button, Label, SegmentedControl, make_column, make_row

if TYPE_CHECKING:
    from searchdeck_gui.dialogs.rules import RuleDialog


class ProviderSidebar(QWidget):
    """Selects the route kind and the provider whose card is shown."""

    selection_changed = Signal()
    add_requested = Signal()

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self.kind = Kind.SEARCH
        self._overview: Overview | None = None
        self._opened_ids: set[str] = set()
        self.route_list = RouteList()
        self.route_list.selectionModel().currentChanged.connect(
            lambda: self.selection_changed.emit()
        )
        strip = SegmentedControl(
            [_("Search"), _("Fetch")], lambda index: self.show_tab(list(Kind)[index])
        )
        self.tabs = dict(zip(Kind, strip.buttons, strict=True))
        self.add_button = Button(_("+ Add provider…"), self.add_requested.emit)
        self.add_button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.rules = RulesSummary(store)
        layout = make_column(strip, self.route_list, 4, self.add_button, 8, self.rules, spacing=4)
        layout.setStretchFactor(self.route_list, 1)
        layout.addStretch(0)
        self.setLayout(layout)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("x" * 30) + 140)

    @property
    def selected_id(self) -> str | None:
        return self.route_list.current_row.id if self.route_list.current_row else None

    def show_overview(self, overview: Overview) -> None:
        self._overview = overview
        self.rules.show_overview(overview)
        self.show_provider(self.selected_id or overview.settings.get_primary(self.kind))

    def show_tab(self, kind: Kind) -> None:
        self.kind = kind
        self.tabs[kind].setChecked(True)
        self.rules.setHidden(kind is not Kind.SEARCH)
        if self._overview:
            self.show_overview(self._overview)
        self.selection_changed.emit()

    def show_provider(self, provider_id: str) -> None:
        """Select `provider_id`.

        It then stays in the list, so that a draft in its form remains reachable.
        """
        if (overview := self._overview) is None:
            return
        # Without DSH, Default has a row only while it is on the route.
        capable_ids = [state.provider.id for state in overview.list_capable_providers(self.kind)]
        if provider_id not in (*capable_ids, *overview.settings.get_route(self.kind)):
            provider_id = overview.settings.get_primary(self.kind)
        self._opened_ids.add(provider_id)
        self.route_list.show_rows(build_rows(overview, self.kind, self._opened_ids))
        if provider_id != self.selected_id:
            self.route_list.setCurrentIndex(self.route_list.find_index(provider_id))


class RulesSummary(QWidget):
    """Summarizes the Chinese-query rule, the blocked sites and the locale, with Edit links."""

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self._store = store
        self.dialog: RuleDialog | None = None
        self.chinese_label, self.blocked_label = Label(wrap=True), Label(wrap=True)
        self.chinese_button = Button(_("Edit"), self._edit_chinese, "link")
        self.chinese_button.setAccessibleName(_("Edit the rule for Chinese queries"))
        self.blocked_button = Button(_("Edit"), self._edit_blocked, "link")
        self.blocked_button.setAccessibleName(_("Edit the blocked sites"))
        self.locale_label = Label(wrap=True)
        self.locale_button = Button(_("Edit"), self._edit_locale, "link")
        self.locale_button.setAccessibleName(_("Edit the country and language"))
        layout = make_column(
            Label(_("Rules"), "muted", scale=0.92, bold=True),
            make_row(self.chinese_label, self.chinese_button),
            make_row(self.blocked_label, self.blocked_button),
            make_row(self.locale_label, self.locale_button),
            spacing=4,
        )
        layout.setContentsMargins(4, 0, 4, 0)
        self.setLayout(layout)

    @property
    def is_edited(self) -> bool:
        return self.dialog is not None and self.dialog.is_edited

    def show_overview(self, overview: Overview) -> None:
        first = overview.settings.use.search_chinese
        names = " → ".join(overview.providers[id].name for id in first)
        self.chinese_label.setText(
            _("Chinese queries try first: {names}").format(names=names)
            if first
            else _("Chinese queries use the same route")
        )
        count = len(overview.settings.results.blocked_sites)
        blocked = ngettext("{count} site is blocked", "{count} sites are blocked", count)
        self.blocked_label.setText(blocked.format(count=count) if count else _("No blocked sites"))
        results = overview.settings.results
        self.locale_label.setText(
            _("Country: {country} · Language: {language}").format(
                country=results.country or _("any"), language=results.language or _("any")
            )
        )

    def _edit_chinese(self) -> None:
        from searchdeck_gui.dialogs.rules import ChineseFirstDialog

        self._open_dialog(ChineseFirstDialog)

    def _edit_blocked(self) -> None:
        from searchdeck_gui.dialogs.rules import BlockedSitesDialog

        self._open_dialog(BlockedSitesDialog)

    def _edit_locale(self) -> None:
        from searchdeck_gui.dialogs.rules import LocaleDialog

        self._open_dialog(LocaleDialog)

    def _open_dialog(self, dialog: type[RuleDialog]) -> None:
        if self.dialog:
            self.dialog.deleteLater()
        if overview := self._store.overview:
            self.dialog = dialog(self._store, overview, self.window())
            self.dialog.open()
