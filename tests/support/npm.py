"""Installs pinned programs from the npm registry, once, in the user's cache directory."""

import os
import subprocess

from filelock import FileLock
from platformdirs import user_cache_path

from tests.support.programs import require_programs

PACKAGES = {
    "codex": ("@openai/codex", "0.182.0"),
    "claude": ("@anthropic-ai/claude-code", "2.1.361"),
    "opencode": ("opencode-ai", "1.19.6"),
    "gemini": ("@google/gemini-cli", "0.72.0"),
    "qwen": ("@qwen-code/qwen-code", "0.35.1"),
    "exa-mcp-server": ("exa-mcp-server", "3.4.1"),
}

# These are read at import time, before a sandbox hides the user's home directory and registry
# settings.
_CACHE_DIRECTORY = user_cache_path("searchdeck-tests", appauthor=False)
_ORIGINAL_ENVIRONMENT = dict(os.environ)
_XDG_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


def ensure_installed(program):
    """Install the pinned `program` if necessary and return its path.

    PATH is ignored, because the user's copy may be any version.
    """
    require_programs("node", "npm")
    package, version = PACKAGES[program]
    directory = _CACHE_DIRECTORY / f"{program}-{version}"
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / "installing"):
        if not (marker_file := directory / "installed").exists():
            options = ("--no-audit", "--no-fund", "--prefix", directory)
            command = ["npm", "install", *options, f"{package}@{version}"]
            # opencode runs during installation, and would create its directories in the user's
            # home.
            env = _ORIGINAL_ENVIRONMENT | {name: str(directory / name) for name in _XDG_VARIABLES}
            npm = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
            assert npm.returncode == 0, npm.stderr
            marker_file.touch()
    return directory / "node_modules/.bin" / program
