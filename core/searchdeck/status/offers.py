"""Builds the first-run setup options, each with its query destination and cost."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.i18n import _, join_sentences
from searchdeck.providers.base import Provider, ServiceProfile
from searchdeck.providers.price import Price
from searchdeck.providers.registry import sort_providers_by_language
from searchdeck.providers.services.deepseek import DEEPSEEK
from searchdeck.results import Kind
from searchdeck.settings.fields import Value
from searchdeck.status.overview import Overview
from searchdeck.usage import formatting, money_formatting

_FREE_PROVIDER_COUNT = 2


class Offer(Struct, frozen=True, kw_only=True):
    """One first-run setup option."""

    route: dict[str, dict[str, Value]]
    """The providers in order, each with the options that it would be given."""
    fetches: bool
    """Whether capable providers also fetch pages, because DSH is not installed."""
    destination_text: str
    cost: str
    notes: tuple[str, ...]
    """What the services' terms say that the user should know first."""
    uses_direct: bool = False
    """Whether Direct goes at the head of the fetch route."""
    allows_vision: bool | None = None
    """The value for the `vision` setting, or None if no provider on `route` accepts images."""


class OfferBuilder:
    """Builds the offers for `language`, which is "en" or "zh"."""

    def __init__(self, overview: Overview, language: str, *, uses_direct: bool = False) -> None:
        self._uses_direct = uses_direct
        self._overview = overview
        self._language = language
        self.has_dsh = overview.has_dsh

    def build_free_offer(self) -> Offer:
        keyless = [
            entry for entry in sort_providers_by_language(self._language) if entry.offers_keyless
        ]
        return self._build_offer(keyless[:_FREE_PROVIDER_COUNT], {"keyless": True})

    def build_dsh_key_offer(self) -> Offer | None:
        """Offer DSH's DeepSeek key without copying it.

        Return None if it is missing or sent to a relay.
        """
        is_found = self.has_dsh and self._overview.providers[DEEPSEEK.id].keys is not None
        return self._build_offer([DEEPSEEK], {}) if is_found else None

    def list_key_providers(self) -> list[Provider]:
        """Return the providers that need only a key, ordered for the user's language."""
        states = (
            self._overview.providers[p.id] for p in sort_providers_by_language(self._language)
        )
        return [
            state.provider
            for state in states
            if state.provider.takes_key and not (state.signs_in or state.config_error)
        ]

    def build_pasted_key_offer(self, provider: Provider, options: Mapping[str, Value]) -> Offer:
        return self._build_offer([provider], options)

    def _build_offer(self, route: Sequence[Provider], overrides: Mapping[str, Value]) -> Offer:
        options: dict[str, dict[str, Value]] = {}
        terms: list[ServiceProfile] = []
        for provider in route:
            regional = provider.china_options if self._language == "zh" else {}
            options[provider.id] = {**regional, **overrides}
            saved = self._overview.settings.providers[provider.id]
            terms.append(provider.get_profile(replace(saved, **options[provider.id])))
        fetches = not self.has_dsh and any(provider.can_serve(Kind.FETCH) for provider in route)
        has_vision = any(provider.service and provider.service.vision for provider in route)
        return Offer(
            route=options,
            fetches=fetches,
            allows_vision=False if has_vision else None,
            uses_direct=self._uses_direct,
            destination_text=_format_destination(
                [_(provider.name) for provider in route],
                fetches=fetches,
                uses_direct=self._uses_direct,
            ),
            cost=_format_cost(terms[0].price),
            notes=tuple(_(note) for entry in terms for note in entry.notes),
        )


def _format_destination(names: Sequence[str], *, fetches: bool, uses_direct: bool) -> str:
    if len(names) > 1:
        text = _("Your queries go to {first}, then to {second} if that fails.")
    else:
        text = _("Your queries go to {first} only.")
    pages = _("URLs to fetch are sent the same way.") if fetches else ""
    if fetches and uses_direct:
        pages = _("URLs that Direct cannot read are sent the same way.")
    return join_sentences((text.format(first=names[0], second=names[-1]), pages))


def _format_cost(price: Price) -> str:
    if not (price.can_bill(Kind.SEARCH) or price.in_plan):
        return _("Free of charge.")
    listed = money_formatting.format_price_per_thousand(price, Kind.SEARCH)
    parts = filter(None, (listed, money_formatting.format_free_allowance(price, Kind.SEARCH)))
    return _("Searches: {price}.").format(price=formatting.SEPARATOR.join(parts))
