"""Defines the search, fetch and vision operations that `FailoverRunner` runs."""

import re
from collections.abc import Awaitable, Callable, Hashable
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple, override
from urllib.parse import urlsplit

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.client import Http
from searchdeck.providers.base import (
    FetchResponse,
    Image,
    Provider,
    SearchResponse,
    ServiceClient,
    VisionResponse,
)
from searchdeck.providers.options import DEFAULT_RESULT_COUNT
from searchdeck.providers.price import RESULTS_IN_BASE_PRICE
from searchdeck.query.data_urls import clean_text
from searchdeck.query.date_range import parse_date_range, remove_date_operators
from searchdeck.query.normalization import (
    clean_query,
    clean_source,
    deduplicate_hits,
    normalize_date,
)
from searchdeck.query.sent_filters import SearchFilters, SentFilters, build_sent_filters
from searchdeck.query.sent_query import SentQuery, build_sent_query
from searchdeck.query.site_rules import parse_site_rules
from searchdeck.query.snippets import SnippetTrimmer
from searchdeck.results import DateFilterSupport, ImageDescription, Page, SearchResult
from searchdeck.routing.address_policy import UrlCheck, UrlScope
from searchdeck.routing.attempt import ProviderResponse
from searchdeck.routing.cache import SearchCache
from searchdeck.routing.provider_context import ProviderContext
from searchdeck.search_arguments import MAX_RESULT_COUNT
from searchdeck.settings.sections import DEFAULT_PROVIDER, Results, Settings
from searchdeck.text import collapse_whitespace, parse_web_url, strip_unprintable

type UrlChecker = Callable[[], Awaitable[UrlCheck]]
type Result = SearchResult | Page | ImageDescription

_LOCALE_FIELD = re.compile(r"(?i)country|lang|locat|\b[gh]l\b")


class _SentSearch(NamedTuple):
    """The query and the filters in the form that one provider accepts."""

    query: SentQuery
    filters: SentFilters


