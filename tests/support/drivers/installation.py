"""A Searchdeck installation in a separate virtual environment, for in-place upgrade tests."""

import io
import os
import shutil
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.programs import require_programs

PROJECT_ROOT = Path(__file__).parents[3]
RELEASE_0_2_0 = "57ea2b3"
_PACKAGES = ("core/searchdeck", "resources/searchdeck_resources")


def extract_release_0_2_0(directory):
    require_programs("git")
    command = ["git", "-C", PROJECT_ROOT, "archive", "--format=zip", RELEASE_0_2_0, *_PACKAGES]
    process = subprocess.run(command, capture_output=True, check=False)
    if process.returncode:
        pytest.skip(f"needs commit {RELEASE_0_2_0}, which this checkout's git history lacks")
    zipfile.ZipFile(io.BytesIO(process.stdout)).extractall(directory)
    return directory


class Installation:
    """A virtual environment whose copy of Searchdeck a test can run and replace."""

    def __init__(self, directory, source=PROJECT_ROOT):
        venv.create(directory, symlinks=os.name != "nt")
        install_paths = sysconfig.get_paths("venv", {"base": directory, "platbase": directory})
        self.python = shutil.which("python", path=install_paths["scripts"])
        self.packages = Path(install_paths["purelib"])
        # A directory listed in a .pth file provides its libraries, but not the checkout that its
        # own .pth files link to.
        (self.packages / "libraries.pth").write_text(sysconfig.get_path("purelib"), "utf-8")
        self.install(source)

    def install(self, source=PROJECT_ROOT):
        for package in _PACKAGES:
            target = self.packages / Path(package).name
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(source / package, target)
        # Copied files keep their mtimes, so cached bytecode stays valid. A real installer changes
        # the mtimes.
        (self.packages / "searchdeck/__init__.py").touch()

    def run(self, *arguments, stdin=""):
        command = [self.python, "-I", "-m", "searchdeck", *arguments]
        process = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", check=False
        )
        assert process.returncode == 0, process.stderr
        return process.stdout
