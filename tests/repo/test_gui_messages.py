"""Tests that GUI messages refer to buttons, never to commands or setting names."""

import ast
import re

from scripts.translations import ROOT

# Only a terminal or an agent displays the messages of these packages.
NON_GUI_PACKAGES = {"cli", "worker", "mcp", "startup"}


def iter_gui_messages():
    for path in (*ROOT.glob("core/**/*.py"), *ROOT.glob("gui/**/*.py")):
        if NON_GUI_PACKAGES.isdisjoint(path.relative_to(ROOT).parts):
            for node in ast.walk(ast.parse(path.read_bytes())):
                match node:
                    case ast.Call(ast.Name("_" | "N_" | "ngettext"), [ast.Constant(text), *_]):
                        yield text


def test_gui_messages_name_no_command_or_setting(api):
    dotted = [name for name in api.settings.schema.fields if "." in name]
    options = {name.rpartition(".")[2] for name in dotted}
    forbidden = re.compile(
        "|".join(
            [
                r"\bsearchdeck [a-z-]",
                *map(re.escape, dotted),
                *(rf"\b{option}\b" for option in options if "_" in option),
                *(rf"” \({option}\)" for option in options),
            ]
        )
    )
    texts = list(iter_gui_messages())
    assert len(texts) > 300
    assert [text for text in texts if forbidden.search(text)] == []


def test_cli_error_names_the_command(cli):
    stderr = cli("search", "tides", "--provider", "zai", status=1).stderr
    assert "In a terminal: searchdeck login" in stderr
