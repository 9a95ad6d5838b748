"""Prepares tables for rendering: data tables become pipe tables, layout tables become blocks."""

from turbohtml import Element

from searchdeck.pages.anchors import ANCHOR_ATTRIBUTE, HEADING_TAGS

_TABLE_PARTS = {"table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th"}
_MAX_TABLE_COUNT = 2_000
_MAX_DATA_CELL_LENGTH = 400
_MAX_PADDED_CELL_COUNT = 50_000
_MAX_SPAN = 100


def normalize_tables(body: Element) -> None:
    """Give each data table in `body` a rectangular grid, and turn the other tables into blocks."""
    remaining_cell_count = _MAX_PADDED_CELL_COUNT
    tables = body.select("table")
    for table in tables[:_MAX_TABLE_COUNT]:
        if _is_layout_table(table):
            _flatten_table(table)
            continue
        # The renderer falls back to HTML for a span, a ragged row or a block in a cell.
        table.strip_tags("pre")
        for block in table.select(", ".join((*HEADING_TAGS, "blockquote", "hr"))):
            block.tag = "div"
        remaining_cell_count -= _pad_rows(table, remaining_cell_count)


def _is_layout_table(table: Element) -> bool:
    if table.attr("role") == "presentation" or table.select_one(f"table, [{ANCHOR_ATTRIBUTE}]"):
        return True
    if any("\n" in block.text for block in table.iter_elements("pre")):
        return True
    if table.select_one("th, thead"):
        return False
    return (
        table.select_one("td + td") is None
        or table.select_one("h1, h2, h3, h4, pre, blockquote, form") is not None
        or any(len(cell.text) > _MAX_DATA_CELL_LENGTH for cell in table.iter_elements("td"))
    )


def _flatten_table(table: Element) -> None:
    parts = [table]
    for part in parts:
        if part.tag not in {"td", "th", "caption"}:
            parts += (node for node in part if type(node) is Element and node.tag in _TABLE_PARTS)
        part.tag = "div"


def _pad_rows(table: Element, max_cell_count: int) -> int:
    """Replace the spans in `table` with empty cells, and give all rows the same length.

    Add about `max_cell_count` cells at most, and return the number that were added.
    """
    added_count = 0
    rows = table.select("tr")
    last_spanned_rows: dict[int, int] = {}
    has_spans = table.select_one("[colspan], [rowspan]") is not None
    for row_index, row in enumerate(rows if has_spans else []):
        column = 0
        for cell in row.select("td, th"):
            if added_count >= max_cell_count:
                return added_count
            while last_spanned_rows.get(column, -1) >= row_index:
                cell.insert_before(Element("td"))
                added_count += 1
                column += 1
            column_span, row_span = _pop_span(cell, "colspan"), _pop_span(cell, "rowspan")
            if column_span > 1:
                cell.insert_after(*(Element(cell.tag) for _index in range(column_span - 1)))
                added_count += column_span - 1
            if row_span > 1:
                columns = range(column, column + column_span)
                last_spanned_rows |= dict.fromkeys(columns, row_index + row_span - 1)
            column += column_span
    widths = [len(row.select("td, th")) for row in rows]
    column_count = max(widths, default=0)
    missing_count = column_count * len(rows) - sum(widths)
    if added_count + missing_count > max_cell_count:
        return added_count
    for row, width in zip(rows, widths, strict=True):
        if width < column_count:
            row.extend(Element("td") for _index in range(column_count - width))
    return added_count + missing_count


def _pop_span(cell: Element, name: str) -> int:
    if (value := cell.attr(name)) is None:
        return 1
    del cell.attrs[name]
    digits = value.strip()[:4]
    return min(max(int(digits), 1), _MAX_SPAN) if digits.isdecimal() else 1
