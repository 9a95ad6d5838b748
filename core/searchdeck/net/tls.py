"""Creates the TLS context with the trusted certificates."""

import os
import ssl
import sys
from contextlib import suppress

import httpx

_LINUX_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora
    "/etc/ssl/ca-bundle.pem",  # openSUSE
)


def create_tls_context() -> ssl.SSLContext:
    context = _create_system_context()
    # Strict mode requires key identifiers, which TLS-inspecting proxies omit and DSH does not
    # require.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # DSH's own providers trust these too, and likewise go on without a file that cannot be read.
    if extra_ca_file := os.environ.get("NODE_EXTRA_CA_CERTS"):
        with suppress(OSError):
            context.load_verify_locations(extra_ca_file)
    return context


def _create_system_context() -> ssl.SSLContext:
    if sys.platform != "linux" and not os.environ.get("SSL_CERT_FILE"):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # On Linux, truststore would read the whole store again for each connection.
    verify_paths = ssl.get_default_verify_paths()
    if verify_paths.cafile or verify_paths.capath:
        return ssl.create_default_context()
    # A Python that brings its own OpenSSL, as our package does, looks where it was built.
    if bundle := next(filter(os.path.isfile, _LINUX_BUNDLES), None):
        return ssl.create_default_context(cafile=bundle)
    return httpx.create_ssl_context()
