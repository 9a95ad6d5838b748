"""Tests for Keenable, Parallel and AnySearch, with and without a key."""

import asyncio
import json
import logging

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, Cause
from searchdeck.providers.registry import PROVIDERS
from searchdeck.providers.services import parallel
from searchdeck.results import Kind
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import Response, Stream
from tests.support.fakes.services.anysearch import NEW_ACCOUNT_KEY, NEW_ACCOUNT_PASSWORD
from tests.support.fakes.services.rest import PAGE_TEXT
from tests.support.sandbox import save_key, start_fake_services

PROVIDER_IDS = ["keenable", "parallel", "anysearch"]

for_each_provider = pytest.mark.parametrize("provider_id", PROVIDER_IDS)
for_keenable, for_parallel, for_anysearch = (
    pytest.mark.parametrize("provider_id", [id]) for id in PROVIDER_IDS
)


@pytest.fixture
def keyed_service(api, provider_id):
    with start_fake_services(api, [provider_id]) as fakes:
        save_key(api, provider_id, use_for=list(Kind))
        yield fakes[provider_id]


@pytest.fixture
def keyless_service(api, keyed_service, provider_id):
    """The fake in keyless mode. Its key stays saved and must not be sent."""
    api.settings.configure({f"providers.{provider_id}.keyless": True})
    return keyed_service


def make_tool_response(**result):
    return Response({"jsonrpc": "2.0", "id": 1, "result": result})


def test_keyless_mode_is_offered_by_expected_providers_and_off_by_default():
    keyless_providers = {
        id: provider for id, provider in PROVIDERS.items() if provider.offers_keyless
    }
    assert keyless_providers.keys() == {"tavily", *PROVIDER_IDS}
    assert all(provider.options().needs_key for provider in keyless_providers.values())


@for_each_provider
async def test_keyless_calls_send_no_key_until_new_key_is_saved(api, keyless_service, provider_id):
    assert (await api.calls.search("tides")).sources[0].title == "About tides"
    page = await api.calls.fetch("https://a.example/")
    assert page.content == PAGE_TEXT
    assert page.truncated is False
    failure = await expect_call_failure(api.calls.fetch("https://broken.example/"))
    assert failure.cause == Cause.PAGE_UNREADABLE
    assert not any(
        keyless_service.key in str(request.headers) for request in keyless_service.requests
    )

    api.settings.save_provider(provider_id, Draft(pasted=keyless_service.key))
    await api.calls.search("tides")
    assert keyless_service.extract_key(keyless_service.requests[-1]) == keyless_service.key


@for_each_provider
@pytest.mark.parametrize(("status", "cause"), [(403, Cause.ACCOUNT), (429, Cause.RATE_LIMITED)])
async def test_keyless_error_is_not_attributed_to_key(api, keyless_service, status, cause):
    keyless_service.queued_responses.append(
        Response(keyless_service.make_error_body(cause, "Not from there"), status)
    )
    failure = await expect_call_failure(api.calls.search("tides"))
    assert failure.cause == cause
    assert "Not from there" in failure.problem


@for_anysearch
@pytest.mark.parametrize("status", [402, 429, 200])
async def test_anysearch_generated_credentials_are_not_logged_stored_or_sent(
    api, keyless_service, home, caplog, status
):
    caplog.set_level(logging.DEBUG)
    keyless_service.queued_responses.extend([keyless_service.make_new_account_response(status)] * 2)
    failures = [
        await expect_call_failure(api.calls.test_provider("anysearch", Draft())),
        await expect_call_failure(api.calls.search("tides")),
    ]

    assert [item.cause for item in failures] == [Cause.SPENT] * 2
    assert "today's free calls are used up" in failures[1].problem
    outputs = [caplog.text, repr(api.get_overview()), *(repr(vars(item)) for item in failures)]
    outputs += [str(request.headers) for request in keyless_service.requests]
    outputs += [path.read_text("latin-1") for path in home.rglob("*") if path.is_file()]
    assert [
        item for item in outputs if NEW_ACCOUNT_KEY in item or NEW_ACCOUNT_PASSWORD in item
    ] == []


@for_anysearch
async def test_anysearch_page_at_size_limit_is_marked_truncated(api, keyed_service):
    keyed_service.queued_responses.append(
        Response({"code": 0, "data": {"content": "tides " * 8333}})
    )
    assert (await api.calls.fetch("https://a.example/")).truncated


@for_keenable
async def test_keenable_malformed_key_400_is_bad_key(api, keyed_service):
    keyed_service.queued_responses.append(Response({"error": "Malformed API key"}, 400))
    assert (await expect_call_failure(api.calls.search("tides"))).cause == Cause.BAD_KEY


