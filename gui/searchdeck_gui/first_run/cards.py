"""The first run's cards: an offer with its one button, and the one for a pasted key."""

from typing import override

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox

from searchdeck.api import Offer, OfferBuilder, Provider, Value, detect_key_providers, find_provider
from searchdeck.errors import CallFailure, SearchdeckError
from searchdeck.i18n import _, join_names, join_sentences
from searchdeck_gui.tabs.providers.key_widgets import KeyField
from searchdeck_gui.widgets.basic import (
    Button,
    ButtonVariant,
    Card,
    Label,
    StatusMessage,
    make_column,
    make_row,
)
from searchdeck_gui.widgets.editors import ComboBox

_BUTTON_WIDTH = 132


class OfferCard(Card):
    """One setup option, with its terms and its button."""

    selected = Signal()

    def __init__(self, title: str, action: str, variant: ButtonVariant = "plain") -> None:
        super().__init__()
        self.offer: Offer | None = None
        self.title = Label(title, scale=1.08, bold=True)
        self.terms = Label("", "muted", wrap=True)
        self.notes = Label("", "muted", scale=0.9, wrap=True)
        self.button = Button(action, self.selected.emit, variant)
        self.button.setMinimumWidth(_BUTTON_WIDTH)
        # Enter then presses it while it has the focus.
        self.button.setAutoDefault(True)
        self.status_message = StatusMessage()
        self.setAccessibleName(title)
        self._build_layout()

    @property
    def pasted_key(self) -> str | None:
        return None

    def show_offer(self, offer: Offer | None) -> None:
        self.offer = offer
        self.terms.set_message(
            join_sentences((offer.destination_text, offer.cost)) if offer else None
        )
        self.notes.set_message(join_sentences(offer.notes) if offer else None)
        self.button.setAccessibleDescription(f"{self.terms.text()} {self.notes.text()}".strip())

    def set_busy(self, is_busy: bool) -> None:
        self.button.setEnabled(not is_busy)

    def show_error(self, error: SearchdeckError) -> None:
        self.status_message.show_error(error, _("Nothing was saved."))

    def _build_layout(self) -> None:
        top = make_row(
            make_column(self.title, self.terms, self.notes, spacing=3), self.button, spacing=20
        )
        top.setStretch(0, 1)
        self.set_content(top, self.status_message)


class PasteCard(OfferCard):
    """The setup option for a pasted key.

    The key is sent only to the provider that is detected from its format or selected by the user.
    """

    def __init__(self, offers: OfferBuilder) -> None:
        self._offers = offers
        self._options: dict[str, Value] = {}
        self._is_guessed = False
        self.field = KeyField()
        self.field.setPlaceholderText(_("API key"))
        self.provider = ComboBox(placeholderText=_("Select a provider"))
        self.provider.setAccessibleName(_("Provider for this key"))
        for candidate in offers.list_key_providers():
            self.provider.addItem(_(candidate.name), candidate.id)
        self.china_checkbox = QCheckBox(_("The key is from the mainland China site"))
        self.vision_checkbox = QCheckBox(_("Let DSH's model upload local images to this provider"))
        self.vision_checkbox.setToolTip(
            _("The model chooses the files. You can change this in Settings.")
        )
        self.hint = Label("", "muted", wrap=True)
        super().__init__(_("Paste any key"), _("Test and use"))
        self.field.textChanged.connect(self._handle_key_changed)
        self.field.returnPressed.connect(self.button.click)
        self.provider.activated.connect(self._handle_provider_selected)
        self.china_checkbox.clicked.connect(self._handle_region_selected)
        self.vision_checkbox.clicked.connect(lambda: self._refresh())
        self._refresh()

    @property
    @override
    def pasted_key(self) -> str | None:
        return self.field.text()

    def show_offers(self, offers: OfferBuilder) -> None:
        self._offers = offers
        self._refresh()

    @override
    def set_busy(self, is_busy: bool) -> None:
        for widget in (
            self.field,
            self.provider,
            self.china_checkbox,
            self.vision_checkbox,
            self.button,
        ):
            widget.setEnabled(not is_busy)

    @override
    def show_error(self, error: SearchdeckError) -> None:
        super().show_error(error)
        if isinstance(error, CallFailure) and (change := error.suggestion):
            self.status_message.show_action(
                change.label, lambda: self._retry_with_options(change.options)
            )

    def prompt_for_missing_input(self) -> None:
        if not self.field.text().strip():
            self.status_message.show_warning(_("Paste a key first."))
            self.field.setFocus()
        else:
            self.status_message.show_warning(
                _("Select the provider that issued this key. Nothing was sent.")
            )
            self.provider.setFocus()

    @override
    def _build_layout(self) -> None:
        entry = make_row(self.field, self.provider, self.button)
        entry.setStretch(0, 1)
        notes_layout = make_column(self.hint, self.terms, self.notes, spacing=3)
        self.set_content(
            self.title,
            entry,
            self.china_checkbox,
            self.vision_checkbox,
            notes_layout,
            self.status_message,
        )

    def _get_selected_provider(self) -> Provider | None:
        id = self.provider.currentData()
        return find_provider(id) if id else None

    def _handle_key_changed(self, text: str) -> None:
        matching_providers = detect_key_providers(text)
        previous_index = self.provider.currentIndex()
        if len(matching_providers) == 1:
            index = self.provider.findData(matching_providers[0].id)
            self._is_guessed = self._is_guessed or index != previous_index
            self.provider.setCurrentIndex(index)
        elif self._is_guessed:
            # The provider was detected from a different key.
            self._is_guessed = False
            self.provider.setCurrentIndex(-1)
        if self.provider.currentIndex() != previous_index:
            self._options = {}
        self.status_message.set_message(None)
        self._refresh()

    def _handle_provider_selected(self) -> None:
        self._is_guessed, self._options = False, {}
        self.status_message.set_message(None)
        self._refresh()

    def _handle_region_selected(self, is_in_china: bool) -> None:
        self._options["region"] = "china" if is_in_china else "global"
        self._refresh()

    def _retry_with_options(self, options: dict[str, str]) -> None:
        self._options |= options
        self._refresh()
        self.button.click()

    def _refresh(self) -> None:
        provider = self._get_selected_provider()
        offer = self._offers.build_pasted_key_offer(provider, self._options) if provider else None
        # Only DSH has the vision tool.
        asks_vision = offer is not None and offer.allows_vision is not None and self._offers.has_dsh
        self.vision_checkbox.setVisible(asks_vision)
        if offer and asks_vision:
            offer = replace(offer, allows_vision=self.vision_checkbox.isChecked())
        self.show_offer(offer)
        self.china_checkbox.setVisible(provider is not None and "region" in provider.china_options)
        if provider and offer:
            self.china_checkbox.setChecked(offer.route[provider.id].get("region") == "china")
        self.hint.set_message(self._format_hint(provider))

    def _format_hint(self, provider: Provider | None) -> str:
        text = self.field.text()
        if provider and self._is_guessed:
            return _(
                "Provider detected from the key format. The key is sent to this provider only."
            )
        if provider:
            return _("The key is sent to this provider only.")
        if matching_providers := detect_key_providers(text):
            names = join_names(_(candidate.name) for candidate in matching_providers)
            return _(
                "This key format is used by {names}. Select the provider that issued it."
            ).format(names=names)
        if text.strip():
            return _("The key format is not recognized. Select the provider that issued it.")
        return _("The key is sent only to its provider, and saved after a successful test.")
