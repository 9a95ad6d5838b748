"""Checks the keyring, the proxy, and the variables that differ between DSH and this process."""

import os
import socket
from collections.abc import Iterator
from urllib.parse import urlsplit

from searchdeck.agents.dsh.home import DshHome
from searchdeck.agents.dsh.reports import (
    PIN_VARIABLES,
    WATCHED_VARIABLES,
    DshReport,
    fingerprint_variable,
)
from searchdeck.doctor.report import Finding
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _, join_sentences
from searchdeck.net.proxy import (
    SAMPLE_SERVICE_URL,
    describe_proxy_mismatch,
    get_pac_advice,
    resolve_proxy,
)
from searchdeck.providers.options import CallOptions
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.sections import Settings
from searchdeck.status.overview import Overview
from searchdeck.status.remedy import Remedy, RemedyAction

_CONNECT_TIMEOUT_SECONDS = 2
_DEFAULT_PORTS = {"http": 80, "https": 443}


def check_keys(credential_store: CredentialStore, overview: Overview) -> Iterator[Finding]:
    for id, state in overview.providers.items():
        for saved in overview.settings.saved_keys.get(id, ()):
            try:
                credential_store.load(saved, may_prompt=False)
            except SearchdeckError as error:
                yield Finding(
                    problem=f"{state.name}: {error.problem}",
                    next_step=error.next_step,
                    remedy=Remedy(action=RemedyAction.REPLACE_KEY, provider=id, key_id=saved.id),
                    kind=state.provider.main_kind,
                )
        if state.key_holders:
            problem = _("The key for {provider} is visible only to {agents}.")
            step = _("Save the key in Searchdeck to test it and refresh its quota.")
            yield Finding(
                problem=problem.format(provider=state.name, agents=state.key_holders),
                next_step=step,
                is_fault=False,
                remedy=Remedy(action=RemedyAction.ADD_KEY, provider=id),
                kind=state.provider.main_kind,
            )


def check_variables(report: DshReport | None) -> Iterator[Finding]:
    """Compare variables with those in `report`.

    Values are never shown: the output may be shared.
    """
    for name in WATCHED_VARIABLES:
        local_fingerprint = fingerprint_variable(name)
        dsh_fingerprint = report.variables.get(name) if report else None
        if name in PIN_VARIABLES:
            if dsh_fingerprint or os.environ.get(name):
                problem = _(
                    "{name} is set. It selects the provider for Default in profiles that pin none."
                )
                yield Finding(
                    problem=problem.format(name=name),
                    next_step=_("Unset it if this is unintended."),
                    is_fault=False,
                )
        elif report and local_fingerprint != dsh_fingerprint:
            yield _build_mismatch_finding(name)


def check_env_file(home: DshHome) -> Iterator[Finding]:
    if error := home.get_env_file_error():
        effect = _("Keys and proxies in this file are ignored.")
        yield Finding(problem=join_sentences((error.problem, effect)), next_step=error.next_step)


def check_proxies(home: DshHome, settings: Settings, report: DshReport | None) -> Iterator[Finding]:
    env_file = home.read_env_file()
    if describe_proxy_mismatch(settings.network.proxy, report.proxy if report else None, env_file):
        yield _build_mismatch_finding(_("proxy"))
    is_direct = resolve_proxy(SAMPLE_SERVICE_URL, settings.network.proxy, env_file) is None
    if is_direct and (advice := get_pac_advice(SAMPLE_SERVICE_URL, settings.network.proxy)):
        yield Finding(
            _("Requests bypass the system proxy."),
            advice,
            is_fault=False,
            setting="network.proxy",
        )
    proxy_settings = {settings.network.proxy}
    for options in settings.providers.values():
        if isinstance(options, CallOptions) and options.proxy:
            proxy_settings.add(options.proxy)
    for proxy in {
        resolve_proxy(SAMPLE_SERVICE_URL, proxy_setting, env_file)
        for proxy_setting in proxy_settings
    }:
        if proxy:
            yield from _check_proxy(proxy)


def _build_mismatch_finding(name: str) -> Finding:
    problem = _(
        "{name} differs between DSH and this process, so test results may not apply to DSH."
    )
    return Finding(
        problem=problem.format(name=name),
        next_step=_("Set it in the .env file in DSH's directory."),
        is_fault=False,
    )


def _check_proxy(proxy: str) -> Iterator[Finding]:
    try:
        parts = urlsplit(proxy)
        address = (parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme, 1080))
        socket.create_connection(address, _CONNECT_TIMEOUT_SECONDS).close()
    except OSError, ValueError:
        yield Finding(
            problem=_("The proxy is unreachable."),
            next_step=_("Check that the proxy is running, or disable it."),
            setting="network.proxy",
        )
