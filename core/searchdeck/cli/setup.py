"""The commands that change keys, settings and the launcher."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from searchdeck.api import (
    DEFAULT_PROVIDER,
    LOGIN,
    MENU,
    ZAI,
    CoreApi,
    Draft,
    DshState,
    find_provider,
    format_value,
    list_budget_coverage_warnings,
    notices,
    parse_keys,
)
from searchdeck.cli.terminal import (
    json_option,
    no_key_argument,
    print_json,
    print_warnings,
    read_key,
    run_call,
)
from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.results import Kind

if TYPE_CHECKING:
    from searchdeck.api.calls import CallsApi

_provider_id_argument = click.argument("provider_id", metavar="ID")
_label_option = click.option("--label", help="A label that identifies this key.")


@contextmanager
def _warn_if_settings_recreated(api: CoreApi) -> Iterator[None]:
    was_lost = api.settings.is_file_lost()
    yield
    if was_lost:
        print_warnings([_("The settings were reset. Save your other keys and settings again.")])
        if api.settings.read().get_primary(Kind.SEARCH) == DEFAULT_PROVIDER:
            print_warnings(
                [_("Until you pick a provider, DeepSeek Harness uses its own billed search.")]
            )


@click.command("use")
@click.option("--fetch", is_flag=True, help="Set the route for web_fetch instead of web_search.")
@click.argument("ids", nargs=-1, required=True, metavar="ID [ID]...")
@click.pass_obj
def use_providers(api: CoreApi, ids: tuple[str, ...], fetch: bool) -> None:
    """Set the primary provider, followed by any fallbacks. Applies to the next call."""
    kind = Kind.FETCH if fetch else Kind.SEARCH
    with _warn_if_settings_recreated(api):
        api.settings.configure({f"use.{kind}": [find_provider(id, kind).id for id in ids]})
    overview = api.get_overview()
    state = overview.get_primary(kind)
    click.echo(notices.format_primary_changed(state, kind))
    print_warnings(filter(None, [notices.format_setup_error(state)]))
    for id in overview.settings.get_route(kind)[1:]:
        fallback = overview.providers[id]
        click.echo(_("Fallback: {provider}.").format(provider=fallback.name))
        print_warnings(filter(None, [notices.format_setup_error(fallback)]))
    for id in overview.settings.get_route(kind):
        if (provider := overview.providers[id].provider).is_local:
            print_warnings(notices.list_service_notes(provider, overview.settings))
    is_dsh_unconnected = overview.dsh.state in {DshState.NOT_FOUND, DshState.NOT_CONNECTED}
    if is_dsh_unconnected and not overview.uses_only_other_agents:
        print_warnings([_("To apply this to DeepSeek Harness, run: searchdeck connect")])


@click.group("key")
def manage_keys() -> None:
    """Save or remove keys. They are read from a hidden prompt or standard input."""


def _save_key(api: CoreApi, typed_id: str, label: str | None, *, add: bool) -> None:
    provider = find_provider(typed_id)
    keys = parse_keys(read_key())
    draft = Draft(keys=keys)
    with _warn_if_settings_recreated(api):
        if add:
            print_warnings(api.settings.save_provider(provider.id, draft, add_keys=True))
        else:
            print_warnings(api.settings.replace_keys(provider.id, draft))
    for saved_key in keys if label else ():
        api.settings.label_key(provider.id, saved_key.id, label or "")
    overview = api.get_overview()
    print_warnings(notices.list_service_notes(provider, overview.settings))
    click.echo(f"{overview.providers[provider.id].key_description}.")
    if overview.settings.get_primary(Kind.SEARCH) != provider.id:
        click.echo(_("To search with it, run: searchdeck use {id}").format(id=provider.id))


@manage_keys.command("set")
@_provider_id_argument
@no_key_argument
@_label_option
@click.pass_obj
def set_key(api: CoreApi, provider_id: str, label: str | None) -> None:
    """Save a key, replacing the provider's saved keys."""
    _save_key(api, provider_id, label, add=False)


@manage_keys.command("add")
@_provider_id_argument
@no_key_argument
@_label_option
@click.pass_obj
def add_key(api: CoreApi, provider_id: str, label: str | None) -> None:
    """Add a key, used when the earlier keys are rejected."""
    _save_key(api, provider_id, label, add=True)


@manage_keys.command("remove")
@_provider_id_argument
@click.option("--label", help="Delete only the key with this label, or with this number.")
@click.option("--number", type=int, help="Delete only the key with this number, counted from 1.")
@click.pass_obj
def remove_key(api: CoreApi, provider_id: str, label: str | None, number: int | None) -> None:
    """Delete the provider's saved keys, or only the one with that label or number."""
    id = find_provider(provider_id).id
    has_selector = label is not None or number is not None
    _remove_keys(api, id, _select_key_id(api, id, label, number) if has_selector else None)


