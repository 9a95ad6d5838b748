"""A pytest plugin that removes fixed costs from each test, without changing what it checks."""

import gc
import os
import shutil
import sqlite3
import sys
from functools import cache
from pathlib import Path

import pytest

from searchdeck.net import client, tls
from searchdeck.storage import database, migrations
from tests.support.programs import LONG_TESTS_ENABLED

_NETWORK_TESTS_DIRECTORY = Path(__file__).parents[1] / "core/net"
_TMPFS = Path("/dev/shm")
_MIN_TMPFS_BYTES = 4 * 1024**3
_ALLOCATIONS_PER_COLLECTION = 50_000


def pytest_configure():
    """Put the temporary homes on a tmpfs if there is a large one, where `fsync` is free."""
    # The long tests install whole systems, which need device files.
    if sys.platform != "linux" or LONG_TESTS_ENABLED or not os.access(_TMPFS, os.W_OK):
        return
    can_run_programs = not os.statvfs(_TMPFS).f_flag & os.ST_NOEXEC
    if can_run_programs and shutil.disk_usage(_TMPFS).free >= _MIN_TMPFS_BYTES:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(_TMPFS))


def pytest_collection_finish():
    # Each garbage collection would otherwise scan all imported modules and collected tests.
    gc.collect()
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)


_get_shared_tls_context = cache(tls.create_tls_context)


@pytest.fixture(autouse=True)
def shared_tls_context(request, monkeypatch):
    """Reuse one TLS context, except in tests of the network layer or with custom certificates.

    Loading the certificates takes longer than most tests, whose fakes use plain HTTP.
    """

    def get_tls_context():
        if os.environ.keys() & {"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"}:
            return tls.create_tls_context()
        return _get_shared_tls_context()

    if not request.path.is_relative_to(_NETWORK_TESTS_DIRECTORY):
        monkeypatch.setattr(client, "create_tls_context", get_tls_context)


@pytest.fixture(scope="session")
def empty_ledger():
    """Yield an in-memory database on which all migrations have run."""
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    migrations.migrate_database(connection)
    yield connection
    connection.close()


@pytest.fixture(autouse=True)
def copied_ledger_schema(monkeypatch, empty_ledger):
    """Create each new ledger in this process as a copy. An older ledger is still migrated."""

    def copy_or_migrate(connection):
        if migrations.read_format_version(connection):
            migrations.migrate_database(connection)
        else:
            empty_ledger.backup(connection)
            connection.execute("PRAGMA journal_mode = WAL")

    monkeypatch.setattr(database, "migrate_database", copy_or_migrate)
