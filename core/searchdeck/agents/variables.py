"""The variables that the MCP server needs from the agent that starts it."""

import sys

from searchdeck.storage.installation import FOLDER_VARIABLES

CLIENT_VARIABLE = "SEARCHDECK_CLIENT"
"""Set in an entry, it replaces the name that the MCP client reports."""

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
_KEYRING = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP")
_ON_POSIX = (*_KEYRING, "XDG_CONFIG_HOME", "XDG_DATA_HOME", *map(str.lower, _PROXIES))
_ON_WINDOWS = ("APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "USERPROFILE")

NEEDED_VARIABLES = (
    *FOLDER_VARIABLES,
    *(_ON_WINDOWS if sys.platform == "win32" else _ON_POSIX),
    *_PROXIES,
    *CERTIFICATE_VARIABLES,
    "PYTHON_KEYRING_BACKEND",
)
