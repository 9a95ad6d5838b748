"""Formats the action messages shared by the command line, the slash commands and the window."""

from searchdeck.errors import append_command_hint
from searchdeck.i18n import _
from searchdeck.providers.base import Provider
from searchdeck.results import Kind
from searchdeck.settings.sections import Settings
from searchdeck.status import status_text
from searchdeck.status.overview import Overview
from searchdeck.status.provider_state import ProviderState, SetupState


def format_primary_changed(state: ProviderState, kind: Kind) -> str:
    text = (
        _("Searching with {provider}.") if kind is Kind.SEARCH else _("Fetching with {provider}.")
    )
    return text.format(provider=state.name)


def format_setup_error(state: ProviderState) -> str | None:
    """Return why the provider is not ready, with a terminal command that fixes it."""
    id, setup_error = state.provider.id, state.setup_error
    if state.setup_state is SetupState.NEEDS_KEY:
        return append_command_hint(_("No key is set."), f"searchdeck key set {id}")
    if state.setup_state is SetupState.UNTESTED:
        return append_command_hint(_("The account may show quota only."), f"searchdeck test {id}")
    return append_command_hint(str(setup_error), setup_error.command) if setup_error else None


def list_service_notes(provider: Provider, settings: Settings) -> list[str]:
    options = settings.providers[provider.id]
    return (
        [_(note) for note in provider.service.get_profile(options).notes]
        if provider.service
        else []
    )


def format_sign_in_prompt(url: str) -> str:
    return _("Sign in at this URL:\n{url}").format(url=url)


def format_key_removed(state: ProviderState) -> str:
    done = _("Signed out.") if state.signs_in else _("Key removed.")
    if state.key_description is None:
        return done
    return _("{done} Still in use: {source}.").format(done=done, source=state.key_description)


def format_account(overview: Overview, provider_id: str) -> str:
    return status_text.format_account(overview, overview.providers[provider_id]) or _(
        "not signed in"
    )
