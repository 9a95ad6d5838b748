"""Runs `public_transport_cases.py` in a network namespace that has only a loopback interface."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

_CONFIGURE_AND_RUN = 'ip link set lo up && ip address add 198.18.0.1/15 dev lo && exec "$@"'


@pytest.mark.skipif(not all(map(shutil.which, ["unshare", "ip"])), reason="needs unshare and ip")
def test_unproxied_downloads_connect_only_to_checked_addresses(pytestconfig):
    in_namespace = ["unshare", "--map-root-user", "--net", "sh", "-c", _CONFIGURE_AND_RUN, "sh"]
    if subprocess.run([*in_namespace, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system does not allow user namespaces")
    cases_path = Path(__file__).with_name("public_transport_cases.py")
    process = subprocess.run(
        [*in_namespace, sys.executable, "-m", "pytest", "-pno:cacheprovider", cases_path],
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
