"""The location of DSH's profiles and the ids of its rows. It does not import the YAML parser."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from searchdeck.agents.dsh.home import PATCH_FILE_NAME
from searchdeck.errors import SearchdeckError
from searchdeck.storage.files import is_directory, is_present, read_json
from searchdeck.storage.json_fields import get_object

DSH_SCOPE = "@deepseek-ai/"
TOOL_ROW = "tool-web"
# The row that registers each of DSH's own providers.
PROVIDER_ROWS = {
    "deepseek-official": "web-search-deepseek",
    "deepseek-search-api": "web-deepseek-api",
    "deepseek-fetch-api": "web-deepseek-api",
    "http": "web-fetch-http",
}


def list_profile_directories(home: Path) -> list[Path]:
    if not is_directory(home):
        return []
    return [
        directory
        for directory in home.glob("profiles/*")
        if (directory / "package.json").exists() or (directory / PATCH_FILE_NAME).exists()
    ]


def read_bundle_names(profile_directory: Path) -> tuple[str, ...]:
    bundles = _read_manifest_section(profile_directory, "profile").get("bundles")
    return tuple(map(str, bundles)) if isinstance(bundles, list) else ()


def iter_bundle_patch_files(profile_directory: Path) -> Iterator[Path]:
    """Yield the patch files of the profile's third-party bundles, found as Node.js finds them."""
    for name in read_bundle_names(profile_directory):
        if name.startswith(DSH_SCOPE):
            continue
        for ancestor in (profile_directory, *profile_directory.parents):
            if is_present((package := ancestor / "node_modules" / name) / "package.json"):
                patch = _read_manifest_section(package, "bundle").get("patch") or []
                file_names = patch if isinstance(patch, list) else [patch]
                yield from (package / str(file_name) for file_name in file_names)
                break


def _read_manifest_section(package: Path, name: str) -> dict[str, Any]:
    """Return the object `dsh.NAME` of a package.json, or {} if it is missing or unreadable."""
    with suppress(SearchdeckError):
        return get_object(get_object(read_json(package / "package.json"), "dsh"), name)
    return {}
