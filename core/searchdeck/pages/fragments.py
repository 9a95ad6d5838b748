"""Parses the fragment of a URL, and resolves its anchor to a heading or to a range of lines."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.pages.structure import Heading
from searchdeck.results import PageRequest

DIRECTIVE_DELIMITER = ":~:"

_LINE_RANGE = re.compile(r"L(\d{1,9})(?:C\d+)?(?:-L?(\d{1,9})(?:C\d+)?)?")
_PART_NUMBER = re.compile(r"[1-9][0-9]{0,5}")
_DECLARED_NAME = re.compile(r"\b(\w++)[(<]")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")


class Fragment(NamedTuple):
    """A fragment of the form `ANCHOR:~:text=WORDS&part=N`, in which everything is optional."""

    prefix: str
    """The undecoded text before the directives: an anchor or a client-side route."""
    search_text: str
    part_number: int | None

    @property
    def is_route(self) -> bool:
        return self.prefix.startswith(("/", "!"))

    @property
    def anchor(self) -> str:
        return "" if self.is_route else unquote(self.prefix)

    def get_part_number(self, request: PageRequest) -> int:
        """Return the requested part. An argument in `request` overrides the fragment."""
        return request.part_number or self.part_number or 1


def parse_fragment(url: str) -> Fragment:
    """Return the fragment of `url`. Raise `InvalidInput` if its part number is invalid."""
    prefix, _delimiter, directives = url.strip().partition("#")[2].partition(DIRECTIVE_DELIMITER)
    if prefix.startswith("part="):
        prefix, directives = "", f"{prefix}&{directives}"
    phrases: list[str] = []
    part_number = None
    for directive in directives.split("&"):
        name, _separator, value = directive.partition("=")
        if name == "text":
            # The syntax is [prefix-,]start[,end][,-suffix].
            phrases += (unquote(phrase.strip("-")) for phrase in value.split(","))
        elif name == "part" and _PART_NUMBER.fullmatch(value):
            part_number = int(value)
        elif name == "part":
            raise InvalidInput(
                _("part must be a positive integer."), _("Omit it to use the default.")
            )
    return Fragment(prefix, " ".join(phrases).strip(), part_number)


def parse_line_range(anchor: str) -> tuple[int, int] | None:
    """Return the first and last line number of an `anchor` such as `L10-L40`, or None."""
    if not (match := _LINE_RANGE.fullmatch(anchor)):
        return None
    first, last = sorted((int(match[1]), int(match[2] or match[1])))
    return max(first, 1), max(last, 1)


def find_heading(headings: Sequence[Heading], anchor: str) -> Heading | None:
    """Return the heading that `anchor` identifies, or None.

    Exact anchors take precedence. Site generators differ in how their slugs treat case and
    punctuation, so the later comparisons ignore both.
    """
    name = anchor.removeprefix("user-content-")
    key = _normalize_anchor(name)
    comparisons: list[tuple[str, Callable[[Heading], Iterable[str]]]] = [
        (anchor, lambda heading: map(unquote, heading.explicit_anchors)),
        (name, lambda heading: (*heading.explicit_anchors, heading.slug)),
        (key, _list_normalized_anchors),
        # A PDF's fragment can have more parameters: page=3&zoom=100.
        (name.partition("&")[0], lambda heading: heading.explicit_anchors),
        # Sphinx omits a section's number, and identifies a function without its parameters.
        (key, lambda heading: [_normalize_anchor(heading.title).lstrip("0123456789")]),
        (key, lambda heading: [_normalize_anchor(heading.title.partition("(")[0])]),
        # Node's older anchors begin with the module's name: fs_fs_readfile_path.
        (_normalize_anchor(name.partition("_")[2]), _list_normalized_anchors),
    ]
    for expected, list_candidates in comparisons:
        for heading in headings if expected else ():
            if expected in list_candidates(heading):
                return heading
    # Sphinx and rustdoc qualify a member's name: io.Path.open, method.open.
    _qualifier, dot, member_name = name.rpartition(".")
    members = [heading for heading in headings if _get_declared_name(heading) == member_name]
    return members[0] if dot and member_name and len(members) == 1 else None


def _get_declared_name(heading: Heading) -> str:
    """Return the name of the function whose signature is the title of `heading`, or ""."""
    match = _DECLARED_NAME.search(heading.title)
    return match[1] if match else ""


def _list_normalized_anchors(heading: Heading) -> Iterable[str]:
    return map(_normalize_anchor, (*heading.explicit_anchors, heading.slug))


def _normalize_anchor(anchor: str) -> str:
    return _NON_ALPHANUMERIC.sub("", anchor.casefold())
