"""What the MCP server needs before its first call. Agents wait for it, so it imports little."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from searchdeck.agents.liveness import LivenessLock
from searchdeck.agents.variables import CERTIFICATE_VARIABLES, CLIENT_VARIABLE
from searchdeck.errors import SearchdeckError
from searchdeck.storage.files import read_if_present
from searchdeck.storage.installation import get_directory_variables
from searchdeck.storage.paths import Paths

PROBE_CLIENT_NAME = "searchdeck-test"
"""The client name of an entry's Test, which is no evidence that the agent has started."""
INSPECT_METHOD = "searchdeck/access"
"""The request with which a Test asks the server for its access to the routed providers."""


class McpBootstrap:
    """Serves the MCP handshake without loading the facade."""

    inspect_method = INSPECT_METHOD

    def __init__(self) -> None:
        self._paths = Paths.resolve_for_current_user()
        self._liveness: LivenessLock | None = None

    def chdir_to_home(self) -> None:
        """Leave the user's project directory, so that no relative path resolves into it."""
        os.environ.update(get_directory_variables())
        with suppress(OSError):
            os.chdir(Path.home())
        # Gemini CLI passes an unset variable as an empty one, which would hide the default
        # certificate store.
        for name in CERTIFICATE_VARIABLES:
            if os.environ.get(name) == "":
                del os.environ[name]

    def has_fetch_provider(self) -> bool:
        """Return whether the fetch route has a provider other than Default.

        Damaged settings give False here; the first call reports them.
        """
        with suppress(SearchdeckError, ValueError, LookupError, TypeError, RecursionError):
            text = (read_if_present(self._paths.settings) or b"").decode("utf-8-sig")
            route = str(tomllib.loads(text)["use"]["fetch"])
            return bool(set(re.findall(r"\w+", route.lower())) - {"default"})
        return False

    def resolve_client_name(self, reported_name: str) -> str:
        """Return the client name that the agent's entry sets, or else `reported_name`."""
        if reported_name == PROBE_CLIENT_NAME:
            return reported_name
        configured_name = os.environ.get(CLIENT_VARIABLE, "")
        return configured_name if re.fullmatch(r"[\w.-]{1,48}", configured_name) else reported_name

    def register_client(self, client_name: str) -> None:
        if self._liveness is None and client_name != PROBE_CLIENT_NAME:
            self._liveness = LivenessLock(self._paths, client_name)
            self._liveness.try_acquire()
