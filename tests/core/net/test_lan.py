"""Tests for reaching a server on the local network while a proxy is configured."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import require_programs

UNSHARE_COMMAND = ["unshare", "--map-root-user", "--net"]


def run_lan_scenario(no_proxy):
    require_programs("unshare", "ip")
    if subprocess.run([*UNSHARE_COMMAND, "ip", "link", "set", "lo", "up"], check=False).returncode:
        pytest.skip("this system lets no user make a network namespace")
    command = [*UNSHARE_COMMAND, sys.executable, "-m", "tests.core.net.lan_scenario", no_proxy]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[3], timeout=90))


@pytest.mark.parametrize("no_proxy", ["localhost,192.168.0.0/16", "192.168.*"])
def test_lan_host_in_no_proxy_is_reached_directly(no_proxy):
    result = run_lan_scenario(no_proxy)
    assert result["status"] == 0, result["stderr"]
    assert result["direct"] == 1
    assert result["proxied"] == 0


def test_error_names_proxy_when_lan_host_is_not_in_no_proxy():
    result = run_lan_scenario("")
    assert f"through the proxy {result['proxy']}: HTTP 502" in result["stderr"]
    assert "server error" not in result["stderr"]
