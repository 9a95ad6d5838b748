"""Tests for the Exa provider."""

import json
from types import SimpleNamespace

import pytest

from searchdeck.net.response import Response as HttpResponse
from searchdeck.providers.base import ServiceClient
from searchdeck.providers.price import Charge
from searchdeck.providers.services import exa
from tests.support.fakes.services.rest import PAGE_TEXT


@pytest.mark.parametrize(
    ("reported_cost", "charge"),
    [
        ({"total": 0.015}, Charge(amount=0.015, currency="USD")),
        ({"total": 0}, Charge(amount=0, currency="USD")),
        ({"total": -1}, None),
        (None, None),
    ],
)
async def test_exa_results_include_reported_cost(reported_cost, charge):
    page = {"url": "https://a.example/", "text": PAGE_TEXT}

    async def send_request(*_arguments):
        return HttpResponse(
            200, {}, json.dumps({"results": [page], "costDollars": reported_cost}).encode()
        )

    client = ServiceClient(
        exa.Options(), None, SimpleNamespace(request=send_request), None, None, None
    )
    assert (await exa.search_web(client, "tides", 1)).charge == charge
    assert (await exa.fetch_page(client, page["url"])).charge == charge
