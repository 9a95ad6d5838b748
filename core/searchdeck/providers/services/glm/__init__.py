"""Z.AI and Zhipu with an API key: search, fetch, vision, and the Coding Plan's windows."""

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.providers.base import (
    BEIJING,
    Image,
    LiveAllowance,
    Provider,
    SearchResponse,
    Service,
    ServiceClient,
    Vision,
    VisionResponse,
)
from searchdeck.providers.key_patterns import SK_PREFIX as SK_PREFIX
from searchdeck.providers.key_patterns import KeyPattern
from searchdeck.providers.price import FREE as FREE
from searchdeck.providers.price import UNKNOWN_PRICE as UNKNOWN_PRICE
from searchdeck.providers.price import Charge as Charge
from searchdeck.providers.price import FreeAllowance as FreeAllowance
from searchdeck.providers.price import Price as Price
from searchdeck.providers.services.glm import direct
from searchdeck.providers.services.glm.failures import ErrorClassifier
from searchdeck.providers.services.glm.key_type import require_plan
from searchdeck.providers.services.glm.options import Options, get_profile
from searchdeck.providers.services.glm.plan import read_account
from searchdeck.providers.wire.messages import (
    SEARCH_TOOL_TYPE,
    build_search_response,
    build_text_block,
    send_message,
)
from searchdeck.storage.json_fields import get_number, get_object, get_rows


async def search_web(client: ServiceClient[Options], query: str, count: int) -> SearchResponse:
    options, classifier = client.options, ErrorClassifier(client.options)
    if options.search_route == "direct":
        return await direct.search_web(client, query, count)
    await require_plan(client)
    tool = {"type": SEARCH_TOOL_TYPE, "name": "web_search", "max_uses": options.max_uses}
    fields = {"model": options.model, "max_tokens": options.max_tokens, "tools": [tool]}
    content = [build_text_block(f"Search the web for: {query}")]
    message = await send_message(
        client, "/messages", content, fields, classifier.check_response, count
    )
    return build_search_response(message, classifier.classify_tool_error)


async def describe_image(
    client: ServiceClient[Options], image: Image, prompt: str
) -> VisionResponse:
    options = client.options
    url = f"data:{image.media_type};base64,{image.data}" if image.media_type else image.data
    content = [{"type": "image_url", "image_url": {"url": url}}, build_text_block(prompt)]
    request = {
        "model": options.vision_model,
        "max_tokens": options.max_tokens,
        "messages": [{"role": "user", "content": content}],
    }
    await require_plan(client)
    root = "/api/coding/paas/v4" if options.billing == "plan" else "/api/paas/v4"
    document = await direct.post_json(
        client, f"{root}/chat/completions", request, ErrorClassifier(options)
    )
    for choice in get_rows(document, "choices"):
        if isinstance(text := get_object(choice, "message").get("content"), str) and text.strip():
            tokens = get_number(get_object(document, "usage"), "total_tokens")
            return VisionResponse(
                text=text,
                model=options.vision_model,
                tokens=None if tokens is None else int(tokens),
            )
    raise CallFailure(Cause.BAD_RESPONSE, _("the response is empty"))


GLM = Provider(
    id="glm",
    name=N_("Z.AI / GLM"),
    summary=N_("Search, fetch and image reading on your Coding Plan or account balance."),
    options=Options,
    key_pattern=KeyPattern(r"[0-9a-f]{32}\.[0-9A-Za-z]{16}"),
    languages=("zh", "en"),
    china_options={"region": "china"},
    service=Service(
        profile=get_profile,
        search=search_web,
        fetch=direct.fetch_page,
        vision=Vision(
            describe_image=describe_image,
            media_types=("image/png", "image/jpeg"),
            max_bytes=5_000_000,
            max_side_pixels=6000,
        ),
        allowance=LiveAllowance(read_account),
        time_zone=BEIJING,
    ),
)
