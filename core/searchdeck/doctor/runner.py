"""Runs every check, and applies the repairs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from searchdeck.agents.dsh.connection import DshConnection
from searchdeck.agents.dsh.home import PATCH_FILE_NAME
from searchdeck.agents.dsh.locator import DshLocator
from searchdeck.agents.dsh.patch import PLUGIN_ID
from searchdeck.agents.dsh.profile_errors import find_profile_errors
from searchdeck.agents.dsh.profiles import Profile, read_profiles
from searchdeck.agents.dsh.reports import DshReport
from searchdeck.agents.dsh.status import DshState, describe_default, get_idle_status
from searchdeck.agents.registry import DSH_ID
from searchdeck.agents.status import AgentStatus, check_search_route
from searchdeck.doctor.agents import check_agents
from searchdeck.doctor.dsh_files import (
    check_competing_plugins,
    check_patch_file,
    check_pins,
    has_dead_pin,
)
from searchdeck.doctor.environment import check_env_file, check_keys, check_proxies, check_variables
from searchdeck.doctor.report import Diagnosis, Finding
from searchdeck.doctor.routes import check_routes
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.providers.registry import PROVIDERS
from searchdeck.results import Kind
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.schema import Schema
from searchdeck.settings.sections import Settings
from searchdeck.status.overview import Overview
from searchdeck.storage.files import hold_file_lock, is_directory
from searchdeck.storage.paths import Paths


def run_checks(
    read_overview: Callable[[], Overview],
    schema: Schema,
    credential_store: CredentialStore,
    dsh: DshLocator,
    agents: Sequence[AgentStatus],
) -> Diagnosis:
    findings: list[Finding] = []
    settings = schema.parse_document({})
    try:
        overview = read_overview()
        settings = overview.settings
        findings += [Finding(problem=problem, next_step="") for problem in overview.problems]
        findings += check_keys(credential_store, overview)
        if route_error := check_search_route(agents, settings):
            findings.append(Finding.from_error(route_error))
        findings += check_routes(overview, agents)
    except SearchdeckError as error:
        findings.append(Finding.from_error(error))
    connection = dsh.get_connection(settings)
    home, stock = connection.home, dsh.reports.get_stock_providers(connection.home)
    profiles = read_profiles(home, stock)
    report: DshReport | None = None
    with suppress(SearchdeckError):
        report = next(iter(dsh.reports.list_reports(home)), None)

    shared_patch = home / PATCH_FILE_NAME
    unloadable = set()
    for path in (shared_patch, *(profile.layers[0].path for profile in profiles)):
        for finding in check_patch_file(path):
            findings.append(finding)
            unloadable.add(path)
    connection_findings = [] if shared_patch in unloadable else list(_check_connection(connection))
    # A user of another agent need not have DSH.
    if is_directory(home) or not any(agent.has_entry for agent in agents):
        findings += connection_findings
    findings += check_agents(agents)
    findings += [
        Finding.from_error(profile_error)
        for profile_error in find_profile_errors(home, settings, stock).errors
    ]
    for profile in profiles:
        findings += check_pins(profile, dsh.reports.get_defaults(home, profile.name))
        findings += check_competing_plugins(profile)
    findings += check_variables(report)
    findings += check_env_file(dsh.get_home(settings))
    findings += check_proxies(dsh.get_home(settings), settings, report)

    def describe_provider(profile: Profile, kind: Kind) -> str:
        if any(layer.path in unloadable for layer in profile.layers):
            return _("none (DSH cannot start)")
        return _describe_serving_provider(
            profile, kind, settings, is_connected=not connection_findings
        )

    answers = {
        profile.name: {str(kind): describe_provider(profile, kind) for kind in Kind}
        for profile in profiles
    }
    # A provider on both routes yields the same text twice.
    findings_by_text: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        findings_by_text.setdefault(finding.text, finding)
    return Diagnosis(
        home=home, providers_by_profile=answers, findings=list(findings_by_text.values())
    )


def apply_repairs(paths: Paths, diagnosis: Diagnosis, now: datetime) -> list[Path]:
    """Make exactly the changes that `diagnosis` shows, and return the paths of the backups."""
    with hold_file_lock(paths.dsh_lock):
        backups = [repair.apply(now) for repair in diagnosis.repairs]
    if diagnosis.reconnects:
        DshConnection(diagnosis.home, paths).connect()
    return backups


def _check_connection(connection: DshConnection) -> Iterator[Finding]:
    if status := get_idle_status(connection, has_live_worker=True):
        if status.needs_reconnect:
            is_outdated = status.state is DshState.OUTDATED
            problem = (is_outdated and connection.get_outdated_reason()) or f"{status.headline}."
            yield Finding(problem=problem, next_step=_("The doctor can fix this."), reconnects=True)
        elif status.state is DshState.NOT_CONNECTED:
            yield Finding(
                problem=f"{status.headline}.",
                next_step=_("Click Connect."),
                command="searchdeck connect",
                connect_agent_id=DSH_ID,
                is_fault=False,
            )
        else:
            yield Finding(problem=f"{status.headline}.", next_step=status.detail)


def _describe_serving_provider(
    profile: Profile, kind: Kind, settings: Settings, *, is_connected: bool
) -> str:
    if profile.is_tool_disabled(kind):
        return _("none (tool disabled)")
    provider = PROVIDERS[settings.get_primary(kind)]
    is_served = settings.dsh.is_profile_enabled(profile.name) and not profile.is_disabled(PLUGIN_ID)
    if is_connected and is_served and provider.service:
        return _("{provider}, through Searchdeck").format(provider=_(provider.name))
    if has_dead_pin(profile, kind) or (profile.get_pin(kind) == PLUGIN_ID and not is_connected):
        return _("none (pinned provider not found)")
    if profile.is_default_disabled(kind):
        return _("none (provider disabled)")
    return describe_default({kind: profile.get_default(kind)}, kind)
