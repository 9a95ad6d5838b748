"""Chooses and formats the headings of an outline that fits an output limit."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from searchdeck.i18n import _
from searchdeck.pages.structure import Heading
from searchdeck.results import OutputLimit

_MAX_TITLE_LENGTH = 80
_MIN_USEFUL_HEADING_COUNT = 12
_FIRST_LINE_ALLOWANCE = " " * 80 + "\n"

type LabelFormatter = Callable[[Heading], str]


def select_top_headings(
    headings: Sequence[Heading], limit: OutputLimit, format_label: LabelFormatter
) -> list[Heading]:
    """Return as many whole levels of `headings` as fit `limit`, in page order.

    If that gives few headings, evenly spaced ones of the next level are added.
    """
    selected: list[Heading] = []
    get_level = attrgetter("level")
    for _level, group in groupby(sorted(headings, key=get_level), get_level):
        level_headings = list(group)
        step = len(level_headings) // limit.size + 1
        while not _fits_limit([*selected, *level_headings[::step]], limit, format_label):
            if len(selected) >= _MIN_USEFUL_HEADING_COUNT or step > len(level_headings):
                return sorted(selected)
            step += step // 4 + 1
        selected += level_headings[::step]
        if step > 1:
            break
    return sorted(selected)


def select_first_headings(
    headings: Iterable[Heading], limit: OutputLimit, format_label: LabelFormatter
) -> list[Heading]:
    """Return the longest prefix of `headings` that fits `limit`, in page order."""
    selected: list[Heading] = []
    for heading in headings:
        if not _fits_limit([*selected, heading], limit, format_label):
            break
        selected.append(heading)
    return sorted(selected)


def format_outline(
    headings: Sequence[Heading], total_count: int, format_label: LabelFormatter
) -> str:
    """Format `headings`, out of `total_count`, as a list. `format_label` gives each location."""
    if not headings:
        return ""
    first_line = _("Outline:")
    if len(headings) < total_count:
        first_line = _("Outline ({count} of {total} headings):").format(
            count=len(headings), total=total_count
        )
    return f"{first_line}\n{_format_entries(headings, format_label)}"


def _fits_limit(
    headings: Sequence[Heading], limit: OutputLimit, format_label: LabelFormatter
) -> bool:
    return limit.fits(_FIRST_LINE_ALLOWANCE + _format_entries(headings, format_label))


def _format_entries(headings: Sequence[Heading], format_label: LabelFormatter) -> str:
    levels = sorted({heading.level for heading in headings})
    return "\n".join(
        f"{'  ' * levels.index(heading.level)}- {heading.title[:_MAX_TITLE_LENGTH]}"
        f"{format_label(heading)}"
        for heading in headings
    )
