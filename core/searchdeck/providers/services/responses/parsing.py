"""Extracts the answer and its sources from any vendor's Responses API response."""

import re
from collections.abc import Iterator
from typing import Any

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.providers.base import Hit, SearchResponse
from searchdeck.storage.json_fields import get_number, get_object, get_rows, require_rows

_TERMINAL_EVENTS = {"response.completed", "response.failed", "response.incomplete"}
_TRACKING = re.compile(r"(?<=[?&])utm_source=openai&|[?&]utm_source=openai(?=#|$)|#ws_call_id=.*")


class ResponseAccumulator:
    """Assembles streamed events into the equivalent non-streamed response."""

    def __init__(self) -> None:
        self._items: list[dict[str, Any]] = []
        self._response: dict[str, Any] | None = None

    def handle_event(self, event: dict[str, Any]) -> bool:
        kind = str(event.get("type"))
        if kind == "response.output_item.done":
            self._items.append(get_object(event, "item"))
        elif kind in _TERMINAL_EVENTS:
            self._response = get_object(event, "response")
        elif kind == "error":
            self._response = {"error": get_object(event, "error") or event}
        return self._response is not None

    def build_response(self) -> dict[str, Any]:
        if self._response is None:
            raise CallFailure(Cause.BAD_RESPONSE, _("the stream ended early"))
        # Some gateways leave the output out of the last event.
        return self._response | {"output": self._response.get("output") or self._items}


def parse_search_response(response: dict[str, Any]) -> SearchResponse:
    output = require_rows(response, "output")
    searches = [item for item in output if "web_search" in str(item.get("type"))]
    messages = [item for item in output if item.get("type") == "message"]
    hits = _merge_references(_iter_references(response, searches, messages))
    if not hits:
        if response.get("status") not in (None, "completed"):
            reason = get_object(response, "incomplete_details").get("reason") or response["status"]
            raise CallFailure(
                Cause.BAD_RESPONSE, _("the response is incomplete: {reason}").format(reason=reason)
            )
        if all(item.get("status") == "failed" for item in searches):
            raise CallFailure(Cause.NOT_SEARCHED)
    final = [
        candidate for candidate in messages if candidate.get("phase") != "commentary"
    ] or messages
    answer = "\n\n".join(
        str(part.get("text") or "")
        for message in final
        for part in get_rows(message, "content")
        if part.get("type") == "output_text"
    )
    usage = get_object(response, "usage")
    tokens = get_number(usage, "total_tokens") or sum(
        get_number(usage, name) or 0 for name in ("input_tokens", "output_tokens")
    )
    return SearchResponse(hits=hits, cost=1, answer=answer, tokens=int(tokens) or None)


def _iter_references(
    response: dict[str, Any], searches: list[dict[str, Any]], messages: list[dict[str, Any]]
) -> Iterator[object]:
    """Yield the page references, cited pages first, because the result count is limited."""
    for message in messages:
        for part in get_rows(message, "content"):
            yield from (
                get_object(annotation, "url_citation") or annotation
                for annotation in get_rows(part, "annotations")
            )
    actions = [get_object(item, "action") for item in searches]
    for name in ("results", "sources", "citations"):
        for holder in (*searches, *actions, response):
            if isinstance(holder.get(name), list):
                yield from holder[name]
    yield from actions


def _merge_references(references: Iterator[object]) -> list[Hit]:
    """Merge `references` by URL: a citation has the title, and the search's own row has the
    snippet.
    """
    hits: dict[str, Hit] = {}
    for reference in references:
        row = reference if isinstance(reference, dict) else {"url": reference}
        if isinstance(row.get("url"), str) and row.get("type") != "image_result":
            url = _TRACKING.sub("", str(row["url"]))
            existing_hit = hits.get(url, Hit(url))
            # xAI gives the footnote's number as the title.
            title = None if str(row.get("title")).isdecimal() else row.get("title")
            hits[url] = Hit(
                url=url,
                title=existing_hit.title or title,
                snippet=existing_hit.snippet or row.get("snippet"),
            )
    return list(hits.values())
