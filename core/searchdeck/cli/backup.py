"""The commands that move settings and keys to another computer: backup and restore."""

import sys
from pathlib import Path

import click

from searchdeck.api import CoreApi, find_provider
from searchdeck.cli.terminal import print_warnings
from searchdeck.errors import InvalidInput
from searchdeck.i18n import _

_MAX_PASSPHRASE_BYTES = 8_192

_file_argument = click.argument("file", type=click.Path(path_type=Path, readable=False))
# Click's own error for an extra argument would print a passphrase that was typed as one.
_ALLOW_EXTRA_ARGUMENTS = {"allow_extra_args": True}


def _reject_extra_arguments(context: click.Context) -> None:
    if context.args:
        raise click.UsageError(
            _("Pass one file. Enter the passphrase at the prompt or on standard input.")
        )


def _read_passphrase(*, is_new: bool) -> str:
    """Read a passphrase from standard input, or from a hidden prompt that repeats if `is_new`."""
    if sys.stdin.isatty():
        confirmation = _("Repeat passphrase") if is_new else False
        return str(
            click.prompt(
                _("Passphrase"), hide_input=True, confirmation_prompt=confirmation, err=True
            )
        )
    line = sys.stdin.buffer.readline(_MAX_PASSPHRASE_BYTES)
    passphrase = line.decode("utf-8-sig", errors="replace").rstrip("\r\n")
    if not passphrase or set(passphrase) & {"\0", "\N{REPLACEMENT CHARACTER}"}:
        raise InvalidInput(
            _("Standard input has no passphrase in UTF-8."),
            _("Pipe the passphrase in, or run the command in a terminal."),
        )
    return passphrase


@click.command("backup", context_settings=_ALLOW_EXTRA_ARGUMENTS)
@_file_argument
@click.option("--with-keys", is_flag=True, help="Include saved keys, encrypted with a passphrase.")
@click.pass_context
def create_backup(context: click.Context, file: Path, with_keys: bool) -> None:
    """Save the settings to FILE, to restore them on another computer."""
    _reject_extra_arguments(context)
    api: CoreApi = context.obj
    click.echo(api.backups.create(file, _read_passphrase(is_new=True) if with_keys else None))


@click.command("restore", context_settings=_ALLOW_EXTRA_ARGUMENTS)
@_file_argument
@click.option("--dry-run", is_flag=True, help="Show what would change, without changing anything.")
@click.option(
    "--allow-base-url",
    "allowed_names",
    multiple=True,
    metavar="ID",
    help="Let the backup's base URL for this provider receive this computer's key.",
)
@click.pass_context
def restore_backup(
    context: click.Context, file: Path, dry_run: bool, allowed_names: tuple[str, ...]
) -> None:
    """Replace the settings with those in the backup FILE, and add its keys."""
    _reject_extra_arguments(context)
    api: CoreApi = context.obj
    allowed_ids = [find_provider(name).id for name in allowed_names]
    passphrase = _read_passphrase(is_new=False) if api.backups.needs_passphrase(file) else None
    plan = api.backups.plan_restore(file, passphrase)
    resolved_plan = plan.resolve_conflicts(allowed_ids)
    click.echo(resolved_plan.format_preview())
    for id in sorted(resolved_plan.withheld_ids):
        click.echo(_("To use the backup's base URL, add: --allow-base-url {id}").format(id=id))
    if dry_run:
        return
    if sys.stdin.isatty():
        click.confirm(_("Restore?"), abort=True, err=True)
    print_warnings(api.backups.restore(plan, allowed_ids))
    click.echo(f"\n{_('Backup restored.')}")
    _offer_connections(api)


def _offer_connections(api: CoreApi) -> None:
    for agent in api.backups.list_connectable_agents():
        if not sys.stdin.isatty():
            hint = _("Found {agent}. To connect it, run: searchdeck connect {id}")
            click.echo(hint.format(agent=agent.name, id=agent.id))
            continue
        print_warnings(api.agents.preview_change(agent.id).notes)
        if click.confirm(_("Connect {agent}?").format(agent=agent.name), err=True):
            api.agents.connect(agent.id)
            click.echo(api.agents.get_integration(agent.id).format_start_hint())


COMMANDS = (create_backup, restore_backup)
