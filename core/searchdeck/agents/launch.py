"""The command and environment variables with which agents start the MCP server."""

from contextlib import suppress

from searchdeck.agents.base import LaunchSpec
from searchdeck.agents.variables import REQUIRED_VARIABLES
from searchdeck.errors import SearchdeckError
from searchdeck.providers.key_patterns import REDACTED_VARIABLE_NAME
from searchdeck.providers.options import CallOptions
from searchdeck.settings.file import SettingsFile
from searchdeck.settings.sections import Settings
from searchdeck.storage.installation import build_launch_command, get_directory_variables


def build_launch_spec(settings: Settings) -> LaunchSpec:
    """Return the launch specification. It lists the names of key variables, never their values."""
    services = [
        options for options in settings.providers.values() if isinstance(options, CallOptions)
    ]
    names = [
        name
        for options in services
        for name in options.key_variables
        if name != REDACTED_VARIABLE_NAME
    ]
    return LaunchSpec(
        command=list(build_launch_command("mcp")),
        directory_variables=get_directory_variables(),
        forwarded_variables=list(dict.fromkeys([*REQUIRED_VARIABLES, *names])),
    )


def load_launch_spec(settings_file: SettingsFile) -> LaunchSpec:
    """Return the spec for `settings_file`, or for the default settings if it is damaged."""
    with suppress(SearchdeckError):
        return build_launch_spec(settings_file.read())
    return build_launch_spec(settings_file.schema.parse_document({}))
