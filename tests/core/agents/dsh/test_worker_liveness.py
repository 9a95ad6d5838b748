"""Tests for detecting which DSH profiles have a running worker."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from searchdeck.agents.dsh.reports import DshReportRepository
from searchdeck.storage.database import Database

WORKER_SCRIPT = """
import sys
from datetime import UTC, datetime
from pathlib import Path
from searchdeck.agents.dsh.reports import DshReport, DshReportRepository
from searchdeck.storage.database import Database
from searchdeck.storage.paths import Paths

paths, home, profile = Paths.resolve_for_current_user(), Path(sys.argv[1]), sys.argv[2]
reports = DshReportRepository(Database(paths), paths)
reports.store(home, DshReport(profile=profile, defaults={}), datetime.now(UTC))
with reports.register_worker(home, profile):
    print("registered", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def reports(api):
    with closing(Database(api.paths)) as database:
        yield DshReportRepository(database, api.paths)


@pytest.fixture
def start_worker(home):
    def start(dsh_home, profile):
        command = [sys.executable, "-c", WORKER_SCRIPT, dsh_home, profile]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        stack.enter_context(process)
        assert process.stdout.readline().strip() == b"registered"
        return process

    with ExitStack() as stack:
        yield start


def test_profile_is_live_until_its_last_worker_exits(reports, start_worker, dsh_home):
    first, second = start_worker(dsh_home, "web"), start_worker(dsh_home, "web")
    start_worker(dsh_home, "工作")
    start_worker(dsh_home.with_name("other"), "web")
    first.communicate()
    assert reports.list_live_profiles(dsh_home) == {"web", "工作"}
    second.communicate()
    assert reports.list_live_profiles(dsh_home) == {"工作"}


def test_killed_worker_is_not_live_and_next_worker_deletes_its_lock(
    api, reports, start_worker, dsh_home
):
    killed = start_worker(dsh_home, "web")
    killed.kill()
    killed.wait()
    assert reports.list_live_profiles(dsh_home) == set()
    start_worker(dsh_home, "web").communicate()
    assert list(api.paths.locks.glob("worker-*")) == []


def test_worker_exit_updates_change_marker(api, start_worker, dsh_home):
    worker = start_worker(dsh_home, "web")
    marker = Database(api.paths).change_marker
    os.utime(marker, (0, 0))
    worker.communicate()
    assert marker.stat().st_mtime > 0
