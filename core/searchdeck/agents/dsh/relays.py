"""Detects whether DSH sends a model's key to a relay, in which case the key is not the vendor's."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from searchdeck.agents.dsh.home import PATCH_FILE_NAME, DshHome
from searchdeck.agents.dsh.layout import iter_bundle_patch_files, list_profile_directories
from searchdeck.providers.options import CallOptions
from searchdeck.storage.files import ParsedFile
from searchdeck.storage.json_fields import get_object

_DEEPSEEK_KEY = "DEEPSEEK_API_KEY"
_DEEPSEEK_ROWS = ("llm-deepseek", "web-search-deepseek", "web-deepseek-api")
_BASE_URL_VARIABLES = ("DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL")
# The variables that DSH's model providers read when their configuration names none.
_DEFAULT_KEY_VARIABLES = {
    "deepseek": _DEEPSEEK_KEY,
    "moonshotai": "MOONSHOT_API_KEY",
    "moonshotai-cn": "MOONSHOT_API_KEY",
}
_UNKNOWN_HOST = "?"


def get_deepseek_hosts_from_environment() -> tuple[str, ...]:
    """Return the hosts that replace DeepSeek's. A worker reports them to other processes."""
    urls = (os.environ.get(name) for name in _BASE_URL_VARIABLES)
    return tuple(_parse_host(url) for url in urls if url)


def is_sent_to_relay(
    variable: str, options: CallOptions, home: DshHome, reported_hosts: tuple[str, ...]
) -> bool:
    """Return whether DSH sends `variable` to a host other than the vendor's or `options`' own."""
    hosts = set(_iter_patch_hosts(home.path, variable))
    if variable == _DEEPSEEK_KEY:
        urls = (home.get_variable(name) for name in _BASE_URL_VARIABLES)
        hosts.update(_parse_host(url) for url in urls if url)
        hosts.update(reported_hosts)
    return not hosts <= {*options.chat_hosts, _parse_host(options.effective_base_url)}


def _iter_patch_hosts(home: Path, variable: str) -> Iterator[str]:
    paths = [home / PATCH_FILE_NAME]
    for directory in list_profile_directories(home):
        paths += [directory / PATCH_FILE_NAME, *iter_bundle_patch_files(directory)]
    for path in paths:
        for row in _get_patch_file(path).read():
            for config, default_variable in _iter_model_configs(row):
                if (
                    "baseURL" in config
                    and (config.get("apiKeyEnv") or default_variable) == variable
                ):
                    yield _parse_host(config["baseURL"])


def _iter_model_configs(row: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Yield each model configuration in `row` with its default key variable."""
    row_id, config = str(row.get("id")).removeprefix("include:"), get_object(row, "config")
    if row_id in _DEEPSEEK_ROWS:
        # A configuration that is code could name any URL.
        is_code = "config" in row and row["config"] is None
        yield {"baseURL": None} if is_code else config, _DEEPSEEK_KEY
    providers = get_object(config, "providers")
    for provider_id in providers:
        yield get_object(providers, provider_id), _DEFAULT_KEY_VARIABLES.get(provider_id)


@cache
def _get_patch_file(path: Path) -> ParsedFile[list[dict[str, Any]]]:
    return ParsedFile(path, _parse_rows)


def _parse_rows(content: bytes | None) -> list[dict[str, Any]]:
    if content is None:
        return []
    from searchdeck.agents.dsh.patch import Patch, PatchError

    try:
        return Patch(content).to_rows()
    except PatchError:
        # An unparsable file could name any URL, like a configuration that is code.
        return [{"id": _DEEPSEEK_ROWS[0], "config": None}]


def _parse_host(url: object) -> str:
    """Return the host and port of `url`, without credentials. Code gives an unknown host."""
    try:
        netloc = urlsplit(url.strip()).netloc if isinstance(url, str) else ""
    except ValueError:
        return _UNKNOWN_HOST
    return netloc.rpartition("@")[2].lower().removesuffix(":443") or _UNKNOWN_HOST
