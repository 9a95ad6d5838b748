"""Runs tool calls concurrently through the facade, on a separate thread."""

import sys
import traceback
from concurrent.futures import Future

from searchdeck.api import CoreApi
from searchdeck.api.server_loop import ServerLoop
from searchdeck.errors import CallFailure, Cause, SearchdeckError, append_command_hint
from searchdeck.i18n import _
from searchdeck.mcp import formatting, protocol, tools
from searchdeck.mcp.protocol import Json, Request
from searchdeck.results import Caller, PageRequest


class ToolRunner:
    """Owns the facade and the event loop on which tool calls run."""

    def __init__(self) -> None:
        self._api = CoreApi()
        self._calls = self._api.calls
        self._loop = ServerLoop(self._api)

    def start(self, request: Request, client_name: str) -> Future[Json]:
        """Start the call in `request`. Cancelling the returned future cancels the call."""
        caller = Caller(name=client_name, may_prompt=False, updates_cooldowns=True)
        return self._loop.submit(self._handle_call(request, caller))

    def close(self) -> None:
        """Cancel the running calls and write their records."""
        self._loop.close()
        self._api.close()

    async def _handle_call(self, request: Request, caller: Caller) -> Json:
        tool, arguments = request.params["name"], request.params.get("arguments")

        def build_response(text: str, *, is_error: bool = False) -> Json:
            blocks = filter(None, (tools.describe_unknown_arguments(tool, arguments), text))
            return request.build_response(
                protocol.build_tool_result("\n\n".join(blocks), is_error=is_error)
            )

        try:
            self._api.clear_deleted_settings()
            self._api.apply_language()
            match tools.parse_arguments(tool, arguments):
                case tools.Search() as search:
                    text = await self._search(search, caller)
                case tools.Fetch() as arguments:
                    text = await self._fetch(arguments, caller)
            return build_response(text)
        except SearchdeckError as error:
            failure = _add_agent_advice(error)
        except Exception as exception:  # noqa: BLE001 - the agent must get a response
            # The exception's message is omitted, because it could quote a key or a query.
            frames = "".join(traceback.format_tb(exception.__traceback__))
            print(type(exception).__name__, frames, sep="\n", file=sys.stderr, flush=True)
            advice = _("Please report it, with the agent's MCP server log.")
            failure = SearchdeckError(_("An unexpected error occurred."), advice)
        text = _("Searchdeck: {failure}").format(failure=failure)
        return build_response(text, is_error=True)

    async def _search(self, search: tools.Search, caller: Caller) -> str:
        result = await self._calls.search(
            search.query, max_results=search.max_results, caller=caller, recency=search.recency
        )
        self._calls.schedule_quota_refresh(result.provider)
        return formatting.format_search_result(result, formatting.get_output_limit(caller.name))

    async def _fetch(self, arguments: tools.Fetch, caller: Caller) -> str:
        request = PageRequest(
            find=arguments.find,
            part_number=arguments.part,
            output_limit=formatting.get_page_limit(caller.name),
        )
        page = await self._calls.fetch(arguments.url.strip(), caller=caller, request=request)
        self._calls.schedule_quota_refresh(page.provider)
        return formatting.format_page(page)


def _add_agent_advice(error: SearchdeckError) -> SearchdeckError:
    if isinstance(error, CallFailure) and error.cause is Cause.NO_PROVIDER:
        step = _("Ask the user to pick a provider in Searchdeck.")
        return SearchdeckError(error.problem, append_command_hint(step, "searchdeck use ID"))
    return error
