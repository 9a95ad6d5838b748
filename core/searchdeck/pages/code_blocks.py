"""Rewrites highlighted code as plain `pre` elements, so that it is rendered verbatim."""

import re
from itertools import islice

from turbohtml import Element, Text

_UNMARKED_CODE_BLOCKS = (
    "div.fragment:has(> .line), div.cm-content, xmp, listing,"
    " :is(div, figure, td, section) > code:only-of-type"
)
_LINE_NUMBERS = (
    ".lineno, .linenos, .linenodiv, .line-numbers-rows, .line-number, .linenumber, .lnt, .ln,"
    " .gutter, .rouge-gutter, .hljs-ln-numbers, .pre-numbering, pre.line-numbers:not(:has(code))"
)
_MAX_BLOCK_COUNT = 10_000
_LINE_NUMBER_TEXT = re.compile(r"[\d\s.:|]*")
_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush:\s*|sourceCode\s+)([\w+#-]{1,20})"
)
_LANGUAGE_NAME = re.compile(r"[\w+#-]{1,20}", re.ASCII)
_UNSPECIFIED_LANGUAGES = {"default", "none", "text", "plain", "plaintext", "undefined", "auto"}


def normalize_code_blocks(body: Element) -> None:
    """Replace each code block in `body` with a `pre` that has only its text and its language."""
    for element in body.select(_UNMARKED_CODE_BLOCKS):
        if element.tag != "code" or _is_multiline_code(element):
            element.tag = "pre"
    blocks = body.select("pre:not(pre pre)")
    for element in body.select(_LINE_NUMBERS) if blocks else []:
        if _LINE_NUMBER_TEXT.fullmatch(element.text):
            element.extract()
    for block in blocks[:_MAX_BLOCK_COUNT]:
        language = _find_language(block)
        text = _extract_code(block)
        block.clear()
        block.attrs.clear()
        if text:
            block.append(Element("code", {"class": f"language-{language}"}, [Text(text)]))


def _is_multiline_code(code: Element) -> bool:
    parent = code.parent
    if parent is None or len(parent) > 3 or code.text.strip() != parent.text.strip():
        return False
    return "\n" in code.text.strip() or code.select_one("br, div") is not None


def _find_language(block: Element) -> str:
    for element in (block.find("code"), block, *islice(block.ancestors, 2)):
        if not isinstance(element, Element):
            continue
        match = _LANGUAGE_CLASS.search(element.attr("class") or "")
        language = (
            element.attr("data-language") or element.attr("data-lang") or (match and match[1])
        )
        if language and _LANGUAGE_NAME.fullmatch(language):
            return "" if language.lower() in _UNSPECIFIED_LANGUAGES else language.lower()
    return ""


def _extract_code(block: Element) -> str:
    """Return the text of `block`, with a newline for each `br` and each line element."""
    for line_break in block.select("br"):
        line_break.replace_with(Text("\n"))
    for line in block.select("div, p, li, tr, code + code, .line, .code-line, .token-line"):
        if line.tag == "code":
            line.insert_before(Text("\n"))
            continue
        following = line.next_sibling
        if isinstance(following, Text) and following.data.startswith("\n"):
            continue
        if not line.text.endswith("\n"):
            line.append(Text("\n"))
    return block.text.replace("\xa0", " ").lstrip("\n").rstrip()
