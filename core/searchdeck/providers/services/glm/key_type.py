"""Blocks a key that is configured as a plan key but may not be one, because its calls would bill
the balance.

No response reports a key's type. The monitor endpoint shows an individual plan; only the user knows
of a team plan.
"""

from contextlib import suppress
from datetime import UTC, datetime

from searchdeck.errors import CallFailure, Cause, SuggestedChange
from searchdeck.i18n import _
from searchdeck.providers.allowance import Account
from searchdeck.providers.base import ServiceClient
from searchdeck.providers.services.glm.options import Options
from searchdeck.providers.services.glm.plan import read_account, read_limits

_CHECK_TIMEOUT_SECONDS = 8
_CACHE_KEY = "plan"
_KEY_REJECTED_CAUSES = {Cause.BAD_KEY, Cause.ACCOUNT}
_CONNECTION_CAUSES = {Cause.NETWORK, Cause.PROXY, Cause.TLS}


async def require_plan(client: ServiceClient[Options]) -> None:
    options = client.options
    if options.billing != "plan" or (client.key and client.key.id in options.plan_keys):
        return
    if not options.is_official_host:
        await client.session_cache.get_or_load(_CACHE_KEY, lambda: _verify_plan_via_relay(client))
        return
    # Another process may have stored a newer reading, or the plan may have expired.
    stored = await client.stored_account.read()
    if stored and not _has_active_plan(stored):
        client.session_cache.invalidate(_CACHE_KEY)
    await client.session_cache.get_or_load(_CACHE_KEY, lambda: _verify_plan(client, stored))


async def _verify_plan(client: ServiceClient[Options], stored: Account | None) -> None:
    import asyncio

    try:
        async with asyncio.timeout(_get_check_timeout(client)):
            account = await read_account(client, datetime.now(UTC))
    except TimeoutError:
        read_failure = CallFailure(Cause.TIMEOUT, _("the request timed out"))
    except CallFailure as failure:
        read_failure = failure
    else:
        await client.stored_account.save(account)
        if account.has_no_plan:
            raise _build_no_plan_failure(client)
        return
    if read_failure.cause in _KEY_REJECTED_CAUSES:
        raise read_failure
    if stored and _has_active_plan(stored):
        return
    if read_failure.cause in _CONNECTION_CAUSES:
        raise read_failure
    detail = _("this key's Coding Plan could not be confirmed, so nothing was sent: {reason}")
    raise _build_key_type_failure(client, detail.format(reason=read_failure.detail))


async def _verify_plan_via_relay(client: ServiceClient[Options]) -> None:
    """Trust the setting unless Z.AI reports no plan, because most relays have no monitor
    endpoint.
    """
    import asyncio

    is_denied = False
    with suppress(CallFailure, TimeoutError):
        async with asyncio.timeout(_get_check_timeout(client)):
            is_denied = await read_limits(client) is None
    if is_denied:
        raise _build_no_plan_failure(client)


def _get_check_timeout(client: ServiceClient[Options]) -> float:
    return min(_CHECK_TIMEOUT_SECONDS, client.options.timeout_seconds / 2)


def _has_active_plan(account: Account) -> bool:
    if not account.plans:
        return bool(account.balances)
    return any(plan.ends_at is None or plan.ends_at > datetime.now(UTC) for plan in account.plans)


def _build_no_plan_failure(client: ServiceClient[Options]) -> CallFailure:
    return _build_key_type_failure(
        client, _("Z.AI reports no Coding Plan for this key, so nothing was sent")
    )


def _build_key_type_failure(client: ServiceClient[Options], detail: str) -> CallFailure:
    assert client.key is not None
    fingerprints = ",".join((*client.options.plan_keys, client.key.id))
    next_step = _(
        "This can also happen with a Team Plan key; check the type in Z.AI's console. For a plan"
        " key, run a test and click “This is a plan key”. For a Standard key, which bills the"
        " balance, change “Key type”."
    )
    command = _("{one} or {other}").format(
        one=f"searchdeck config set providers.glm.plan_keys {fingerprints}",
        other="searchdeck config set providers.glm.billing balance",
    )
    suggestion = SuggestedChange(_("This is a plan key"), {"plan_keys": fingerprints})
    return CallFailure(
        Cause.WRONG_SETTING, detail, next_step=next_step, command=command, suggestion=suggestion
    )
