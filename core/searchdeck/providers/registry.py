"""Every provider, in the order in which they are shown."""

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.providers.base import Provider
from searchdeck.providers.services.anysearch import ANYSEARCH
from searchdeck.providers.services.baidu import BAIDU
from searchdeck.providers.services.bocha import BOCHA
from searchdeck.providers.services.brave import BRAVE
from searchdeck.providers.services.deepseek import DEEPSEEK
from searchdeck.providers.services.default import DEFAULT
from searchdeck.providers.services.direct import DIRECT
from searchdeck.providers.services.doubao import DOUBAO
from searchdeck.providers.services.exa import EXA
from searchdeck.providers.services.firecrawl import FIRECRAWL
from searchdeck.providers.services.glm import GLM
from searchdeck.providers.services.keenable import KEENABLE
from searchdeck.providers.services.kimi import KIMI
from searchdeck.providers.services.parallel import PARALLEL
from searchdeck.providers.services.perplexity import PERPLEXITY
from searchdeck.providers.services.responses import RESPONSES
from searchdeck.providers.services.searxng import SEARXNG
from searchdeck.providers.services.serper import SERPER
from searchdeck.providers.services.tavily import TAVILY
from searchdeck.providers.services.zai import ZAI
from searchdeck.results import Kind
from searchdeck.settings.key import parse_keys
from searchdeck.settings.schema import Schema

PROVIDERS = {
    provider.id: provider
    for provider in (
        DEFAULT,
        DEEPSEEK,
        TAVILY,
        BAIDU,
        GLM,
        ZAI,
        RESPONSES,
        KEENABLE,
        PARALLEL,
        ANYSEARCH,
        DOUBAO,
        KIMI,
        EXA,
        FIRECRAWL,
        BRAVE,
        BOCHA,
        SERPER,
        PERPLEXITY,
        SEARXNG,
        DIRECT,
    )
}


def get_provider_name(provider_id: str) -> str:
    """Return the translated name, or `provider_id` if it is unknown: the ledger may name a later
    version's provider.
    """
    return _(PROVIDERS[provider_id].name) if provider_id in PROVIDERS else provider_id


def get_provider_ids(kind: Kind | None = None) -> tuple[str, ...]:
    """Return the ids of the providers that can serve `kind`, or with None of all providers."""
    return tuple(id for id, provider in PROVIDERS.items() if not kind or provider.can_serve(kind))


def find_provider(raw_id: str, kind: Kind | None = None) -> Provider:
    """Return the provider `raw_id`, or raise `InvalidInput` if none by that id serves `kind`."""
    provider = PROVIDERS.get(raw_id.strip().lower())
    if provider and (not kind or provider.can_serve(kind)):
        return provider
    if provider and kind is Kind.SEARCH:
        problem = _("{provider} does not support search.").format(provider=_(provider.name))
    elif provider:
        problem = _("{provider} does not support fetch.").format(provider=_(provider.name))
    else:
        # The message omits the input, which may be an API key instead of an id.
        problem = _("Unknown provider ID.")
    raise InvalidInput(
        problem, _("Choose from {ids}.").format(ids=", ".join(get_provider_ids(kind)))
    )


def detect_key_providers(text: str) -> tuple[Provider, ...]:
    """Return the providers whose key pattern matches `text`.

    A single result is certain; with several or none, ask the user.
    """
    try:
        keys = parse_keys(text)
    except InvalidInput:
        return ()
    matches = []
    for provider in PROVIDERS.values():
        pattern = provider.key_pattern
        if pattern and all(pattern.is_match(key.secret) for key in keys):
            if not pattern.is_shared:
                return (provider,)
            matches.append(provider)
    # A shared pattern that matches only one provider may still belong to an unsupported service.
    return tuple(matches) if len(matches) > 1 else ()


def sort_providers_by_language(language: str) -> tuple[Provider, ...]:
    """Return all providers, starting with those that suit `language`, "en" or "zh"."""
    return tuple(
        sorted(PROVIDERS.values(), key=lambda provider: language not in provider.languages)
    )


def build_settings_schema() -> Schema:
    options = {id: provider.options for id, provider in PROVIDERS.items()}
    return Schema(options, {kind: get_provider_ids(kind) for kind in Kind})
