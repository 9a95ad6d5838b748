"""A worker's view of the DSH that started it, which it records for other processes."""

import logging
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from searchdeck.agents.dsh.connection import DshConnection
from searchdeck.agents.dsh.models import parse_model_provider
from searchdeck.agents.dsh.relays import get_deepseek_hosts_from_environment
from searchdeck.agents.dsh.reports import (
    STOCK_DEFAULTS,
    WATCHED_VARIABLES,
    DshReport,
    DshReportRepository,
    fingerprint_variable,
)
from searchdeck.agents.dsh.upgrade_detector import UpgradeDetector
from searchdeck.errors import SearchdeckError
from searchdeck.providers.dsh_environment import ModelCatalog, ModelChoice
from searchdeck.providers.options import ServiceOptions
from searchdeck.results import Kind
from searchdeck.settings.file import SettingsFile
from searchdeck.settings.key import KeyMetadata, parse_keys
from searchdeck.settings.sections import Settings
from searchdeck.storage.paths import Paths

_log = logging.getLogger(__name__)


class DshSession:
    """The state of one running DSH. No method waits for the ledger, which may be locked."""

    def __init__(
        self,
        paths: Paths,
        settings: SettingsFile,
        reports: DshReportRepository,
        connection: DshConnection,
        profile: str,
        clock: Callable[[], datetime],
    ) -> None:
        self._settings = settings
        self._reports = reports
        self._clock = clock
        self._connection = connection
        self._profile = profile
        self._reported_settings: Settings | None = None
        self._registration: ExitStack | None = None
        self._defaults: dict[Kind, str | None] = {}
        self._catalog: ModelCatalog | None = None
        self._conversation: ModelChoice | None = None
        self._stock: dict[Kind, str | None] | None = None
        self._previous_report = DshReport(profile=profile, defaults={})
        self._is_unrecorded = False
        # One thread, so that reports are stored in order, and after the earlier one is read.
        self._recorder = ThreadPoolExecutor(max_workers=1)
        self._upgrade_detector = self._recorder.submit(self._update_bridge, paths)
        self._recorder.submit(self._load_previous_report)
        self._recording: Future[None] = Future()

    @property
    def latest_catalog(self) -> ModelCatalog | None:
        conversation = (
            self._conversation or (self._previous_report.catalogue or ModelCatalog()).conversation
        )
        return replace(self._catalog, conversation=conversation) if self._catalog else None

    def get_default(self, kind: Kind) -> Future[str | None]:
        """Return a future of DSH's own provider id.

        Once DSH pins Searchdeck, only the ledger has it.
        """
        if kind not in self._defaults:
            return self._recorder.submit(lambda: self._merge_defaults()[kind])
        known: Future[str | None] = Future()
        known.set_result(self._defaults[kind])
        return known

    def update_defaults(
        self, defaults: Mapping[Kind, str | None], stock: dict[Kind, str | None] | None
    ) -> None:
        self._stock = stock
        self._defaults = self._defaults | dict(defaults)
        self._schedule_report()

    def update_models(
        self, descriptions: list[dict[str, Any]], default: ModelChoice | None
    ) -> None:
        self._catalog = ModelCatalog(tuple(map(parse_model_provider, descriptions)), default)
        self._schedule_report()

    def get_catalog(self, conversation: ModelChoice | None) -> ModelCatalog:
        """Return the catalog, and record the model of `conversation` for the window to
        offer first.
        """
        if conversation and conversation != self._conversation:
            self._conversation = conversation
            self._schedule_report()
        return replace(self._catalog or ModelCatalog(), conversation=conversation)

    def end_turn(self, conversation: ModelChoice | None) -> None:
        self.get_catalog(conversation)
        if self._is_unrecorded:
            self._schedule_report()

    def is_served(self) -> bool:
        if not self._connection.is_enabled:
            return False
        settings = self._settings.read_or_last_good()
        if settings is not self._reported_settings:
            self._schedule_report()
        elif self._recording.done():
            self._recording = self._recorder.submit(self._restore_lost_report)
        return settings.dsh.is_profile_enabled(self._profile)

    def is_upgrade_ready(self) -> bool:
        """Return whether Searchdeck was upgraded and the new worker starts. It blocks."""
        detector = self._upgrade_detector.result()
        return detector.is_upgraded() and detector.can_start()

    def close(self) -> Future[None]:
        return self._recorder.submit(self._unregister_worker)

    def _unregister_worker(self) -> None:
        if self._registration:
            self._registration.close()
        self._registration = None

    def _update_bridge(self, paths: Paths) -> UpgradeDetector:
        """Update the bridge, then create the detector, because updating changes the
        stored command.
        """
        try:
            self._connection.update_bridge()
        except SearchdeckError as error:
            _log.warning("The bridge could not be updated: %s", error.problem)
        return UpgradeDetector(paths, self._connection.home)

    def _merge_defaults(self) -> dict[Kind, str | None]:
        return (
            STOCK_DEFAULTS | (self._stock or {}) | self._previous_report.defaults | self._defaults
        )

    def _load_previous_report(self) -> None:
        stored = self._reports.get_report(self._connection.home, self._profile)
        self._previous_report = stored or self._previous_report

    def _schedule_report(self) -> None:
        with suppress(SearchdeckError):
            self._reported_settings = self._settings.read_or_last_good()
        # A queued report would duplicate this one.
        self._recording.cancel()
        self._recording = self._recorder.submit(self._store_report)

    def _restore_lost_report(self) -> None:
        """Store the report again if the ledger lacks it, as after the file was moved away."""
        if self._reports.get_report(self._connection.home, self._profile) is None:
            self._store_report()

    def _store_report(self) -> None:
        from searchdeck.net.proxy import SAMPLE_SERVICE_URL, get_proxy_address, resolve_proxy

        home, catalog = self._connection.home, self.latest_catalog
        report = DshReport(
            profile=self._profile,
            defaults=self._merge_defaults(),
            stock=self._stock,
            environment_keys=_describe_environment_keys(self._reported_settings),
            variables={
                name: digest for name in WATCHED_VARIABLES if (digest := fingerprint_variable(name))
            },
            catalogue=catalog.redact() if catalog else self._previous_report.catalogue,
            proxy=get_proxy_address(resolve_proxy(SAMPLE_SERVICE_URL)),
            deepseek_hosts=get_deepseek_hosts_from_environment(),
        )
        try:
            self._reports.store(home, report, self._clock())
            if self._registration is None:
                registration = ExitStack()
                registration.enter_context(self._reports.register_worker(home, self._profile))
                self._registration = registration
            self._is_unrecorded = False
        except SearchdeckError as error:
            if not self._is_unrecorded:
                self._is_unrecorded = True
                _log.warning("The worker's report could not be stored: %s", error.problem)


def _describe_environment_keys(settings: Settings | None) -> dict[str, tuple[KeyMetadata, ...]]:
    key_facts = {}
    for options in settings.providers.values() if settings else ():
        if isinstance(options, ServiceOptions):
            with suppress(SearchdeckError):
                keys = parse_keys(os.environ.get(options.api_key_env, ""))
                key_facts[options.api_key_env] = tuple(key.metadata for key in keys)
    return key_facts
