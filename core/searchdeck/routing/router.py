"""Runs a search, fetch or vision call from raw input to a normalized result."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from searchdeck.errors import AllAttemptsFailedError, CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.active_time import get_active_time
from searchdeck.pages.fragments import parse_fragment, parse_line_range
from searchdeck.pages.selection import PageIndex
from searchdeck.providers.base import Image, Provider
from searchdeck.providers.urls import get_raw_file_url
from searchdeck.query.images import read_image
from searchdeck.query.normalization import clean_query
from searchdeck.results import ImageDescription, Page, SearchResult
from searchdeck.routing.address_policy import UrlCheck, UrlScope, check_url
from searchdeck.routing.cache import SearchCache
from searchdeck.routing.call import Call
from searchdeck.routing.executor import RequestExecutor
from searchdeck.routing.failover import FailoverRunner
from searchdeck.routing.operations import (
    FetchOperation,
    Operation,
    Result,
    SearchOperation,
    SearchQuery,
    VisionOperation,
)
from searchdeck.routing.page_cache import CONTINUATION_SECONDS, IndexedPage, PageCache, PageKey
from searchdeck.routing.provider_context import CallContext, ProviderContext
from searchdeck.routing.provider_runner import ProviderRunner
from searchdeck.routing.url_credentials import find_credential_name
from searchdeck.settings.key import Key
from searchdeck.text import parse_web_url, remove_fragment

TEST_QUERY = "DeepSeek"
_DEFAULT_VISION_PROMPT = "Describe this image in detail, and transcribe any text in it."


async def _check_url_for_route(
    url: str, route: Sequence[Provider], context: CallContext
) -> UrlCheck:
    """Classify `url`. If `route` has a local provider, only that may get an unresolved host."""
    provider_urls = [
        provider.get_options(context.settings).effective_base_url
        for provider in route
        if provider.service
    ]
    check = await check_url(url, provider_urls)
    if check.scope is UrlScope.UNRESOLVED and any(provider.is_local for provider in route):
        return replace(check, scope=UrlScope.PRIVATE)
    return check


class Router:
    """Builds the `Operation` for each call and runs it with a `FailoverRunner`."""

    def __init__(
        self,
        executor: RequestExecutor,
        prepare_provider: Callable[[ProviderContext], Awaitable[None]],
    ) -> None:
        """`prepare_provider` runs before a provider's first request in each call."""
        self._executor = executor
        self._prepare_provider = prepare_provider
        self._cache = SearchCache()
        self._page_cache = PageCache()

    async def search(
        self,
        call: Call,
        route: Sequence[Provider],
        context: CallContext,
        limit: int | None,
        recency: str | None = None,
    ) -> SearchResult:
        settings = context.settings
        search = SearchQuery(
            call.subject,
            limit,
            None if call.caller.is_test else settings,
            self._executor.clock(),
            recency,
        )
        if empty_result := search.get_result_if_all_excluded(route[0].id):
            call.set_result(call.record_skip(empty_result.provider, Cause.EMPTY), empty_result)
            return empty_result
        operation = SearchOperation(
            search, self._cache, settings.cache.seconds if call.caller.uses_cache else 0
        )
        timeout_seconds = settings.budget.search_seconds
        return await self._run_route(call, route, context, operation, timeout_seconds)

    async def fetch(
        self, call: Call, route: Sequence[Provider], context: CallContext, part_number: int
    ) -> IndexedPage:
        """Return the whole page at the URL of `call`, from the cache or from `route`.

        A `part_number` above 1 continues a read, so it accepts an older copy.
        """
        settings, url = context.settings, parse_web_url(call.subject) or call.subject
        providers = [(provider.id, settings.providers.get(provider.id)) for provider in route]
        # Line numbers refer to the file, and not to the page that displays it.
        selects_lines = parse_line_range(parse_fragment(url).anchor)
        raw_file_url = get_raw_file_url(remove_fragment(url)) if selects_lines else None
        # A credential in the fragment restricts the providers that may receive the URL.
        variant = (*providers, find_credential_name(url), raw_file_url is not None)
        key = PageKey(remove_fragment(url), variant)
        is_cacheable = call.caller.uses_cache and any(provider.service for provider in route)

        async def download_page() -> IndexedPage:
            page = await self._download_page(call, route, context, raw_file_url)
            return IndexedPage(page, PageIndex(page))

        if not is_cacheable:
            return await download_page()
        max_age_seconds = max(
            settings.cache.seconds, CONTINUATION_SECONDS if part_number > 1 else 0
        )
        page, page_index = await self._page_cache.get_or_download(
            key, max_age_seconds, call, download_page
        )
        if call.final_attempt is None:
            provider = next(provider for provider in route if provider.id == page.provider)
            tracker = self._executor.begin_attempt(call, provider, context)
            tracker.record_cache_hit()
            page = replace(page, latency_seconds=tracker.attempt.latency_seconds)
            call.set_result(tracker.attempt, page)
        return IndexedPage(page, page_index)

    async def _download_page(
        self, call: Call, route: Sequence[Provider], context: CallContext, raw_file_url: str | None
    ) -> Page:
        # If the route has only Default, DSH receives the URL unchanged and unchecked.
        operation = FetchOperation(call.subject)
        if any(provider.service for provider in route):
            if (url := parse_web_url(call.subject)) is None:
                raise CallFailure(Cause.INVALID_URL)
            check = partial(_check_url_for_route, url, route, context)
            operation = FetchOperation(remove_fragment(url), check, raw_file_url)
        timeout_seconds = context.settings.budget.fetch_seconds
        return await self._run_route(call, route, context, operation, timeout_seconds)

    async def describe_image(
        self,
        call: Call,
        provider: Provider,
        context: CallContext,
        prompt: str,
        base_directory: Path,
    ) -> ImageDescription:
        vision = provider.service.vision if provider.service else None
        assert vision is not None
        question = clean_query(prompt.strip() or _DEFAULT_VISION_PROMPT)
        if url := parse_web_url(call.subject):
            check = partial(_check_url_for_route, url, [provider], context)
            operation = VisionOperation(Image(remove_fragment(url)), question, check)
        else:
            image = await asyncio.to_thread(read_image, base_directory, call.subject, vision)
            operation = VisionOperation(image, question)
        timeout_seconds = context.settings.budget.vision_seconds
        return await self._run_route(call, [provider], context, operation, timeout_seconds)

    async def _run_route[ResultT: Result](
        self,
        call: Call,
        route: Sequence[Provider],
        context: CallContext,
        operation: Operation[Any, ResultT],
        timeout_seconds: float,
    ) -> ResultT:
        runner = ProviderRunner(
            self._executor, call, context, operation, route, timeout_seconds, self._prepare_provider
        )
        return await FailoverRunner(runner).run_route()

    async def test_provider(
        self,
        call: Call,
        provider: Provider,
        context: CallContext,
        draft_keys: tuple[Key, ...],
        only_key_id: str | None,
    ) -> list[SearchResult]:
        """Search once with each key, or only `only_key_id`, ignoring the cache and cooldowns."""
        try:
            provider_context = await self._executor.load_context(provider, context, draft_keys)
        except CallFailure as failure:
            self._executor.begin_attempt(call, provider, context).record_skip(failure)
            raise
        keys = [
            key
            for key in provider_context.keys
            if only_key_id is None or (key and key.id == only_key_id)
        ]
        results, failures = [], []
        for number, key in enumerate(keys, start=1):
            try:
                results.append(await self._test_key(call, provider_context, key))
            except CallFailure as failure:
                detail = _("key {number} of {count}; {detail}").format(
                    number=number, count=len(keys), detail=failure.detail
                )
                failures.append(failure.copy_with(detail=detail) if len(keys) > 1 else failure)
        if failures:
            raise failures[0] if len(failures) == 1 else AllAttemptsFailedError(failures)
        return results

    async def _test_key(
        self, call: Call, provider_context: ProviderContext, key: Key | None
    ) -> SearchResult:
        search = SearchQuery(call.subject, 1, None, self._executor.clock())
        deadline = get_active_time() + provider_context.call_context.settings.budget.search_seconds
        response, attempt = await self._executor.run_attempt(
            call, provider_context, key, deadline, search.send_request
        )
        result = search.build_result(provider_context, response)
        if not result.sources:
            attempt.outcome = Cause.EMPTY
            raise CallFailure(
                Cause.BAD_RESPONSE, _("no results"), _(provider_context.provider.name)
            )
        call.set_result(attempt, result)
        return replace(result, latency_seconds=attempt.latency_seconds)
