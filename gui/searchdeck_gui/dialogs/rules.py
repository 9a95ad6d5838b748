"""Dialogs that edit the providers for Chinese queries, the blocked sites and the locale."""

from functools import partial
from typing import override

from PySide6.QtWidgets import QCheckBox, QDialog, QPlainTextEdit, QWidget

from searchdeck.api import SEPARATOR, Overview, format_value
from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Label,
    StatusMessage,
    make_column,
    make_row,
    make_scroll_area,
    wrap_layout,
)
from searchdeck_gui.widgets.editors import EditorGroup


class RuleDialog(QDialog):
    """Base class of dialogs that edit the settings named by `settings`."""

    settings: tuple[str, ...]

    def __init__(self, store: AppStore, overview: Overview, parent: QWidget) -> None:
        super().__init__(parent)
        self._store = store
        self._fields = {name: store.api.settings.schema.get_field(name) for name in self.settings}
        self._field = self._fields[self.settings[0]]
        self._saved = {
            name: format_value(overview.settings.get_value(name)) for name in self.settings
        }
        self.setWindowTitle(_(self._field.label))
        self.resize(480, 380)
        self.status_message = StatusMessage()
        self.save_button = Button(_("Save"), self._start_save, "primary")
        self.save_button.setDefault(True)
        buttons = make_row(STRETCH, Button(_("Cancel"), self.reject), self.save_button)
        layout = make_column(*self._build(overview), self.status_message, buttons, spacing=12)
        layout.setContentsMargins(20, 16, 20, 16)
        self.setLayout(layout)

    @property
    def is_edited(self) -> bool:
        return self.isVisible() and self._get_values() != self._saved

    def _build(self, overview: Overview) -> list[QWidget]:
        raise NotImplementedError

    def _get_values(self) -> dict[str, str]:
        """Return the text form of each edited setting, by its name."""
        raise NotImplementedError

    def _start_save(self) -> None:
        self._store.start_task(self._save(), on_failure=self.status_message.show_save_error)

    async def _save(self) -> None:
        await self._store.apply_change(self._store.api.settings.configure, self._get_values())
        self.accept()


class ChineseFirstDialog(RuleDialog):
    """Edits the ordered providers that Chinese queries try first."""

    settings = ("use.search_chinese",)

    @override
    def _build(self, overview: Overview) -> list[QWidget]:
        self._order = list(overview.settings.use.search_chinese)
        self._labels: dict[str, str] = {}
        self.checkboxes: dict[str, QCheckBox] = {}
        states = sorted(
            overview.list_capable_providers(Kind.SEARCH),
            key=lambda s: s.provider.languages[0] != "zh",
        )
        for state in states:
            id = state.provider.id
            if state.provider.service and (state.is_ready or id in self._order):
                label = state.name + SEPARATOR + state.captions[Kind.SEARCH]
                self._labels[id] = label.replace("&", "&&")
                self.checkboxes[id] = QCheckBox()
                self.checkboxes[id].clicked.connect(partial(self._toggle, id))
        self._update_checkboxes()
        explanation = _(
            "Queries that are mainly Chinese try these providers first, in the order selected,"
            " and then the search route."
        )
        hint = Label(
            _("Use “Add provider…” to add more providers to this list."), "muted", wrap=True
        )
        choices = wrap_layout(make_column(*self.checkboxes.values(), hint, STRETCH, spacing=10))
        return [Label(explanation, wrap=True), make_scroll_area(choices)]

    @override
    def _get_values(self) -> dict[str, str]:
        return {self.settings[0]: format_value(tuple(self._order))}

    def _toggle(self, id: str, _checked: bool = False) -> None:
        if id in self._order:
            self._order.remove(id)
        else:
            self._order.append(id)
        self._update_checkboxes()

    def _update_checkboxes(self) -> None:
        for id, box in self.checkboxes.items():
            prefix = f"{self._order.index(id) + 1}. " if id in self._order else ""
            box.setText(prefix + self._labels[id])
            box.setChecked(id in self._order)


class BlockedSitesDialog(RuleDialog):
    """Edits the blocked sites, one per line."""

    settings = ("results.blocked_sites",)

    @override
    def _build(self, overview: Overview) -> list[QWidget]:
        self.sites = QPlainTextEdit(tabChangesFocus=True)
        self.sites.setPlainText("\n".join(overview.settings.results.blocked_sites))
        self.sites.setPlaceholderText(_("One per line, such as example.com"))
        self.sites.setAccessibleName(_(self._field.label))
        return [Label(_(self._field.explanation), wrap=True), self.sites]

    @override
    def _get_values(self) -> dict[str, str]:
        return {self.settings[0]: format_value(tuple(self.sites.toPlainText().split()))}

    @override
    async def _save(self) -> None:
        for line_number, line in enumerate(self.sites.toPlainText().splitlines(), start=1):
            try:
                self._field.parse(line, "")
            except InvalidInput as error:
                problem = _(
                    "Line {number} is not a valid site. Enter a domain such as example.com."
                )
                raise InvalidInput(problem.format(number=line_number), error.next_step) from None
        await super()._save()


class LocaleDialog(RuleDialog):
    """Edits the country and the language of results."""

    settings = ("results.country", "results.language")

    @override
    def _build(self, overview: Overview) -> list[QWidget]:
        self.setWindowTitle(_("Country and language"))
        self.resize(560, 260)
        self.editors = EditorGroup(self._fields, self)
        self.editors.sync_saved_values(overview.settings.get_value)
        return [wrap_layout(make_column(self.editors.build_form(lambda _field: True), STRETCH))]

    @override
    def _get_values(self) -> dict[str, str]:
        return {name: str(editor.value) for name, editor in self.editors.by_name.items()}

    @override
    async def _save(self) -> None:
        self.editors.require_valid()
        await super()._save()
