"""Tests that the modules of the core and the GUI form no import cycle."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_module_imports_have_no_cycle():
    # The graph includes imports inside functions and under TYPE_CHECKING.
    graph = grimp.build_graph("searchdeck", "searchdeck_gui", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "searchdeck_gui.store" in imports["searchdeck_gui.window.main_window"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(f"Import cycle: {' imports '.join(reversed(error.args[1]))}")
