"""An error that concerns one URL starts no cooldown, whatever its HTTP status."""

import pytest

from searchdeck.errors import Cause
from searchdeck.results import Kind
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import Response
from tests.support.fakes.services import anysearch, keenable
from tests.support.sandbox import save_key, start_fake_services


@pytest.fixture(params=[False, True], ids=["keyed", "keyless"])
def service(api, provider_id, request):
    with start_fake_services(api, [provider_id]) as started:
        save_key(api, provider_id, use_for=list(Kind))
        api.settings.configure({f"providers.{provider_id}.keyless": request.param})
        yield started[provider_id]


async def assert_page_error(api, provider_id, url):
    assert (await expect_call_failure(api.calls.fetch(url))).cause == Cause.PAGE_UNREADABLE
    assert api.get_overview().providers[provider_id].unavailable_reasons == {}


@pytest.mark.parametrize(
    ("provider_id", "keyword"),
    [
        *(("keenable", keyword) for keyword in keenable.PAGE_ERRORS),
        *(("anysearch", keyword) for keyword in anysearch.PAGE_ERRORS),
    ],
)
async def test_page_error_starts_no_cooldown(api, service, provider_id, keyword):
    await assert_page_error(api, provider_id, f"https://{keyword}.example/")


@pytest.mark.parametrize("provider_id", ["keenable"])
async def test_upstream_forbidden_without_a_code_is_a_page_error(api, service, provider_id):
    service.queued_responses.append(Response({"error": "Upstream forbidden", "message": "No"}, 403))
    await assert_page_error(api, provider_id, "https://a.example/")


@pytest.mark.parametrize("provider_id", ["anysearch"])
async def test_page_error_that_resembles_a_credential_is_not_a_spent_quota(
    api, service, provider_id
):
    await assert_page_error(api, provider_id, "https://blocked.example/docs/api_key=")


def test_search_stays_on_keenable_after_a_blocked_page(api, services, cli):
    for provider_id in ("keenable", "tavily"):
        save_key(api, provider_id)
    api.settings.configure({"use.search": "keenable, tavily", "use.fetch": "keenable"})
    assert "could not fetch the page" in cli("fetch", "https://blocked.example/", status=1).stderr
    cli("search", "tides")
    assert len(services["keenable"].searches) == 1
    assert services["tavily"].searches == []