@for_keenable
async def test_keenable_numeric_date_is_parsed(api, keyed_service):
    keyed_service.pages = [("https://a.example/", "R&amp;D", "", 1_772_528_400)]
    (source,) = (await api.calls.search("tides")).sources
    assert source.title == "R&D"
    assert source.published_at == "2026-03-03T09:00:00+00:00"


@for_parallel
async def test_parallel_session_id_is_same_across_processes(api, keyless_service, cli):
    await api.calls.search("tides")
    cli("search", "waves")
    first, second = list_session_ids(keyless_service)
    assert first == second


def list_session_ids(service):
    return [request.body["params"]["arguments"]["session_id"] for request in service.calls]


@for_parallel
async def test_parallel_session_id_is_new_after_data_is_deleted(api, keyless_service, cli):
    settings = api.paths.settings.read_bytes()
    cli("search", "tides")
    api.remove_everything(delete_data=True)
    assert not api.paths.data.exists()
    api.paths.config.mkdir(parents=True)
    api.paths.settings.write_bytes(settings)
    cli("search", "waves")
    first, second = list_session_ids(keyless_service)
    assert first != second


@for_parallel
@pytest.mark.parametrize("content", [None, b"", b"\xff not an ID"])
async def test_parallel_concurrent_calls_share_one_stored_session_id(api, keyless_service, content):
    if content is not None:
        api.paths.data.mkdir(parents=True, exist_ok=True)
        api.paths.session_id.write_bytes(content)
    await asyncio.gather(*(api.calls.search(f"tides {index}") for index in range(3)))
    (session_id,) = set(list_session_ids(keyless_service))
    assert len(session_id) == 32
    assert session_id == api.paths.session_id.read_text("ascii")


@for_parallel
async def test_parallel_sends_nothing_if_session_id_cannot_be_stored(api, keyless_service):
    api.paths.session_id.mkdir(parents=True)
    with pytest.raises(CallFailure, match=r"session\.id"):
        await api.calls.search("tides")
    assert not keyless_service.calls


def test_parallel_keyless_mode_uses_search_host_unless_base_url_is_set():
    assert parallel.Options().effective_base_url == "https://api.parallel.ai"
    assert parallel.Options(keyless=True).effective_base_url == "https://search.parallel.ai"
    assert (
        parallel.Options(keyless=True, base_url="https://a.example").effective_base_url
        == "https://a.example"
    )


@for_parallel
@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (
            make_tool_response(isError=True, content=[{"text": "Rate limit reached"}]),
            Cause.RATE_LIMITED,
        ),
        (make_tool_response(isError=True, content=[{"text": "Bad query"}]), Cause.REFUSED),
        (make_tool_response(content=[{"text": "Some prose"}]), Cause.BAD_RESPONSE),
        (
            Response({"error": {"code": -32000, "message": "Rate limit reached"}}),
            Cause.RATE_LIMITED,
        ),
        (Stream([]), Cause.BAD_RESPONSE),
    ],
)
async def test_parallel_mcp_errors_are_classified(api, keyless_service, response, cause):
    keyless_service.queued_responses.append(response)
    assert (await expect_call_failure(api.calls.search("tides"))).cause == cause


@for_parallel
async def test_parallel_excerpts_are_joined_and_marked_truncated(api, keyless_service):
    text = json.dumps({"results": [{"url": "https://a.example/", "excerpts": ["One", "Two"]}]})
    keyless_service.queued_responses.append(
        make_tool_response(content=[{"type": "text", "text": text}])
    )
    page = await api.calls.fetch("https://a.example/")
    assert page.content == "One\n\nTwo"
    assert page.truncated is True


@pytest.mark.parametrize(
    ("provider_id", "name", "count", "last_title", "last_date"),
    [
        ("keenable", "search.json", 3, "R&D Projects", "2023-03-23T11:44:26+00:00"),
        ("parallel", "mcp-search.json", 2, "WMS System", "2023-05-16"),
        ("anysearch", "search.json", 3, "Go 1.24 interactive tour", None),
    ],
)
async def test_recorded_search_responses_are_parsed(
    api, keyless_service, recorded_directory, provider_id, name, count, last_title, last_date
):
    keyless_service.queued_responses.append(
        Response((recorded_directory / provider_id / name).read_bytes())
    )
    sources = (await api.calls.search("tides")).sources
    assert len(sources) == count
    assert sources[-1].published_at == last_date
    assert sources[-1].title.startswith(last_title)
    assert all(source.snippet for source in sources)
