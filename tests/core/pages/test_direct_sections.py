"""Tests that the title and the anchors of an HTML page reach a fetch through Direct."""

from tests.support.fakes.site import FakeSite, make_page

_PARAGRAPH = "<p>The table lists the times of high and low water for each day of the month.</p>"


async def test_html_title_and_id_select_a_section(api, dns):
    dns["docs.example"] = "198.18.0.1"
    with FakeSite() as site:
        site.pages["/tides"] = make_page(
            f"<title>Tide manual</title><main><h1>Tides</h1>{_PARAGRAPH * 3}"
            f'<h2 id="id-1.9">Spring</h2>{_PARAGRAPH}<h2>Neap</h2>{_PARAGRAPH}</main>'
        )
        api.settings.configure({"use.fetch": "direct", "network.proxy": site.url})
        page = await api.calls.fetch("http://docs.example/tides#id-1.9")
    assert page.content.startswith("## Spring")
    assert "Neap" not in page.content
    assert page.title == "Tide manual"


async def test_html_page_named_like_a_source_file_has_sections(api, dns):
    dns["docs.example"] = "198.18.0.1"
    with FakeSite() as site:
        site.pages["/tides.conf"] = make_page(
            f'<h1>Tides</h1>{_PARAGRAPH}<h2 id="options">Options</h2>{_PARAGRAPH}'
        )
        api.settings.configure({"use.fetch": "direct", "network.proxy": site.url})
        page = await api.calls.fetch("http://docs.example/tides.conf#options")
    assert page.content.startswith("## Options")
