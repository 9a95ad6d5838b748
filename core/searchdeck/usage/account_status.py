"""Formats an account's status for `status`, the slash commands, the usage panel and the tray."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from searchdeck.i18n import _
from searchdeck.providers.allowance import Account, Plan
from searchdeck.settings.key import KeyMetadata
from searchdeck.text import get_display_width, pad_to_width
from searchdeck.usage import formatting
from searchdeck.usage.quota import Quota

_BAR_CELLS = 10
_LABEL_COLUMNS, _NAME_COLUMNS, _VALUE_COLUMNS = 9, 14, 16
_EXPIRY_WARNING_PERIOD = timedelta(minutes=10)


class AccountStatus(Struct, frozen=True):
    """The display text for an account, its token and its plans."""

    summary_parts: tuple[str, ...]
    account: str | None
    token: str | None
    plans: tuple[str, ...]
    cycle: str | None

    @property
    def summary(self) -> str:
        return formatting.SEPARATOR.join(self.summary_parts)

    def format_text(self, quotas: Sequence[Quota], now: datetime) -> str:
        labels, lines = (_("account"), ""), filter(None, (self.account, self.token))
        account = [_prefix_label(label, line) for label, line in zip(labels, lines, strict=False)]
        rows = [_prefix_label(_("plan"), plan) for plan in self.plans]
        columns = max([_NAME_COLUMNS, *(get_display_width(_(quota.label)) for quota in quotas)])
        for quota in quotas:
            name = pad_to_width(_(quota.label), columns)
            rows.append(_prefix_label(_("quota"), f"{name} {_format_quota_bar(quota, now)}"))
        rows += [_prefix_label(_("cycle"), self.cycle)] if self.cycle else []
        return "\n\n".join(filter(None, (self.summary, "\n".join(account), "\n".join(rows))))


def build_account_status(
    token: KeyMetadata | None,
    account: Account,
    headline: Quota | None,
    problem: str | None,
    now: datetime,
) -> AccountStatus:
    """Return the display text for `account`. `token` is None for an API key."""
    summary = [format_token_age(token, now) if token else "", _format_plan_names(account.plans)]
    if headline and headline.remaining is not None:
        remaining = _("{name} {amount} left").format(
            name=_(headline.label), amount=_format_remaining(headline)
        )
        summary += [
            f"{remaining} {_('LOW')}" if headline.is_low else remaining,
            _format_reset(headline, now),
        ]
    plans = [_format_plan_row(plan, now) for plan in account.plans]
    if problem and not plans:
        plans = [_("unavailable: {reason}").format(reason=problem)]
    return AccountStatus(
        summary_parts=tuple(filter(None, summary)),
        account=token.account if token else None,
        token=format_token_age(token, now) if token else None,
        plans=tuple(plans),
        cycle=_format_cycle(account),
    )


def format_token_age(token: KeyMetadata, now: datetime) -> str:
    """Format the age of `token`, and its remaining lifetime if it has one.

    Most last until revoked.
    """
    if token.issued_at is None:
        age = _("token present")
    else:
        age = _("token {age} old").format(
            age=formatting.format_countdown(max(now - token.issued_at, timedelta(seconds=1)))
        )
    if token.expires_at is None:
        return age
    if (remaining := token.expires_at - now) <= timedelta():
        return _("{age}, EXPIRED").format(age=age)
    text = (
        _("{age}, {left} left, sign in again soon")
        if remaining < _EXPIRY_WARNING_PERIOD
        else _("{age}, {left} left")
    )
    return text.format(age=age, left=formatting.format_countdown(remaining))


def _format_plan_names(plans: Sequence[Plan]) -> str:
    if len(plans) > 2:
        return _("{count} plans").format(count=len(plans))
    return " + ".join(plan.name.removeprefix("ZCode ") for plan in plans)


def _format_plan_row(plan: Plan, now: datetime) -> str:
    parts = [f"{plan.name} [{_(plan.status)}]" if plan.status else plan.name]
    if plan.ends_at:
        end = _("renews {when} ({left})") if plan.renews else _("ends {when} ({left})")
        when = f"{plan.ends_at.astimezone():%m-%d %H:%M}"
        parts.append(end.format(when=when, left=formatting.format_countdown(plan.ends_at - now)))
    return formatting.SEPARATOR.join((*parts, *plan.grants))


def _prefix_label(label: str, line: str) -> str:
    return pad_to_width(label, _LABEL_COLUMNS) + line


def _format_quota_bar(quota: Quota, now: datetime) -> str:
    share = quota.share_remaining
    if share is None:
        return _("unknown") if quota.remaining is None else formatting.format_remaining(quota)
    # Halves round up, which `round` does not do.
    cells, percent = math.floor(share * _BAR_CELLS + 0.5), math.floor(share * 100 + 0.5)
    fraction = (
        ""
        if quota.unit == "%"
        else f"{_format_remaining(quota)}/{formatting.format_short_amount(quota.limit or 0)}"
    )
    value_text = _("full") if percent == 100 else f"{percent:>3}%  {fraction}"
    bar = "█" * cells + "░" * (_BAR_CELLS - cells)
    return f"{bar} {pad_to_width(value_text, _VALUE_COLUMNS)} {_format_reset(quota, now)}".rstrip()


def _format_remaining(quota: Quota) -> str:
    if sign := formatting.CURRENCY_SIGNS.get(quota.unit):
        return f"{sign}{quota.remaining or 0:,.2f}"
    return formatting.format_short_amount(quota.remaining or 0) + ("%" if quota.unit == "%" else "")


def _format_reset(quota: Quota, now: datetime) -> str:
    if quota.resets_at is None:
        return ""
    return _("resets {wait}").format(wait=formatting.format_countdown(quota.resets_at - now))


def _format_cycle(account: Account) -> str | None:
    if (hours := account.cycle_hours) is None:
        return None
    if hours == 0:
        return _("one-time grant")
    named = {1: _("hourly grant"), 24: _("daily grant"), 168: _("weekly grant")}
    grant = next((name for length, name in named.items() if abs(hours - length) <= 0.01), None)
    grant = grant or _("grant every {days:.1f} days").format(days=hours / 24)
    if not (end := next(filter(None, (balance.resets_at for balance in account.balances)), None)):
        return grant
    # A period ends on its last second.
    refill = (end + timedelta(seconds=1)).astimezone()
    return _("{grant}, refills at {time}").format(grant=grant, time=f"{refill:%H:%M %Z}")
