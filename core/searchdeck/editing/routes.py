"""Computes the settings edits that change a route."""

from collections.abc import Sequence

from searchdeck.results import Kind
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings


def build_primary_edits(settings: Settings, kind: Kind, provider_id: str) -> dict[str, object]:
    """Return edits that make `provider_id` the primary.

    Fallbacks that it hides are saved for a later primary.
    """
    route = settings.get_route(kind)
    saved_fallbacks = settings.use.search_kept if kind is Kind.SEARCH else settings.use.fetch_kept
    # Ignore `saved_fallbacks` if the route was edited manually after they were saved.
    fallbacks = (
        saved_fallbacks
        if saved_fallbacks and _build_route(route[0], saved_fallbacks, kind) == route
        else route[1:]
    )
    new = _build_route(provider_id, fallbacks, kind)
    return {
        f"use.{kind}": new,
        get_saved_fallbacks_setting(kind): fallbacks if fallbacks != new[1:] else None,
    }


def build_position_edits(
    settings: Settings, kind: Kind, provider_id: str, index: int | None
) -> dict[str, object]:
    """Return edits that move `provider_id` to `index`.

    None removes it, unless the route would be empty.
    """
    route = [id for id in settings.get_route(kind) if id != provider_id]
    if index is not None or not route:
        route.insert(max(index or 0, 0), provider_id)
    if kind is Kind.SEARCH:
        route.sort(key=lambda id: id == DEFAULT_PROVIDER)
    if tuple(route) == settings.get_route(kind):
        return {}
    return {f"use.{kind}": tuple(route), get_saved_fallbacks_setting(kind): None}


def get_saved_fallbacks_setting(kind: Kind) -> str:
    return f"use.{kind}_kept"


def _build_route(primary_id: str, fallbacks: Sequence[str], kind: Kind) -> tuple[str, ...]:
    if primary_id == DEFAULT_PROVIDER and kind is Kind.SEARCH:
        return (primary_id,)
    return tuple(dict.fromkeys((primary_id, *fallbacks)))
