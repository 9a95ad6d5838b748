"""The slash commands that the worker offers inside DSH."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from searchdeck.api import ZAI, CoreApi, notices, status_text
from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.results import Kind

if TYPE_CHECKING:
    from searchdeck.api import SignInSession

_ACCOUNT_COMMAND = "dsh-glm-web-search"
_USAGE = "[status|use [--fetch] ID]"
_ALIAS_PREFIX = "dsh-glm-"


def list_commands() -> list[dict[str, object]]:
    consent = _(
        "Sign in to Z.AI. The consent page names ZCode, and the account may show quota only."
    )
    return [
        {
            "name": "searchdeck",
            "description": _("Show or switch the search or fetch provider."),
            "input": {"hint": _USAGE},
        },
        {
            "name": _ACCOUNT_COMMAND,
            "description": consent,
            "input": {"hint": "login|logout|status"},
        },
        {"name": f"{_ALIAS_PREFIX}login", "description": consent},
        {"name": f"{_ALIAS_PREFIX}logout", "description": _("Sign out of Z.AI.")},
        {"name": f"{_ALIAS_PREFIX}status", "description": _("Show the Z.AI plan and quota.")},
    ]


class SlashCommands:
    """Runs the slash commands, and owns a sign-in that is pending."""

    def __init__(self, api: CoreApi) -> None:
        self._api = api
        self._sign_in: asyncio.Task[None] | None = None
        self._sign_in_message = ""

    async def run(self, name: str, argument_text: str) -> str:
        arguments = argument_text.lower().split()
        if name == "searchdeck":
            return await self._run_searchdeck(arguments)
        actions: dict[str, Callable[[], Awaitable[str]]] = {
            "login": self._login,
            "logout": self._logout,
            "status": self._get_account_status,
        }
        action = (
            " ".join(arguments) if name == _ACCOUNT_COMMAND else name.removeprefix(_ALIAS_PREFIX)
        )
        if (action or "status") not in actions:
            raise _build_usage_error(f"/{_ACCOUNT_COMMAND} login|logout|status")
        return await actions[action or "status"]()

    def is_signing_in(self) -> bool:
        return self._sign_in is not None and not self._sign_in.done()

    def cancel_sign_in(self) -> None:
        self._sign_in_message = ""
        if self._sign_in:
            self._sign_in.cancel()

    async def _run_searchdeck(self, arguments: list[str]) -> str:
        match arguments:
            case [] | ["status"]:
                await self._api.calls.refresh_quotas(in_background=True)
                return status_text.format_status_report(
                    await asyncio.to_thread(self._api.get_overview)
                )
            case ["use", "--fetch" | "fetch", provider_id] | ["use", provider_id, "--fetch"]:
                return await self._use_provider(provider_id, Kind.FETCH)
            case ["use", provider_id] if provider_id not in {"--fetch", "fetch"}:
                return await self._use_provider(provider_id, Kind.SEARCH)
        raise _build_usage_error(f"/searchdeck {_USAGE}")

    async def _use_provider(self, provider_id: str, kind: Kind) -> str:
        await asyncio.to_thread(self._api.settings.set_primary, provider_id, kind)
        overview = await asyncio.to_thread(self._api.get_overview)
        state = overview.get_primary(kind)
        lines = [notices.format_primary_changed(state, kind), notices.format_setup_error(state)]
        for id in overview.settings.get_route(kind)[1:]:
            fallback = overview.providers[id]
            lines.append(_("Fallback: {provider}.").format(provider=fallback.name))
        return "\n".join(filter(None, lines))

    async def _login(self) -> str:
        """Start a sign-in and return its URL.

        A command has one response, so a task awaits the end.
        """
        self.cancel_sign_in()
        session = await self._api.calls.start_sign_in(ZAI.id)
        self._sign_in_message = notices.format_sign_in_prompt(session.url)
        self._sign_in = asyncio.create_task(self._finish_sign_in(session))
        afterwards = _("/dsh-glm-status then shows the account; /dsh-glm-logout cancels.")
        return "\n".join(
            [
                *notices.list_service_notes(ZAI, self._api.settings.read()),
                self._sign_in_message,
                afterwards,
            ]
        )

    async def _finish_sign_in(self, session: SignInSession) -> None:
        try:
            await session.wait_for_completion()
            self._sign_in_message = ""
        except SearchdeckError as error:
            self._sign_in_message = str(error)

    async def _logout(self) -> str:
        self.cancel_sign_in()
        warnings = await asyncio.to_thread(self._api.settings.remove_keys, ZAI.id)
        state = (await asyncio.to_thread(self._api.get_overview)).providers[ZAI.id]
        return "\n".join([notices.format_key_removed(state), *warnings])

    async def _get_account_status(self) -> str:
        with suppress(SearchdeckError):
            await self._api.calls.refresh_quotas(ZAI.id, in_background=False)
        status = notices.format_account(await asyncio.to_thread(self._api.get_overview), ZAI.id)
        return "\n\n".join(filter(None, (status, self._sign_in_message)))


def _build_usage_error(form: str) -> InvalidInput:
    return InvalidInput(_("Invalid command."), _("Usage: {form}").format(form=form))
