"""Derives notifications from an overview. Each event notifies once, in one process."""

from collections.abc import Iterator

from searchdeck.agents.registry import AGENT_IDS
from searchdeck.i18n import N_, _
from searchdeck.results import Kind
from searchdeck.status.billing import format_call_price, format_deferral, iter_deferrals
from searchdeck.status.budgets import iter_budget_warnings
from searchdeck.status.overview import Overview
from searchdeck.status.route_status import Health, RouteStatus
from searchdeck.usage.alerts import AlertRepository

_UNTESTED = "untested"
_RECOVERY_TEXTS = {
    Kind.SEARCH: N_("Search has recovered. {headline}."),
    Kind.FETCH: N_("Fetch has recovered. {headline}."),
}


def claim_notifications(overview: Overview, alerts: AlertRepository) -> list[str]:
    if not overview.settings.desktop.notifications:
        return []
    text_by_primary: dict[str, str] = {}
    for route in overview.routes.values():
        subject = f"route/{route.kind}"
        # A change from a free fallback to a billed one notifies, although the health is unchanged.
        is_billed_instead = route.health is Health.DEGRADED and route.is_billed
        health = "billed" if is_billed_instead else route.health
        if route.is_untested:
            # Recovery needs evidence. The stored state lets a later success or fault notify.
            if alerts.get_state(subject) not in {None, Health.OK}:
                alerts.claim_change(subject, _UNTESTED, default=Health.OK)
        elif not route.is_transient and alerts.claim_change(subject, health, default=Health.OK):
            text_by_primary.setdefault(route.primary_id, _format_health_change(route))
    texts = [*_claim_connection_alerts(overview, alerts), *text_by_primary.values()]
    chinese = Health.DEGRADED if overview.chinese_route_warning else Health.OK
    if (
        alerts.claim_change("route/chinese", chinese, default=Health.OK)
        and overview.chinese_route_warning
    ):
        texts.append(overview.chinese_route_warning)
        text_by_primary[overview.settings.use.search_chinese[0]] = overview.chinese_route_warning
    for id, text in _claim_overage_alerts(overview, alerts):
        texts.append(text)
        text_by_primary.setdefault(id, text)
    for id, state in overview.providers.items():
        own = list(
            alerts.claim_provider_alerts(
                id, state.name, state.usage, overview.now, signs_in=state.signs_in
            )
        )
        # The route's notification already covers the primary's key or quota.
        if id not in text_by_primary:
            texts += own
    for warning in iter_budget_warnings(overview):
        is_new = alerts.claim_budget(warning.currency, warning.level, warning.budget, overview.now)
        if is_new and not warning.blocked_provider_ids & text_by_primary.keys():
            texts.append(warning.text)
    return texts


def _claim_connection_alerts(overview: Overview, alerts: AlertRepository) -> Iterator[str]:
    """Yield a text for each connection that has broken since it last worked."""
    broken_agents = {agent.id: agent for agent in overview.broken_agents}
    for agent_id in AGENT_IDS:
        state = "broken" if (agent := broken_agents.get(agent_id)) else Health.OK
        if alerts.claim_change(f"agent/{agent_id}", state, default=Health.OK) and agent:
            yield agent.format_problem()


def _claim_overage_alerts(overview: Overview, alerts: AlertRepository) -> Iterator[tuple[str, str]]:
    """Yield (provider id, text) for each first deferral or paid call of an allowance period."""
    for kind, state, free_state in iter_deferrals(overview.settings, overview.providers):
        if alerts.claim_overage(state.provider.id, "deferred", state.billing[kind].period_start):
            yield state.provider.id, format_deferral(state, free_state)
    for id, state in overview.providers.items():
        if not state.has_paid_overage:
            continue
        kind, billing = next(iter(state.billing.items()))
        if alerts.claim_overage(id, "paid", billing.period_start):
            text = _("The free allowance at {provider} is used up, and it is now billed: {cost}.")
            price = state.provider.get_price(overview.settings.providers[id])
            yield (
                id,
                text.format(
                    provider=state.name,
                    cost=format_call_price(price.estimate_call_cost(kind), price.currency),
                ),
            )


def _format_health_change(route: RouteStatus) -> str:
    if route.health is Health.OK:
        return _(_RECOVERY_TEXTS[route.kind]).format(headline=route.headline)
    return _("{headline}. {reason}").format(headline=route.headline, reason=route.reason)
