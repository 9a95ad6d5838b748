"""Describes a service's native date, country and language filters, and the values sent to them."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Literal

from msgspec import Struct

from searchdeck.search_arguments import RECENCY_DAYS
from searchdeck.settings.locale_codes import COUNTRY_CODES, LANGUAGE_CODES


def map_recencies(*values: str | None) -> dict[str, str]:
    """Map day, week, month and year to a service's `values`. None marks an unsupported period."""
    return {name: value for name, value in zip(RECENCY_DAYS, values, strict=True) if value}


def map_codes(codes: str, convert: Callable[[str], str] = str) -> dict[str, str]:
    """Map each of the space-separated `codes` to the result of `convert`."""
    return {code: convert(code) for code in codes.split()}


PLAIN_RECENCIES = map_recencies(*RECENCY_DAYS)
CAMEL_CASE_RECENCIES = map_recencies("oneDay", "oneWeek", "oneMonth", "oneYear")
GOOGLE_RECENCIES = map_recencies("qdr:d", "qdr:w", "qdr:m", "qdr:y")

ALL_COUNTRIES = {code: code for code in COUNTRY_CODES}
ALL_LANGUAGES = {code: code for code in LANGUAGE_CODES}
MAJOR_MARKET_CODES = (
    "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT RU SA"
    " SE TR TW US ZA"
)
"""The countries that both Brave and Parallel accept."""
MAJOR_LANGUAGES = map_codes(
    "ar bg bn ca cs da de el en es et fi fr he hi hr hu id it ja ko lt lv ms nl no pl pt ro ru sk"
    " sl sv ta th tr uk vi"
) | {"zh": "zh-cn", "zh-TW": "zh-tw"}
"""The languages for a service that does not publish the codes that it accepts."""


class DateFilter(Struct, frozen=True, kw_only=True):
    """A service's support for date filters. Routing always filters dated results too."""

    bounds: Literal["none", "start", "either", "both"] = "none"
    """The bounds that a range accepts. With "both", neither may be omitted."""
    recencies: Mapping[str, str] = {}
    """The service's value for each recency. A recency is never sent together with a range."""
    uses_query_operators: bool = False
    """Whether the range is sent as `after:` and `before:` in the query."""
    accepts_equal_bounds: bool = True
    may_be_ignored: bool = False
    """Whether the service may accept the filter without applying it."""


class LocaleFilter(Struct, frozen=True, kw_only=True):
    """A service's value for each country and language. A code without an entry is not sent."""

    countries: Mapping[str, str] = {}
    languages: Mapping[str, str] = {}
    """Keyed by language, or by language and region. Traditional Chinese is zh-TW."""
    uses_language_operator: bool = False
    """Whether the language is sent as `lang:` in the query."""


class FilterValues(Struct, frozen=True, kw_only=True):
    """The values for a service's own filter fields. None means that the field is not sent."""

    start: date | None = None
    end: date | None = None
    recency: str | None = None
    country: str | None = None
    language: str | None = None

    def to_fields(
        self, format_date: Callable[[date], str] = date.isoformat, **field_names: str
    ) -> dict[str, str]:
        """Return the values that are set. `field_names` maps an attribute to the service's name."""
        values = {field: getattr(self, attribute) for attribute, field in field_names.items()}
        return {
            field: format_date(value) if isinstance(value, date) else value
            for field, value in values.items()
            if value
        }

    def to_period_field(
        self, field: str, template: str, format_date: Callable[[date], str] = date.isoformat
    ) -> dict[str, str]:
        """Return the one `field` that holds either the recency or both bounds in `template`."""
        if self.start and self.end:
            return {
                field: template.format(start=format_date(self.start), end=format_date(self.end))
            }
        return self.to_fields(recency=field)


def format_us_date(day: date) -> str:
    """Return `day` as M/D/YYYY."""
    return f"{day.month}/{day.day}/{day.year}"
