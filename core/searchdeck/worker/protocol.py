"""The messages between the bridge and the worker: one JSON object per line."""

import json
import re
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from searchdeck.api import DEFAULT_PROVIDER, ModelChoice, formatting
from searchdeck.errors import AllAttemptsFailedError, CallFailure, Cause, SearchdeckError
from searchdeck.i18n import _, join_sentences
from searchdeck.json_lines import MAX_MESSAGE_BYTES, OversizedLine
from searchdeck.results import DelegationRequest, Kind, Page, SearchResult

# DSH discards the results of all queries in a call when one error code blames the provider's
# configuration, as CREDENTIAL_MISSING and UNAVAILABLE do. Those codes are used only for failures
# that every query shares.
_DSH_CODES = {
    Cause.MISSING_KEY: "WEB_PROVIDER_CREDENTIAL_MISSING",
    Cause.KEY_UNREADABLE: "WEB_PROVIDER_CREDENTIAL_MISSING",
    Cause.SIGNED_OUT: "WEB_PROVIDER_CREDENTIAL_MISSING",
    Cause.INVALID_URL: "WEB_INVALID_URL",
    Cause.CANCELLED: "WEB_ABORTED",
}
_GENERIC_ERROR_CODE = "WEB_PROVIDER_ERROR"
_CALL_ABORTING_CODES = (
    "WEB_PROVIDER_AUTH_FAILED",
    "WEB_PROVIDER_CREDENTIAL_MISSING",
    "WEB_PROVIDER_MISCONFIGURED",
    "WEB_PROVIDER_UNAVAILABLE",
    "WEB_PROVIDER_AMBIGUOUS",
    "WEB_PROVIDER_CONFIGURED_MISSING",
    "WEB_PROVIDER_CONFIGURED_UNAVAILABLE",
)
_LOCAL_FETCH = "http"
# The only field that a 0.1.0 bridge echoes. That bridge stays loaded for the first session after an
# upgrade.
_TICKET_FIELD = "instead_of"


class Search(Struct, tag="search"):
    """A search request."""

    query: str
    max_results: int | None = None
    conversation: ModelChoice | None = None


class Fetch(Struct, tag="fetch"):
    """A fetch request."""

    url: str


class Ready(Struct, tag="ready"):
    """Asks whether the tool should be offered. If delegated, DSH's own provider decides."""

    kind: Kind


class Turn(Struct, tag="turn"):
    """Announces that a turn begins. The result lists the tools to offer."""


class Tool(Struct, tag="tool"):
    """A call of a tool that the worker offers."""

    name: str
    arguments: Any
    folder: str


class Command(Struct, tag="command"):
    """A slash command."""

    name: str
    typed: str


class WebRequest(Struct, tag="web_api"):
    """An HTTP request for the Web API."""

    method: str
    path: str
    body: str


class ModelInfo(Struct, tag="models"):
    """DSH's model providers and default model."""

    providers: list[dict[str, Any]]
    default: ModelChoice | None = None


class WarmUpHint(Struct, tag="coming"):
    """Announces that the model is writing a call: at its start, and at each query."""

    kind: Kind
    queries: int = 0


class TurnEnded(Struct, tag="turn_ended"):
    """Announces that a turn has ended."""

    conversation: ModelChoice | None = None


class OversizedMessage(Struct, tag="too_long"):
    """Stands for a message over the size limit."""


class Cancel(Struct, tag="cancel"):
    """Cancels a call. Like a ping, it is acknowledged at once, or the bridge replaces the
    worker.
    """


class Ping(Struct, tag="ping"):
    """Checks that the worker responds."""


class HostInfo(Struct, tag="host"):
    """Describes the DSH host. It is sent first, and again when DSH's own providers change."""

    profile: str
    defaults: dict[Kind, str | None]
    stock: dict[Kind, str | None] | None = None


class LocalPage(Struct):
    """A page that DSH's local fetch returned."""

    status: int = 200
    content: str = ""
    is_html: bool = False


class DelegationReport(Struct, tag="handed_back"):
    """The outcome of a delegated call. If it has an id, the bridge awaits a better result."""

    outcome: Literal["ok", "cancelled", "unknown"]
    ticket: str | None = field(default=None, name=_TICKET_FIELD)
    complaint: str = ""
    page: LocalPage = field(default_factory=LocalPage)


