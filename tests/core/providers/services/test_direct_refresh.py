"""Tests that Direct follows the HTML redirect pages that static site generators write."""

import pytest

from searchdeck.errors import Cause
from searchdeck.net.download import MAX_REDIRECTS
from tests.support.failures import expect_call_failure
from tests.support.fakes.site import FakeSite, make_article, make_page

ORIGIN = "http://docs.example"


def make_refresh_tag(content):
    return f'<meta http-equiv="Refresh" content="{content}">'


@pytest.fixture
def site(api, dns):
    dns["docs.example"] = "198.18.0.1"
    with FakeSite() as fake_site:
        fake_site.pages["/new"] = make_article("High water is at noon.")
        api.settings.configure({"use.fetch": "direct", "network.proxy": fake_site.url})
        yield fake_site


@pytest.mark.parametrize("content", ["0;URL=new", "0; url='/new'", f"3; url = {ORIGIN}/new#a"])
async def test_refresh_page_returns_its_target(api, site, content):
    site.pages["/old"] = make_page(f"{make_refresh_tag(content)}<p>Redirecting...</p>")
    page = await api.calls.fetch(f"{ORIGIN}/old")
    assert page.url == f"{ORIGIN}/new"
    assert "High water is at noon." in page.content


@pytest.mark.parametrize(
    ("markup", "content_type"),
    [
        (make_refresh_tag("0"), "text/html"),
        (make_refresh_tag("0; url=/old"), "text/html"),
        (make_refresh_tag("0; url=http://[invalid"), "text/html"),
        (make_refresh_tag("600; url=/new"), "text/html"),
        (make_refresh_tag("0; url=/new"), "text/plain"),
        (f"<noscript>{make_refresh_tag('0; url=/new')}</noscript>", "text/html"),
        (f"<!-- {make_refresh_tag('0; url=/new')} -->", "text/html"),
        (make_refresh_tag("0; url=/new") + "<p>Long article.</p>" * 300, "text/html"),
    ],
    ids=range(8),
)
async def test_page_that_is_not_a_redirect_is_returned(api, site, markup, content_type):
    site.pages["/old"] = make_page(f"{markup}<p>Low water is at six.</p>", content_type)
    page = await api.calls.fetch(f"{ORIGIN}/old")
    assert site.paths == [page.url] == [f"{ORIGIN}/old"]


async def test_refresh_to_a_private_address_is_refused(api, site):
    with FakeSite() as private_site:
        site.pages["/old"] = make_page(make_refresh_tag(f"0; url={private_site.url}/"))
        failure = await expect_call_failure(api.calls.fetch(f"{ORIGIN}/old"))
        assert (failure.cause, private_site.requests) == (Cause.PAGE_UNREADABLE, [])
    assert site.paths == [f"{ORIGIN}/old"]


async def test_refresh_loop_stops_at_the_redirect_limit(api, site):
    site.pages["/a"] = make_page(make_refresh_tag("0; url=/b"))
    site.pages["/b"] = make_page(make_refresh_tag("0; url=/a"))
    failure = await expect_call_failure(api.calls.fetch(f"{ORIGIN}/a"))
    assert (failure.cause, len(site.paths)) == (Cause.PAGE_UNREADABLE, MAX_REDIRECTS + 1)
