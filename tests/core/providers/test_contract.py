"""Contract tests that every service in the provider registry must pass against its fake."""

import asyncio
import json
import random
from contextlib import suppress
from datetime import timedelta

import msgspec
import pytest

from searchdeck import __version__
from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.providers.dsh_environment import DshEnvironment
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind, Source
from searchdeck.status import status_text
from searchdeck.text import parse_web_url
from searchdeck.usage import formatting
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import DROP, HANG, Response, Stream
from tests.support.fakes.services import FAKE_SERVICES
from tests.support.platforms import ON_WINDOWS
from tests.support.sandbox import reserve_closed_port, save_key, start_fake_services
from tests.support.waiting import wait_until

SERVICE_IDS = [
    id for id, provider in PROVIDERS.items() if provider.service and not provider.is_local
]

WRONGLY_TYPED_BODY = dict.fromkeys(
    ("results", "references", "content", "output", "organic", "search_results"), 1
) | {
    "Result": {"WebResults": 1},
    "web": {"results": 1},
    "data": {"web": 1, "results": 1, "webPages": {"value": 1}},
}

KEYED_PROVIDER_IDS = [id for id in SERVICE_IDS if PROVIDERS[id].takes_key and id != "searxng"]
# These providers need no key on a self-hosted server, and a fake counts as one.
OPTIONAL_KEY_PROVIDER_IDS = {"firecrawl"}

for_keyed_providers = pytest.mark.parametrize("provider_id", KEYED_PROVIDER_IDS)


@pytest.fixture(params=SERVICE_IDS)
def provider_id(request):
    return request.param


@pytest.fixture
def services(api, provider_id):
    """Start only the fake for `provider_id`."""
    with start_fake_services(api, [provider_id]) as fakes:
        yield fakes


@pytest.fixture
def service(api, services, provider_id):
    save_key(api, provider_id, use_for=[Kind.SEARCH])
    return services[provider_id]


def get_usage_totals(api, provider_id):
    return api.usage.get_totals(provider_id)


@for_keyed_providers
def test_provider_has_key_url_or_sign_in_and_defaults_to_https(provider_id):
    provider = PROVIDERS[provider_id]
    options = provider.options().resolve(DshEnvironment())
    assert provider.service.sign_in or parse_web_url(provider.service.get_profile(options).key_url)
    assert options.effective_base_url.startswith("https://")


async def test_search_sends_user_agent_and_is_counted(api, service, provider_id):
    result = await api.calls.search("杭州 tides")
    assert result.provider == provider_id
    assert [source.title for source in result.sources] == ["About 杭州 tides"]
    user_agents = {request.headers["User-Agent"] for request in service.requests}
    assert user_agents == {f"searchdeck/{__version__}"}
    assert get_usage_totals(api, provider_id).calls_this_month == 1


async def test_results_are_normalized(api, service):
    service.pages = [
        ("https://a.example/x", " A\x1b title\n", "one\x04two\x05 \ud83d", "2026-03-03T09:00:00Z"),
        ("https://A.example/x#again", "Repeat", "", None),
        ("javascript:alert(1)", "Script", "", None),
        (None, "No address", "", None),
        ("http://b.example/a b", 7, None, "yesterday"),
    ]
    date = "2026-03-03T09:00:00+00:00" if service.returns_times else "2026-03-03"
    assert (await api.calls.search("tides")).sources == (
        Source("https://a.example/x", "A title", "onetwo", date if service.returns_dates else None),
        Source("http://b.example/a%20b"),
    )


async def test_no_hits_returns_empty_result_but_fails_connection_test(api, service, provider_id):
    service.pages = []
    assert (await api.calls.search("tides")).sources == ()
    assert (
        await expect_call_failure(api.calls.test_provider(provider_id, Draft()))
    ).cause == Cause.BAD_RESPONSE


@pytest.mark.parametrize(
    ("configured_count", "requested_count", "expected_count"), [(3, 8, 3), (10, 4, 4), (5, None, 5)]
)
async def test_smaller_of_configured_and_requested_result_counts_is_used(
    api, service, provider_id, configured_count, requested_count, expected_count
):
    api.settings.configure({f"providers.{provider_id}.max_results": configured_count})
    service.pages = [(f"https://a.example/{index}", "", "", None) for index in range(12)]
    assert (
        len((await api.calls.search("tides", max_results=requested_count)).sources)
        == expected_count
    )
    assert service.searches in ([("tides", expected_count)], [("tides", None)])


