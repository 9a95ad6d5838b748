"""Adapts a date range, a country and a language to the filters that one service supports."""

from datetime import date, timedelta

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.providers.base import ServiceProfile
from searchdeck.providers.search_filters import DateFilter, FilterValues, LocaleFilter
from searchdeck.query.date_range import DateRange
from searchdeck.results import DateFilterSupport
from searchdeck.search_arguments import RECENCY_DAYS

_DEFAULT_START = date(1970, 1, 1)
_TRADITIONAL_CHINESE_SUBTAGS = {"Hant", "TW", "HK", "MO"}


class SearchFilters(Struct, frozen=True, kw_only=True):
    """The filters of one search. An empty `country` or `language` is not set."""

    dates: DateRange
    country: str
    language: str


class SentFilters(Struct, frozen=True, kw_only=True):
    """The field values and query operators sent to one provider."""

    values: FilterValues
    operators: tuple[str, ...]
    date_support: DateFilterSupport | None
    """None means that the search has no date range."""


def build_sent_filters(filters: SearchFilters, profile: ServiceProfile, today: date) -> SentFilters:
    """Return `filters` in the form that `profile` declares. `today` is the service's date."""
    date_filter, locale_filter = profile.date_filter, profile.locale_filter
    values, date_support = _adapt_dates(filters.dates, date_filter, today)
    if date_filter.may_be_ignored and date_support is DateFilterSupport.FULL:
        date_support = DateFilterSupport.PARTIAL
    values = replace(
        values,
        country=locale_filter.countries.get(filters.country),
        language=_map_language(filters.language, locale_filter),
    )
    operator_values: dict[str, str] = {}
    if date_filter.uses_query_operators:
        operator_values |= values.to_fields(start="after", end="before")
    if locale_filter.uses_language_operator:
        operator_values |= values.to_fields(language="lang")
    operators = tuple(f"{name}:{value}" for name, value in operator_values.items())
    return SentFilters(values=values, operators=operators, date_support=date_support)


def _adapt_dates(
    dates: DateRange, date_filter: DateFilter, today: date
) -> tuple[FilterValues, DateFilterSupport | None]:
    """Return the narrowest values of `date_filter` that cover `dates`, and how well they match."""
    if not dates.is_bounded:
        return FilterValues(), None
    if dates.recency and dates.recency in date_filter.recencies:
        return FilterValues(recency=date_filter.recencies[dates.recency]), DateFilterSupport.FULL
    start, end = dates.start, dates.end
    if date_filter.bounds == "both":
        start = start or min(_DEFAULT_START, end or today)
        end = end or max(today, start)
    if date_filter.bounds in {"either", "both"}:
        if start and start == end and not date_filter.accepts_equal_bounds:
            day = timedelta(days=1)
            return FilterValues(start=start - day, end=start + day), DateFilterSupport.PARTIAL
        return FilterValues(start=start, end=end), DateFilterSupport.FULL
    if start and date_filter.bounds == "start":
        support = DateFilterSupport.PARTIAL if end else DateFilterSupport.FULL
        return FilterValues(start=start), support
    for recency, value in date_filter.recencies.items():
        # A recency counts back from the current time, and has to cover all of the first day.
        if start and (today - start).days < RECENCY_DAYS[recency]:
            return FilterValues(recency=value), DateFilterSupport.PARTIAL
    return FilterValues(), DateFilterSupport.NONE


def _map_language(tag: str, locale_filter: LocaleFilter) -> str | None:
    """Return the service's value for the language `tag`, or else for its primary language."""
    language, *subtags = tag.split("-")
    if language == "zh" and subtags and subtags[0] in _TRADITIONAL_CHINESE_SUBTAGS:
        tag = "zh-TW"
    return locale_filter.languages.get(tag) or locale_filter.languages.get(language)
