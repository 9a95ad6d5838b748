"""Tests for content types, text encodings and PDF in `convert_document`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchdeck.pages.conversion import convert_document
from searchdeck.pages.document import MAX_PDF_PAGES, ConversionCause, ConversionError
from tests.support.factories.pdf import make_pdf

URL = "https://docs.example/tides"
CHINESE_TEXT = "潮汐是海水在月球和太阳引力作用下产生的周期性涨落现象，每天出现两次。"


@pytest.mark.parametrize(
    "content_type",
    ["text/markdown", "Text/Plain; charset=unknown", "application/ld+json", "application/xml", ""],
)
def test_text_is_passed_through(content_type):
    text = '\n# Tides\n\n  {"a": "<b>é</b>"}\n'
    page = convert_document(text.encode(), content_type, URL)
    assert page._asdict() == {
        "title": "",
        "markdown": text,
        "truncated": False,
        "is_converted": False,
    }


def test_text_loses_its_byte_order_mark_and_control_characters():
    content = "\ufeffone\r\n\x1btwo".encode()
    assert convert_document(content, "text/plain; charset=utf-8", URL).markdown == "one\ntwo"


@pytest.mark.parametrize(
    ("prefix", "content_type", "encoding"),
    [
        ("", "text/html; charset=gb2312", "gbk"),
        ("<meta charset=gbk>", "text/html", "gbk"),
        ("", "text/html", "gbk"),
        ("", "text/html; charset=unknown", "gbk"),
        ("<!DOCTYPE html>", "", "utf-8"),
        ("", "text/html", "utf-16"),
        ("", "text/plain", "gbk"),
        ("", 'text/plain; charset="GBK"', "gbk"),
        ("", "text/plain", "utf-16"),
    ],
)
def test_declared_or_detected_encoding_is_decoded(prefix, content_type, encoding):
    content = (prefix + CHINESE_TEXT).encode(encoding)
    assert convert_document(content, content_type, URL).markdown == CHINESE_TEXT


@pytest.mark.parametrize("content_type", ["application/pdf", "application/octet-stream", ""])
def test_pdf_has_a_heading_for_each_page(content_type):
    page = convert_document(make_pdf(["High tide", "", "# Low tide"], "Tides"), content_type, URL)
    assert (page.title, page.truncated) == ("Tides", False)
    assert page.markdown.split("\n\n") == [
        *("## Page 1 {#page=1}", "High tide", "## Page 2 {#page=2}"),
        *("## Page 3 {#page=3}", "\\# Low tide"),
    ]


def test_pdf_page_heading_names_its_bookmarks():
    bookmarks = [("Spring\\ntides", 0), ("Neap {#x}", 0), ("", 1), ("Tables", 2), ("Missing", 99)]
    content = make_pdf(["One", "Two", "Three"], bookmarks=bookmarks)
    assert convert_document(content, "application/pdf", URL).markdown.split("\n\n")[::2] == [
        "## Page 1: Spring tides; Neap { #x} {#page=1}",
        "## Page 2 {#page=2}",
        "## Page 3: Tables {#page=3}",
    ]


def test_pdf_over_the_page_limit_states_the_limit():
    page = convert_document(make_pdf(["Tide"] * (MAX_PDF_PAGES + 1)), "application/pdf", URL)
    assert page.truncated
    assert page.markdown.count("## Page") == MAX_PDF_PAGES
    assert page.markdown.endswith(f"{MAX_PDF_PAGES} of {MAX_PDF_PAGES + 1} pages were read.]")


@pytest.mark.parametrize(
    ("content", "content_type", "cause"),
    [
        (b"\x89PNG", "image/png", ConversionCause.UNSUPPORTED_TYPE),
        (b"PK\3\4", "application/octet-stream", ConversionCause.UNSUPPORTED_TYPE),
        (b"%PDF-1.4 incomplete", "application/pdf", ConversionCause.MALFORMED),
        (b"", "application/pdf", ConversionCause.MALFORMED),
        (make_pdf(["Tide"], is_encrypted=True), "application/pdf", ConversionCause.ENCRYPTED),
        (make_pdf([""]), "application/pdf", ConversionCause.NO_TEXT),
        (b" \n", "text/plain", ConversionCause.NO_TEXT),
    ],
    ids=range(7),
)
def test_unreadable_document_raises_its_cause(content, content_type, cause):
    with pytest.raises(ConversionError) as raised:
        convert_document(content, content_type, URL)
    assert raised.value.cause is cause


@given(
    st.sampled_from([b"<html><p>Tide</p></html>", make_pdf(["Tide"], "Tides")]),
    st.integers(0, 600),
    st.binary(max_size=30),
    st.sampled_from(["", "text/html", "text/plain", "application/pdf"]),
    st.text(max_size=8),
)
def test_corrupt_document_gives_text_or_a_conversion_error(
    content, offset, corruption, media_type, charset
):
    content = content[:offset] + corruption + content[offset + len(corruption) :]
    try:
        text = convert_document(content, f"{media_type}; charset={charset}", URL).markdown
    except ConversionError as error:
        text = str(error)
    assert text.encode()
