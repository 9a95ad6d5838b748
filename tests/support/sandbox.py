"""A test environment that can reach neither the user's files nor any real service."""

import os
import re
import socket
from contextlib import ExitStack, contextmanager
from unittest import mock

from tests.support.fakes.services import FAKE_SERVICES

_EXCLUDED_VARIABLES = re.compile(
    r"(?i)PYTHONUTF8|NODE_EXTRA_CA_CERTS|.*(_proxy|_api_key)"
    r"|(xdg|dsh|zai|glm|deepseek|ssl_cert|dbus|codex|claude|gemini|qwen)_.*"
)


@contextmanager
def reserve_closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@contextmanager
def enter_sandbox(directory):
    """Isolate the environment in `directory` and yield the home directory, whose name has a space
    and non-ASCII characters.
    """
    home = directory / "张 三"
    (home / ".dsh").mkdir(parents=True)
    inherited = {k: v for k, v in os.environ.items() if not _EXCLUDED_VARIABLES.fullmatch(k)}
    with reserve_closed_port() as closed_address:
        overrides = {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "APPDATA": str(home / "AppData/Roaming"),
            "SEARCHDECK_HOME": str(home / "searchdeck"),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={directory}/no-bus",
            "LANGUAGE": "en",
            "ZAI_BROWSER_OPEN": "0",
            "DSH_TELEMETRY_DISABLED": "1",
            # A request to any host but loopback fails at this unreachable proxy.
            "HTTPS_PROXY": f"http://{closed_address}",
            # Find local proxy must not probe its default ports, where the user's programs listen.
            "SEARCHDECK_PROXY_PORTS": closed_address.rpartition(":")[2],
        }
        with mock.patch.dict(os.environ, inherited | overrides, clear=True):
            yield home


@contextmanager
def start_fake_services(api, ids=FAKE_SERVICES):
    """Start the fake services in `ids` and configure their providers to use them.

    No key is saved.
    """
    with ExitStack() as stack:
        services = {id: stack.enter_context(FAKE_SERVICES[id]()) for id in ids}
        # Most tests count requests, and the cache and warm-up would change the counts.
        values = {"cache.seconds": 0, "network.warm_up": False}
        for id, service in services.items():
            values[f"providers.{id}.requests_per_second"] = 0
            values |= service.get_endpoint_settings(api, id)
        # Each save parses the whole settings file, so all values are saved at once.
        api.settings.configure(values)
        yield services


def save_key(api, provider_id, *, use_for=()):
    FAKE_SERVICES[provider_id].store_key(api, provider_id)
    api.settings.configure({f"use.{kind}": provider_id for kind in use_for})