async def test_long_query_is_shortened_and_reported_in_result(api, service):
    result = await api.calls.search("tides 潮汐 " * 400)
    assert result.shortened_query == service.searches[0][0]
    assert result.shortened_query in formatting.format_result_notice(result)


@pytest.mark.parametrize(
    ("provider_id", "cause"),
    [(id, cause) for id in SERVICE_IDS for cause in FAKE_SERVICES[id].statuses],
)
async def test_error_response_reports_cause_and_message_with_key_redacted(
    api, service, provider_id, cause
):
    service.queued_responses.append(
        service.make_error_response(cause, f"Sorry, {service.key or '[key]'} cannot")
    )
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause == service.cause_overrides.get(cause, cause)
    assert ("Sorry, [key] cannot" in failure.problem) != (cause in service.causes_with_own_message)
    assert PROVIDERS[provider_id].name in failure.problem
    assert get_usage_totals(api, provider_id).failed_this_month == 1


@pytest.mark.parametrize(
    ("response", "cause", "expected_text"),
    [
        (Response(b"\n<!doctype html><p>Sign in"), Cause.BAD_RESPONSE, "HTML page"),
        (Response(b"<h1>Not found</h1>", 404), Cause.BAD_RESPONSE, "HTML page"),
        (Response(b"<h1>Bad gateway</h1>", 502), Cause.OUTAGE, "502"),
        (
            Response(b'{"results": [{"url": "ht'),
            Cause.BAD_RESPONSE,
            "the response has no readable data",
        ),
        (Response([1]), Cause.BAD_RESPONSE, "the response has no readable data"),
        (
            Response(WRONGLY_TYPED_BODY),
            Cause.BAD_RESPONSE,
            "not a list",
        ),
        (Response(b"", 307, {"Location": "/elsewhere"}), Cause.BAD_RESPONSE, "redirect"),
        (Response(b"", 429, {"Retry-After": "7"}), Cause.RATE_LIMITED, "after 7 s"),
    ],
)
async def test_unexpected_response_fails_without_retry(
    api, service, response, cause, expected_text
):
    service.queued_responses.append(response)
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause == cause
    assert expected_text in failure.problem
    assert len(service.calls) == 1


async def test_dropped_request_is_retried_only_on_reused_connection(api, service, provider_id):
    service.queued_responses.extend([DROP] * 3)
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause == Cause.NETWORK
    assert "direct connection" in failure.problem
    # Some providers send a preliminary request, such as a plan check, which leaves a keep-alive
    # connection open.
    ports = [request.client_port for request in service.requests]
    was_reused = ports.count(service.calls[0].client_port) > 1
    assert len(service.calls) == (2 if was_reused else 1)
    assert get_usage_totals(api, provider_id).calls_this_month == len(service.calls)


@for_keyed_providers
@pytest.mark.parametrize(("status", "cause"), [(401, Cause.BAD_KEY), (402, Cause.SPENT)])
async def test_non_json_401_or_402_is_attributed_to_key(api, service, status, cause):
    service.queued_responses.append(Response(b"<h1>No</h1>", status))
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause == service.cause_overrides.get(cause, cause)


@pytest.mark.parametrize(
    "provider_id", [id for id in KEYED_PROVIDER_IDS if id not in OPTIONAL_KEY_PROVIDER_IDS]
)
async def test_missing_key_sends_no_request(api, services, provider_id):
    failure = await expect_call_failure(api.calls.search("tides", provider_id))
    assert failure.cause in {Cause.MISSING_KEY, Cause.SIGNED_OUT}
    assert services[provider_id].requests == []
    assert get_usage_totals(api, provider_id).calls_this_month == 0


async def test_unreachable_service_is_network_failure(api, service, provider_id):
    with reserve_closed_port() as host_and_port:
        service.url = f"http://{host_and_port}"
        service.configure_base_url(api, provider_id)
        assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.NETWORK


@pytest.mark.parametrize(
    "timeout_setting", ["providers.{}.timeout_seconds", "budget.search_seconds"]
)
async def test_unresponsive_service_times_out(api, service, provider_id, timeout_setting):
    api.settings.configure({timeout_setting.format(provider_id): 0.1})
    service.queued_responses.append(HANG)
    assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.TIMEOUT


