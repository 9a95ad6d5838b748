"""A Debian chroot with one user, a package's dependencies and no Python. It requires root."""

import os
import re
import shlex
import subprocess
from hashlib import sha256
from pathlib import Path
from unittest import mock

from deepseek_harness_runtime import resolve_bundled_launch_args

from tests.support.programs import ORIGINAL_ENVIRONMENT
from tooling import ensure_cached, require_programs, run_command

# D-Bus runs outside the chroot and accepts only users that exist on the host. This ID is `nobody`.
USER_ID = 65534
# /tmp holds the X and D-Bus sockets and the user's home directory.
_CHROOT_SCRIPT = """#!/bin/sh
[ "$INSIDE" ] || INSIDE=1 exec unshare --mount "$0" "$@"
set -e
for folder in /dev /proc; do mount --rbind $folder {root}$folder; done
mount --bind /tmp {root}/tmp
mount --bind {dsh} {root}/mnt
exec chroot --userspec={id}:{id} {root} env {variables} {command} "$@"
"""


class DebianChroot:
    """Runs commands in a minimal Debian chroot, as root or as an ordinary user."""

    def __init__(self, directory, package):
        """`directory` must be under /tmp and accessible to all users."""
        self.root, self.home = directory / "root", directory / "张 三"
        run_command("cp", "--archive", _get_base_system(package), self.root)
        dsh = Path(resolve_bundled_launch_args()[0])
        user_variables = f"--unset=SEARCHDECK_HOME HOME={shlex.quote(str(self.home))}"
        self.as_root = self._write_chroot_script(directory / "as-root", 0, dsh, "HOME=/root")
        self.as_user = self._write_chroot_script(
            directory / "as-user", USER_ID, dsh, user_variables
        )
        self.dsh = self._write_chroot_script(
            directory / "dsh", USER_ID, dsh, user_variables, f"/mnt/{dsh.name}"
        )
        account = ("--uid", str(USER_ID), "--home-dir", self.home, "--create-home", "zhang")
        run_command(self.as_root, "useradd", "--non-unique", *account)

    def run(self, *command, stdin=""):
        return subprocess.check_output([self.as_user, *command], input=stdin, encoding="utf-8")

    def _write_chroot_script(self, script, user_id, dsh, variables, command=""):
        variables += " PATH=/usr/sbin:/usr/bin LANG=C.UTF-8"
        mount_paths = {"root": self.root, "dsh": dsh.parent}
        script.write_text(
            _CHROOT_SCRIPT.format(id=user_id, variables=variables, command=command, **mount_paths)
        )
        script.chmod(0o755)
        return str(script)


def _get_base_system(package):
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    dependencies = re.sub(r"\(.*?\)|\s", "", depends)

    def bootstrap_system(directory):
        run_command(
            "mmdebstrap",
            "--quiet",
            "--variant=minbase",
            f"--include={dependencies}",
            "bookworm",
            directory,
        )

    with mock.patch.dict(os.environ, ORIGINAL_ENVIRONMENT, clear=True):
        require_programs({"mmdebstrap": "mmdebstrap", "weston": "weston"})
        return ensure_cached(
            f"debian-{sha256(dependencies.encode()).hexdigest()[:12]}", bootstrap_system
        )
