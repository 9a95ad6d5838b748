"""Builds each package and tests it as far as this machine allows.

These tests require root on Debian.
"""

import json
import os
import plistlib
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import trustme

from environment import ROOT
from searchdeck import __version__
from tests.support.drivers.debian import DebianChroot
from tests.support.drivers.desktop import Desktop
from tests.support.drivers.dsh import DshDriver
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.programs import ORIGINAL_ENVIRONMENT, long_test, run_in_background
from tests.support.waiting import wait_for

pytestmark = [long_test, pytest.mark.skipif(sys.platform != "linux", reason="they build on Linux")]


def build_package(system):
    command = [sys.executable, ROOT / "scripts/package.py", system]
    package = Path(
        subprocess.check_output(command, env=ORIGINAL_ENVIRONMENT, text=True).splitlines()[-1]
    )
    assert re.search(rf"{__version__}.*(amd64|arm64)", package.name)
    return package


def run_pytest_under_wine(*arguments, **variables):
    command = [sys.executable, "scripts/wine.py", "-m", "pytest", "-p", "no:cacheprovider"]
    environment = {
        name: value
        for name, value in ORIGINAL_ENVIRONMENT.items()
        if not name.startswith("SEARCHDECK_")
    }
    subprocess.run([*command, *arguments], cwd=ROOT, env=environment | variables, check=True)


def assert_licenses_present(directory):
    assert "LESSER GENERAL PUBLIC LICENSE" in (directory / "Qt/LGPL-3.txt").read_text()
    assert {"python", "openssl", "Searchdeck.txt"} <= {path.name for path in directory.iterdir()}
    assert list(directory.glob("pypdfium2/**/pdfium.txt"))
    assert (directory / "turbohtml/LICENSE").is_file()
    assert list(directory.glob("pynacl/**/LICENSE.libsodium.txt"))


def test_windows_installer_passes_under_wine():
    run_pytest_under_wine(
        "tests/windows/test_setup.py", SEARCHDECK_SETUP=f"Z:{build_package('windows')}"
    )


def test_suite_passes_under_wine():
    run_pytest_under_wine("-n", "2")


def test_macos_bundle_is_complete_and_validly_signed(tmp_path):
    from packages.macos import iter_bundle_errors

    subprocess.run(["tar", "-xf", build_package("macos"), "-C", tmp_path], check=True)
    app = tmp_path / "Searchdeck.app"
    description = plistlib.loads((app / "Contents/Info.plist").read_bytes())
    assert os.access(app / "Contents/MacOS" / description["CFBundleExecutable"], os.X_OK)
    assert_licenses_present(app / "Contents/Resources/licenses")
    assert list(iter_bundle_errors(app)) == []

    python = app / "Contents/MacOS/python3"
    content = bytearray(python.read_bytes())
    content[100_000] ^= 1
    python.write_bytes(content)
    next(app.rglob("QtSvg")).unlink()
    errors = "\n".join(iter_bundle_errors(app))
    assert "python3 has no valid signature" in errors
    assert "libqsvg.dylib needs @rpath/QtSvg" in errors


@pytest.fixture
def debian():
    """Yield a chroot with the package installed. Its `install` attribute reinstalls the package."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (directory := Path(name)).chmod(0o755)
        package = shutil.copy(build_package("linux"), directory)
        system = DebianChroot(directory, package)
        assert list(system.root.glob("usr/bin/python*")) == []
        system.install = lambda: subprocess.run([system.as_root, "dpkg", "-i", package], check=True)
        system.install()
        yield system


@pytest.fixture
def tavily(debian):
    """Yield a fake Tavily whose certificate only the chroot's trust store accepts."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(debian.root / "usr/local/share/ca-certificates/office.crt")
    subprocess.run([debian.as_root, "update-ca-certificates"], check=True)
    with FakeTavily(tls) as service:
        yield service


def test_deb_installs_upgrades_and_uninstalls_without_system_python(
    debian, tavily, tmp_path, monkeypatch
):
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)
    assert_licenses_present(debian.root / "opt/searchdeck/licenses")
    entry = debian.root / "usr/share/applications/searchdeck.desktop"
    assert subprocess.check_output(["desktop-file-validate", entry]) == b""
    menu_command = (debian.as_user, re.search("(?m)^Exec=(.*)", entry.read_text())[1])
    with Desktop(tmp_path) as desktop:
        desktop.start_display()
        desktop.start_tray()
        with run_in_background(*menu_command, stderr=None):
            wait_for(desktop.find_window)
            wait_for(desktop.get_tray_tooltip)
    assert_window_opens_on_wayland(menu_command, debian.home)

    home, original = debian.home / ".dsh", "# mine\n[]\n"
    debian.run("mkdir", home)
    debian.run("tee", patch := home / "cordis.patch.yml", stdin=original)
    debian.run("searchdeck", "config", "set", "providers.tavily.base_url", tavily.url)
    debian.run("searchdeck", "key", "set", "tavily", stdin=tavily.key)
    debian.run("searchdeck", "use", "tavily")
    debian.run("searchdeck", "connect")

    def search_in_a_new_dsh(query):
        with DshDriver(home, debian.home, dsh_bin=debian.dsh) as dsh:
            return dsh.search(query).text

    with DshDriver(home, debian.home, dsh_bin=debian.dsh) as dsh:
        assert "tavily.example" in dsh.search("潮汐").text
        debian.install()
        assert "tavily.example" in dsh.search("while it was upgraded").text
    assert "tavily.example" in search_in_a_new_dsh("after the upgrade")

    debian.run("cp", "-r", "/opt/searchdeck", moved := debian.home / "我的 应用")
    subprocess.run([debian.as_root, "dpkg", "--purge", "searchdeck"], check=True)
    assert not (debian.root / "opt/searchdeck").exists()
    assert patch.read_text() == original
    assert "built-in.example" in search_in_a_new_dsh("after uninstalling")

    debian.run(moved / "searchdeck", "connect")
    assert "tavily.example" in search_in_a_new_dsh("from the moved folder")
    usage = json.loads(debian.run(moved / "searchdeck", "usage", "--json"))
    assert usage["providers"]["tavily"]["calls_this_month"] == 4


def assert_window_opens_on_wayland(command, directory):
    """Assert that the client's Wayland protocol log shows a titled window with an
    attached buffer.
    """
    socket, log = directory / "wayland", directory / "wayland.log"
    variables = os.environ | {"XDG_RUNTIME_DIR": str(directory), "QT_QPA_PLATFORM": ""}
    with run_in_background(
        "weston", "--backend=headless-backend.so", "--socket=wayland", env=variables
    ):
        wait_for(socket.exists)
        socket.chmod(0o777)
        variables |= {"WAYLAND_DISPLAY": str(socket), "WAYLAND_DEBUG": "client"}
        with log.open("w") as stream, run_in_background(*command, env=variables, stderr=stream):
            window_pattern = re.compile(
                r'set_title\("Searchdeck"\).*\.attach\(wl_buffer', re.DOTALL
            )
            wait_for(lambda: window_pattern.search(log.read_text()))
