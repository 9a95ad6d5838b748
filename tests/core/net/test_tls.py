"""Tests for certificate verification, including behind a corporate TLS-inspecting proxy."""

import ssl
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from searchdeck.errors import CallFailure, Cause
from searchdeck.net import tls as tls_module
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.platforms import UNDER_WINE

PEM = serialization.Encoding.PEM


def build_certificate(name, key, issuer_key, extension):
    """Return a PEM certificate without the key identifiers that strict verification requires."""
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string("CN=Office"),
        subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + timedelta(days=1),
    )
    signed = builder.add_extension(extension, critical=True).sign(issuer_key, hashes.SHA256())
    return signed.public_bytes(PEM)


@pytest.fixture
def corporate_ca_file(api, tavily, project):
    """Serve Tavily with a certificate from a corporate CA, and yield the CA's PEM file."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    authority, server = project / "office.pem", project / "server.pem"
    authority.write_bytes(
        build_certificate("Office", ca_key, ca_key, x509.BasicConstraints(True, None))
    )
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    server.write_bytes(
        build_certificate("Server", key, ca_key, names)
        + key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(server)
    with FakeTavily(tls) as tls_service:
        api.settings.configure({"providers.tavily.base_url": tls_service.url})
        yield authority


@pytest.fixture
def authority(api, tavily):
    """Serve Tavily over HTTPS, and yield the untrusted CA that issued its certificate."""
    issuer, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    with FakeTavily(context) as tls_service:
        api.settings.configure({"providers.tavily.base_url": tls_service.url})
        yield issuer


@pytest.mark.skipif(UNDER_WINE, reason="Wine cannot add roots to its own for one check")
def test_node_extra_ca_certs_of_dsh_is_trusted(api, corporate_ca_file, start_dsh):
    api.agents.connect()
    result = start_dsh({"NODE_EXTRA_CA_CERTS": str(corporate_ca_file)}).search("tides")
    assert result.error_code is None, result.text
    assert api.usage.get_totals("tavily").calls_this_month == 1


@pytest.mark.parametrize("extra", ["another authority", "no certificate", "missing"])
async def test_extra_ca_certs_do_not_replace_other_roots(
    api, corporate_ca_file, tmp_path, monkeypatch, extra
):
    trustme.CA().cert_pem.write_to_path(tmp_path / "another authority")
    (tmp_path / "no certificate").write_text("notes")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / extra))
    monkeypatch.setenv("SSL_CERT_FILE", str(corporate_ca_file))
    assert (await api.calls.search("tides")).sources


async def test_extra_ca_certs_do_not_trust_unrelated_ca(
    api, corporate_ca_file, tmp_path, monkeypatch
):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "other.pem"))
    with pytest.raises(CallFailure) as raised:
        await api.calls.search("tides")
    assert raised.value.cause == Cause.TLS


@pytest.mark.skipif(sys.platform != "linux", reason="others ask the system itself")
async def test_python_with_bundled_openssl_finds_system_ca_bundle(
    api, corporate_ca_file, monkeypatch
):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.setenv(name, "/where/it/was/built")
    monkeypatch.setattr(tls_module, "_LINUX_BUNDLES", ["/absent", str(corporate_ca_file)])
    assert (await api.calls.search("tides")).sources


async def test_certificate_without_key_identifiers_is_accepted(api, corporate_ca_file, monkeypatch):
    create_default_context = ssl.create_default_context

    def create_strict_context(*arguments, **kwargs):
        context = create_default_context(*arguments, **kwargs)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict_context)
    monkeypatch.setenv("SSL_CERT_FILE", str(corporate_ca_file))
    assert (await api.calls.search("tides")).sources


async def test_an_untrusted_certificate_is_a_tls_failure(api, authority):
    # Other operating systems return their own localized message.
    expected_text = (
        "certificate not trusted: unable to get local issuer"
        if sys.platform == "linux"
        else "The TLS connection"
    )
    with pytest.raises(CallFailure, match=expected_text) as raised:
        await api.calls.search("tides")
    assert raised.value.cause == Cause.TLS


async def test_ssl_cert_file_is_honored(api, authority, tmp_path, monkeypatch):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert (await api.calls.search("tides")).sources