Request = Search | Fetch | Ready | Turn | Tool | Command | WebRequest
Params = (
    Request
    | OversizedMessage
    | Cancel
    | Ping
    | HostInfo
    | ModelInfo
    | WarmUpHint
    | TurnEnded
    | DelegationReport
)


class _Envelope(Struct):
    method: str
    params: dict[str, Any] = {}
    id: int | None = None


def decode_message(line: bytes | OversizedLine) -> tuple[int | None, Params | None]:
    """Return the id and parameters of `line`.

    The parameters are None if they are not understood.
    """
    if isinstance(line, OversizedLine):
        id = re.match(rb'\{"id": ?(\d+)', line.head)
        return int(id[1]) if id else None, OversizedMessage()
    try:
        # msgspec's parser would reject a query that ends in a lone surrogate.
        envelope = msgspec.convert(json.loads(line), _Envelope)
    except ValueError, RecursionError:
        return None, None
    try:
        return envelope.id, msgspec.convert(envelope.params | {"type": envelope.method}, Params)
    except ValueError:
        return envelope.id, None


def to_dsh_result(result: SearchResult | Page) -> dict[str, object]:
    """Convert `result` to DSH's format, in which an absent field is omitted and never null."""
    notice = formatting.format_result_notice(result)
    if isinstance(result, Page):
        body = {"kind": "text", "content": result.format_text(notice)}
        return {
            "url": result.url,
            "statusCode": result.status,
            "body": body,
            "truncated": result.truncated,
        }
    sources = [
        _drop_none(url=row.url, title=row.title, snippet=row.snippet, publishedAt=row.published_at)
        for row in result.sources
    ]
    content = "\n\n".join(filter(None, (notice, result.content))) or None
    return _drop_none(content=content, sources=sources, truncated=False)


def build_result(value: object) -> dict[str, object]:
    return {"type": "result", "result": value}


def build_error(failure: SearchdeckError) -> dict[str, object]:
    cause = Cause.UNKNOWN
    # With several failures, the first one's cause does not describe the others.
    if isinstance(failure, CallFailure) and not isinstance(failure, AllAttemptsFailedError):
        cause = failure.cause
    message = _("Searchdeck: {failure}").format(failure=failure)
    return {"type": "error", "code": _DSH_CODES.get(cause, _GENERIC_ERROR_CODE), "message": message}


def build_oversized_error() -> dict[str, object]:
    problem = _("The call is larger than {size} MB.").format(size=MAX_MESSAGE_BYTES >> 20)
    return build_error(SearchdeckError(problem, _("Send a smaller request.")))


def build_bypass(provider: str | None) -> dict[str, object]:
    """Return the message that passes a call to DSH without routing or recording it."""
    return {"type": "hand_back", "to": provider}


def build_delegation(
    provider: str | None, delegation: DelegationRequest, ticket: str
) -> dict[str, object]:
    message = (
        build_bypass(provider) | _drop_none(seconds=delegation.seconds) | {_TICKET_FIELD: ticket}
    )
    if not delegation.is_private:
        notice = formatting.format_fallback_notice(DEFAULT_PROVIDER, delegation.passed_over)
        if delegation.has_date_filter:
            caveat = _("This provider got the date filter as text, and may have ignored it.")
            notice = join_sentences((notice, caveat))
        return message | _drop_none(notice=notice or None)
    # DSH's previous fetch provider may be a third-party service too.
    fetch_disabled_error = SearchdeckError(
        _("The URL may be private, and DSH's built-in fetch is disabled."),
        _("Enable web-fetch-http in DSH, or open the URL in your browser."),
    )
    return message | {"to": _LOCAL_FETCH, "if_absent": build_error(fetch_disabled_error)}


def isolate_failure(response: dict[str, object]) -> dict[str, object]:
    """Return `response` with error codes that do not abort the call's other queries."""
    if response["type"] == "hand_back":
        return response | {"recode": dict.fromkeys(_CALL_ABORTING_CODES, _GENERIC_ERROR_CODE)}
    return (
        response | {"code": _GENERIC_ERROR_CODE}
        if response.get("code") in _CALL_ABORTING_CODES
        else response
    )


def get_request_kind(request: Request) -> Kind:
    if isinstance(request, Ready):
        return request.kind
    return Kind.FETCH if isinstance(request, Fetch) else Kind.SEARCH


def _drop_none(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}
