"""Starts an agent's entry for a Test, and reads what the started process reports."""

import json
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from searchdeck import __version__
from searchdeck.agents.mcp_bootstrap import INSPECT_METHOD, PROBE_CLIENT_NAME
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.text import collapse_whitespace

_TIMEOUT_SECONDS: float = 30
_INITIALIZE_PARAMS = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": PROBE_CLIENT_NAME, "version": __version__},
}
_MCP_MESSAGES = (
    {"id": "initialize", "method": "initialize", "params": _INITIALIZE_PARAMS},
    {"method": "notifications/initialized"},
    {"id": "tools", "method": "tools/list"},
    {"id": "access", "method": INSPECT_METHOD},
)


class ProviderAccess(Struct, frozen=True):
    """What one process has for reaching a provider. It holds no credential."""

    has_key: bool
    key_error: str
    """Why a required key is missing or unreadable, or ""."""
    proxy: str
    """The proxy's host and port. Empty means direct."""


class ProbeResult(Struct, frozen=True):
    """What the process that an entry starts has reported."""

    tools: tuple[str, ...]
    access: dict[str, ProviderAccess] | None = None
    """The access to each routed provider by id, or None if the process cannot report it."""


def probe_mcp_server(
    command: Sequence[str], environment: Mapping[str, str], directory: Path
) -> ProbeResult:
    """Start `command` in `directory` with only `environment`, and list its tools. None is run."""
    lines = "".join(f"{json.dumps({'jsonrpc': '2.0', **message})}\n" for message in _MCP_MESSAGES)
    exit_status, messages = _run_command(command, environment, directory, lines)
    results: dict[str, Any] = {str(item.get("id")): item.get("result") for item in messages}
    try:
        tools = tuple(collapse_whitespace(tool["name"]) for tool in results["tools"]["tools"])
    except LookupError, TypeError, AttributeError:
        raise _build_exit_error(command, exit_status) from None
    with suppress(LookupError, ValueError):
        return ProbeResult(tools, msgspec.convert(results["access"], dict[str, ProviderAccess]))
    return ProbeResult(tools)


def require_ready_worker(
    command: Sequence[str], environment: Mapping[str, str], directory: Path
) -> None:
    """Start the DSH worker `command`, and raise unless it announces that it is ready."""
    exit_status, messages = _run_command(command, environment, directory, "")
    if not any(message.get("type") == "ready" for message in messages):
        raise _build_exit_error(command, exit_status)


def _run_command(
    command: Sequence[str], environment: Mapping[str, str], directory: Path, input_text: str
) -> tuple[int, list[dict[str, Any]]]:
    """Run `command` on `input_text`, and return its exit status and the JSON objects it printed.

    Its other output is discarded, because a user's wrapper command could print a key.
    """
    program, *arguments = command
    advice = _("Reconnect, or fix the entry.")
    try:
        process = subprocess.run(
            [shutil.which(program, path=environment.get("PATH")) or program, *arguments],
            input=input_text.encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            cwd=directory,
            timeout=_TIMEOUT_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            check=False,
        )
    except subprocess.TimeoutExpired:
        problem = _("{program} did not respond within {seconds} s.")
        raise SearchdeckError(
            problem.format(program=program, seconds=_TIMEOUT_SECONDS), advice
        ) from None
    except (OSError, ValueError) as error:
        problem = _("{program} could not be started: {reason}.")
        reason = getattr(error, "strerror", error)
        raise SearchdeckError(problem.format(program=program, reason=reason), advice) from None
    messages = []
    for line in process.stdout.splitlines():
        with suppress(ValueError, RecursionError):
            messages.append(msgspec.json.decode(line, type=dict[str, Any]))
    return process.returncode, messages


def _build_exit_error(command: Sequence[str], exit_status: int) -> SearchdeckError:
    problem = _("{program} exited with status {status} before it listed its tools.")
    return SearchdeckError(
        problem.format(program=command[0], status=exit_status),
        _("Run the entry's command in a terminal to see its output."),
    )
