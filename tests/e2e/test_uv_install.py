"""Tests clean installations outside the checkout.

They download packages, so they are long tests.
"""

import os
import subprocess

import pytest

from environment import ROOT, ensure_uv
from tests.support.drivers.desktop import Desktop
from tests.support.programs import ORIGINAL_ENVIRONMENT, long_test, run_in_background
from tests.support.waiting import wait_for

pytestmark = long_test


def run_uv(*arguments, **variables):
    subprocess.run(
        [ensure_uv(), "--quiet", *arguments], env=ORIGINAL_ENVIRONMENT | variables, check=True
    )


@pytest.mark.parametrize(("source", "python"), [("wheel", "3.14"), ("git", "3.15")])
def test_uv_installation_opens_connects_searches_and_upgrades(
    source, python, home, tmp_path, tavily, api, start_dsh
):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        # uv builds the sdist, and then builds the wheel from the sdist.
        run_uv("build", "--out-dir", tmp_path / "dist", ROOT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    tool_directories = {
        "UV_TOOL_DIR": str(home / "我的 tools"),
        "UV_TOOL_BIN_DIR": str(home / "bin"),
    }
    run_uv("tool", "install", "--python", python, package, **tool_directories)
    searchdeck = str(home / "bin/searchdeck")

    with Desktop(tmp_path) as desktop:
        desktop.start_display()
        with run_in_background(searchdeck, cwd=home, env=os.environ | {"LANGUAGE": "zh"}):
            wait_for(desktop.find_window)
    assert "已连接" in subprocess.check_output(
        [searchdeck, "connect"], env=os.environ | {"LANGUAGE": "zh"}, text=True
    )
    assert "我的 tools" in (home / ".dsh/searchdeck/worker.json").read_text()
    assert "tavily.example" in start_dsh().search("tides").text

    run_uv("tool", "install", "--reinstall", "--python", python, package, **tool_directories)
    assert "tavily.example" in start_dsh().search("after the upgrade").text
    assert api.usage.get_totals("tavily").calls_this_month == 2
    run_uv("tool", "uninstall", "searchdeck", **tool_directories)
    assert "built-in.example" in start_dsh().search("after uninstalling").text
