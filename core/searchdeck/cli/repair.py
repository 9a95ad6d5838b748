"""The commands that inspect DSH's own files: import and doctor."""

import click

from searchdeck.api import CoreApi
from searchdeck.cli.terminal import json_option, print_json, print_warnings, run_call
from searchdeck.i18n import _

# One repair can reveal another: the pins in a file are read only after the file loads.
_REPAIR_ROUNDS = 3


@click.command("import")
@click.option(
    "--dry-run", is_flag=True, help="Show what would be imported, without changing anything."
)
@click.pass_obj
def import_plugins(api: CoreApi, dry_run: bool) -> None:
    """Import keys, settings and usage counts from older search plugins."""
    plan = api.plan_import()
    click.echo(plan.format_preview())
    if dry_run:
        return
    if not plan.is_empty:
        print_warnings(run_call(api, lambda calls: calls.apply_import(plan)))
        click.echo(f"\n{_('Imported.')}")
    click.echo(
        "\n\n".join(
            filter(
                None,
                (plan.format_removal_steps(), api.run_checks().format_report(in_terminal=True)),
            )
        )
    )


@click.command("doctor")
@click.option("--fix", is_flag=True, help="Back up the affected files and apply automatic fixes.")
@json_option
@click.pass_context
def run_doctor(context: click.Context, fix: bool, as_json: bool) -> None:
    """Diagnose problems, and show each DSH profile's providers. DSH need not be running."""
    api: CoreApi = context.obj
    diagnosis = api.run_checks()
    for _round in range(_REPAIR_ROUNDS if fix else 0):
        if changes := diagnosis.format_changes():
            backups = api.apply_repairs(diagnosis)
            print_warnings(
                [changes, *(_("Backup: {path}").format(path=path) for path in backups), ""]
            )
            diagnosis = api.run_checks()
    if as_json:
        findings = [
            {
                "problem": finding.problem,
                "next_step": finding.format_next_step(in_terminal=True),
                "is_fault": finding.is_fault,
                "can_fix": finding.can_fix,
            }
            for finding in diagnosis.findings
        ]
        print_json({"profiles": diagnosis.providers_by_profile, "findings": findings})
    else:
        click.echo(diagnosis.format_report(in_terminal=True))
        if diagnosis.format_changes():
            print_warnings([_("To repair, run: searchdeck doctor --fix")])
    context.exit(int(any(finding.is_fault for finding in diagnosis.findings)))


COMMANDS = (import_plugins, run_doctor)
