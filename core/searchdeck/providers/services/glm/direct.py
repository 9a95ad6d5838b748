"""The tools that need no model turn: MCP servers on a plan, REST on the balance."""

from typing import Any

from searchdeck.errors import CallFailure, Cause, SuggestedChange
from searchdeck.i18n import _
from searchdeck.providers.base import FetchResponse, SearchResponse, ServiceClient
from searchdeck.providers.services.glm.failures import NO_BALANCE, ErrorClassifier, GlmFailure
from searchdeck.providers.services.glm.key_type import require_plan
from searchdeck.providers.services.glm.options import Options
from searchdeck.providers.wire.mcp import McpTool, get_result_text
from searchdeck.providers.wire.messages import check_tool_results, require_result_list
from searchdeck.providers.wire.tool_results import ToolResults, parse_hit, parse_page
from searchdeck.storage.json_fields import get_object, require_rows


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    classifier = ErrorClassifier(client.options)
    site = {"search_domain_filter": client.sites.include[0]} if client.sites.include else {}
    filters = client.filters.to_fields(recency="search_recency_filter", country="location")
    if client.options.billing == "plan":
        results = await _call_plan_tool(
            client,
            "web_search_prime",
            {"search_query": query},
            {"count": count, **site, **filters},
            classifier,
        )
        require_result_list(results)
        return SearchResponse(hits=results.get_hits(), cost=1)
    request: dict[str, Any] = {
        "search_query": query,
        "count": count,
        "search_engine": "search-prime",
        **site,
        **filters,
    }
    if client.options.region == "china":
        request |= {"search_engine": "search_std", "search_intent": False}
    document = await post_json(client, "/api/paas/v4/web_search", request, classifier)
    return SearchResponse(
        hits=[parse_hit(row) for row in require_rows(document, "search_result")], cost=1
    )


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    classifier = ErrorClassifier(client.options, is_fetch=True)
    if client.options.billing == "plan":
        results = await _call_plan_tool(client, "web_reader", {"url": url}, {}, classifier)
        return parse_page(results.rows, cost=1)
    document = await post_json(client, "/api/paas/v4/reader", {"url": url}, classifier)
    return parse_page([get_object(document, "reader_result")], cost=1)


async def post_json(
    client: ServiceClient[Options], path: str, request: dict[str, Any], classifier: ErrorClassifier
) -> dict[str, Any]:
    response = await client.http.request(
        "POST", client.options.host + path, client.bearer_headers, request
    )
    try:
        return classifier.check_response(response, response.parse_json())
    except GlmFailure as failure:
        if failure.code == NO_BALANCE:
            raise _build_no_balance_failure(client.options, failure.detail) from None
        raise


def _build_no_balance_failure(options: Options, detail: str) -> CallFailure:
    """Return the failure for an empty balance.

    A plan key gets this error on REST but can still search elsewhere, so it must not start a
    cooldown then.
    """
    if options.billing == "plan":
        advice = _("Check the key's type and its plan in Z.AI's console.")
        return CallFailure(Cause.WRONG_SETTING, detail, next_step=advice)
    return CallFailure(
        Cause.SPENT if options.search_route == "direct" else Cause.WRONG_SETTING,
        detail,
        next_step=_("Top up the balance or, for a plan key, change “Key type”."),
        command="searchdeck config set providers.glm.billing plan",
        suggestion=SuggestedChange(_("Use the Coding Plan"), {"billing": "plan"}),
    )


async def _call_plan_tool(
    client: ServiceClient[Options],
    name: str,
    required: dict[str, Any],
    optional: dict[str, Any],
    classifier: ErrorClassifier,
) -> ToolResults:
    await require_plan(client)
    results = ToolResults()
    tool = McpTool(
        client, f"{client.options.host}/api/mcp/{name}/mcp", name, classifier.check_response
    )
    result = await tool.call(required, optional)
    if result.get("isError"):
        raise classifier.classify_tool_error(get_result_text(result))
    # `content` is only an envelope: an empty one is not an empty list of results.
    results.add(result.get("content") or None)
    check_tool_results(results, classifier.classify_tool_error)
    return results
