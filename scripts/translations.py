"""Updates the Chinese catalog from the source, and compiles it."""

import ast
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, mofile, pofile

from searchdeck.cli.app import run_root_command
from searchdeck.cli.help import iter_help_texts

ROOT = Path(__file__).resolve().parent.parent
CATALOG_PATH = ROOT / "resources/searchdeck_resources/locale/zh_CN/LC_MESSAGES/searchdeck.po"

# What click itself may say to somebody who uses our commands.
CLICK_MESSAGES = (
    "Usage:",
    "Options",
    "Commands",
    "required",
    "default: {default}",
    "Show this message and exit.",
    "%(prog)s, version %(version)s",
    "Aborted!",
    "Error: {message}",
    "Try '{command} {option}' for help.",
    "Missing command.",
    "Missing argument",
    "Missing option",
    "No such option {name!r}.",
    "No such command {name!r}.",
    "Invalid value: {message}",
    "Invalid value for {param_hint}: {message}",
    "Option {name!r} does not take a value.",
    "{value} is not in the range {range}.",
    "{value!r} is not a valid {number_type}.",
    ("Option {name!r} requires an argument.", "Option {name!r} requires {nargs} arguments."),
    ("Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})"),
    ("Did you mean {possibility}?", "(Did you mean one of: {possibilities}?)"),
    ("{value!r} is not {choice}.", "{value!r} is not one of {choices}."),
)


def build_updated_catalog() -> Catalog:
    """Return the catalog with only the source's messages.

    A new message has an empty translation.
    """
    with CATALOG_PATH.open("rb") as stream:
        existing_catalog = pofile.read_po(stream)
    in_source = Catalog(creation_date=existing_catalog.creation_date)
    for message in _iter_source_messages():
        in_source.add(message)
    existing_catalog.update(in_source, no_fuzzy_matching=True)
    return existing_catalog


def _iter_source_messages() -> Iterator[str | tuple[str, str]]:
    yield from CLICK_MESSAGES
    yield from (english for _holder, _attribute, english in iter_help_texts(run_root_command))
    # Babel's own extractor misses calls inside f-strings and inside other calls of `_`.
    for path in sorted((*ROOT.glob("core/**/*.py"), *ROOT.glob("gui/**/*.py"))):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Call(ast.Name("_" | "N_"), [ast.Constant(str(text))]):
                    yield text
                case ast.Call(
                    ast.Name("ngettext"), [ast.Constant(str(one)), ast.Constant(str(many)), _]
                ):
                    yield one, many


if __name__ == "__main__":
    catalog = build_updated_catalog()
    with CATALOG_PATH.open("wb") as text, CATALOG_PATH.with_suffix(".mo").open("wb") as compiled:
        pofile.write_po(text, catalog, width=100, ignore_obsolete=True, sort_output=True)
        mofile.write_mo(compiled, catalog)
