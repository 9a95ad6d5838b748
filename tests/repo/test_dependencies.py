"""Tests for the dependency constraints and the pinned requirements files."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement


def test_httpx_constraint_excludes_version_1_without_async_client():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    requirements = map(Requirement, project["project"]["dependencies"])
    (httpx,) = (requirement for requirement in requirements if requirement.name == "httpx")
    assert list(httpx.specifier.filter(["0.29.0", "1.0.dev6", "1.0"], prereleases=True)) == [
        "0.29.0"
    ]


@pytest.mark.parametrize("name", ["run.txt", "dev.txt"])
def test_every_pin_has_hash_and_no_url(name):
    text = (Path(__file__).parents[2] / "requirements" / name).read_text("utf-8")
    pins = [line for line in text.replace("\\\n", "").splitlines() if not line.startswith("#")]
    assert pins
    for pin in pins:
        assert re.fullmatch(r"[\w.-]+==[^/@]+( +--hash=sha256:[0-9a-f]{64})+", pin)
