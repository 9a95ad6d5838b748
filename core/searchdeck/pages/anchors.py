"""Appends `{#anchor}` to each heading and definition that a URL fragment can address."""

import re
from itertools import islice
from urllib.parse import unquote

from turbohtml import Element, Node, Text

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
ANCHOR_ATTRIBUTE = "data-searchdeck-anchor"
SECTION_ATTRIBUTE = "data-searchdeck-section"
"""Marks a heading with its own id or permalink, which is evidence of main content."""
MAX_ANCHOR_COUNT = 6_000

_VALID_ANCHOR = re.compile(r"[^\s{}]{1,200}")
_PERMALINK_TEXTS = {"", "#", "¶", "§", "◆", "🔗", "\uf0c1", "link", "permalink", "anchor"}
_PREFIXING_TAGS = {"li", "ul", "ol", "blockquote", "a", "code"}
_GENERATED_ID = re.compile(r"(?:index-|id-?)[\d.]+|s-.+|user-content-.+")
_MAX_ANCHORS_PER_HEADING = 3
_MAX_LABEL_LENGTH = 60
_MAX_NEIGHBOR_COUNT = 3


def mark_anchors(body: Element) -> None:
    """Store each heading's anchors in `ANCHOR_ATTRIBUTE`, and remove permalink symbols.

    A `dt` with an anchor, such as a function signature, becomes a heading below the previous one.
    """
    links = body.select('a[href^="#"], a.headerlink')[: 4 * MAX_ANCHOR_COUNT]
    linked_fragments = {unquote((link.attr("href") or "")[1:]) for link in links}
    section_level = 1
    definition_levels: dict[Node | None, int] = {}
    for heading in list(islice(body.iter_elements((*HEADING_TAGS, "dt")), MAX_ANCHOR_COUNT)):
        anchor = " ".join(f"{{#{name}}}" for name in _find_anchors(heading, linked_fragments))
        if heading.tag != "dt":
            section_level = int(heading.tag[1])
        elif anchor and (definition_list := heading.parent):
            outer_list = definition_list.parent and definition_list.parent.parent
            level = min(definition_levels.get(outer_list, section_level) + 1, 6)
            definition_levels[definition_list] = level
            heading.tag = f"h{level}"
        if anchor:
            heading.attrs[ANCHOR_ATTRIBUTE] = anchor
    for link in links:
        if _is_permalink(link):
            link.extract()


def append_anchors(content: Element) -> None:
    """Append its stored anchor to each heading in `content`."""
    visited: set[Node] = set()
    for heading in content.select(f"[{ANCHOR_ATTRIBUTE}]")[:MAX_ANCHOR_COUNT]:
        if _is_blank(heading):
            continue
        heading.append(Text(f" {heading.attr(ANCHOR_ATTRIBUTE)}"))
        heading.strip_tags("code" if heading.attr(SECTION_ATTRIBUTE) is None else "a, code")
        # A heading inside one of these would not start its line.
        for ancestor in heading.ancestors:
            if ancestor in visited:
                break
            visited.add(ancestor)
            if isinstance(ancestor, Element) and ancestor.tag in _PREFIXING_TAGS:
                ancestor.tag = "div"


def _find_anchors(heading: Element, linked_fragments: set[str]) -> list[str]:
    """Return the anchors of `heading`: its permalink or nearest id, then its aliases.

    An alias is an id in `linked_fragments`, or that of an empty label that other pages link to.
    """
    inner_elements = heading.select("a[id], span[id], code[id], a[name], a[href^='#']")[:8]
    predecessors = _list_empty_predecessors(heading)
    wrappers = [] if heading.tag == "dt" else _list_wrappers(heading)
    ids = _list_ids([heading, *inner_elements, *predecessors, *wrappers])
    permalink = ""
    for link in (*inner_elements, heading.next_sibling, heading.previous_sibling, heading.parent):
        if isinstance(link, Element) and (href := link.attr("href") or "").startswith("#"):
            fragment = unquote(href[1:])
            if fragment in ids or link.attr("id") == f"user-content-{fragment}":
                permalink = fragment
                break
    if permalink or heading.attr("id"):
        heading.attrs[SECTION_ATTRIBUTE] = ""
    if not ids and not permalink:
        return []
    labels = _list_ids([*predecessors, *filter(_is_blank, inner_elements)])
    anchors = [
        permalink,
        *(name for name in ids if name in linked_fragments),
        *_list_ids([heading]),
        *(name for name in labels if len(name) <= _MAX_LABEL_LENGTH and not _is_generated(name)),
    ]
    if not any(anchors):
        anchors = [min(ids, key=_is_generated)]
    valid_anchors = dict.fromkeys(filter(_VALID_ANCHOR.fullmatch, anchors))
    return list(valid_anchors)[:_MAX_ANCHORS_PER_HEADING]


def _is_generated(element_id: str) -> bool:
    return _GENERATED_ID.fullmatch(element_id) is not None


def _list_ids(elements: list[Element]) -> list[str]:
    return [name for element in elements if (name := element.attr("id") or element.attr("name"))]


def _is_permalink(link: Element) -> bool:
    text = "".join(islice(link.stripped_strings, 3))
    return text.replace("\u200b", "").lower() in _PERMALINK_TEXTS


def _list_empty_predecessors(heading: Element) -> list[Element]:
    """Return the elements without text, such as `<a name>`, that directly precede `heading`."""
    elements = []
    node = heading.previous_sibling
    for _index in range(2 * _MAX_NEIGHBOR_COUNT):
        if isinstance(node, Element) and node.tag in {"a", "span", "p"} and _is_blank(node):
            elements += [node, *node.select("a")]
        elif node is None or isinstance(node, Element) or not _is_blank(node):
            break
        node = node.previous_sibling
    return elements


def _is_blank(node: Node) -> bool:
    if isinstance(node, Text):
        return not node.data.strip()
    return next(node.stripped_strings, None) is None


def _list_wrappers(heading: Element) -> list[Element]:
    """Return the ancestors whose text starts with `heading`, innermost first."""
    wrappers: list[Element] = []
    element = heading
    while len(wrappers) <= _MAX_NEIGHBOR_COUNT + 1:
        parent = element.parent
        if not isinstance(parent, Element) or parent.tag in {"body", "main"}:
            break
        for index, sibling in enumerate(element.previous_siblings):
            is_link = isinstance(sibling, Element) and sibling.tag in {"a", "span"}
            if index > 4 * _MAX_NEIGHBOR_COUNT or not (is_link or _is_blank(sibling)):
                return wrappers
        wrappers.append(element := parent)
    return wrappers
