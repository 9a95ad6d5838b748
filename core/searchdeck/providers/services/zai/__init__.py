"""A Z.AI account without a key, through the gateway of Z.AI's own ZCode app.

Z.AI may restrict model calls to that app. Requests identify themselves as Searchdeck, and a refusal
is not circumvented.
"""

from typing import Any

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.providers.base import (
    BEIJING,
    MODEL_TURN_SECONDS,
    FetchResponse,
    Image,
    LiveAllowance,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    ServiceProfile,
    SignIn,
    Vision,
    VisionResponse,
)
from searchdeck.providers.key_patterns import SK_PREFIX as SK_PREFIX
from searchdeck.providers.key_patterns import KeyPattern as KeyPattern
from searchdeck.providers.price import FREE as FREE
from searchdeck.providers.price import IN_PLAN
from searchdeck.providers.price import UNKNOWN_PRICE as UNKNOWN_PRICE
from searchdeck.providers.price import Charge as Charge
from searchdeck.providers.price import Currency as Currency
from searchdeck.providers.price import FreeAllowance as FreeAllowance
from searchdeck.providers.price import Price as Price
from searchdeck.providers.services.zai import sign_in
from searchdeck.providers.services.zai.account import (
    read_account,
    select_text_model,
    select_vision_model,
)
from searchdeck.providers.services.zai.gateway import (
    Options,
    check_response,
    translate_auth_failure,
)
from searchdeck.providers.wire.messages import (
    SEARCH_TOOL_TYPE,
    MessageAccumulator,
    build_search_response,
    build_text_block,
    check_tool_results,
    send_message,
)
from searchdeck.providers.wire.tool_results import parse_page

_MESSAGES = "/api/v1/zcode-plan/anthropic/v1/messages"
_MAX_TOKENS = 4096


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    prompt = f"Search the web with count {count} and this search_query: {query}"
    tool = {"type": SEARCH_TOOL_TYPE, "name": "web_search_prime"}
    return build_search_response(
        await _call_tool(client, tool, prompt, count), _build_search_failure
    )


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    tool = {"type": "web_fetch_20250910", "name": "webReader"}
    message = await _call_tool(client, tool, f"Read the page at this url: {url}", 1)
    check_tool_results(message.results, lambda text: CallFailure(Cause.PAGE_UNREADABLE, text))
    return parse_page(message.results.rows, cost=1)


async def describe_image(
    client: ServiceClient[Options], image: Image, prompt: str
) -> VisionResponse:
    source = {"type": "url", "url": image.data}
    if image.media_type:
        source = {"type": "base64", "media_type": image.media_type, "data": image.data}
    model = await select_vision_model(client)
    content = [{"type": "image", "source": source}, build_text_block(prompt)]
    fields = {"model": model, "max_tokens": _MAX_TOKENS}
    with translate_auth_failure():
        message = await send_message(client, _MESSAGES, content, fields, check_response)
    if not message.text.strip():
        raise CallFailure(Cause.BAD_RESPONSE, _("the response is empty"))
    return VisionResponse(text=message.text, model=model, tokens=message.token_count)


async def _call_tool(
    client: ServiceClient[Options], tool: dict[str, Any], prompt: str, target_source_count: int
) -> MessageAccumulator:
    fields = {
        "model": await select_text_model(client),
        "max_tokens": _MAX_TOKENS,
        "tools": [tool],
        "tool_choice": {"type": "tool", "name": tool["name"]},
    }
    with translate_auth_failure():
        return await send_message(
            client,
            _MESSAGES,
            [build_text_block(prompt)],
            fields,
            check_response,
            target_source_count,
        )


def _build_search_failure(text: str) -> CallFailure:
    throttled = text.startswith("MCP error -429")
    return CallFailure(Cause.RATE_LIMITED if throttled else Cause.BAD_RESPONSE, text)


ZAI = Provider(
    id="zai",
    name=N_("Z.AI account"),
    summary=N_("Sign in with your browser to see your plan and remaining quota."),
    options=Options,
    languages=("zh", "en"),
    service=Service[Options](
        profile=ServiceProfile(
            query_limit=1000,
            price=IN_PLAN,
            default_latency_seconds=MODEL_TURN_SECONDS,
            notes=(
                N_("The consent page names ZCode, which is Z.AI's own app."),
                N_(
                    "Z.AI may restrict search to that app, in which case the account shows quota"
                    " only."
                ),
            ),
        ),
        search=search_web,
        fetch=fetch_page,
        vision=Vision(
            describe_image=describe_image,
            media_types=("image/png", "image/jpeg", "image/gif", "image/webp"),
            max_bytes=8 << 20,
        ),
        allowance=LiveAllowance(read_account),
        sign_in=SignIn(
            sign_in.start_sign_in,
            get_dsh_record=lambda options: f"dsh-glm-web-search/{options.api_key_env}",
            get_token_file=lambda options: options.token_path,
        ),
        may_reject_client=True,
        time_zone=BEIJING,
    ),
)
