"""Applies the spending rules of a whole route to provider states, and describes the result."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from searchdeck.errors import Cause
from searchdeck.i18n import _
from searchdeck.limits.billing import RoutePlan, plan_route
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from searchdeck.settings.sections import Settings
from searchdeck.status.provider_state import ProviderState
from searchdeck.usage.money_formatting import format_money


def plan_states(route: Sequence[ProviderState], kind: Kind) -> RoutePlan:
    """Return the order in which a call of `kind` tries the providers of `route`."""
    return plan_route(
        [
            (state.provider.id, state.billing.get(kind), kind not in state.unavailable_reasons)
            for state in route
        ]
    )


def order_route(
    route: Sequence[ProviderState], settings: Settings, kind: Kind
) -> list[ProviderState]:
    """Return `route` in the order of routing, with the states that routing would find.

    After a provider that the ledger cannot count, every provider that can bill is unavailable.
    """
    state_by_id = {state.provider.id: state for state in route}
    ordered, ledger_failure = [], None
    for id in plan_states(route, kind).ordered_ids:
        state = state_by_id[id]
        reason = state.unavailable_reasons.get(kind)
        if reason and reason.cause is Cause.LEDGER_UNAVAILABLE:
            ledger_failure = replace(reason, detail="")
        elif ledger_failure and PROVIDERS[id].get_price(settings.providers[id]).can_bill(kind):
            reasons = {kind: ledger_failure} | state.unavailable_reasons
            state = replace(state, unavailable_reasons=reasons)
        ordered.append(state)
    return ordered


def iter_deferrals(
    settings: Settings, providers: Mapping[str, ProviderState]
) -> Iterator[tuple[Kind, ProviderState, ProviderState]]:
    """Yield (kind, deferred provider, the free provider that goes first) for every route."""
    chinese_ids = tuple(dict.fromkeys((*settings.use.search_chinese, *settings.use.search)))
    for kind, ids in (
        *((kind, settings.get_route(kind)) for kind in Kind),
        (Kind.SEARCH, chinese_ids),
    ):
        plan = plan_states([providers[id] for id in ids], kind)
        deferred_ids = [id for id in ids if id in plan.deferred_ids]
        for id in deferred_ids:
            yield kind, providers[id], providers[plan.ordered_ids[ids.index(deferred_ids[0])]]


def format_deferral(deferred: ProviderState, free: ProviderState) -> str:
    """Return the sentence that says why `free` goes before `deferred`."""
    return _("The free allowance at {provider} is used up, so {free_provider} goes first.").format(
        provider=deferred.name, free_provider=free.name
    )


def format_call_price(amount: float | None, currency: str) -> str:
    """Format the price of one call. An `amount` of None is unknown."""
    if amount is None:
        return _("Price unknown")
    if amount == 0:
        return _("Free")
    return _("{amount} per call").format(amount=format_money(amount, currency))
