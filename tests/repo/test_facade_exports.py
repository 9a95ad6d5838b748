"""Tests that `searchdeck.api` exports exactly the names that the front ends import."""

import ast
from pathlib import Path

import searchdeck.api

ROOT = Path(__file__).parents[2]
FRONT_ENDS = ("core/searchdeck/cli", "core/searchdeck/mcp", "core/searchdeck/worker", "gui")
TYPE_ONLY_EXPORTS = {"Diagnosis", "Finding", "Reachability", "RestorePlan", "SignInSession"}


def test_facade_exports_match_front_end_imports():
    imported_names = {
        alias.name
        for directory in FRONT_ENDS
        for path in (ROOT / directory).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module == "searchdeck.api"
        for alias in node.names
    }
    assert imported_names == {*searchdeck.api.__all__, *TYPE_ONLY_EXPORTS}