class SearchQuery:
    """Builds each provider's request for one search, and converts its response to a result."""

    def __init__(
        self,
        raw_query: str,
        limit: int | None,
        settings: Settings | None,
        now: datetime,
        recency: str | None = None,
    ) -> None:
        """`settings` is None for a provider test, so that the user's site rules cannot fail a valid
        key. `recency` counts back from `now`.
        """
        result_settings = settings.results if settings else Results()
        query = clean_query(raw_query)
        self._filters = SearchFilters(
            dates=parse_date_range(query, recency, now.date()),
            country=result_settings.country,
            language=result_settings.language,
        )
        self._now = now
        self._rules = parse_site_rules(remove_date_operators(query), result_settings.blocked_sites)
        self._snippets = SnippetTrimmer(self._rules.query_text, result_settings.snippet_length)
        self._limit = limit
        self._sent_searches: dict[str, _SentSearch] = {}

    @property
    def has_date_filter(self) -> bool:
        return self._filters.dates.is_bounded

    def get_result_if_all_excluded(self, provider_id: str) -> SearchResult | None:
        """Return an empty result if the site rules exclude every page, or else None."""
        if not self._rules.excludes_everything:
            return None
        message = _("No search was sent: the blocked sites or -site: exclude all of {sites}.")
        return SearchResult(
            provider=provider_id,
            content=message.format(sites=_(", ").join(map(str, self._rules.included))),
            sources=(),
            shortened_query=None,
            latency_seconds=0,
        )

    def get_cache_key(self, provider_context: ProviderContext) -> Hashable:
        return (
            provider_context.provider.id,
            provider_context.options,
            self._rules,
            self._filters,
            self._get_result_count(provider_context),
        )

    def get_requested_count(self, provider_context: ProviderContext) -> int:
        """Return the number of results to request, which can exceed the number returned."""
        count = self._get_result_count(provider_context)
        sent = self._get_sent_search(provider_context)
        date_support = sent.filters.date_support
        is_date_filter_inexact = date_support in {DateFilterSupport.PARTIAL, DateFilterSupport.NONE}
        if is_date_filter_inexact or sent.query.needs_local_filtering:
            return max(count, RESULTS_IN_BASE_PRICE)
        return count

    async def send_request(
        self, provider_context: ProviderContext, client: ServiceClient[Any]
    ) -> SearchResponse:
        """Send the search, and resend it without a country or language that the service rejects."""
        sent = self._get_sent_search(provider_context)
        count, filters = self.get_requested_count(provider_context), sent.filters.values
        client = replace(client, sites=sent.query.sites, filters=filters)
        search = provider_context.service.search
        assert search
        try:
            return await search(client, sent.query.text, count)
        except CallFailure as failure:
            is_locale_error = failure.cause is Cause.REFUSED and _LOCALE_FIELD.search(
                failure.detail
            )
            if not (is_locale_error and (filters.country or filters.language)):
                raise
        filters = replace(filters, country=None, language=None)
        return await search(replace(client, filters=filters), sent.query.text, count)

    def build_result(
        self, provider_context: ProviderContext, response: SearchResponse
    ) -> SearchResult:
        pages = list(deduplicate_hits(response.hits))
        rules = self._rules.expand_path_prefixes([url for url, _hit in pages])
        dates, time_zone = self._filters.dates, provider_context.service.time_zone
        allowed = (
            (url, hit)
            for url, hit in pages
            if rules.is_allowed(url) and dates.is_allowed(normalize_date(hit.date, time_zone))
        )
        sources = tuple(
            clean_source(url, hit, time_zone, self._snippets)
            for url, hit in islice(allowed, self._get_result_count(provider_context))
        )
        sent = self._get_sent_search(provider_context)
        # If every page was left out, the answer was written from those.
        has_answer = isinstance(response.answer, str) and (sources or not response.hits)
        answer = clean_text(str(response.answer)) if has_answer else ""
        return SearchResult(
            provider=provider_context.provider.id,
            content=rules.remove_disallowed_links(answer).strip() or None,
            sources=sources,
            shortened_query=sent.query.text if sent.query.is_shortened else None,
            latency_seconds=0,
            date_filter=sent.filters.date_support,
        )

    def _get_sent_search(self, provider_context: ProviderContext) -> _SentSearch:
        """Return what the provider receives, which is built once for each provider."""
        id, service = provider_context.provider.id, provider_context.service
        if id not in self._sent_searches:
            profile = service.get_profile(provider_context.options)
            today = service.get_start_of_day(self._now).date()
            filters = build_sent_filters(self._filters, profile, today)
            query = build_sent_query(
                self._rules, profile, service.character_weight, filters.operators
            )
            self._sent_searches[id] = _SentSearch(query, filters)
        return self._sent_searches[id]

    def _get_result_count(self, provider_context: ProviderContext) -> int:
        limits = [
            limit
            for limit in (provider_context.options.max_results, self._limit)
            if limit and limit > 0
        ]
        return min(*limits, MAX_RESULT_COUNT) if limits else DEFAULT_RESULT_COUNT


class Operation[ResponseT: ProviderResponse, ResultT: Result]:
    """The steps that differ between a search, a fetch and a vision call."""

    has_date_filter = False

    def __init__(self, url: str = "", check_url: UrlChecker | None = None) -> None:
        """`url` is the URL that will be disclosed to the provider, if any."""
        self.url = url
        self._check_url = check_url
        self._check = UrlCheck(UrlScope.PRIVATE if check_url else UrlScope.PUBLIC)
        self.url_scope = self._check.scope

    async def load_url_scope(self) -> None:
        """Set `url_scope`, which is private until then. A local fetch skips this DNS lookup."""
        if self._check_url:
            self._check = await self._check_url()
            self._check_url, self.url_scope = None, self._check.scope

    def reject_private_url(self, provider: Provider, http: Http | None = None) -> None:
        """Raise `CallFailure` if the URL is private.

        Pass `http` once the provider's proxy is known.
        """
        if http and self.is_possibly_private(http):
            self.url_scope = UrlScope.PRIVATE
        if self.url_scope is UrlScope.PRIVATE:
            raise CallFailure(
                Cause.PRIVATE_ADDRESS,
                self._check.reason,
                _(provider.name),
                next_step=self._check.remedy,
                summary=self._check.summary,
            )

    def is_possibly_private(self, http: Http) -> bool:
        """Return whether the URL may be private.

        An unresolved host may be public if `http` uses a proxy.
        """
        if self.url_scope is not UrlScope.UNRESOLVED:
            return self.url_scope is UrlScope.PRIVATE
        # Services are reached over HTTPS, so that is the proxy which counts.
        return not http.is_proxied(urlsplit(self.url)._replace(scheme="https").geturl())

    def get_requested_count(self, provider_context: ProviderContext) -> int | None:
        """Return the number of results that the request asks for, if its price can depend on it."""
        return None

    def get_cached_result(self, provider_context: ProviderContext) -> ResultT | None:
        return None

    def send_request(
        self, provider_context: ProviderContext, client: ServiceClient[Any]
    ) -> Awaitable[ResponseT]:
        raise NotImplementedError

    def build_result(self, provider_context: ProviderContext, response: ResponseT) -> ResultT:
        raise NotImplementedError

    def build_delegated_result(self) -> ResultT:
        """Return a placeholder for Default's result, which only the caller has."""
        raise NotImplementedError


