"""Computes DSH-specific status: the Default provider, the keys visible to DSH, and its
last search.
"""

from datetime import datetime
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from searchdeck.agents.dsh.profile_errors import ProfileErrors
from searchdeck.agents.dsh.reports import DshReport
from searchdeck.agents.dsh.status import DshState, DshStatus
from searchdeck.credentials import CredentialSource
from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.ledger.calls import CallRecord, list_skipped_providers
from searchdeck.ledger.requests import CACHED
from searchdeck.limits.availability import UnavailableReason
from searchdeck.providers.registry import get_provider_name
from searchdeck.results import Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings
from searchdeck.status.provider_state import ProviderState
from searchdeck.status.route_status import RouteStatus
from searchdeck.usage import formatting


def apply_dsh_default_state(
    default: ProviderState, profile_errors: ProfileErrors, is_connected: bool
) -> ProviderState:
    off = _("Disabled in DSH")
    unavailable_reasons = dict(default.unavailable_reasons)
    for kind in Kind:
        if not is_connected:
            unavailable_reasons[kind] = UnavailableReason(cause=Cause.NO_PROVIDER)
        elif kind in profile_errors.disabled_defaults:
            unavailable_reasons[kind] = UnavailableReason(cause=Cause.WRONG_SETTING, detail=off)
    captions = default.captions | dict.fromkeys(profile_errors.disabled_defaults, off)
    return replace(default, unavailable_reasons=unavailable_reasons, captions=captions)


def apply_dsh_environment(
    state: ProviderState, settings: Settings, report: DshReport
) -> ProviderState:
    """Mark `state` unavailable if its key is in another process's environment but not DSH's."""
    sources = {CredentialSource.ENVIRONMENT, CredentialSource.AGENT_ENVIRONMENT}
    if not (state.needs_key and state.keys and state.keys.source in sources):
        return state
    options = state.provider.get_options(settings)
    variable = options.key_variables[0]
    if options.get_missing_key_failure() is None or report.environment_keys.get(variable):
        return state
    missing = UnavailableReason(
        cause=Cause.MISSING_KEY,
        detail=_("DeepSeek Harness was started without {name}").format(name=variable),
    )
    labels = dict.fromkeys(Kind, _("Key required"))
    return replace(
        state,
        unavailable_reasons=dict.fromkeys(Kind, missing),
        unavailable_labels=labels,
        captions=labels,
    )


def build_live_dsh_status(
    home: Path, search: RouteStatus, last: CallRecord | None, now: datetime
) -> DshStatus:
    if search.active_id is None:
        headline = _("DeepSeek Harness cannot search with {provider}")
        headline = headline.format(provider=get_provider_name(search.primary_id))
        return DshStatus(DshState.FAILING, headline, search.reason or "", str(home))
    if search.active_id == DEFAULT_PROVIDER:
        headline = _("DeepSeek Harness uses its default search")
    else:
        name = get_provider_name(search.active_id)
        headline = _("DeepSeek Harness uses {provider}").format(provider=name)
    last_search = _format_last_search(last, now)
    return DshStatus(DshState.IN_USE, headline, last_search, str(home), last_search=last_search)


def _format_last_search(last: CallRecord | None, now: datetime) -> str:
    if last is None:
        return _("No searches yet")
    ago = formatting.format_time_ago(last.at, now)
    if last.provider is None or last.outcome == Cause.EMPTY:
        failed = (attempt for attempt in last.attempts if attempt.outcome == last.outcome)
        name = next((get_provider_name(attempt.provider) for attempt in failed), "Searchdeck")
        failure = CallFailure(Cause(last.outcome), provider=name).summary
        return _("Last search {ago}: {failure}").format(ago=ago, failure=failure)
    if last.outcome == CACHED:
        text = _("Last search {ago}: {provider}, from cache")
    else:
        text = _("Last search {ago}: {provider}, {time}")
    answered = text.format(
        ago=ago,
        provider=get_provider_name(last.provider),
        time=formatting.format_seconds(last.latency_seconds),
    )
    # A hedged attempt that started later and lost does not count as skipped.
    earlier = list(takewhile(lambda attempt: attempt.provider != last.provider, last.attempts))
    skipped_text = formatting.format_skipped_providers(
        list_skipped_providers(earlier, last.provider)
    )
    return _(", ").join(filter(None, (answered, skipped_text)))
