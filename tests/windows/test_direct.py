"""Tests Direct and its converter process on Windows, through DSH and through MCP."""

import pytest

from tests.support.drivers.mcp_client import McpClient
from tests.support.fixtures.documents import DOCUMENT_URLS, assert_documents_read, serve_documents


@pytest.fixture(autouse=True)
def site(api):
    with serve_documents() as fake_site:
        api.settings.configure({"use.fetch": "direct", "providers.direct.proxy": fake_site.url})
        yield fake_site


def test_dsh_reads_a_section_a_gbk_page_and_a_pdf(api, start_dsh):
    api.agents.connect()
    dsh = start_dsh()
    assert_documents_read([dsh.fetch(url).text for url in DOCUMENT_URLS])


def test_mcp_client_reads_a_section_a_gbk_page_and_a_pdf():
    with McpClient() as client:
        client.open("codex-mcp-client")
        assert_documents_read([client.call("web_fetch", url=url) for url in DOCUMENT_URLS])