class SearchOperation(Operation[SearchResponse, SearchResult]):
    """A search, with response caching."""

    def __init__(self, search: SearchQuery, cache: SearchCache, cache_seconds: float) -> None:
        super().__init__()
        self.has_date_filter = search.has_date_filter
        self._search = search
        self._cache = cache
        self._cache_seconds = cache_seconds

    @override
    def get_requested_count(self, provider_context: ProviderContext) -> int:
        return self._search.get_requested_count(provider_context)

    @override
    def get_cached_result(self, provider_context: ProviderContext) -> SearchResult | None:
        response = self._cache.get(
            self._search.get_cache_key(provider_context), self._cache_seconds
        )
        return self._search.build_result(provider_context, response) if response else None

    @override
    def send_request(
        self, provider_context: ProviderContext, client: ServiceClient[Any]
    ) -> Awaitable[SearchResponse]:
        return self._search.send_request(provider_context, client)

    @override
    def build_result(
        self, provider_context: ProviderContext, response: SearchResponse
    ) -> SearchResult:
        result = self._search.build_result(provider_context, response)
        if result.sources and self._cache_seconds:
            self._cache.put(self._search.get_cache_key(provider_context), response)
        return result

    @override
    def build_delegated_result(self) -> SearchResult:
        return SearchResult(
            provider=DEFAULT_PROVIDER,
            content=None,
            sources=(),
            shortened_query=None,
            latency_seconds=0,
        )


class FetchOperation(Operation[FetchResponse, Page]):
    """A fetch of one page."""

    def __init__(
        self, url: str, check_url: UrlChecker | None = None, raw_file_url: str | None = None
    ) -> None:
        """Services receive `raw_file_url` instead of `url`, if it is set."""
        super().__init__(url, check_url)
        self._raw_file_url = raw_file_url

    @override
    def send_request(
        self, provider_context: ProviderContext, client: ServiceClient[Any]
    ) -> Awaitable[FetchResponse]:
        assert provider_context.service.fetch
        # A local provider tries the raw file by itself, and then falls back to the page.
        url = self.url if provider_context.provider.is_local else self._raw_file_url or self.url
        return provider_context.service.fetch(client, url)

    @override
    def build_result(self, provider_context: ProviderContext, response: FetchResponse) -> Page:
        final_url = parse_web_url(response.url) if isinstance(response.url, str) else None
        return Page(
            provider=provider_context.provider.id,
            url=final_url or self.url,
            content=clean_text(response.content),
            latency_seconds=0,
            status=response.status,
            truncated=response.truncated,
            title=collapse_whitespace(response.title),
            is_converted=response.is_converted,
        )

    @override
    def build_delegated_result(self) -> Page:
        return Page(provider=DEFAULT_PROVIDER, url=self.url, content="", latency_seconds=0)


class VisionOperation(Operation[VisionResponse, ImageDescription]):
    """A description of one image."""

    def __init__(self, image: Image, question: str, check_url: UrlChecker | None = None) -> None:
        super().__init__("" if image.media_type else image.data, check_url)
        self._image = image
        self._question = question

    @override
    def send_request(
        self, provider_context: ProviderContext, client: ServiceClient[Any]
    ) -> Awaitable[VisionResponse]:
        assert provider_context.service.vision
        return provider_context.service.vision.describe_image(client, self._image, self._question)

    @override
    def build_result(
        self, provider_context: ProviderContext, response: VisionResponse
    ) -> ImageDescription:
        return ImageDescription(
            provider=provider_context.provider.id,
            text=strip_unprintable(response.text).strip(),
            model=collapse_whitespace(response.model),
            tokens=response.tokens,
            latency_seconds=0,
        )
