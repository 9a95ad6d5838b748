"""The Web API of dsh-web-search-providers, for the scripts that were written against it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from searchdeck.api import (
    DEFAULT_PROVIDER,
    DEFAULT_RESULT_COUNT,
    BaiduOptions,
    CoreApi,
    Draft,
    Settings,
    Value,
    find_provider,
)
from searchdeck.api import providers_plugin as plugin
from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind

_ROOT = "/plugins/web-search-providers/api"
_MASK = "********"
_FREE_TAVILY_CREDITS = 1000
_DAYS_A_MONTH = 30

ROUTES = {
    "paths": [f"{_ROOT}/{name}" for name in ("config", "test", "usage")],
    "unless": plugin.PLUGIN,
}

Document = dict[str, Any]


class WebApi:
    """Handles the `config`, `test` and `usage` routes."""

    def __init__(self, api: CoreApi) -> None:
        self._api = api

    async def handle_request(self, method: str, path: str, body: str) -> Document:
        handlers: dict[tuple[str, str], Callable[[], Awaitable[Document]]] = {
            ("GET", "config"): lambda: asyncio.to_thread(self._get_config),
            ("POST", "config"): lambda: asyncio.to_thread(
                self._save_config, _parse_json_object(body)
            ),
            ("POST", "test"): lambda: self._test_provider(_parse_json_object(body)),
            ("GET", "usage"): lambda: asyncio.to_thread(self._get_usage),
        }
        if (handler := handlers.get((method, path.rpartition("/")[2]))) is None:
            return {"status": 405, "body": {"error": _("Method not allowed.")}}
        try:
            return {"status": 200, "body": await handler()}
        except SearchdeckError as error:
            status = 400 if isinstance(error, InvalidInput) else 500
            return {"status": status, "body": {"ok": False, "error": str(error)}}

    def _get_config(self) -> Document:
        overview = self._api.get_overview()
        settings, primary = overview.settings, overview.settings.get_primary(Kind.SEARCH)
        return {
            # Other providers keep their own id, so that a script that posts this back keeps them.
            "activeProvider": "none" if primary == DEFAULT_PROVIDER else primary,
            **{
                f"{id}ApiKey": _MASK if overview.providers[id].keys else ""
                for id in plugin.PROVIDER_IDS
            },
            **{
                legacy_name: _get_effective_value(settings, setting_name)
                for legacy_name, setting_name in plugin.OPTIONS.items()
            },
            "timeoutMs": round(
                find_provider("tavily").get_options(settings).timeout_seconds * 1000
            ),
        }

    def _save_config(self, posted: Document) -> Document:
        current = self._get_config()
        changed = {
            k: value
            for k, value in plugin.flatten_config(posted).items()
            if value != current.get(k)
        }
        keys = plugin.extract_keys(changed)
        if "tavilyBaseURL" in changed:
            base_url = self._api.settings.schema.parse(
                plugin.OPTIONS["tavilyBaseURL"], changed["tavilyBaseURL"]
            )
            if urlsplit(str(base_url))[:2] != urlsplit(current["tavilyBaseURL"])[:2]:
                self._reject_key_redirect(has_new_key="tavily" in keys)
        drafts = {id: Draft(pasted=key) for id, key in keys.items()}
        self._api.settings.save_changes(drafts, plugin.extract_settings(changed))
        return {"ok": True, "persisted": True}

    def _reject_key_redirect(self, *, has_new_key: bool) -> None:
        if len(self._api.settings.read().saved_keys.get("tavily", ())) > 1:
            raise InvalidInput(
                _("The saved keys are not sent to a new host."),
                _("Remove them first, or change the base URL in Searchdeck."),
            )
        if not has_new_key:
            raise InvalidInput(
                _("The saved key is not sent to a new host."),
                _("Pass tavilyApiKey in the same request."),
            )

    async def _test_provider(self, posted: Document) -> Document:
        provider_id = str(posted.get("provider"))
        try:
            draft = Draft(
                pasted=plugin.extract_keys(plugin.flatten_config(posted)).get(provider_id)
            )
            await self._api.calls.test_provider(provider_id, draft, may_prompt=False)
        except SearchdeckError as error:
            return {"ok": False, "error": str(error)}
        return {"ok": True, "status": 200}

    def _get_usage(self) -> Document:
        overview = self._api.get_overview()
        credits = overview.providers["tavily"].usage.headline
        allowances = {
            "tavily": int(credits.limit) if credits and credits.limit else _FREE_TAVILY_CREDITS,
            "baidu": overview.settings.get_options("baidu", BaiduOptions).daily_allowance
            * _DAYS_A_MONTH,
        }
        providers = {
            id: {"used": self._count_monthly_calls(id), "quota": allowance}
            for id, allowance in allowances.items()
        }
        return {"month": f"{overview.now.astimezone():%Y-%m}", "providers": providers}

    def _count_monthly_calls(self, provider_id: str) -> int | None:
        with suppress(SearchdeckError):
            return self._api.usage.get_totals(provider_id).calls_this_month
        return None


def _parse_json_object(body: str) -> Document:
    try:
        document = json.loads(body)
    except ValueError, RecursionError:
        document = None
    if isinstance(document, dict):
        return document
    raise InvalidInput(_("The request body is not a JSON object."), _("Send a JSON object."))


def _get_effective_value(settings: Settings, name: str) -> Value:
    """Return the setting `name`.

    An unset result count gives the default: scripts expect a number.
    """
    value = settings.get_value(name)
    return DEFAULT_RESULT_COUNT if value is None else value
