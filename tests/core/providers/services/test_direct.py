"""Tests Direct through a loopback proxy, which is the only socket that it connects to."""

import asyncio
import gzip
import subprocess
import sys
import tracemalloc

import pytest

from searchdeck import __version__
from searchdeck.api import Draft, Health
from searchdeck.errors import Cause, InvalidInput
from searchdeck.net.download import MAX_PDF_BYTES, MAX_TEXT_BYTES
from searchdeck.providers.urls import get_raw_file_url
from searchdeck.results import Caller, Kind
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import DROP, HANG
from tests.support.fakes.site import FakeSite, make_article, make_page, make_redirect
from tests.support.sandbox import reserve_closed_port

ORIGIN = "http://docs.example"
PAGE_URL = f"{ORIGIN}/tides"
AGENT = Caller(name="codex", may_prompt=False)


@pytest.fixture
def site(api, dns):
    dns["docs.example"] = "198.18.0.1"
    with FakeSite() as fake_site:
        fake_site.pages["/tides"] = make_article("High water is at noon.")
        api.settings.configure(
            {"use.fetch": "direct", "network.proxy": fake_site.url, "cache.seconds": 0}
        )
        yield fake_site


@pytest.fixture
def fallback(api, tavily, site):
    api.settings.configure({"use.fetch": "direct, tavily"})
    return tavily


async def test_page_is_converted_without_a_key_and_recorded_as_free(api, site):
    page = await api.calls.fetch(PAGE_URL)
    assert (page.provider, page.url) == ("direct", PAGE_URL)
    assert "# Tides" in page.content
    assert "High water is at noon." in page.content
    (attempt,) = api.activity.list_calls(1)[0].attempts
    assert (attempt.provider, attempt.outcome, attempt.estimate) == ("direct", "ok", 0)
    route = api.get_overview().routes[Kind.FETCH]
    assert (route.health, route.is_verified, route.is_billed) == (Health.OK, True, False)


async def test_request_prefers_markdown_and_has_no_cookie_or_credential(api, site):
    site.pages["/old"] = make_redirect("/new#part", Set_Cookie="session=1")
    site.pages["/new"] = make_page("# Tides\n\n*As is*", "text/markdown")
    page = await api.calls.fetch(f"{ORIGIN}/old")
    assert (page.url, page.content) == (f"{ORIGIN}/new", "# Tides\n\n*As is*")
    for request in site.requests:
        assert set(request.headers) == {
            "Host", "Accept", "Accept-Encoding", "Connection", "User-Agent"
        }  # fmt: skip
        assert request.headers["User-Agent"] == f"searchdeck/{__version__}"
        assert request.headers["Accept"].startswith("text/markdown, ")


@pytest.mark.parametrize(
    ("response", "expected_detail"),
    [
        (make_page("", status=403), "refused the request: HTTP 403"),
        (make_page("", status=429, Retry_After="600"), "refused the request: HTTP 429"),
        (make_page("", status=404), "HTTP 404"),
        (make_page("", status=503), "HTTP 503"),
        (DROP, "through the proxy"),
        (make_page(b"\x89PNG", "image/png"), "image/png"),
        (make_page(b"PK\x03\x04\x00\x00", "application/zip"), "content type"),
        (make_page(b"%PDF-1.7 \x00\x01", "application/pdf"), "malformed"),
        (make_page("text", Content_Encoding="br"), "encoding: br"),
        (make_page("text", Content_Encoding="gzip"), "malformed"),
        (make_page('<div id="root"></div><script src="app.js"></script>'), "JavaScript"),
        (make_redirect("/broken"), "more than 5 redirects"),
        (make_redirect("file:///notes.txt"), "not a valid http(s) URL"),
        (make_redirect("http://me:secret@docs.example/tides"), "never sent"),
    ],
)
async def test_page_failure_fails_over_without_cooldown(
    api, site, fallback, response, expected_detail
):
    site.pages["/broken"] = response
    failure = await expect_call_failure(api.calls.fetch(f"{ORIGIN}/broken", "direct"))
    assert failure.cause is Cause.PAGE_UNREADABLE
    assert expected_detail in failure.detail
    assert (await api.calls.fetch(f"{ORIGIN}/broken")).provider == "tavily"
    assert api.get_overview().routes[Kind.FETCH].health is Health.OK
    assert (await api.calls.fetch(PAGE_URL)).provider == "direct"


