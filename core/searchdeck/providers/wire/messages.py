"""Anthropic-style messages with a server tool, as Z.AI's API and its gateway both take them."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.response import Response
from searchdeck.providers.base import Hit, SearchResponse, ServiceClient
from searchdeck.providers.options import CallOptions
from searchdeck.providers.wire.tool_results import ToolResults, parse_hit
from searchdeck.storage.json_fields import get_number, get_object, get_rows, require_rows
from searchdeck.text import parse_web_url

SEARCH_TOOL_TYPE = "web_search_20250305"

# Returns the document of a successful response, or raises the service-specific failure.
ResponseChecker = Callable[[Response, dict[str, Any]], dict[str, Any]]


class MessageAccumulator:
    """Accumulates a message from a buffered response or from streamed events."""

    def __init__(self, target_source_count: int | None) -> None:
        self.results = ToolResults()
        self._text_parts: list[str] = []
        self._urls: set[str | None] = set()
        self._seen_row_count = 0
        self._rows_have_text = False
        self._quotes: dict[str, list[str]] = {}
        self.tokens: dict[str, float] = {}
        self.error: dict[str, Any] | None = None
        self.is_complete = False
        self._target_source_count = target_source_count

    def handle_event(self, event: dict[str, Any]) -> bool:
        """Add `event`, and return whether to stop reading.

        Stopping early skips the model's prose, which takes longest.
        """
        self._update_token_counts(
            get_object(get_object(event, "message"), "usage") or get_object(event, "usage")
        )
        match event.get("type"):
            case "content_block_start":
                self._add_block(get_object(event, "content_block"))
                return self._has_enough_sources()
            case "content_block_delta":
                delta = get_object(event, "delta")
                self._text_parts.append(str(delta.get("text") or ""))
                self._add_citation(get_object(delta, "citation"))
            case "message_stop":
                self.is_complete = True
            case "error":
                self.error = event
        return self.is_complete or self.error is not None

    def add_document(self, document: dict[str, Any]) -> None:
        self.is_complete = True
        self._update_token_counts(get_object(document, "usage"))
        for block in require_rows(document, "content"):
            self._add_block(block)

    @property
    def text(self) -> str:
        return "".join(self._text_parts)

    @property
    def token_count(self) -> int:
        return int(sum(self.tokens.values()))

    def get_hits(self) -> list[Hit]:
        """Return the hits. In Anthropic's own format, snippets come only from the citations of
        later blocks.
        """
        return [
            replace(hit, snippet=hit.snippet or " … ".join(self._quotes.get(str(hit.url), ())))
            for hit in self.results.get_hits()
        ]

    def _add_block(self, block: dict[str, Any]) -> None:
        if str(block.get("type")).endswith("tool_result"):
            self.results.add(block.get("content"))
        elif block.get("type") == "text":
            self._text_parts.append(str(block.get("text") or ""))
            for citation in get_rows(block, "citations"):
                self._add_citation(citation)

    def _add_citation(self, citation: dict[str, Any]) -> None:
        if isinstance(quote := citation.get("cited_text"), str):
            quotes = self._quotes.setdefault(str(citation.get("url")), [])
            if quote not in quotes:
                quotes.append(quote)

    def _update_token_counts(self, usage: dict[str, Any]) -> None:
        for name in ("input_tokens", "output_tokens"):
            self.tokens[name] = get_number(usage, name) or self.tokens.get(name, 0)

    def _has_enough_sources(self) -> bool:
        new_rows, self._seen_row_count = (
            self.results.rows[self._seen_row_count :],
            len(self.results.rows),
        )
        for hit in map(parse_hit, new_rows):
            self._urls.add(parse_web_url(str(hit.url).partition("#")[0]))
            self._rows_have_text |= bool(hit.snippet)
        self._urls.discard(None)
        target_count = self._target_source_count
        return target_count is not None and len(self._urls) >= target_count and self._rows_have_text


async def send_message(
    client: ServiceClient[CallOptions],
    path: str,
    content: list[dict[str, Any]],
    fields: dict[str, Any],
    check_response: ResponseChecker,
    target_source_count: int | None = None,
) -> MessageAccumulator:
    # `thinking` is left out: GLM-5.3 refuses to have it switched off.
    request = {"messages": [{"role": "user", "content": content}], "stream": True, **fields}
    message = MessageAccumulator(target_source_count)
    headers = client.bearer_headers | {"anthropic-version": "2023-06-01"}
    response = await client.send("POST", path, request, headers, message.handle_event)
    if not response.streamed:
        message.add_document(check_response(response, response.parse_json()))
    elif not message.results.rows:
        if message.error:
            check_response(response, message.error)
        if not message.is_complete:
            raise CallFailure(Cause.BAD_RESPONSE, _("the stream ended early"))
    return message


def build_text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def check_tool_results(results: ToolResults, build_failure: Callable[[str], CallFailure]) -> None:
    """Raise if no tool ran, or if there are errors and no rows.

    A failed search is often followed by a successful one.
    """
    if results.block_count == 0:
        raise CallFailure(Cause.NOT_SEARCHED)
    if results.errors and not results.rows:
        raise build_failure(results.errors[0])


def require_result_list(results: ToolResults) -> None:
    if not results.has_list:
        raise CallFailure(Cause.BAD_RESPONSE, _("the response has no result list"))


def build_search_response(
    message: MessageAccumulator, build_failure: Callable[[str], CallFailure]
) -> SearchResponse:
    check_tool_results(message.results, build_failure)
    require_result_list(message.results)
    return SearchResponse(
        hits=message.get_hits(), cost=message.results.block_count, tokens=message.token_count
    )
