"""Tests for what test modules may import."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def get_imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_module_imports_a_test_module():
    paths = list((ROOT / "tests").rglob("*.py"))
    test_module_names = {path.stem for path in paths if path.stem.startswith("test_")}
    violations = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in paths
        for name in get_imported_names(path)
        if test_module_names.intersection(name.split("."))
    ]
    assert violations == []


def test_collecting_core_tests_does_not_import_qt():
    script = """
import sys, pytest
assert pytest.main(["--collect-only", "-qq", "-p", "no:cacheprovider", "tests/core"]) == 0
assert "PySide6" not in sys.modules, "PySide6 was imported"
"""
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr + process.stdout
