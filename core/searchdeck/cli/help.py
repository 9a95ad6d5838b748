"""Translates every command's help, and click's own messages, into Chinese."""

import gettext
import inspect
import os
import re
from collections.abc import Iterable, Iterator
from typing import override

import click

import searchdeck_resources
from searchdeck.i18n import CHINESE, DOMAIN, _
from searchdeck.text import get_display_width, pad_to_width

# A line may end after a word or a Chinese character, but not ahead of closing punctuation.
_UNBREAKABLE = re.compile(r"\s*[“（]*(?:[!-~]+|\S)[，。；：、？！”）]*")
_COLUMN_SPACING = 2


def iter_help_texts(command: click.Command) -> Iterator[tuple[object, str, str]]:
    """Yield the owner, attribute name and English text of each help text under `command`."""
    owners = [
        (command, "help"),
        (command, "epilog"),
        *((child, "help") for child in command.params),
    ]
    for owner, attribute in owners:
        if text := getattr(owner, attribute, None):
            yield owner, attribute, inspect.cleandoc(text)
    for child in _list_subcommands(command):
        yield from iter_help_texts(child)


def translate_help(group: click.Group) -> None:
    # Click uses gettext's global domain, which reads the language only from the environment.
    os.environ["LANGUAGE"] = CHINESE
    gettext.bindtextdomain(DOMAIN, searchdeck_resources.LOCALE_DIRECTORY)
    gettext.textdomain(DOMAIN)
    for owner, attribute, english in iter_help_texts(group):
        setattr(owner, attribute, _(english))
    _configure_layout(group)


def _list_subcommands(command: click.Command) -> Iterable[click.Command]:
    return command.commands.values() if isinstance(command, click.Group) else ()


def _configure_layout(command: click.Command) -> None:
    command.context_class = _WideContext
    command.options_metavar = _("[OPTIONS]")
    # Click would truncate the help at a space, and Chinese has none.
    command.short_help = (command.help or "").partition("\n\n")[0]
    if isinstance(command, click.Group):
        command.subcommand_metavar = _("COMMAND [ARGS]...")
    for child in _list_subcommands(command):
        _configure_layout(child)


def _wrap_text(text: str, width: int) -> list[str]:
    lines = [""]
    for piece in _UNBREAKABLE.findall(text.replace("\n", " ")):
        if lines[-1] and get_display_width(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines


class _WideFormatter(click.HelpFormatter):
    """Lays out help by display width; click's formatter counts each character as one column."""

    @override
    def write_text(self, text: str) -> None:
        for number, paragraph in enumerate(text.split("\n\n")):
            if number:
                self.write("\n")
            self._write_definition("", paragraph)

    @override
    def write_dl(
        self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = _COLUMN_SPACING
    ) -> None:
        listed = list(rows)
        width = max(get_display_width(term) for term, _text in listed) + col_spacing
        for term, text in listed:
            self._write_definition(pad_to_width(term, width), text)

    def _write_definition(self, term: str, text: str) -> None:
        start = " " * self.current_indent + term
        margin = get_display_width(start)
        for line in _wrap_text(text, self.width - margin):
            self.write(f"{start}{line}".rstrip() + "\n")
            start = " " * margin


class _WideContext(click.Context):
    formatter_class = _WideFormatter
