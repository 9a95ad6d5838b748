"""Formats amounts, times and outcomes for the window, the tray and the command line."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from searchdeck.errors import Cause, get_cause_label
from searchdeck.i18n import N_, _, join_sentences, ngettext
from searchdeck.ledger.calls import CallRecord
from searchdeck.ledger.requests import CACHED, OK, PENDING
from searchdeck.ledger.totals import Totals
from searchdeck.providers.registry import get_provider_name
from searchdeck.results import DateFilterSupport, Page, SearchResult, SkippedProvider
from searchdeck.usage.quota import Quota

SEPARATOR = " · "

# Not `strftime`, which follows the system's language and not ours.
_MONTHS = N_("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
_WEEKDAYS = N_("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
CURRENCY_SIGNS = {"USD": "$", "CNY": "¥"}
_DATE_FILTER_NOTICES: dict[DateFilterSupport | None, str] = {
    DateFilterSupport.PARTIAL: N_(
        "This provider could not apply the exact date filter, so undated results may be outside"
        " the range."
    ),
    DateFilterSupport.NONE: N_(
        "This provider could not apply the date filter. Results dated outside the range were"
        " dropped, and undated results were kept."
    ),
}
_KINDS = {"search": N_("Search"), "fetch": N_("Fetch"), "vision": N_("Image")}


def format_amount(value: float) -> str:
    return format_short_amount(value) if value >= 100_000 else f"{math.floor(value):,}"


def format_short_amount(value: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "K")):
        if value >= size:
            return f"{math.floor(value * 100 / size) / 100:g}{letter}"
    return str(math.floor(value))


def format_countdown(duration: timedelta) -> str:
    minutes, seconds = divmod(duration.seconds, 60)
    values = {"d": duration.days, "h": minutes // 60, "m": minutes % 60, "s": seconds}
    if duration.days < 0 or not any(values.values()):
        return _("now")
    if duration.days:
        return _("{d}d {h}h").format(**values)
    if minutes >= 60:
        return _("{h}h {m}m").format(**values)
    return (_("{m}m") if minutes else _("{s}s")).format(**values)


def format_seconds(value: float) -> str:
    if value < 0.1:
        return _("{count} ms").format(count=max(round(value * 1000), 1))
    return _("{count:.1f} s").format(count=value)


def format_day(when: date) -> str:
    return _("{month} {day}").format(day=when.day, month=_(_MONTHS).split()[when.month - 1])


def format_month_name(when: date) -> str:
    return _("{month} {year}").format(month=_(_MONTHS).split()[when.month - 1], year=when.year)


def format_duration(duration: timedelta) -> str:
    hours, minutes = divmod(max(int(duration.total_seconds()) // 60, 1), 60)
    if duration.days >= 2:
        return _("{days} days").format(days=duration.days)
    if hours:
        return _("{hours} h {minutes} min").format(hours=hours, minutes=minutes)
    return _("{minutes} min").format(minutes=minutes)


def format_wait(duration: timedelta) -> str:
    """Format `duration` as `format_duration` does, but in seconds if it is under a minute."""
    if duration < timedelta(minutes=1):
        return _("{count} s").format(count=max(int(duration.total_seconds()), 1))
    return format_duration(duration)


def append_reset_time(state: str, resets_at: datetime, now: datetime) -> str:
    """Return the label `state` with the date of `resets_at`, or its time if within a day."""
    local = resets_at.astimezone()
    if (resets_at - now).days:
        return _("{state} · resets {day}").format(state=state, day=format_day(local))
    return _("{state} · resets at {time}").format(state=state, time=f"{local:%H:%M}")


def format_time_ago(instant: datetime, now: datetime) -> str:
    if now - instant < timedelta(minutes=1):
        return _("just now")
    return _("{span} ago").format(span=format_duration(now - instant))


def format_remaining(quota: Quota, *, with_limit: bool = True) -> str:
    unit = _(quota.unit)
    if quota.remaining is None:
        return _("Unknown")
    if quota.paid_beyond is not None:
        return _("Pay as you go: {count} credits used").format(
            count=format_amount(quota.paid_beyond)
        )
    if sign := CURRENCY_SIGNS.get(quota.unit):
        return _("{amount} left").format(amount=f"{sign}{quota.remaining:,.2f}")
    if quota.unit == "%":
        return _("{left}% left").format(left=format_amount(quota.remaining))
    values = {
        "left": format_amount(quota.remaining),
        "limit": format_amount(quota.limit or 0),
        "unit": unit,
    }
    if quota.limit and with_limit:
        return _("{left} of {limit} {unit} left").format(**values)
    return _("{left} {unit} left").format(**values)


def format_reset(quota: Quota, now: datetime) -> str:
    if quota.resets_at is None:
        return ""
    local, wait = quota.resets_at.astimezone(), quota.resets_at - now
    template = _("Resets {day}, in {span}") if wait.days else _("Resets at {time}, in {span}")
    return template.format(day=format_day(local), time=f"{local:%H:%M}", span=format_duration(wait))


def format_quota_source(quota: Quota, name: str, now: datetime) -> str:
    if quota.source == "counted":
        return _("Local count")
    return _("From {provider}, {ago}").format(
        provider=name, ago=format_time_ago(quota.read_at, now)
    )


def format_brief_quota(quota: Quota) -> str:
    """Format `quota` for a row of the provider list or a menu."""
    if quota.remaining is None:
        return _("Quota unknown")
    if quota.source == "counted":
        values = {"left": format_amount(quota.remaining), "limit": format_amount(quota.limit or 0)}
        return _("{left} of {limit} left (local count)").format(**values)
    return format_remaining(quota, with_limit=False)


def format_quota_summary(quota: Quota, now: datetime) -> str:
    """Format `quota` with its reset time and age, for the tray and `status`."""
    parts = [format_brief_quota(quota)]
    if quota.resets_at:
        parts.append(_("resets in {span}").format(span=format_countdown(quota.resets_at - now)))
    if quota.source == "service":
        parts.append(format_reading_age(quota, now))
    return _(", ").join(parts)


def format_reading_age(quota: Quota, now: datetime) -> str:
    return _("updated {ago}").format(ago=format_time_ago(quota.read_at, now))


def format_forecast(quota: Quota, now: datetime) -> str | None:
    text = _format_exhaustion_time(quota, now)
    if text is None or quota.keys_in_forecast == 1:
        return text
    pooled = _("{forecast} Based on {count} keys.")
    return pooled.format(forecast=text, count=quota.keys_in_forecast)


def _format_exhaustion_time(quota: Quota, now: datetime) -> str | None:
    if quota.runs_out_at is None:
        return None
    if quota.resets_at and quota.runs_out_at >= quota.resets_at:
        return _("At this rate, the quota lasts until the reset.")
    local, wait = quota.runs_out_at.astimezone(), quota.runs_out_at - now
    if quota.resets_at is None:
        in_span = _("At this rate, the quota runs out in {span}.")
        on_day = _("At this rate, the quota runs out on {day}.")
    else:
        in_span = _("At this rate, the quota runs out in {span}, {gap} before the reset.")
        on_day = _("At this rate, the quota runs out on {day}, {gap} before the reset.")
    return (in_span if wait.days < 1 else on_day).format(
        span=format_duration(wait),
        day=_(_WEEKDAYS).split()[local.weekday()] if wait.days < 6 else format_day(local),
        gap=format_duration(quota.resets_at - quota.runs_out_at) if quota.resets_at else "",
    )


def format_outcome(code: str) -> str:
    return {OK: _("succeeded"), CACHED: _("from cache"), PENDING: _("pending")}.get(
        code
    ) or get_cause_label(Cause(code))


def _format_skipped_causes(skipped: Sequence[SkippedProvider]) -> str:
    return _(", ").join(
        f"{get_provider_name(entry.provider)} ({get_cause_label(entry.cause)})" for entry in skipped
    )


def format_skipped_providers(skipped: Sequence[SkippedProvider]) -> str:
    return _("skipped {names}").format(names=_format_skipped_causes(skipped)) if skipped else ""


def format_fallback_notice(provider_id: str, skipped: Sequence[SkippedProvider]) -> str:
    if not skipped:
        return ""
    notice = _("Served by {provider} instead of {names}.")
    return notice.format(
        provider=get_provider_name(provider_id), names=_format_skipped_causes(skipped)
    )


def format_result_notice(result: SearchResult | Page) -> str:
    """Describe any fallback, unapplied date filter or query truncation that affected `result`."""
    parts = [format_fallback_notice(result.provider, result.passed_over)]
    if isinstance(result, SearchResult) and result.passed_over and not result.sources:
        no_results_notice = _("No results found. Also tried: {names}.")
        parts = [no_results_notice.format(names=_format_skipped_causes(result.passed_over))]
    if isinstance(result, SearchResult) and result.date_filter in _DATE_FILTER_NOTICES:
        parts.append(_(_DATE_FILTER_NOTICES[result.date_filter]))
    if isinstance(result, SearchResult) and result.shortened_query:
        shortened = _("The query was too long for this provider and was shortened to: {query}")
        parts.append(shortened.format(query=result.shortened_query))
    return join_sentences(parts)


def format_failures(totals: Totals) -> str:
    counts = _(", ").join(
        f"{format_outcome(code)} {format_amount(count)}" for code, count in totals.failures.items()
    )
    return counts and _("Failures: {counts}").format(counts=counts)


def format_kind(kind: str) -> str:
    return _(_KINDS.get(kind, kind))


def format_attempts(record: CallRecord) -> str:
    return " → ".join(
        f"{get_provider_name(entry.provider)} ({format_outcome(entry.outcome)})"
        for entry in record.attempts
    )


def format_month_totals(totals: Totals, month: date | None = None) -> str:
    calls = totals.calls_this_month
    total = ngettext("{month}: {count} call", "{month}: {count} calls", calls)
    parts = [
        total.format(
            month=format_month_name(month) if month else _("This month"), count=format_amount(calls)
        )
    ]
    if totals.failed_this_month:
        parts.append(_("{count} failed").format(count=format_amount(totals.failed_this_month)))
    if totals.cached_this_month:
        parts.append(_("{count} from cache").format(count=format_amount(totals.cached_this_month)))
    if totals.tokens_this_month:
        parts.append(_("{count} tokens").format(count=format_amount(totals.tokens_this_month)))
    if totals.median_latency_seconds is not None:
        parts.append(_("median {time}").format(time=format_seconds(totals.median_latency_seconds)))
    return SEPARATOR.join(parts)


def format_result_count(result: SearchResult) -> str:
    count = len(result.sources)
    text = ngettext("{count} result in {time}", "{count} results in {time}", count)
    return text.format(count=count, time=format_seconds(result.latency_seconds))


def format_test_success(results: Sequence[SearchResult | Page]) -> str:
    if len(results) > 1:
        return _("All {count} keys passed the test.").format(count=len(results))
    if isinstance(results[0], Page):
        return _("Test passed: fetched {count} characters from {url}.").format(
            count=len(results[0].content), url=results[0].url
        )
    return _("Test passed: {found}.").format(found=format_result_count(results[0]))
