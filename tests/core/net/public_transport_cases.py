"""Tests of unproxied downloads. `test_public_transport.py` runs them in a network namespace, where
198.18.0.0/15 is on the loopback interface and passes as a TUN proxy's addresses do.
"""

import socket
import ssl

import pytest
import trustme

from searchdeck.errors import Cause
from tests.support.failures import expect_call_failure
from tests.support.fakes.site import FakeSite, make_article, make_redirect

SITE_ADDRESS = "198.18.0.1"


class PublicSite(FakeSite):
    host = SITE_ADDRESS


@pytest.fixture(autouse=True)
def direct_route(api, dns):
    assert [name for _index, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    dns.update(dict.fromkeys(["docs.example", "other.example", SITE_ADDRESS], SITE_ADDRESS))
    api.settings.configure({"use.fetch": "direct", "network.proxy": "direct", "cache.seconds": 0})


@pytest.fixture
def site():
    with PublicSite() as public_site:
        public_site.pages["/"] = make_article("High water is at noon.")
        yield public_site


@pytest.fixture
def tls_site(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("docs.example").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with PublicSite(context) as public_site:
        public_site.pages["/"] = make_article("High water is at noon.")
        yield public_site


def queue_dns_answers(monkeypatch, host, *answers):
    """Resolve `host` to each list of addresses in `answers` in turn, and then to the last."""
    pending_answers, resolve_default = list(answers), socket.getaddrinfo

    def resolve_host(name, port, *arguments, **keywords):
        if name not in {host, host.encode()}:
            return resolve_default(name, port, *arguments, **keywords)
        addresses = pending_answers.pop(0) if len(pending_answers) > 1 else pending_answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (item, port)) for item in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)


async def test_original_host_and_tls_name_are_used_on_one_connection(api, tls_site):
    for _index in range(2):
        assert (
            "at noon" in (await api.calls.fetch(f"https://docs.example:{tls_site.port}/")).content
        )
    first, second = tls_site.requests
    assert first.headers["Host"] == f"docs.example:{tls_site.port}"
    assert first.client_port == second.client_port


async def test_connection_is_not_reused_for_a_host_that_the_certificate_omits(api, tls_site):
    await api.calls.fetch(f"https://docs.example:{tls_site.port}/")
    failure = await expect_call_failure(api.calls.fetch(f"https://other.example:{tls_site.port}/"))
    assert (failure.cause, len(tls_site.requests)) == (Cause.PAGE_UNREADABLE, 1)
    assert "certificate" in failure.detail


async def test_redirect_from_https_to_http_is_refused(api, tls_site, site):
    tls_site.pages["/"] = make_redirect(f"http://docs.example:{site.port}/")
    failure = await expect_call_failure(api.calls.fetch(f"https://docs.example:{tls_site.port}/"))
    assert "from HTTPS to HTTP" in failure.detail
    assert site.requests == []


@pytest.mark.parametrize("public_answer_count", [0, 1, 2, 3])
async def test_dns_rebinding_never_reaches_the_private_address(
    api, monkeypatch, public_answer_count
):
    answers = [[SITE_ADDRESS]] * public_answer_count
    queue_dns_answers(monkeypatch, "rebinding.example", *answers, ["127.0.0.1"])
    with FakeSite() as private_site:
        await expect_call_failure(api.calls.fetch(f"http://rebinding.example:{private_site.port}/"))
        assert private_site.requests == []


async def test_redirect_to_a_host_with_one_private_address_is_refused(api, site, monkeypatch):
    queue_dns_answers(monkeypatch, "mixed.example", [SITE_ADDRESS, "127.0.0.1"])
    site.pages["/moved"] = make_redirect(f"http://mixed.example:{site.port}/")
    failure = await expect_call_failure(api.calls.fetch(f"http://docs.example:{site.port}/moved"))
    assert (failure.cause, site.paths) == (Cause.PAGE_UNREADABLE, ["/moved"])


async def test_second_address_is_used_if_the_first_refuses(api, site, monkeypatch):
    queue_dns_answers(monkeypatch, "pair.example", ["198.18.0.2", SITE_ADDRESS])
    assert "at noon" in (await api.calls.fetch(f"http://pair.example:{site.port}/")).content


async def test_unknown_host_is_a_page_failure(api):
    failure = await expect_call_failure(api.calls.fetch("http://missing.example/"))
    assert failure.cause is Cause.PAGE_UNREADABLE
    assert "host not found: missing.example" in failure.detail


async def test_host_is_resolved_once_for_two_fetches(api, site, monkeypatch):
    queue_dns_answers(monkeypatch, "once.example", [SITE_ADDRESS], [])
    for _index in range(2):
        assert "at noon" in (await api.calls.fetch(f"http://once.example:{site.port}/")).content


async def test_stale_connection_is_retried(api, site):
    await api.calls.fetch(url := f"http://docs.example:{site.port}/")
    site.make_connections_stale()
    assert "at noon" in (await api.calls.fetch(url)).content
