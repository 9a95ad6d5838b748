"""Tests that the real DSH and the real Codex read documents through Direct, with no key."""

import sys

import pytest

from tests.support.drivers.agents import run_agent_turn
from tests.support.fixtures.agent_configs import install_agent
from tests.support.fixtures.documents import DOCUMENT_URLS, assert_documents_read, serve_documents


@pytest.fixture(autouse=True)
def site(api):
    with serve_documents() as fake_site:
        api.settings.configure({"use.fetch": "direct", "providers.direct.proxy": fake_site.url})
        yield fake_site


def test_dsh_reads_a_section_a_gbk_page_and_a_pdf(api, site, start_dsh):
    api.agents.connect()
    dsh = start_dsh()
    assert_documents_read([dsh.fetch(url).text for url in DOCUMENT_URLS])
    assert len(site.requests) == len(DOCUMENT_URLS)


@pytest.mark.skipif(sys.platform != "linux", reason="the agents are driven on Linux")
def test_codex_reads_a_section_a_gbk_page_and_a_pdf(api, site, home, project):
    install_agent(home, "codex")
    api.agents.connect("codex")
    steps = [("web_fetch", {"url": url}) for url in DOCUMENT_URLS]
    assert_documents_read(run_agent_turn("codex", project, steps, model="unknown-to-codex"))
    assert len(site.requests) == len(DOCUMENT_URLS)
