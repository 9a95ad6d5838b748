"""Removes everything but the main content from a page.

Text is measured once, bottom-up. Every rule favors recall: an element that contains code, or much
of the page's prose, is kept whatever its name is.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from turbohtml import Element, Text

from searchdeck.pages.anchors import HEADING_TAGS, SECTION_ATTRIBUTE
from searchdeck.pages.boilerplate import Confidence, NameClassifier, select_boilerplate

_PLAIN_NAVIGATION = "nav:not(:has(pre, h1, main, article, p))"
_MAX_REMOVED_SHARES = {Confidence.HIGH: 0.85, Confidence.LOW: 0.4}
_MAX_SEARCH_ROUNDS = 3
_DOMINANT_SHARE = 0.8
_MIN_SENTENCE_SIZE = 40
_MIN_PARAGRAPH_SIZE = 120
_MIN_LIST_LINK_COUNT = 3
_MIN_LINK_TO_PROSE_RATIO = 2
_LIST_TAGS = {"ul", "ol", "dl"}
_CONTAINER_TAGS = {"div", "section", "main", "article", "form", "center", "noscript", "span"}
_ATOMIC_TAGS = {"table", "pre", "code", *HEADING_TAGS}
_LEAF_TAGS = {"a", "code", "pre"}
_INLINE_TAGS = {"span", "b", "strong", "i", "em", "font", "code", "u"}


@dataclass(slots=True, eq=False)
class _Region:
    """An element with totals for its subtree.

    Sizes are in UTF-8 bytes, so that a Chinese character weighs about as much as a short word.
    """

    element: Element
    tag: str
    parent: _Region | None
    children: list[_Region]
    prose_size: int = 0
    link_size: int = 0
    link_count: int = 0
    fragment_link_count: int = 0
    code_count: int = 0
    paragraph_count: int = 0
    landmark_count: int = 0
    section_count: int = 0
    confidence: Confidence | None = None

    def add_totals(self, other: _Region, sign: int = 1) -> None:
        self.prose_size += sign * other.prose_size
        self.paragraph_count += sign * other.paragraph_count
        self.section_count += sign * other.section_count
        self.code_count += sign * other.code_count
        self.landmark_count += sign * other.landmark_count
        if other.link_count:
            self.link_size += sign * other.link_size
            self.link_count += sign * other.link_count
            self.fragment_link_count += sign * other.fragment_link_count


def remove_boilerplate(body: Element) -> None:
    """Remove navigation, link lists and the text around the main content from `body`."""
    body.remove(_PLAIN_NAVIGATION)
    for heading in body.select("h2, h3, h4"):
        if next(heading.stripped_strings, "").startswith("Re: "):
            heading.clear()
    root = _measure_tree(body)
    classify_region = partial(_classify_region, select_boilerplate(body), NameClassifier())
    for confidence in _MAX_REMOVED_SHARES:
        _remove_marked_regions(root, classify_region, confidence)
    # Without a paragraph, the page is an index, and its links are its content.
    if root.paragraph_count or root.code_count:
        _remove_link_lists(root)
        _remove_surroundings(root)


def _measure_tree(body: Element) -> _Region:
    block_wrappers = set(body.select("a:not([href]), :is(a, code):has(pre)"))
    regions = [_Region(body, body.tag, None, [])]
    for region in regions:
        if region.tag in _LEAF_TAGS and region.element not in block_wrappers:
            region.prose_size = len("".join(region.element.stripped_strings).encode())
            continue
        for node in region.element:
            if type(node) is Text:
                region.prose_size += len(node.data.strip().encode())
            elif type(node) is Element and len(node):
                region.children.append(_Region(node, node.tag, region, []))
        regions += region.children
    for region in reversed(regions):
        paragraph_size = region.prose_size
        for child in region.children:
            region.add_totals(child)
            if child.tag in _INLINE_TAGS:
                paragraph_size += child.prose_size
        if paragraph_size >= _MIN_PARAGRAPH_SIZE and not region.paragraph_count:
            region.paragraph_count = 1
        if region.tag == "pre":
            region.code_count = 1
        elif region.tag == "main":
            region.landmark_count += 1
        elif region.tag in HEADING_TAGS:
            region.landmark_count += region.tag == "h1"
            region.section_count += region.element.attr(SECTION_ATTRIBUTE) is not None
        elif region.tag == "a" and (href := region.element.attr("href")) is not None:
            region.link_size += region.prose_size
            region.prose_size = region.paragraph_count = 0
            region.link_count = 1
            region.fragment_link_count = int(href.startswith(("#", "javascript:")))
    return regions[0]


def _remove_regions(regions: list[_Region]) -> None:
    """Detach each of `regions`, none of which contains another, and update the totals."""
    removed = set(regions)
    for parent in {region.parent for region in regions if region.parent}:
        totals = _Region(parent.element, parent.tag, None, [])
        for child in parent.children:
            if child in removed:
                totals.add_totals(child)
                child.element.extract()
        parent.children = [child for child in parent.children if child not in removed]
        ancestor: _Region | None = parent
        while ancestor:
            ancestor.add_totals(totals, -1)
            ancestor = ancestor.parent


def _remove_marked_regions(
    root: _Region, classify_region: Callable[[_Region], Confidence], confidence: Confidence
) -> None:
    """Remove the regions that are boilerplate with at least `confidence`.

    Regions with the same class count together, because each post of a thread is small.
    """
    size_limit = root.prose_size * _MAX_REMOVED_SHARES[confidence]
    landmark_size_limit = root.prose_size * _MAX_REMOVED_SHARES[Confidence.LOW] / 2
    regions = list(root.children)
    removed = []
    for _round in range(_MAX_SEARCH_ROUNDS):
        groups = defaultdict(list)
        for region in regions:
            if region.confidence is None:
                region.confidence = classify_region(region)
            if (
                region.confidence >= confidence
                and not region.code_count
                and region.prose_size
                <= (landmark_size_limit if region.landmark_count else size_limit)
            ):
                groups[_get_signature(region)].append(region)
            elif region.tag not in _ATOMIC_TAGS:
                regions += region.children
        regions = []
        for group in groups.values():
            if sum(region.prose_size for region in group) <= size_limit:
                removed += group
            else:
                regions += (child for region in group for child in region.children)
    _remove_regions(removed)


def _classify_region(
    marked_elements: dict[Element, Confidence], classifier: NameClassifier, region: _Region
) -> Confidence:
    element = region.element
    confidence = marked_elements.get(element, Confidence.NONE)
    if region.tag in _ATOMIC_TAGS:
        return confidence
    if class_names := element.attr("class"):
        confidence = max(confidence, classifier.classify_names(class_names))
    # The id of a section is made from its heading, and may contain any word.
    if not confidence and (element_id := element.attr("id")) and not _starts_with_heading(region):
        return classifier.classify_names(element_id)
    return confidence


def _starts_with_heading(region: _Region) -> bool:
    return region.tag == "section" or any(
        child.tag in HEADING_TAGS for child in region.children[:3]
    )


def _remove_link_lists(root: _Region) -> None:
    """Remove the blocks that consist of links, except those in the flow of the text."""
    link_lists = []
    regions = [root]
    for region in regions:
        is_text_flow = any(_is_text_block(child) for child in region.children)
        for child in region.children:
            if not child.link_count or child.tag in _ATOMIC_TAGS:
                continue
            if not _is_link_list(child):
                regions.append(child)
            elif not is_text_flow or child.fragment_link_count == child.link_count:
                link_lists.append(child)
    _remove_regions(link_lists)


def _is_text_block(region: _Region) -> bool:
    if region.tag in HEADING_TAGS:
        return region.section_count > 0
    return region.tag == "pre" or (region.tag == "p" and region.prose_size >= _MIN_SENTENCE_SIZE)


def _is_link_list(region: _Region) -> bool:
    return (
        (region.tag in _LIST_TAGS or region.tag in _CONTAINER_TAGS)
        and region.link_count >= _MIN_LIST_LINK_COUNT
        and region.link_size > _MIN_LINK_TO_PROSE_RATIO * region.prose_size
        and not (region.code_count or region.paragraph_count)
        and not (region.landmark_count or region.section_count)
    )


def _remove_surroundings(root: _Region) -> None:
    """Descend while one child has most of the prose, and remove that child's minor siblings."""
    minimum_size = root.prose_size * _DOMINANT_SHARE
    surroundings = []
    region = root
    while region.children:
        dominant = max(region.children, key=lambda child: child.prose_size)
        if dominant.tag not in _CONTAINER_TAGS or dominant.prose_size < minimum_size:
            break
        if any(_is_text_block(child) for child in region.children):
            break
        signature = _get_signature(dominant)
        precedes_dominant = True
        for sibling in region.children:
            if sibling is dominant:
                precedes_dominant = False
            elif not (
                sibling.code_count
                or sibling.section_count
                or (precedes_dominant and (sibling.paragraph_count or sibling.landmark_count))
                or (_get_signature(sibling) == signature != ("div", None))
            ):
                surroundings.append(sibling)
        region = dominant
    _remove_regions(surroundings)


def _get_signature(region: _Region) -> tuple[str, str | None]:
    return region.tag, region.element.attr("class")
