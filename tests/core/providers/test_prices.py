"""Tests for list prices and custom prices."""

import pytest

from searchdeck.api import find_provider
from searchdeck.errors import InvalidInput
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind


def configure_and_get_price(api, provider_id, **options):
    if options:
        api.settings.configure(
            {f"providers.{provider_id}.{name}": value for name, value in options.items()}
        )
    return find_provider(provider_id).get_price(api.settings.read().providers[provider_id])


@pytest.mark.parametrize(
    ("provider_id", "options", "search_price", "fetch_price", "currency"),
    [
        ("default", {}, None, 0, "USD"),
        ("tavily", {}, 0.008, 0.0016, "USD"),
        ("tavily", {"search_depth": "advanced"}, 0.016, 0.0016, "USD"),
        ("tavily", {"keyless": True}, 0, 0, "USD"),
        ("baidu", {}, 0.036, None, "CNY"),
        ("glm", {}, 0, 0, "USD"),
        ("glm", {"billing": "balance"}, None, None, "USD"),
        (
            "glm",
            {"billing": "balance", "search_route": "direct", "region": "china"},
            0.01,
            None,
            "CNY",
        ),
        ("responses", {}, None, None, "USD"),
        ("exa", {}, 0.007, 0.001, "USD"),
        ("firecrawl", {}, None, None, "USD"),
        ("firecrawl", {"base_url": "http://localhost:3002"}, 0, 0, "USD"),
        ("firecrawl", {"price": 3}, 0.006, 0.003, "USD"),
        ("searxng", {}, 0, 0, "USD"),
        ("deepseek", {}, 0.00075, 0.00075, "USD"),
        ("deepseek", {"currency": "CNY"}, 0.005, 0.005, "CNY"),
        ("keenable", {}, 0.004, 0.004, "USD"),
        ("keenable", {"keyless": True}, 0, 0, "USD"),
        ("parallel", {}, 0.001, 0.001, "USD"),
        ("parallel", {"mode": "advanced"}, 0.005, 0.001, "USD"),
        ("parallel", {"keyless": True}, 0, 0, "USD"),
        ("doubao", {}, 0.02, None, "CNY"),
        ("kimi", {}, 0.01, 0.01, "CNY"),
        ("kimi", {"region": "global"}, 0.002, 0.002, "USD"),
    ],
)
def test_call_price_depends_on_options(
    api, provider_id, options, search_price, fetch_price, currency
):
    price = configure_and_get_price(api, provider_id, **options)

    assert [price.estimate_call_cost(kind) for kind in Kind] == pytest.approx(
        [search_price, fetch_price]
    )
    assert [price.can_bill(kind) for kind in Kind] == [search_price != 0, fetch_price != 0]
    assert price.currency == currency


def test_every_list_price_has_read_date(api):
    prices = {id: configure_and_get_price(api, id) for id in PROVIDERS}
    listed = {id: price for id, price in prices.items() if price.search or price.free}

    assert "tavily" in listed
    assert [id for id, price in listed.items() if price.read_on is None] == []


@pytest.mark.parametrize("empty_value", ["", " ", None])
def test_custom_price_overrides_list_price_and_free_quota_until_unset(api, empty_value):
    listed = configure_and_get_price(api, "baidu")

    custom_price = configure_and_get_price(api, "baidu", price="12.5")
    assert custom_price.search == 12.5
    assert custom_price.currency == "CNY"
    assert custom_price.free is None
    assert custom_price.set_by_user is True
    assert not configure_and_get_price(api, "baidu", price=0).can_bill(Kind.SEARCH)

    assert configure_and_get_price(api, "baidu", price=empty_value) == listed
    assert "price" not in api.paths.settings.read_text()


@pytest.mark.parametrize("invalid_price", ["-1", "nan", "inf", "$5", True])
def test_invalid_price_is_rejected(api, invalid_price):
    with pytest.raises(InvalidInput, match="must be a number from 0"):
        configure_and_get_price(api, "exa", price=invalid_price)


def test_cli_sets_and_unsets_price(cli):
    cli("config", "set", "providers.exa.price", "0")
    assert cli("config", "get", "providers.exa.price").stdout == "0\n"

    cli("config", "set", "providers.exa.price", "")
    assert "null" in cli("config", "get", "providers.exa.price", "--json").stdout