def _select_key_id(api: CoreApi, provider_id: str, label: str | None, number: int | None) -> str:
    """Return the ID of the one saved key that `label` or `number` matches, or raise."""
    if label is not None and number is not None:
        raise InvalidInput(
            _("--label and --number are mutually exclusive."), _("No key was deleted.")
        )
    saved_keys = api.settings.read().saved_keys.get(provider_id, ())
    matches = {
        str(key_number): saved.id
        for key_number, saved in enumerate(saved_keys, start=1)
        if key_number == number or (label and label in {saved.label, str(key_number)})
    }
    if not matches:
        problem = _("No saved key has the label or number “{selector}”.")
        raise InvalidInput(
            problem.format(selector=number if label is None else label),
            _("Run “searchdeck usage” to list the keys."),
        )
    if len(matches) > 1:
        problem = _("“{label}” matches keys {numbers}, so no key was deleted.")
        raise InvalidInput(
            problem.format(label=label, numbers=", ".join(matches)), _("Select one with --number.")
        )
    (key_id,) = matches.values()
    return key_id


def _remove_keys(api: CoreApi, provider_id: str, key_id: str | None = None) -> None:
    print_warnings(api.settings.remove_keys(provider_id, key_id))
    click.echo(notices.format_key_removed(api.get_overview().providers[provider_id]))


@click.command("login")
@click.pass_obj
def sign_in(api: CoreApi) -> None:
    """Sign in to a Z.AI account in the browser. Ctrl-C cancels."""

    async def run_sign_in(calls: CallsApi) -> None:
        session = await calls.start_sign_in(ZAI.id)
        click.echo(notices.format_sign_in_prompt(session.url))
        await session.wait_for_completion()
        await calls.refresh_quotas(ZAI.id, in_background=False)

    click.echo("\n".join(notices.list_service_notes(ZAI, api.settings.read())))
    run_call(api, run_sign_in)
    overview = api.get_overview()
    click.echo(f"\n{notices.format_account(overview, ZAI.id)}")
    if not overview.providers[ZAI.id].setup_error:
        print_warnings(filter(None, [notices.format_setup_error(overview.providers[ZAI.id])]))


@click.command("logout")
@click.pass_obj
def sign_out(api: CoreApi) -> None:
    """Sign out of Z.AI, and cancel any pending sign-in."""
    _remove_keys(api, ZAI.id)


@click.group("config")
def manage_config() -> None:
    """Show or change settings by their dotted names."""


@manage_config.command("get")
@click.argument("name", required=False)
@json_option
@click.pass_obj
def get_setting(api: CoreApi, name: str | None, as_json: bool) -> None:
    """Show one setting, all settings under a prefix such as providers.tavily, or all."""
    settings = api.settings.read()
    names = [
        field_name
        for field_name in api.settings.schema.fields
        if not name or field_name.startswith(f"{name}.")
    ]
    if name and not names:
        api.settings.schema.get_field(name)
        if as_json:
            print_json({name: settings.get_value(name)})
        else:
            click.echo(format_value(settings.get_value(name)))
    elif as_json:
        print_json({field_name: settings.get_value(field_name) for field_name in names})
    else:
        for field_name in names:
            click.echo(f"{field_name} = {format_value(settings.get_value(field_name))}".rstrip())


@manage_config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("value")
@click.pass_obj
def set_setting(api: CoreApi, name: str, value: str) -> None:
    """Change a setting. Separate list items with commas."""
    with _warn_if_settings_recreated(api):
        api.settings.configure({name: value})
    if name.startswith(("spending.", "use.")) or name.endswith(".price"):
        print_warnings(list_budget_coverage_warnings(api.settings.read()))


@click.group("launcher")
def manage_launcher() -> None:
    """Add or remove the applications menu entry."""


_at_login_option = click.option(
    "--at-login", is_flag=True, help="Apply to start at login instead of the menu entry."
)


@manage_launcher.command("install")
@_at_login_option
def install_launcher(at_login: bool) -> None:
    """Add Searchdeck to the applications menu."""
    click.echo(_("Saved {path}").format(path=(LOGIN if at_login else MENU).install()))


@manage_launcher.command("remove")
@_at_login_option
def remove_launcher(at_login: bool) -> None:
    """Remove Searchdeck from the applications menu."""
    (LOGIN if at_login else MENU).remove()
    click.echo(_("Removed."))


@click.command("remove-everything")
@click.option("--delete-data", is_flag=True, help="Also delete keys, settings and history.")
@click.pass_obj
def remove_everything(api: CoreApi, delete_data: bool) -> None:
    """Disconnect all agents, remove the menu entry and disable start at login."""
    print_warnings(api.remove_everything(delete_data=delete_data))
    click.echo(_("Removed."))


COMMANDS = (
    use_providers,
    manage_keys,
    sign_in,
    sign_out,
    manage_config,
    manage_launcher,
    remove_everything,
)
