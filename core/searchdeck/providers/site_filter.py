"""Describes a service's native support for including and excluding sites."""

from msgspec import Struct


class SiteFilter(Struct, frozen=True, kw_only=True):
    """A service's limits on site filters.

    Routing respects them, and always filters the results too.
    """

    max_included: int = 0
    max_excluded: int = 0
    can_combine: bool = True
    uses_query_operators: bool = False
    """The service parses `site:` and `-site:`, so only the query length limits `site:`."""
    may_be_ignored: bool = False
    """The service may ignore its include field, so `site:` also stays in the query."""


QUERY_OPERATOR_FILTER = SiteFilter(max_excluded=10, uses_query_operators=True)


class SiteLists(Struct, frozen=True, kw_only=True):
    """The host names for a service's own fields."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def to_list_fields(self, include_field: str, exclude_field: str) -> dict[str, list[str]]:
        """Return the host lists under the given field names, omitting an empty list."""
        lists = {include_field: self.include, exclude_field: self.exclude}
        return {field: list(hosts) for field, hosts in lists.items() if hosts}

    def to_string_fields(
        self, include_field: str, exclude_field: str, separator: str
    ) -> dict[str, str]:
        lists = self.to_list_fields(include_field, exclude_field)
        return {field: separator.join(hosts) for field, hosts in lists.items()}
