"""Formats a recorded call and its attempts for the window and the command line."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from searchdeck.agents.registry import AGENTS
from searchdeck.errors import Cause
from searchdeck.i18n import _, ngettext
from searchdeck.ledger.calls import Attempt, CallRecord, RecoveryKind
from searchdeck.ledger.requests import CACHED, OK
from searchdeck.providers.registry import get_provider_name
from searchdeck.results import COMPARE, DSH, TEST, USER
from searchdeck.settings.sections import Settings
from searchdeck.text import collapse_whitespace
from searchdeck.usage import formatting, money_formatting

_MIN_REPORTED_SECONDS = 0.0005


def get_caller_names() -> dict[str, str]:
    own = {DSH: "DSH", USER: _("You"), TEST: _("Test"), COMPARE: _("Compare")}
    agents = {agent.client_name: agent.name for agent in AGENTS.values()}
    return agents | {caller.name: name for caller, name in own.items()}


def format_caller(name: str) -> str:
    return get_caller_names().get(name) or collapse_whitespace(name)


def format_provider(call: CallRecord) -> str:
    """Return the name of the provider that responded, or else of the first one tried."""
    provider_id = call.provider or next((attempt.provider for attempt in call.attempts), None)
    return get_provider_name(provider_id) if provider_id else ""


def format_result_count(count: int) -> str:
    return ngettext("{count} result", "{count} results", count).format(count=count)


def format_character_count(count: int) -> str:
    return ngettext("{count:,} character", "{count:,} characters", count).format(count=count)


def format_call_outcome(call: CallRecord) -> str:
    if call.outcome == OK and call.recovery_kind:
        return _("Fallback") if call.recovery_kind is RecoveryKind.FALLBACK else _("Retried")
    if call.outcome == OK and call.final_attempt:
        if (count := call.final_attempt.characters or 0) >= 1_000:
            return _("{count:,}K chars").format(count=round(count / 1_000))
        return _format_result_size(call.final_attempt)
    return _capitalize_first(formatting.format_outcome(call.outcome))


def format_attempt_outcome(attempt: Attempt) -> str:
    cause = formatting.format_outcome(attempt.outcome)
    if attempt.was_cooling:
        return _("Skipped (cooldown): {cause}").format(cause=cause)
    if attempt.latency_seconds is None:
        return _("Skipped: {cause}").format(cause=cause)
    duration = formatting.format_seconds(attempt.latency_seconds)
    if attempt.outcome == CACHED:
        return _("{size}, from cache").format(size=_format_result_size(attempt))
    if attempt.outcome == OK:
        return _("{size} in {time}").format(size=_format_result_size(attempt), time=duration)
    if attempt.outcome in {Cause.TIMEOUT, Cause.SLOW}:
        return _("No response in {time}").format(time=duration)
    failed = _("Failed after {time}: {cause}")
    if attempt.outcome in {Cause.EMPTY, Cause.CANCELLED}:
        failed = _("Ended after {time}: {cause}")
    return failed.format(time=duration, cause=cause)


def format_time_breakdown(call: CallRecord) -> list[str]:
    """Return the total duration of `call`, followed by a line for each part of it."""
    wait_seconds = sum(attempt.wait_seconds or 0 for attempt in call.attempts)
    request_seconds = sum(
        attempt.latency_seconds or 0 for attempt in call.attempts if attempt.outcome != CACHED
    )
    remaining_seconds = call.latency_seconds - wait_seconds - request_seconds
    parts = (
        (_("Waiting for a rate limit: {time}"), wait_seconds),
        (_("Requests: {time}"), request_seconds),
        (_("Overhead: {time}"), remaining_seconds),
        (_("Overlap of hedged requests: {time}"), -remaining_seconds),
    )
    return [_("Total: {time}").format(time=formatting.format_seconds(call.latency_seconds))] + [
        text.format(time=formatting.format_seconds(seconds))
        for text, seconds in parts
        if seconds >= _MIN_REPORTED_SECONDS
    ]


def format_wait(attempt: Attempt) -> str:
    """Return the wait that preceded `attempt`, or "" if there was none."""
    if not attempt.wait_seconds:
        return ""
    duration = formatting.format_seconds(attempt.wait_seconds)
    return _("Waited {time} for a rate limit").format(time=duration)


def format_connection(attempt: Attempt) -> str:
    if attempt.proxy is None:
        return ""
    through = _("Via proxy {address}").format(address=attempt.proxy)
    return through if attempt.proxy else _("Direct connection")


def format_key_label(attempt: Attempt, settings: Settings) -> str:
    """Return the label of the attempt's key, or "" for a provider's only key if it is unlabeled."""
    saved = settings.saved_keys.get(attempt.provider, ())
    for number, key in enumerate(saved, start=1):
        if key.id == attempt.key_id:
            return key.label or (_("Key {number}").format(number=number) if saved[1:] else "")
    return _("Unsaved key") if saved and attempt.key_id else ""


def sum_costs(attempts: Iterable[Attempt]) -> dict[str, float] | None:
    """Return the cost of `attempts` by currency, or None if any part is unknown."""
    amounts: dict[str, float] = {}
    for attempt in attempts:
        if attempt.sent and attempt.estimate is None:
            return None
        if attempt.estimate and attempt.currency:
            amounts[attempt.currency] = amounts.get(attempt.currency, 0) + attempt.estimate
    return amounts


def format_cost(attempts: Sequence[Attempt]) -> str:
    """Format the cost of `attempts` in money, or in credits if no money was spent."""
    known = sum_costs(attempt for attempt in attempts if attempt.estimate is not None) or {}
    parts = [money_formatting.format_money(amount, currency) for currency, amount in known.items()]
    if sum_costs(attempts) is None:
        parts.append(_("unknown"))
    if parts:
        return " + ".join(parts)
    used = sum(attempt.credits or 0 for attempt in attempts)
    credits = ngettext("{count:g} credit", "{count:g} credits", 1 if used == 1 else 2)
    return credits.format(count=used) if used else _("free")


def format_call_time(at: datetime, now: datetime) -> str:
    local, today = at.astimezone(), now.astimezone().date()
    days = {today: _("today"), today - timedelta(days=1): _("yesterday")}
    day = formatting.format_day(local) if local.year == today.year else f"{local:%Y-%m-%d}"
    return _("{day} at {time}").format(day=days.get(local.date(), day), time=f"{local:%H:%M:%S}")


def _format_result_size(attempt: Attempt) -> str:
    if attempt.results is not None:
        return format_result_count(attempt.results)
    return (
        _("Succeeded") if attempt.characters is None else format_character_count(attempt.characters)
    )


def _capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]
