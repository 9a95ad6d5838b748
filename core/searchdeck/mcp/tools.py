"""The tool definitions. They cost tokens in every model request, and are not translated."""

from typing import NamedTuple

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.mcp.protocol import Json
from searchdeck.search_arguments import (
    MAX_RESULT_COUNT,
    RECENCY_DAYS,
    parse_recency,
    parse_result_count,
    quote_value,
)

SEARCH = "web_search"
FETCH = "web_fetch"
INSTRUCTIONS = "Searches the web with the providers that the user chose. Prefer it for searches."

_MAX_UNKNOWN_NAMES = 5
_ANNOTATIONS = {"readOnlyHint": True, "openWorldHint": True}
_SEARCH_TOOL = {
    "name": SEARCH,
    "description": (
        "Search the web. Returns titles, URLs and excerpts. The query may contain"
        " site:example.com, after:YYYY-MM-DD and before:YYYY-MM-DD."
    ),
    "inputSchema": {
        "type": "object",
        "properties": {
            "query": {"type": "string"},
            "max_results": {"type": "integer", "minimum": 1, "maximum": MAX_RESULT_COUNT},
            "recency": {"type": "string", "enum": list(RECENCY_DAYS)},
        },
        "required": ["query"],
    },
    "annotations": _ANNOTATIONS,
}
_FETCH_TOOL = {
    "name": FETCH,
    "description": "Read a web page. Add #anchor or #L10-L40 to the URL for one section.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "url": {"type": "string"},
            "find": {"type": "string", "description": "Keywords; returns matching sections."},
            "part": {"type": "integer", "description": "Part of a long page."},
        },
        "required": ["url"],
    },
    "annotations": _ANNOTATIONS,
}


class Search(NamedTuple):
    """The arguments of `web_search`."""

    query: str
    max_results: int | None
    recency: str | None


class Fetch(NamedTuple):
    """The arguments of `web_fetch`."""

    url: str
    find: str
    part: int | None


def list_definitions(*, with_fetch: bool) -> list[Json]:
    return [_SEARCH_TOOL, _FETCH_TOOL] if with_fetch else [_SEARCH_TOOL]


def parse_arguments(tool: str, raw_arguments: object) -> Search | Fetch:
    """Validate `raw_arguments`, which agents pass on exactly as the model wrote them."""
    arguments = raw_arguments if isinstance(raw_arguments, dict) else {}
    if tool == SEARCH:
        return Search(
            query=_require_string(arguments, "query"),
            max_results=parse_result_count(arguments.get("max_results"), "max_results"),
            recency=parse_recency(arguments.get("recency"), "recency"),
        )
    find = "" if arguments.get("find") is None else _require_string(arguments, "find")
    return Fetch(url=_require_string(arguments, "url"), find=find, part=_parse_part(arguments))


def _parse_part(arguments: Json) -> int | None:
    if arguments.get("part") is None:
        return None
    part = str(arguments["part"]).removesuffix(".0")
    if not (part.isdecimal() and len(part) < 7 and int(part) >= 1):
        problem = _("part must be a positive integer; got {value}.")
        raise InvalidInput(
            problem.format(value=quote_value(arguments["part"])), _("Omit it to use the default.")
        )
    return int(part)


def describe_unknown_arguments(tool: str, raw_arguments: object) -> str:
    """Return a line that names the `raw_arguments` that `tool` does not define, or "" if none."""
    parameters = (Search if tool == SEARCH else Fetch)._fields
    arguments = raw_arguments if isinstance(raw_arguments, dict) else {}
    if not (names := [quote_value(name) for name in arguments if name not in parameters]):
        return ""
    if len(names) > _MAX_UNKNOWN_NAMES:
        names[_MAX_UNKNOWN_NAMES:] = ["…"]
    return f"Ignored unknown arguments: {', '.join(names)}. {tool} takes {', '.join(parameters)}."


def _require_string(arguments: Json, name: str) -> str:
    if not isinstance(value := arguments.get(name), str):
        problem = _("{name} must be a string; got {value}.")
        raise InvalidInput(
            problem.format(name=name, value=quote_value(value)), _("Call the tool again.")
        )
    return value