async def test_slow_sites_fail_over_and_leave_the_route_healthy(api, site, fallback):
    api.settings.configure({"providers.direct.timeout_seconds": 0.1})
    site.pages["/slow"] = HANG
    for _index in range(4):
        assert (await api.calls.fetch(f"{ORIGIN}/slow", caller=AGENT)).provider == "tavily"
    assert len(site.requests) >= 3
    assert api.get_overview().routes[Kind.FETCH].health is Health.OK


async def test_tunnel_that_the_proxy_cannot_open_is_a_page_failure(api, site):
    failure = await expect_call_failure(api.calls.fetch("https://docs.example/tides"))
    assert (failure.cause, site.paths) == (Cause.PAGE_UNREADABLE, ["docs.example:443"])


@pytest.mark.parametrize("url", [PAGE_URL, "https://docs.example/tides"])
async def test_unreachable_or_rejecting_proxy_is_a_proxy_failure(api, site, url):
    site.queued_responses.append(make_page("", status=407))
    assert (await expect_call_failure(api.calls.fetch(url))).cause is Cause.PROXY
    with reserve_closed_port() as address:
        api.settings.configure({"network.proxy": f"http://{address}"})
        assert (await expect_call_failure(api.calls.fetch(url))).cause is Cause.PROXY
    assert api.get_overview().routes[Kind.FETCH].health is Health.FAILING


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "127.1", "0x7f000001", "[::ffff:127.0.0.1]", "alias.example"]
)
async def test_private_host_is_refused_directly_and_as_a_redirect(api, site, dns, host):
    dns["alias.example"] = "127.0.0.1"
    with FakeSite() as private_site:
        private_url = f"http://{host}:{private_site.port}/"
        site.pages["/moved"] = make_redirect(private_url)
        failure = await expect_call_failure(api.calls.fetch(private_url))
        assert failure.cause is Cause.PRIVATE_ADDRESS
        failure = await expect_call_failure(api.calls.fetch(f"{ORIGIN}/moved"))
        assert failure.cause is Cause.PAGE_UNREADABLE
        assert "redirects to a private address" in failure.detail
        assert private_site.requests == []
    assert site.paths == [f"{ORIGIN}/moved"]


@pytest.mark.parametrize(
    "url", [f"{PAGE_URL}?access_token=abc123", "http://only-by-proxy.example/tides"]
)
async def test_url_with_credential_or_proxy_only_host_goes_only_to_direct(api, site, fallback, url):
    api.settings.configure({"use.fetch": "tavily, direct"})
    assert (await api.calls.fetch(url)).provider == "direct"
    assert (site.paths, fallback.requests) == ([url], [])


async def test_gzip_bomb_is_truncated_at_the_limit_without_being_expanded(api, site):
    body = gzip.compress(b"tide\n" * 40_000_000, 1)
    site.pages["/bomb"] = make_page(body, "text/plain", Content_Encoding="gzip")
    tracemalloc.start()
    try:
        page = await api.calls.fetch(f"{ORIGIN}/bomb")
        _current_bytes, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert page.truncated
    assert MAX_TEXT_BYTES - 5 <= len(page.content) <= MAX_TEXT_BYTES + 200
    assert peak_bytes < 150_000_000


async def test_oversized_pdf_is_refused(api, site):
    body = gzip.compress(b"%PDF-1.7" + bytes(MAX_PDF_BYTES), 1)
    site.pages["/book"] = make_page(body, "application/pdf", Content_Encoding="gzip")
    assert "16 MB" in (await expect_call_failure(api.calls.fetch(f"{ORIGIN}/book"))).detail


