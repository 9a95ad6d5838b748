"""Classifies elements as boilerplate by their tag, role and class names."""

import re
from enum import IntEnum
from itertools import pairwise

from turbohtml import Element


class Confidence(IntEnum):
    """The strength of the evidence that an element is boilerplate."""

    NONE = 0
    LOW = 1
    HIGH = 2


_SELECTORS = {
    Confidence.LOW: (
        "aside:not(.quote, .footnote, .admonition, .note, [role=note]), noscript, form label,"
        " header:not(article *, main *, section *), [role=complementary], [role=tooltip],"
        " [aria-hidden=true]:not([role=tabpanel]),"
        " [hidden]:not([role=tabpanel], [hidden=until-found]),"
        " [style*='display:none']:not([role=tabpanel]),"
        " [style*='display: none']:not([role=tabpanel]),"
        " .hidden:not([class*=':block'], [class*=':flex'], [class*=':grid'], [role=tabpanel]),"
        " .d-none:not([class*=-block], [class*=-flex], [class*=-inline]), .side,"
        " .sr-only, .visually-hidden, .screen-reader-text, .noprint, .mw-editsection,"
        " div.signature:not(:has(code)), dd[class^=profile-]"
    ),
    Confidence.HIGH: (
        "nav, footer, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=dialog],"
        " [role=alertdialog], [role=search], [role=menu], [role=toolbar]"
    ),
}
_HIGH_CONFIDENCE_WORDS = """
    footer cookie cookies consent gdpr modal popup newsletter recommend recommended recommendation
    recommendations related breadcrumb breadcrumbs navbar copyright
"""
_LOW_CONFIDENCE_WORDS = """
    nav navigation menu submenu dropdown crumb crumbs sidebar sidenav rightbar foot toolbar topbar
    masthead pagination pager skip popover overlay banner dialog tooltip hide displaynone
    subscribe signup login feedback disclaimer qrcode ad ads advert advertisement promo sponsor cta
    share sharing social similar trending popular hot rank
    reaction reactions flair avatar userextras usertitle userstats userbanner
    replyform commentform quickreply actionbar actions button buttons btn controls
"""
_WORD_CONFIDENCES = dict.fromkeys(_LOW_CONFIDENCE_WORDS.split(), Confidence.LOW) | dict.fromkeys(
    _HIGH_CONFIDENCE_WORDS.split(), Confidence.HIGH
)
# These names describe a state, a topic or a style of the element, not its purpose.
_MODIFIER_NAME = re.compile(r"(?<![^-_ ])(?:has|with|without|no|is|tag|category)[-_]|[:\[(]")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MAX_NAMES_LENGTH = 120
_MAX_CLASSIFIED_COUNT = 5_000


def select_boilerplate(body: Element) -> dict[Element, Confidence]:
    """Return the elements in `body` whose tag or attributes mark them as boilerplate."""
    return {
        element: confidence
        for confidence, selector in _SELECTORS.items()
        for element in body.select(selector)
    }


class NameClassifier:
    """Classifies the class and id attributes of one page, up to a limit that bounds the time."""

    def __init__(self) -> None:
        self._cache: dict[str, Confidence] = {}

    def classify_names(self, names: str) -> Confidence:
        """Return the confidence that `names`, the value of an attribute, denotes boilerplate."""
        confidence = self._cache.get(names)
        if confidence is None:
            if len(self._cache) >= _MAX_CLASSIFIED_COUNT:
                return Confidence.NONE
            confidence = self._cache[names] = _classify_names(names[:_MAX_NAMES_LENGTH])
        return confidence


def _classify_names(names: str) -> Confidence:
    if _MODIFIER_NAME.search(names):
        names = " ".join(name for name in names.split() if not _MODIFIER_NAME.search(name))
    words = " ".join(_NAME_WORD.findall(names)).lower().split()
    # Joining adjacent words makes "side-bar" and "sideBar" match "sidebar".
    matches = _WORD_CONFIDENCES.keys() & {*words, *map("".join, pairwise(words))}
    return max(map(_WORD_CONFIDENCES.__getitem__, matches)) if matches else Confidence.NONE
