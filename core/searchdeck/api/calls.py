"""Exposes the network operations. It is imported lazily, because httpx and asyncio load slowly."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.api.network import NetworkApi
from searchdeck.api.quota_scheduler import MAX_READING_AGE, QuotaRefreshScheduler
from searchdeck.credentials import CredentialResolver
from searchdeck.editing.drafts import Draft
from searchdeck.editing.editor import Editor
from searchdeck.errors import CallFailure, Cause, InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.ledger.query_text import QueryTextRepository
from searchdeck.net.active_time import get_active_time
from searchdeck.pages.fragments import parse_fragment
from searchdeck.providers.base import Provider
from searchdeck.providers.dsh_environment import ModelCatalog
from searchdeck.providers.registry import PROVIDERS, find_provider
from searchdeck.providers.vision import get_vision_providers, is_vision_enabled
from searchdeck.query.chinese import select_search_route
from searchdeck.query.date_range import parse_date_range
from searchdeck.query.normalization import clean_query
from searchdeck.results import (
    COMPARE,
    DSH,
    DSH_PAGE_REQUEST,
    TEST,
    USER,
    VISION,
    WHOLE_PAGE_REQUEST,
    Caller,
    ImageDescription,
    Kind,
    Page,
    PageRequest,
    SearchResult,
)
from searchdeck.routing.call import Call, record_call
from searchdeck.routing.executor import RequestExecutor
from searchdeck.routing.observation import CallPlan
from searchdeck.routing.provider_context import CallContext
from searchdeck.routing.quota_refresh import QuotaPrefetcher, refresh_readings
from searchdeck.routing.router import TEST_QUERY, Router
from searchdeck.settings.credential_store import KeyNotFoundError
from searchdeck.settings.sections import DEFAULT_PROVIDER
from searchdeck.status.comparison import DSH_MAX_SOURCES, ComparisonColumn
from searchdeck.text import parse_web_url
from searchdeck.usage.repositories import Ledger

if TYPE_CHECKING:
    from searchdeck.editing.sign_in import SignInSession
    from searchdeck.importing.plan import ImportPlan

_TEST_URL = "https://example.com/"
_SIGN_IN_TIMEOUT_SECONDS = 30
_CLOSE_TIMEOUT_SECONDS = 2
_RECORD_TIMEOUT_SECONDS = 2


class CallsApi:
    """Runs calls. The result of a delegated call has the Default provider and no content."""

    def __init__(
        self,
        editor: Editor,
        ledger: Ledger,
        dsh: DshLocator,
        keys: CredentialResolver,
        clock: Callable[[], datetime],
    ) -> None:
        self._editor = editor
        self._settings = editor.settings
        self._ledger = ledger
        self._texts = QueryTextRepository(ledger.database, editor.settings)
        self._keys = keys
        self._executor = RequestExecutor(editor.paths, ledger, dsh, keys, clock)
        self.network = NetworkApi(editor.settings, self._executor)
        self._quota_prefetcher = QuotaPrefetcher(self._executor, keys)
        self._router = Router(self._executor, self._quota_prefetcher.prefetch_quota)
        self._quota_scheduler = QuotaRefreshScheduler(self._start_refresh_task, clock)
        self._refresh_tasks: set[asyncio.Task[None]] = set()

    async def search(
        self,
        query: str,
        provider_id: str | None = None,
        max_results: int | None = None,
        caller: Caller = USER,
        catalog: ModelCatalog | None = None,
        *,
        recency: str | None = None,
    ) -> SearchResult:
        """Search for `query`. `recency` is a key of `RECENCY_DAYS`."""
        async with self._record_call(caller, Kind.SEARCH, query) as call:
            context = self._build_context(caller, catalog)
            ids = [provider_id] if provider_id else select_search_route(query, context.settings.use)
            route = [find_provider(id, Kind.SEARCH) for id in ids]
            call.plan = CallPlan(settings=context.settings, route_ids=() if provider_id else ids)
            return await self._router.search(call, route, context, max_results, recency)

    async def fetch(
        self,
        url: str,
        provider_id: str | None = None,
        caller: Caller = USER,
        request: PageRequest = WHOLE_PAGE_REQUEST,
    ) -> Page:
        """Return the content of the page at `url` that its fragment and `request` select."""
        (page,) = await self.fetch_selections(url, provider_id, caller, [request])
        return page

    async def fetch_selections(
        self, url: str, provider_id: str | None, caller: Caller, requests: Sequence[PageRequest]
    ) -> list[Page]:
        """Fetch `url` in one call, and return what each of `requests` selects from its page."""
        async with self._record_call(caller, Kind.FETCH, url) as call:
            fragment = parse_fragment(url)
            context = self._build_context(caller)
            ids = [provider_id] if provider_id else context.settings.get_route(Kind.FETCH)
            route = [find_provider(id, Kind.FETCH) for id in ids]
            call.plan = CallPlan(settings=context.settings, route_ids=() if provider_id else ids)
            part_number = fragment.get_part_number(requests[0])
            page, page_index = await self._router.fetch(call, route, context, part_number)
        if page.provider == DEFAULT_PROVIDER:
            return [page] * len(requests)
        return [
            await asyncio.to_thread(page_index.select_content, page, fragment, request)
            for request in requests
        ]

    def compare_providers(
        self,
        kind: Kind,
        subject: str,
        provider_ids: Sequence[str],
        on_column: Callable[[ComparisonColumn], None] | None = None,
    ) -> Coroutine[Any, Any, list[ComparisonColumn]]:
        """Return columns in the order of `provider_ids`, and call `on_column` as each finishes.

        Invalid input raises immediately.
        """
        return run_comparison(self, kind, subject, provider_ids, on_column)

    async def describe_image(
        self,
        image: str,
        prompt: str,
        base_directory: Path,
        provider_id: str | None = None,
        caller: Caller = USER,
    ) -> ImageDescription:
        """Describe `image`, which is a URL or a path that may be relative to `base_directory`."""
        async with self._record_call(caller, VISION, image) as call:
            context = self._build_context(caller)
            if caller.is_agent and not is_vision_enabled(context.settings):
                raise InvalidInput(
                    _("Image reading is disabled, so nothing was sent."),
                    _("Enable “Image reading” in Searchdeck's settings."),
                )
            provider = (
                find_provider(provider_id)
                if provider_id
                else await self.find_vision_provider(for_agent=caller.is_agent)
            )
            if not (provider and provider.service and provider.service.vision):
                raise InvalidInput(
                    _("No provider that reads images is set up."),
                    _("Save a Z.AI / GLM key, or sign in to Z.AI."),
                )
            return await self._router.describe_image(
                call, provider, context, prompt, base_directory
            )

    async def find_vision_provider(self, *, for_agent: bool = True) -> Provider | None:
        """Return the first available provider that may receive images."""
        settings = self._settings.read_or_last_good()

        def is_available(provider: Provider) -> bool:
            with suppress(SearchdeckError):
                if self._ledger.cooldowns.get_cooldowns(provider.id, settings).is_client_refused:
                    return False
            return self._keys.build_lookup(settings, provider).locate_keys() is not None

        for provider in get_vision_providers(settings, for_agent=for_agent):
            if await asyncio.to_thread(is_available, provider):
                return provider
        return None

    async def start_sign_in(self, provider_id: str) -> SignInSession:
        from searchdeck.editing.sign_in import SignInSession

        provider, clock = find_provider(provider_id), self._executor.clock
        provider_context = await self._executor.load_context(
            provider, self._build_context(USER), (None,)
        )
        sign_in, deadline = (
            provider_context.service.sign_in,
            get_active_time() + _SIGN_IN_TIMEOUT_SECONDS,
        )
        assert sign_in is not None
        pending = await self._executor.send_unrecorded(
            provider_context,
            None,
            deadline,
            lambda _context, client: sign_in.start(client, clock()),
        )
        return await asyncio.to_thread(SignInSession, self._editor, provider, pending, clock)

    async def test_provider(
        self, provider_id: str, draft: Draft, *, key_id: str | None = None, may_prompt: bool = True
    ) -> Sequence[SearchResult | Page]:
        """Search once with each key, or only `key_id`, using the values in `draft`.

        A provider that cannot search fetches one page. Nothing is saved.
        """
        provider, settings = find_provider(provider_id), self._settings.read()
        validated = draft.validate(provider, settings, self._settings.schema)
        saved_ids = {key.id for key in settings.saved_keys.get(provider.id, ())}
        has_new_keys = any(key.id not in saved_ids for key in validated.keys)
        context = CallContext(
            settings=replace(
                settings, providers=settings.providers | {provider.id: validated.options}
            ),
            caller=replace(TEST, may_prompt=may_prompt),
            is_draft=has_new_keys or validated.options != settings.providers[provider.id],
        )
        kind = provider.main_kind
        subject = TEST_QUERY if kind is Kind.SEARCH else _TEST_URL
        async with self._record_call(context.caller, kind, subject) as call:
            call.plan = CallPlan(settings=context.settings, is_draft=context.is_draft)
            if kind is Kind.FETCH:
                return [(await self._router.fetch(call, [provider], context, 1)).page]
            results = await self._router.test_provider(
                call, provider, context, validated.keys, key_id
            )
            if not results or (
                not validated.keys and provider.get_options(context.settings).needs_key
            ):
                await asyncio.to_thread(self._reject_untested_keys, call, provider, context, key_id)
            return results

    def _reject_untested_keys(
        self, call: Call, provider: Provider, context: CallContext, key_id: str | None
    ) -> None:
        """Raise if `call` skipped the key `key_id`, or with None any saved key, as unreadable."""
        saved_keys = context.settings.saved_keys.get(provider.id, ())
        tested_ids = {attempt.key_id for attempt in call.attempts}
        for number, saved in enumerate(saved_keys, start=1):
            if saved.id not in tested_ids and key_id in {None, saved.id}:
                try:
                    self._keys.credential_store.load(saved, may_prompt=False)
                except SearchdeckError as error:
                    detail = _("key {number} of {count}; {detail}").format(
                        number=number, count=len(saved_keys), detail=error.problem
                    )
                    call.record_skip(provider.id, Cause.KEY_UNREADABLE, saved.id)
                    raise CallFailure(Cause.KEY_UNREADABLE, detail, _(provider.name)) from None
        if not tested_ids:
            raise CallFailure(Cause.KEY_UNREADABLE, KeyNotFoundError().problem, _(provider.name))

    async def retry_provider(
        self, provider_id: str, kind: Kind = Kind.SEARCH
    ) -> SearchResult | Page:
        """Make one call of `kind` at `provider_id` despite its cooldown.

        Success clears the cooldown and the observed misses of that kind.
        """
        if kind is Kind.FETCH:
            return await self.fetch(_TEST_URL, provider_id, TEST)
        return await self.search(TEST_QUERY, provider_id, 1, TEST)

    async def refresh_quotas(
        self,
        provider_id: str | None = None,
        *,
        in_background: bool,
        max_age: timedelta = MAX_READING_AGE,
    ) -> list[CallFailure]:
        """Read quotas from the services that report them.

        With `in_background`, readings newer than `max_age` are kept.
        """
        context = self._build_context(replace(USER, may_prompt=not in_background))
        providers = [find_provider(provider_id)] if provider_id else PROVIDERS.values()
        age = max_age if in_background else None
        outcomes = await asyncio.gather(
            *(
                refresh_readings(provider, context, self._ledger, self._keys, self._executor, age)
                for provider in providers
                if provider_id
                or not self._keys.is_limited_to_dsh_model_key(context.settings, provider)
            )
        )
        return [failure for failures in outcomes for failure in failures]

    def schedule_quota_refresh(self, provider_id: str) -> None:
        """Refresh the quota in the background for an agent's call, because the window may be closed
        or lack the key.
        """
        self._quota_scheduler.schedule_after_call(provider_id)

    async def refresh_stale_quotas(self, provider_id: str | None, max_age: timedelta) -> None:
        """Refresh the readings older than `max_age`. A failure is stored, not raised."""
        with suppress(SearchdeckError):
            await self.refresh_quotas(provider_id, in_background=True, max_age=max_age)

    async def apply_import(self, plan: ImportPlan) -> list[str]:
        """Apply `plan`, and return messages for outcomes that differ from its preview."""
        from searchdeck.importing.apply import apply_import

        read_quota = partial(self.refresh_quotas, in_background=False)
        return await apply_import(plan, self._editor, self._ledger, self._keys, read_quota)

    async def prepare_call(
        self, kind: Kind, catalog: ModelCatalog | None, connection_count: int
    ) -> None:
        """Load state and open connections ahead of the next call. No key or query is sent."""
        await asyncio.to_thread(self._texts.erase_if_due, self._executor.clock())
        context = self._build_context(DSH, catalog)
        primary_ids = {context.settings.get_primary(kind)}
        if kind is Kind.SEARCH:
            primary_ids.update(context.settings.use.search_chinese[:1])
        await asyncio.gather(
            *(self._warm_up(id, kind, context, connection_count) for id in primary_ids)
        )

    async def close(self, record_timeout_seconds: float = _RECORD_TIMEOUT_SECONDS) -> None:
        """Stop background work, and wait up to `record_timeout_seconds` for a locked ledger."""
        for task in self._refresh_tasks:
            task.cancel()
        if self._refresh_tasks:
            await asyncio.wait(self._refresh_tasks, timeout=_CLOSE_TIMEOUT_SECONDS)
        await self._quota_prefetcher.close()
        await self._executor.close(record_timeout_seconds)

    def _start_refresh_task(self, provider_id: str | None, max_age: timedelta) -> None:
        task = asyncio.create_task(self.refresh_stale_quotas(provider_id, max_age))
        self._refresh_tasks.add(task)
        task.add_done_callback(self._refresh_tasks.discard)

    async def _warm_up(
        self, id: str, kind: Kind, context: CallContext, connection_count: int
    ) -> None:
        with suppress(SearchdeckError):
            provider_context = await self._executor.load_context(PROVIDERS[id], context, kind=kind)
            if provider_context.cooldowns.is_client_refused or not context.settings.network.warm_up:
                connection_count = 0
            elif rate_limit := provider_context.options.requests_per_second:
                connection_count = min(connection_count, math.ceil(rate_limit))
            await self._executor.create_http(provider_context).warm_up(
                provider_context.options.effective_base_url, connection_count
            )

    def _record_call(
        self, caller: Caller, kind: str, subject: str
    ) -> AbstractAsyncContextManager[Call]:
        executor = self._executor
        return record_call(
            Call(caller, kind, subject),
            self._ledger,
            self._texts,
            executor.recorder,
            executor.clock,
        )

    def _build_context(self, caller: Caller, catalog: ModelCatalog | None = None) -> CallContext:
        settings = self._settings.read_or_last_good()
        return CallContext(settings=settings, caller=caller, catalog=catalog)


def run_comparison(
    calls: CallsApi,
    kind: Kind,
    subject: str,
    provider_ids: Sequence[str],
    on_column: Callable[[ComparisonColumn], None] | None,
) -> Coroutine[Any, Any, list[ComparisonColumn]]:
    """Run `subject` at all `provider_ids` concurrently, each as a separate call."""
    ids = dict.fromkeys(find_provider(id, kind).id for id in provider_ids)
    if kind is Kind.SEARCH:
        parse_date_range(clean_query(subject), None, datetime.now(UTC).date())
    elif parse_web_url(subject) is None:
        raise CallFailure(Cause.INVALID_URL)

    async def call_provider(id: str) -> ComparisonColumn:
        result: SearchResult | Page
        dsh_page, started = None, time.monotonic()
        try:
            if kind is Kind.SEARCH:
                result = await calls.search(subject, id, DSH_MAX_SOURCES, COMPARE)
            else:
                result, dsh_page = await calls.fetch_selections(
                    subject, id, COMPARE, [WHOLE_PAGE_REQUEST, DSH_PAGE_REQUEST]
                )
            column = ComparisonColumn(
                provider=id,
                answer=result,
                dsh_page=dsh_page,
                latency_seconds=result.latency_seconds,
            )
        except SearchdeckError as failure:
            column = ComparisonColumn(
                provider=id, failure=failure, latency_seconds=time.monotonic() - started
            )
        if on_column:
            on_column(column)
        return column

    async def call_all_providers() -> list[ComparisonColumn]:
        return await asyncio.gather(*map(call_provider, ids))

    return call_all_providers()