async def test_concurrent_fetches_each_get_their_own_page(api, site):
    for number in range(12):
        site.pages[f"/{number}"] = make_article(f"Tide number {number} is high.")
    pages = await asyncio.gather(*(api.calls.fetch(f"{ORIGIN}/{number}") for number in range(12)))
    assert all(f"number {number} is" in page.content for number, page in enumerate(pages))


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        (
            "https://github.com/a/b/blob/v1/src/x.py?plain=1",
            "https://raw.githubusercontent.com/a/b/v1/src/x.py",
        ),
        ("https://gitlab.com/a/b/c/-/blob/main/x.py", "https://gitlab.com/a/b/c/-/raw/main/x.py"),
        ("https://github.com/a/b/issues/1?from=/blob/main/x.py", None),
        ("https://github.com.example/a/b/blob/main/x.py", None),
    ],
)
def test_only_file_urls_have_a_raw_form(url, expected_url):
    assert get_raw_file_url(url) == expected_url


async def test_file_url_is_read_in_raw_form_or_else_as_a_page(api, site):
    url = f"{ORIGIN}/a/b/-/blob/main/tides.py"
    site.pages[url] = make_article("The file in a viewer.")
    assert "in a viewer" in (await api.calls.fetch(url)).content
    site.pages["/a/b/-/raw/main/tides.py"] = make_page("x = 1\ny = '<b>'", "text/plain")
    page = await api.calls.fetch(url)
    assert (page.url, page.content) == (url, "x = 1\ny = '<b>'")


async def test_line_range_of_a_converted_page_returns_the_page_with_a_note(api, site):
    page = await api.calls.fetch(f"{PAGE_URL}#L3")
    assert page.content == (await api.calls.fetch(PAGE_URL)).content
    assert "line numbers" in page.note


async def test_service_gets_the_raw_url_of_a_file_only_for_a_line_range(api, tavily, dns):
    dns["github.com"] = "198.18.0.1"
    api.settings.configure({"cache.seconds": 300})
    url = "https://github.com/a/b/blob/v1/x.py"
    await api.calls.fetch(url)
    tavily.page_text = "x = 1\ny = 2\nz = 3"
    assert (await api.calls.fetch(f"{url}#L2")).content == "y = 2"
    assert tavily.extracts == [url, "https://raw.githubusercontent.com/a/b/v1/x.py"]


@pytest.mark.parametrize(
    "content_type", ["video/mp2t", "application/typescript", "application/x-python-code"]
)
async def test_source_file_with_a_binary_content_type_is_read_as_text(api, site, content_type):
    site.pages["/tides.ts"] = make_page("export const tide = 1;", content_type)
    assert (await api.calls.fetch(f"{ORIGIN}/tides.ts")).content == "export const tide = 1;"
    site.pages["/tides.ts"] = make_page(b"G@\x00\x10\x00", content_type)
    failure = await expect_call_failure(api.calls.fetch(f"{ORIGIN}/tides.ts"))
    assert "content type" in failure.detail


async def test_direct_cannot_search(api):
    with pytest.raises(InvalidInput, match="Direct does not support search"):
        await api.calls.search("tides", "direct")
    with pytest.raises(InvalidInput):
        api.settings.configure({"use.search": "direct"})


async def test_provider_test_fetches_through_the_draft_proxy(api, site):
    with FakeSite() as draft_proxy:
        draft = Draft({"proxy": draft_proxy.url})
        await expect_call_failure(api.calls.test_provider("direct", draft))
        assert (draft_proxy.paths, site.paths) == (["example.com:443"], [])


def test_calls_api_loads_no_parser_or_converter():
    code = (
        "import sys; from searchdeck.api import CoreApi; api = CoreApi();"
        " api.calls; api.get_overview(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"turbohtml", "pypdfium2", "searchdeck.pages.converter_pool"} & set(modules)
