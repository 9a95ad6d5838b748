"""Fixtures and hooks that all tests share."""

import asyncio
import gc
import inspect
import os
import socket
import subprocess
import sys
from contextlib import AsyncExitStack, ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from searchdeck.api import CoreApi
from searchdeck.i18n import set_language
from searchdeck.results import Kind
from tests.support.drivers.dsh import DshDriver
from tests.support.markers import get_marker_names
from tests.support.platforms import ON_WINDOWS, UNDER_WINE
from tests.support.programs import LONG_TESTS_ENABLED
from tests.support.sandbox import enter_sandbox, save_key, start_fake_services

pytest_plugins = ["tests.support.speedups"]

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if ON_WINDOWS:
    # The offscreen platform finds no fonts by itself there, and then text has unrealistic widths.
    _FONT_DIRECTORY = "Z:/usr/share/fonts/truetype/dejavu" if UNDER_WINE else "C:/Windows/Fonts"
    os.environ.setdefault("QT_QPA_FONTDIR", _FONT_DIRECTORY)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

_CORE_TESTS_DIRECTORY = Path(__file__).parent / "core"


def pytest_cmdline_main(config):
    """Disable pytest-qt, which imports Qt, if only core tests are selected."""
    paths = [Path(argument.partition("::")[0]).resolve() for argument in config.args]
    if all(path.is_relative_to(_CORE_TESTS_DIRECTORY.resolve()) for path in paths):
        config.pluginmanager.set_blocked("pytest-qt")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for marker_name in get_marker_names(item):
            item.add_marker(marker_name)
    return (yield)


@pytest.fixture(autouse=True)
def home(tmp_path):
    with enter_sandbox(tmp_path) as home_directory:
        yield home_directory
    set_language("en")


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """Return the mapping of host name to IP address. No other name resolves in this process."""
    addresses_by_host = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1"}
    real_getaddrinfo = socket.getaddrinfo

    def resolve_host(host, *arguments, **keywords):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in addresses_by_host:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real_getaddrinfo(addresses_by_host[name], *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)
    return addresses_by_host


@pytest.fixture
def dsh_home(home):
    return home / ".dsh"


@pytest.fixture
def recorded_directory():
    """Return the directory of responses recorded from real services, which is outside the
    project.
    """
    directory = Path(__file__).parents[2] / "shared/recorded"
    if not directory.is_dir():
        pytest.skip("../shared/recorded does not exist")
    return directory


class Clock:
    """A clock that returns the real time until a test sets `fixed`."""

    fixed = None

    def __call__(self):
        return self.fixed or datetime.now(UTC)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def qt_runner(qapp):
    """Yield one qasync runner for all window tests: a new qasync loop per test can crash Python's
    garbage collector.
    """
    from searchdeck_gui.app import create_event_loop

    qapp.setQuitOnLastWindowClosed(False)
    qapp.setStyle("Fusion")
    with asyncio.Runner(loop_factory=lambda: create_event_loop(qapp)) as shared_runner:
        yield shared_runner


@pytest.fixture
def runner(request):
    """Yield the qasync runner if the test uses Qt, and otherwise a new plain asyncio runner."""
    if "qapp" in request.fixturenames:
        shared_runner = request.getfixturevalue("qt_runner")
        asyncio.set_event_loop(shared_runner.get_loop())
        yield shared_runner
    else:
        with asyncio.Runner() as plain_runner:
            yield plain_runner


@pytest.fixture
def run(runner):
    timeout_seconds = 1200 if LONG_TESTS_ENABLED else 120
    return lambda awaitable: runner.run(asyncio.wait_for(awaitable, timeout_seconds))


@pytest.fixture
def async_cleanup():
    """Return an exit stack that is unwound before the event loop stops.

    After that, pytest-qt would step tasks outside the loop.
    """
    return AsyncExitStack()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run `async def` tests on the loop of the `runner` fixture."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    get_fixture = pyfuncitem._request.getfixturevalue

    async def run_test_with_cleanup():
        async with get_fixture("async_cleanup"):
            await pyfuncitem.obj(**{name: get_fixture(name) for name in names})

    get_fixture("run")(run_test_with_cleanup())
    return True


@pytest.fixture
def api(clock, run):
    with closing(CoreApi(clock=clock)) as core_api:
        yield core_api
        run(core_api.calls.close())


@pytest.fixture
def services(api):
    with start_fake_services(api) as fake_services:
        yield fake_services


@pytest.fixture
def tavily(api, services):
    """Return the fake Tavily service, with its key saved and selected for search and fetch."""
    save_key(api, "tavily", use_for=[Kind.SEARCH])
    api.settings.set_primary("tavily", Kind.FETCH)
    return services["tavily"]


@pytest.fixture
def baidu(api, services):
    """Return the fake Baidu service, with its key saved."""
    save_key(api, "baidu")
    return services["baidu"]


@pytest.fixture
def glm(api, services):
    """Return the fake GLM service, with its key saved and selected for search and fetch."""
    save_key(api, "glm", use_for=list(Kind))
    return services["glm"]


@pytest.fixture
def zai(api, services):
    """Return the fake Z.AI gateway, signed in and selected for search and fetch."""
    save_key(api, "zai", use_for=list(Kind))
    return services["zai"]


@pytest.fixture
def cli():
    """Return a function that runs `searchdeck` in a subprocess and asserts its exit status."""

    def run_command(*arguments, stdin="", status=0, env=None):
        process = subprocess.run(
            [sys.executable, "-m", "searchdeck", *arguments],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            timeout=60,
            check=False,
        )
        assert "Traceback" not in process.stderr
        assert process.returncode == status, process.stderr
        return process

    return run_command


@pytest.fixture
def project(home):
    (directory := home / "project").mkdir()
    return directory


@pytest.fixture
def start_dsh(dsh_home, project):
    with ExitStack() as stack:
        yield lambda env=None, **model: stack.enter_context(
            DshDriver(dsh_home, project, env, **model)
        )


@pytest.fixture
def open_window(api, runner, async_cleanup, qapp, qtbot):
    from tests.support.drivers.gui import GuiDriver

    def create_driver(**options):
        driver = GuiDriver(api, runner.get_loop(), qapp, qtbot, **options)
        async_cleanup.push_async_callback(driver.close_app)
        return driver

    yield create_driver
    # Qt objects must be freed on this thread, not on a fake server's thread.
    gc.collect()