async def test_canceled_search_closes_connection_and_is_counted(api, service, provider_id):
    service.queued_responses.append(HANG)
    search = asyncio.create_task(api.calls.search("tides"))
    (request,) = await wait_until(lambda: service.calls)
    search.cancel()
    with pytest.raises(asyncio.CancelledError):
        await search
    await wait_until(request.client_disconnected.is_set)
    usage_totals = get_usage_totals(api, provider_id)
    assert usage_totals.calls_this_month == 1
    assert usage_totals.failed_this_month == 0


@for_keyed_providers
async def test_connection_test_uses_draft_and_saves_nothing(api, service, provider_id):
    before = api.paths.settings.read_bytes(), api.paths.key_file.read_bytes()
    with type(service)() as draft_service:
        draft_service.keys = {"typed-key"}
        await api.calls.test_provider(
            provider_id, Draft({"base_url": draft_service.url}, ' "Bearer typed-key"\n')
        )
    assert len(draft_service.searches) == 1
    assert service.requests == []
    assert (api.paths.settings.read_bytes(), api.paths.key_file.read_bytes()) == before
    assert get_usage_totals(api, provider_id).calls_this_month == 1


@for_keyed_providers
async def test_key_is_stored_only_in_key_file_and_query_is_not_stored(api, service, home):
    await api.calls.search("a private question")
    await api.calls.refresh_quotas(in_background=False)
    files = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    paths_with_key = [path for path, content in files.items() if service.key.encode() in content]
    assert paths_with_key == [api.paths.key_file]
    assert list(json.loads(files[api.paths.key_file]).values()) == [service.key]
    # On Windows, the permissions of the user profile directory protect the key file.
    assert ON_WINDOWS or api.paths.key_file.stat().st_mode & 0o077 == 0
    assert not any(b"private question" in content for content in files.values())


@pytest.mark.parametrize(
    "provider_id", [id for id in SERVICE_IDS if PROVIDERS[id].can_serve(Kind.FETCH)]
)
async def test_unreadable_page_fails_and_next_fetch_succeeds(api, service, provider_id):
    failure = await expect_call_failure(api.calls.fetch("https://broken.example/", provider_id))
    assert failure.cause == Cause.PAGE_UNREADABLE
    page = await api.calls.fetch("https://a.example/?a=1&b=2", provider_id)
    assert "High water at six." in page.content


def corrupt_value(value, rng):
    """Return a copy of `value` in which `rng` makes some parts null, missing or of another type."""
    if rng.random() < 0.15:
        return rng.choice([None, True, -1, 1e308, "", "\ud83d", "[", [], [None], {}, {"a": []}])
    if isinstance(value, dict):
        return {
            name: corrupt_value(part, rng) for name, part in value.items() if rng.random() > 0.05
        }
    return (
        [corrupt_value(part, rng) for part in value] if isinstance(value, list | tuple) else value
    )


async def test_corrupted_response_raises_call_failure_or_skips_rows(
    api, service, provider_id, clock
):
    rng, original_handler, outcomes = random.Random(provider_id), service.handle_request, set()

    def build_corrupted_response(request):
        response = original_handler(request)
        if isinstance(response, Stream):
            return Stream(
                [event for event in corrupt_events(response.events) if isinstance(event, dict)],
                response.headers,
            )
        body = (
            response.body if isinstance(response.body, bytes) else corrupt_value(response.body, rng)
        )
        return Response(body, response.status, response.headers)

    def corrupt_events(events):
        return [corrupt_value(event, rng) for event in events if isinstance(event, dict)]

    service.handle_request = build_corrupted_response
    calls = [
        lambda: api.calls.search("tides"),
        lambda: api.calls.refresh_quotas(in_background=False),
    ]
    if PROVIDERS[provider_id].can_serve(Kind.FETCH):
        calls.append(lambda: api.calls.fetch("https://a.example/", provider_id))
    for _round in range(25):
        clock.fixed = clock() + timedelta(minutes=11)
        for call in calls:
            with suppress(CallFailure):
                outcomes.add(
                    msgspec.json.encode(await call())
                    if call is not calls[1]
                    else bool(await call())
                )
        overview = api.get_overview()
        assert status_text.format_status_report(overview).encode()
        assert overview.problems == ()
    assert len(outcomes) > 1
