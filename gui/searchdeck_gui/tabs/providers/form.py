"""A provider's form: its credential, options, Test and Save.

It holds the draft until it is saved.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any, override

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QObject, QPoint, QTimer
from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton, QScrollArea, QWidget

from searchdeck.api import (
    Draft,
    Overview,
    Provider,
    ProviderState,
)
from searchdeck.errors import Cause, SearchdeckError, SuggestedChange
from searchdeck.i18n import _, join_sentences
from searchdeck.results import Kind
from searchdeck_gui.store import AppStore
from searchdeck_gui.tabs.providers.advanced_options import AdvancedOptions, create_editors
from searchdeck_gui.tabs.providers.card import ProviderCard, get_use_label
from searchdeck_gui.tabs.providers.connection_test import ProviderTestRunner
from searchdeck_gui.tabs.providers.credentials import (
    ApiKeySection,
    CredentialSection,
    SignInSection,
)
from searchdeck_gui.tabs.providers.view_models import RowAction, can_add_fallback
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Divider,
    Label,
    LayoutItem,
    StatusMessage,
    make_column,
    make_row,
    open_link,
    set_style_property,
)
from searchdeck_gui.widgets.editors import format_conflict_notice


class ProviderForm(ProviderCard):
    """Edits, tests and saves the settings of one provider."""

    def __init__(
        self, provider: Provider, store: AppStore, overview: Overview, area: QScrollArea
    ) -> None:
        super().__init__(provider)
        assert provider.service is not None
        self._service = provider.service
        self._store = store
        self._overview = overview
        self._kind = provider.main_kind
        self._is_saving = False
        self._requested_action: RowAction | None = None

        self.editors = create_editors(provider, self)
        self.key_link = Button(_("Get a key ↗"), lambda: open_link(self.key_link.toolTip()), "link")
        self.heading.addWidget(self.key_link)
        self.test_button = Button(_("Test connection"), self._start_or_cancel_test)
        self.test_button.setMinimumWidth(self.test_button.sizeHint().width())
        self.status_message = StatusMessage()
        self._test_runner = ProviderTestRunner(store, self.status_message, self)
        credential: type[CredentialSection] = (
            ApiKeySection if provider.takes_key else CredentialSection
        )
        if self._service.sign_in:
            credential = SignInSection
        self.credential = credential(provider, store, self.test_button, self.status_message)
        self.terms = Label(wrap=True)
        self.advanced = AdvancedOptions(self.editors)
        self.advanced_button = self.advanced.button
        self.discard_button = Button(_("Discard"), self._discard)
        self.save_button = Button(_("Save"), self.save)
        self.use_button = Button("", self._save_and_use, "primary")
        buttons = (self.discard_button, self.save_button, self.fallback_button, self.use_button)
        self._footer = StickyFooter(
            area, self.status_message, make_row(self.advanced_button, STRETCH, *buttons)
        )
        parts = [self.credential, self.editors.build_form(lambda field: not field.advanced)]
        if credential is CredentialSection:
            # With no key to paste, Test follows the fields that it tests.
            parts.reverse()
        self.set_content(
            self.heading, 2, Divider(), *parts, self.terms, self.advanced, self._footer, bottom=3
        )

        self.credential.edited.connect(self._handle_edit)
        self.credential.submitted.connect(self._submit)
        self.credential.focus_requested.connect(self._focus)
        self.credential.key_test_requested.connect(self._start_test)
        self.credential.use_requested.connect(lambda: self._start_test(on_pass=self._save_to_route))
        self.editors.edited.connect(self._handle_edit)
        self.editors.submitted.connect(self._submit)
        self._test_runner.changed.connect(self._update_controls)
        self._test_runner.suggestion_accepted.connect(self._apply_suggestion)

    @override
    def show_overview(self, overview: Overview, kind: Kind) -> None:
        id, old, new = self.provider.id, self._overview.settings, overview.settings
        has_joined_route = id in new.get_route(kind) and old.get_route(kind) != new.get_route(kind)
        if has_joined_route or kind is not self._kind:
            self._requested_action = None
        old_cause, was_working = self._get_unavailable_cause(), self._is_working
        self._overview, self._kind = overview, kind
        has_new_fault = self._get_unavailable_cause() not in {None, old_cause}
        conflicts = self.editors.sync_saved_values(lambda name: getattr(new.providers[id], name))
        self.editors.update_choices(lambda: self._edited_options, overview.dsh_environment)
        old_keys, new_keys = (
            [key.item for key in snapshot.saved_keys.get(id, ())] for snapshot in (old, new)
        )
        keys_changed = old_keys != new_keys
        if keys_changed and self.credential.entered_key:
            conflicts.append(_("API key"))
        values_changed = old.providers[id] != new.providers[id] or (
            keys_changed and not self._service.sign_in
        )
        if values_changed and not self._is_saving:
            self._test_runner.abort()
            self.status_message.show_warning(
                format_conflict_notice(conflicts) if conflicts else None
            )
        elif old.use != new.use and not (
            self._is_saving or self._test_runner.is_running or self.is_edited
        ):
            # The save notice names the primary provider, which has now changed.
            self.status_message.set_message(None)
        elif not self.is_edited and (
            (has_new_fault and self.status_message.has_success)
            or (self._is_working and not was_working and self.status_message.has_failure)
        ):
            # The status describes the saved values, so it cannot outdate the result of a draft.
            self.status_message.set_message(None)
        self._update_controls()

    @property
    @override
    def is_edited(self) -> bool:
        return bool(self._entered_key or self.editors.get_changes())

    def save(self) -> None:
        if self.is_edited and not self._is_saving:
            self._start_save(())

    def request_action(self, action: RowAction | None) -> None:
        """Make the primary button and Enter perform `action`, which is USE or ADD_FALLBACK.

        With None, the button makes the provider primary and Enter only saves.
        """
        self._requested_action = action
        self._update_controls()

    def prompt_for_setup(self) -> None:
        self.request_action(RowAction.USE)
        self.credential.prompt_for_setup(self._state)
        self.focus_initial_widget()

    def focus_initial_widget(self) -> None:
        if self._state.config_error:
            self.focus_option(None)
        else:
            self._focus(self.credential.initial_focus_widget)

    def focus_option(self, name: str | None) -> None:
        """Focus the field of option `name`. None means the provider's first basic option."""
        editors = self.editors.by_name
        basic = (candidate for candidate in editors.values() if not candidate.field.advanced)
        editor = editors[name] if name else next(basic, editors.get("base_url", editors["proxy"]))
        if editor.field.advanced:
            self.advanced.set_open(True)
        self._focus(editor.widget)

    def _focus(self, field: QWidget) -> None:
        field.setFocus()
        if isinstance(field, QLineEdit):
            field.selectAll()
        # Deferred until the layout has been updated.
        QTimer.singleShot(0, self, lambda: self._footer.scroll_to_field(field))

    @property
    def _state(self) -> ProviderState:
        return self._overview.providers[self.provider.id]

    @property
    def _edited_options(self) -> Any:
        saved = self._overview.settings.providers[self.provider.id]
        return replace(saved, **self.editors.get_changes())

    @property
    def _entered_key(self) -> str | None:
        return self.credential.entered_key if self._edited_options.needs_key else None

    @property
    def _adds_fallback(self) -> bool:
        is_requested = self._requested_action is RowAction.ADD_FALLBACK
        return is_requested and can_add_fallback(self._overview, self._kind)

    @property
    def _implies_keyless(self) -> bool:
        """Whether the primary button sets `keyless`, because no key is entered or found."""
        lacks_key = self._edited_options.needs_key and not (self._entered_key or self._state.keys)
        is_routed = self._overview.settings.is_routed(self.provider.id)
        return self.provider.offers_keyless and lacks_key and not is_routed

    @property
    def _is_working(self) -> bool:
        return self._kind in self._state.verified_kinds and self._get_unavailable_cause() is None

    def _get_unavailable_cause(self) -> Cause | None:
        reason = self._state.unavailable_reasons.get(self._kind)
        return reason.cause if reason else None

    def _build_draft(self) -> Draft:
        self.editors.require_valid()
        return Draft(self.editors.get_changes(), self._entered_key)

    def _update_controls(self) -> None:
        state, options, is_edited = self._state, self._edited_options, self.is_edited
        terms = self._service.get_profile(options)
        config_error = options.find_config_error(self._overview.dsh_environment)
        goes_without_key = not options.needs_key or options.get_missing_key_failure() is None
        can_test = bool(self._entered_key or state.keys or goes_without_key) and not config_error
        can_use = state.is_ready if self._service.may_reject_client else can_test
        only_use = not is_edited and (can_use or self._service.may_reject_client)
        is_primary = self._overview.get_primary(self._kind) is state
        self.credential.show_overview(self._overview, needs_key=options.needs_key)
        self.key_link.setToolTip(terms.key_url or "")
        self.key_link.setVisible(terms.key_url is not None)
        self.terms.set_message(
            join_sentences(
                [*map(_, terms.notes), *([config_error.next_step] if config_error else [])]
            )
        )
        self.test_button.setText(
            _("Cancel") if self._test_runner.is_running else _("Test connection")
        )
        self.test_button.setEnabled(can_test or self._test_runner.is_running)
        for button in (self.discard_button, self.save_button):
            button.setVisible(is_edited)
            button.setEnabled(not self._is_saving)
        set_style_property(self.save_button, "look", "primary" if is_primary else "plain")
        can_be_fallback = self._can_add_as_fallback(self._overview, self._kind)
        self.fallback_button.setVisible(can_be_fallback and not (is_edited or self._adds_fallback))
        self.use_button.setText(self._format_use_label(saves=not only_use))
        self.use_button.setVisible(not is_primary)
        self.use_button.setEnabled((can_use or self._implies_keyless) and not self._is_saving)

    def _format_use_label(self, *, saves: bool) -> str:
        if self._adds_fallback:
            if self._implies_keyless:
                return _("Add as fallback without a key")
            return _("Save as fallback") if saves else _(RowAction.ADD_FALLBACK.value)
        if self._implies_keyless:
            return _("Use without a key")
        return _("Save and use") if saves else get_use_label(self._kind)

    def _handle_edit(self, option: str | None = None) -> None:
        self.editors.update_choices(
            lambda: self._edited_options, self._overview.dsh_environment, option
        )
        self._test_runner.abort()
        self.status_message.set_message(None)
        self._update_controls()

    def _discard(self) -> None:
        self.advanced_button.setFocus()
        self.credential.clear()
        self.editors.revert()
        self._handle_edit()

    def _start_or_cancel_test(self) -> None:
        if self._test_runner.is_running:
            self._test_runner.cancel()
        else:
            self._start_test()

    def _start_test(
        self, key_id: str | None = None, on_pass: Callable[[], object] | None = None
    ) -> None:
        agents, tests_saved_key = self._state.key_holders, key_id or not self._entered_key
        try:
            if agents and tests_saved_key and self._edited_options.needs_key:
                raise SearchdeckError(
                    _("This key is visible only to {agents}.").format(agents=agents),
                    _("Run a search in {agents}, or paste the key here to test it.").format(
                        agents=agents
                    ),
                )
            self.editors.require_valid()
        except SearchdeckError as error:
            self.status_message.show_error(error)
            return
        draft = Draft(self.editors.get_changes(), None if key_id else self._entered_key)
        self._test_runner.start(
            self.provider.id, draft, on_pass or self._offer_use_for_both, key_id
        )

    def _offer_use_for_both(self) -> None:
        serves_both = all(self._overview.get_primary(kind) is self._state for kind in Kind)
        if all(map(self.provider.can_serve, Kind)) and not (serves_both or self._adds_fallback):
            self.status_message.show_action(
                _("Use for search and fetch"), lambda: self._start_save(tuple(Kind))
            )

    def _apply_suggestion(self, suggestion: SuggestedChange) -> None:
        for name, value in suggestion.options.items():
            self.editors.by_name[name].set_value(value)
        self._start_test()

    def _submit(self) -> None:
        if self._requested_action and self.use_button.isVisible() and self.use_button.isEnabled():
            self._save_and_use()
        else:
            self.save()

    def _save_and_use(self) -> None:
        if self._implies_keyless:
            self.editors.by_name["keyless"].set_value(True)
        if self.is_edited:
            self._save_to_route()
        else:
            self.advanced_button.setFocus()
            self.action_requested.emit(
                RowAction.ADD_FALLBACK if self._adds_fallback else RowAction.USE
            )

    def _save_to_route(self) -> None:
        if self._adds_fallback:
            self._start_save((), fallback_for=self._kind)
        else:
            self._start_save([self._kind])

    def _start_save(self, use_for: Collection[Kind], fallback_for: Kind | None = None) -> None:
        self._test_runner.abort()
        self._is_saving = True
        # Move the focus first: it would leave the card when the focused button is hidden.
        if isinstance(self.focusWidget(), QPushButton):
            self.advanced_button.setFocus()
        self._update_controls()
        self._store.start_task(
            self._save(use_for, fallback_for), self.status_message.show_save_error
        )

    async def _save(self, use_for: Collection[Kind], fallback_for: Kind | None) -> None:
        entered_key, edited_options = self._entered_key, self._edited_options
        try:
            warnings = await self._store.apply_change(
                self._store.api.settings.save_provider,
                self.provider.id,
                self._build_draft(),
                use_for=use_for,
                add_keys=True,
                replacing=self.credential.replaced_key_id,
            )
            if self.credential.entered_key == entered_key:
                self.credential.clear()
            if self._edited_options == edited_options:
                # A proxy is saved without its password.
                self.editors.revert()
            if fallback_for:
                await self._store.apply_change(
                    self._store.api.settings.add_fallback, self.provider.id, fallback_for
                )
            self.status_message.show_success(self._format_saved_notice(), warnings)
        finally:
            self._is_saving = False
            self._update_controls()
        if entered_key:
            await self._check_saved_keys()
        self._store.refresh_quotas_in_background()

    async def _check_saved_keys(self) -> None:
        """Run the provider's free check if it is on a route, and show a rejected key."""
        overview, saved_message = self._store.overview, self.status_message.text()
        if overview is None or not overview.settings.is_routed(self.provider.id):
            return
        calls, failures = await self._store.get_calls(), []
        # The key is already saved, so a check that cannot run is no save error.
        with suppress(SearchdeckError):
            failures = await calls.refresh_quotas(
                self.provider.id, in_background=True, max_age=timedelta()
            )
        rejections = [str(failure) for failure in failures if failure.cause is Cause.BAD_KEY]
        # The rejection itself may have cleared the notice. Any other message is newer, and stays.
        if rejections and not self.is_edited and self.status_message.text() in {saved_message, ""}:
            self.status_message.set_message(join_sentences((_("Saved."), rejections[0])), "warning")

    def _format_saved_notice(self) -> str:
        primary = self._overview.get_primary(self._kind)
        if self.provider.id in self._overview.settings.get_route(self._kind)[1:]:
            return _("Saved as a fallback. {other} is still the primary.").format(
                other=primary.name
            )
        if primary.provider is not self.provider:
            return _("Saved. {other} is still the primary.").format(other=primary.name)
        if self._get_unavailable_cause():
            return _("Saved.")
        return (
            _("Saved and in use.") if self._overview.dsh.is_live else _("Saved and set as primary.")
        )


_GEOMETRY_EVENTS = {QEvent.Type.Move, QEvent.Type.Resize}


class StickyFooter(QFrame):
    """The last widget in its parent's layout. It moves up when it would be scrolled out of view."""

    def __init__(self, area: QScrollArea, *parts: LayoutItem) -> None:
        super().__init__()
        self.setObjectName("footer")
        self._area = area
        layout = make_column(*parts)
        layout.setContentsMargins(0, 8, 0, 10)
        self.setLayout(layout)
        area.verticalScrollBar().valueChanged.connect(self._update_position)
        for watched in (self, area.viewport()):
            watched.installEventFilter(self)

    @override
    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() in _GEOMETRY_EVENTS:
            self._update_position()
        return False

    def scroll_to_field(self, field: QWidget) -> None:
        """Scroll until `field` is visible above this footer."""
        self._area.ensureWidgetVisible(field, 0, self.height() + 40)

    def _update_position(self) -> None:
        card, viewport = self.parentWidget(), self._area.viewport()
        if card and self.isVisible():
            in_view = card.mapFrom(viewport, QPoint(0, viewport.height())).y()
            self.move(self.x(), min(card.height() - 4, in_view) - self.height())
            self.raise_()
