"""The Coding Plan behind a key: whether there is one, its name, and its windows."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.providers.allowance import Account, Balance, Plan
from searchdeck.providers.base import BEIJING, ServiceClient
from searchdeck.providers.services.glm.failures import ErrorClassifier
from searchdeck.providers.services.glm.options import Options
from searchdeck.storage.json_fields import get_number, get_object, get_rows, get_timestamp

_CREDITS_PER_TOOL_CALL = 1.2
_SUBSCRIPTIONS_TIMEOUT_SECONDS = 3
# Z.AI's codes for the unit of a window.
_HOUR, _DAY, _WEEK, _MONTH = 3, 1, 6, 5
_HOURS_IN_UNIT = {_HOUR: 1, _DAY: 24, _WEEK: 168, _MONTH: 720}
_WINDOWS = {_HOUR: N_("5 hours"), _DAY: N_("Day"), _WEEK: N_("Week"), _MONTH: N_("Month")}


async def read_account(client: ServiceClient[Options], now: datetime) -> Account:
    if (limits := await read_limits(client)) is None:
        return Account(has_no_plan=True)
    balances = tuple(map(_parse_balance, get_rows(limits, "limits")))
    level = str(limits.get("level") or "").title()
    if not (balances or level):
        # It neither confirms a plan nor denies one, so it must not replace a reading that did.
        raise CallFailure(Cause.BAD_RESPONSE, _("the response is empty"))
    by_level = (Plan(f"GLM Coding {level}"),) if level else ()
    return Account(balances=balances, plans=await _read_subscriptions(client, now) or by_level)


async def read_limits(client: ServiceClient[Options]) -> dict[str, Any] | None:
    """Return the quota limits, or None if the monitor endpoint reports no plan."""
    try:
        return get_object(await _get_json(client, "/api/monitor/usage/quota/limit"), "data")
    except CallFailure as failure:
        if "coding plan" in failure.detail.lower():
            return None
        raise


async def _read_subscriptions(client: ServiceClient[Options], now: datetime) -> tuple[Plan, ...]:
    """Return the valid plans.

    On failure, return the stored unexpired ones, so that neither the quota nor a known end date is
    lost.
    """
    import asyncio

    with suppress(CallFailure, TimeoutError):
        async with asyncio.timeout(_SUBSCRIPTIONS_TIMEOUT_SECONDS):
            listed = get_rows(await _get_json(client, "/api/biz/subscription/list"), "data")
        return tuple(
            _parse_plan(subscription)
            for subscription in listed
            if subscription.get("status") == "VALID"
        )
    stored = await client.stored_account.read() or Account()
    return tuple(plan for plan in stored.plans if plan.ends_at and plan.ends_at > now)


async def _get_json(client: ServiceClient[Options], path: str) -> dict[str, Any]:
    response = await client.http.create_untracked().request(
        "GET", client.options.host + path, client.bearer_headers
    )
    return ErrorClassifier(client.options).check_response(response, response.parse_json())


def _parse_balance(row: dict[str, Any]) -> Balance:
    unit, count = get_number(row, "unit"), get_number(row, "number")
    window = _get_window_name(unit, count)
    resets_at = get_timestamp(row, "nextResetTime", units_per_second=1000)
    # Despite its name, `usage` is the allowance.
    limit, remaining = get_number(row, "usage"), get_number(row, "remaining")
    hours = _get_window_hours(unit, count)
    balance = Balance(
        label=window,
        unit=N_("credits"),
        remaining=remaining,
        limit=limit,
        resets_at=resets_at,
        spent_by=("model", "direct"),
        period_hours=hours,
    )
    match row.get("type"):
        case "CREDIT_LIMIT":
            return replace(balance, rate=_CREDITS_PER_TOOL_CALL)
        case "TIME_LIMIT":
            return replace(balance, label=N_("Search and reader"), unit=N_("calls"))
        case "TOKENS_LIMIT":
            used = get_number(row, "percentage")
            remaining_percent = None if used is None else max(100 - used, 0)
            return replace(
                balance,
                unit="%",
                remaining=remaining_percent,
                limit=100,
                spent_by=("model",),
                rate=0,
            )
    return Balance(
        label=str(row.get("type") or window),
        unit=N_("units"),
        remaining=None,
        limit=None,
        resets_at=resets_at,
        spent_by=(),
    )


def _get_window_name(unit: float | None, count: float | None) -> str:
    if unit == _HOUR and count not in {None, 5}:
        return f"{count:g} h"
    if unit == _DAY and count not in {None, 1}:
        return f"{count:g} d"
    return _WINDOWS.get(int(unit or 0), N_("Other window"))


def _get_window_hours(unit: float | None, count: float | None) -> float | None:
    hours = _HOURS_IN_UNIT.get(int(unit or 0))
    if hours is None or unit == _WEEK:
        return hours
    return hours * (count or 1)


def _parse_plan(subscription: dict[str, Any]) -> Plan:
    ends_at = None
    with suppress(ValueError):
        renewal = datetime.fromisoformat(str(subscription.get("nextRenewTime")))
        ends_at = renewal.replace(tzinfo=BEIJING)
    name = str(subscription.get("productName") or "GLM Coding")
    return Plan(
        name=name, status=N_("active"), ends_at=ends_at, renews=subscription.get("autoRenew") == 1
    )
