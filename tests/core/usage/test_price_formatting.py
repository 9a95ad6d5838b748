"""The price and the free allowance that Add provider lists."""

import pytest

from searchdeck.api import find_provider, money_formatting
from searchdeck.results import Kind


@pytest.mark.parametrize(
    ("provider_id", "kind", "expected"),
    [
        ("exa", Kind.SEARCH, "1,428 free per month"),
        ("exa", Kind.FETCH, "10,000 free per month"),
        ("tavily", Kind.SEARCH, "1,000 free per month"),
    ],
)
def test_the_free_allowance_is_counted_in_calls_of_the_kind(api, provider_id, kind, expected):
    provider = find_provider(provider_id)
    price = provider.get_price(provider.get_options(api.settings.read()))
    assert money_formatting.format_free_allowance(price, kind) == expected
