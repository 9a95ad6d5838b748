"""Default: delegates to the provider that DSH used before Searchdeck."""

from datetime import date

from msgspec import Struct

from searchdeck.i18n import N_
from searchdeck.providers.base import Provider, ServiceProfile
from searchdeck.providers.price import Price
from searchdeck.settings.sections import DEFAULT_PROVIDER


class Options(Struct, frozen=True):
    """This provider's settings."""


DEFAULT = Provider(
    id=DEFAULT_PROVIDER,
    name=N_("Default"),
    summary=N_("Delegates each call to the provider configured in DeepSeek Harness."),
    options=Options,
    service=None,
    # With DSH's defaults, a search is a model turn on the user's DeepSeek key, and a fetch is
    # local.
    delegation_profile=ServiceProfile(
        query_limit=2000,
        price=Price(search=None, roughly=(3, 10), fetch=0, read_on=date(2026, 10, 1)),
        default_latency_seconds=5,
    ),
    languages=("en", "zh"),
)
