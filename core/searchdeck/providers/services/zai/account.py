"""The account's plans, grants and models."""

from datetime import datetime
from typing import Any

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.providers.allowance import Account, Balance, Plan
from searchdeck.providers.base import ServiceClient
from searchdeck.providers.services.zai.gateway import Options, get_data
from searchdeck.storage.json_fields import get_number, get_object, get_rows, get_timestamp

_DEFAULT_MODEL = "GLM-5.3"


async def read_account(client: ServiceClient[Options], _now: datetime) -> Account:
    data = await get_data(client, "/api/v1/zcode-plan/billing/balance")
    plans, balances = get_rows(data, "plans"), get_rows(data, "balances")
    names = {str(plan.get("plan_id")): _get_plan_name(plan) for plan in plans}
    metered = [row.get("entitlement_id") for row in balances]

    def parse_balance(row: dict[str, Any]) -> Balance:
        label = str(row.get("show_name") or N_("Allowance"))
        if len(plans) > 1 and (plan := names.get(str(row.get("plan_id")))):
            label += f" ({plan})"
        resets_at = get_timestamp(row, "period_end") or get_timestamp(row, "expires_at")
        remaining, total = get_number(row, "remaining_units"), get_number(row, "total_units")
        return Balance(
            label=label,
            unit=N_("tokens"),
            remaining=remaining,
            limit=total,
            resets_at=resets_at,
            rate=0,
            period_hours=_get_cycle_hours([row]),
        )

    def parse_plan(row: dict[str, Any]) -> Plan:
        grants = tuple(
            f"{grant.get('show_name')} {get_number(grant, 'grant_units') or 0:,.0f}"
            for grant in get_rows(row, "entitlements")
            if grant.get("entitlement_id") not in metered
        )
        status = str(row.get("status") or "") or None
        return Plan(
            name=_get_plan_name(row),
            status=status,
            ends_at=get_timestamp(row, "ends_at"),
            grants=grants,
        )

    return Account(
        balances=tuple(map(parse_balance, balances)),
        plans=tuple(map(parse_plan, plans)),
        cycle_hours=_get_cycle_hours(balances),
    )


async def select_text_model(client: ServiceClient[Options]) -> str:
    if client.options.model:
        return client.options.model
    try:
        model_config = await _load_model_config(client)
    except CallFailure as failure:
        if failure.cause in {Cause.CLIENT_REFUSED, Cause.SIGNED_OUT}:
            raise
        return _DEFAULT_MODEL
    for provider in get_rows(model_config, "builtinProviders"):
        if default := provider.get("defaultModel"):
            return str(default)
    return _select_best_model(get_rows(model_config, "builtinModels")) or _DEFAULT_MODEL


async def select_vision_model(client: ServiceClient[Options]) -> str:
    """Return the best listed vision model.

    There is no default, because a text model would invent a description.
    """
    models = get_rows(await _load_model_config(client), "builtinModels")
    if best := _select_best_model(
        [model for model in models if get_object(model, "capabilities").get("vision")]
    ):
        return best
    raise CallFailure(Cause.ACCOUNT, _("the plan has no model that reads images"))


async def _load_model_config(client: ServiceClient[Options]) -> dict[str, Any]:
    # The version and platform stay empty: they identify ZCode, and this client is not ZCode.
    path = "/api/v1/client/configs?app_version=&platform="
    return await client.session_cache.get_or_load("models", lambda: get_data(client, path))


def _select_best_model(models: list[dict[str, Any]]) -> str:
    best = max(models, key=lambda model: get_number(model, "priority") or 0, default={})
    return str(best.get("modelId") or "")


def _get_plan_name(plan: dict[str, Any]) -> str:
    return str(plan.get("name") or N_("Plan"))


def _get_cycle_hours(balances: list[dict[str, Any]]) -> float | None:
    for row in balances:
        start, end = get_number(row, "period_start"), get_number(row, "period_end")
        if start and end and end > start:
            return (end - start) / 3600
    return 0 if balances else None
