"""Reads DSH's profiles from disk: their patch layers, plugins and pins. DSH need not run."""

from pathlib import Path
from typing import Any

from msgspec import Struct, field

from searchdeck.agents.dsh.home import PATCH_FILE_NAME
from searchdeck.agents.dsh.layout import (
    DSH_SCOPE,
    PROVIDER_ROWS,
    TOOL_ROW,
    list_profile_directories,
    read_bundle_names,
)
from searchdeck.agents.dsh.patch import PLUGIN_ID, Patch, PatchError
from searchdeck.agents.dsh.reports import STOCK_DEFAULTS
from searchdeck.errors import SearchdeckError
from searchdeck.results import Kind
from searchdeck.storage.files import read_if_present
from searchdeck.storage.json_fields import get_object

# The plugins that Searchdeck replaces, with the provider ids that they register.
OLD_PLUGINS = {
    "dsh-web-search-providers": ("tavily", "baidu"),
    "dsh-web-search-glm": ("glm",),
    "dsh-glm-web-search": ("zai",),
}
CUSTOM_PLUGIN = "dsh-web-search-custom"

_DSH_PACKAGE = "@deepseek-ai/dsh-"
# Only DSH's packages with names like these register providers.
_DSH_WEB_PACKAGE = "@deepseek-ai/dsh-web-"
_PROVIDERS_BY_PLUGIN = OLD_PLUGINS | {
    f"{_DSH_WEB_PACKAGE}search-exa": ("exa",),
    f"{_DSH_WEB_PACKAGE}search-perplexity": ("perplexity",),
    f"{_DSH_WEB_PACKAGE}search-deepseek": ("deepseek-official",),
    f"{_DSH_WEB_PACKAGE}deepseek-api": ("deepseek-search-api", "deepseek-fetch-api"),
    f"{_DSH_WEB_PACKAGE}fetch-http": ("http",),
}
# This bundle's presets provide their own web tools, whatever the profile's row says.
_BUNDLE_WITH_PRESETS = "@deepseek-ai/dsh-web-app"


class Layer(Struct, frozen=True):
    """One patch file of a profile."""

    path: Path
    rows: list[dict[str, Any]]
    """All rows, inserted ones included. Empty if the file is absent or unreadable."""

    @classmethod
    def read(cls, path: Path) -> Layer:
        try:
            return cls(path=path, rows=Patch(read_if_present(path) or b"").to_rows())
        except PatchError, SearchdeckError:
            return cls(path=path, rows=[])

    def list_inserted_rows(self) -> list[dict[str, Any]]:
        """Return the rows that load a plugin.

        Other rows, even with a `name`, modify existing rows.
        """
        rows = (item for row in self.rows for item in row.get("insert") or ())
        return [row for row in rows if isinstance(row, dict)]


class Profile(Struct, frozen=True):
    """One DSH profile, as its files describe it."""

    name: str
    bundles: tuple[str, ...]
    layers: tuple[Layer, ...]
    """In the order in which DSH applies them."""
    stock: dict[Kind, str | None] = field(default_factory=STOCK_DEFAULTS.copy)

    def get_config(self, *row_ids: str) -> tuple[dict[str, Any], Path | None]:
        """Return the last `config` of `row_ids`, which replaces earlier ones, and its file."""
        for layer in reversed(self.layers):
            for row in reversed(layer.rows):
                if _get_row_id(row) in row_ids and "config" in row:
                    return get_object(row, "config"), layer.path
        return {}, None

    def get_pin(self, kind: Kind) -> str | None:
        """Return the provider id that the user's files select for `kind`."""
        provider_id = self.get_config("web")[0].get(f"{kind}Provider")
        return provider_id if isinstance(provider_id, str) else None

    def is_disabled(self, *row_ids: str) -> bool:
        latest = None
        for layer in self.layers:
            for row in layer.rows:
                if _get_row_id(row) in row_ids and "disabled" in row:
                    latest = row["disabled"]
        return str(latest).lower() == "true"

    def get_default(self, kind: Kind) -> str | None:
        """Return the provider id that Default delegates to, or None if the files do not show it."""
        _config, path = self.get_config("web")
        stored = self.get_pin(kind) if path else self.stock[kind]
        return None if stored == PLUGIN_ID else stored

    def is_default_disabled(self, kind: Kind) -> bool:
        row = PROVIDER_ROWS.get(self.get_default(kind) or "")
        if row is None or not self.is_disabled(row):
            return False
        return f"{_DSH_PACKAGE}{row}" not in self.list_plugins()

    def is_tool_disabled(self, kind: Kind) -> bool:
        if (
            _BUNDLE_WITH_PRESETS in self.bundles
            or f"{_DSH_PACKAGE}{TOOL_ROW}" in self._list_inserted_names()
        ):
            return False
        config, _path = self.get_config(TOOL_ROW)
        return self.is_disabled(TOOL_ROW) or str(config.get(kind)).lower() == "false"

    def may_load(self, provider: str) -> bool:
        """Return whether a plugin may register `provider`.

        An unknown plugin could register any id.
        """
        for plugin in self.list_plugins():
            registered = _PROVIDERS_BY_PLUGIN.get(plugin)
            if registered is None or provider in registered:
                return True
        return False

    def list_plugins(self) -> list[str]:
        """Return the plugins that could register a provider, except DSH's bundles and
        Searchdeck.
        """
        inserted = [
            name
            for name in self._list_inserted_names()
            if name.startswith(_DSH_WEB_PACKAGE) or not name.startswith(_DSH_PACKAGE)
        ]
        bundles = [
            name
            for name in self.bundles
            if not name.startswith(DSH_SCOPE)
            and not self.is_disabled(name, name.removeprefix("dsh-"))
        ]
        return list(dict.fromkeys(bundles + inserted))

    def _list_inserted_names(self) -> list[str]:
        names = []
        for layer in self.layers:
            for row in layer.list_inserted_rows():
                name = str(row.get("name") or "")
                if (
                    not name
                    or _get_row_id(row) in {PLUGIN_ID, "web"}
                    or self.is_disabled(_get_row_id(row))
                ):
                    continue
                is_missing_file = name.startswith(".") and not (layer.path.parent / name).exists()
                if not is_missing_file:
                    names.append(name)
        return names


def read_profiles(home: Path, stock: dict[Kind, str | None] = STOCK_DEFAULTS) -> list[Profile]:
    """Return the profiles in `home`, most recently modified first."""
    shared = Layer.read(home / PATCH_FILE_NAME)
    profiles = []
    for directory in sorted(
        list_profile_directories(home), key=_get_modification_time, reverse=True
    ):
        layers = (Layer.read(directory / PATCH_FILE_NAME), shared)
        profiles.append(
            Profile(
                name=directory.name,
                bundles=read_bundle_names(directory),
                layers=layers,
                stock=stock,
            )
        )
    return profiles


def _get_modification_time(directory: Path) -> float:
    patch = directory / PATCH_FILE_NAME
    return patch.stat().st_mtime if patch.exists() else 0


def _get_row_id(row: dict[str, Any]) -> str:
    return str(row.get("id")).removeprefix("include:")
