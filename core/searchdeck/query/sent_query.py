"""Adapts a query and its site rules to one provider's syntax and length limits."""

import re
from collections.abc import Callable

from msgspec import Struct

from searchdeck.providers.base import ServiceProfile
from searchdeck.providers.site_filter import SiteFilter, SiteLists
from searchdeck.query.normalization import truncate_text
from searchdeck.query.site_rules import SiteRules
from searchdeck.settings.site import Site

_PHRASE_OR_QUOTE = re.compile(r'"[^"]*"|“[^“”]*”|(?P<unclosed>["“])')
_CLOSING_QUOTES = {'"': '"', "“": "”"}


class SentQuery(Struct, frozen=True, kw_only=True):
    """The query text and site lists sent to one provider."""

    text: str
    sites: SiteLists
    is_shortened: bool
    needs_local_filtering: bool
    """Whether some site rule was not sent in a form that the service is known to apply."""


def build_sent_query(
    rules: SiteRules,
    profile: ServiceProfile,
    weight: Callable[[str], int],
    filter_operators: tuple[str, ...] = (),
) -> SentQuery:
    """Return `rules` within the limits of `profile`. `filter_operators` are always appended."""
    site_filter = profile.site_filter
    included = [site for site in rules.included if not rules.is_excluded(site)] or rules.included
    excluded = _filter_relevant_exclusions(rules.excluded, rules)
    blocked = [
        site for site in _filter_relevant_exclusions(rules.blocked, rules) if site not in excluded
    ]
    lists = _build_site_lists(site_filter, list(included), excluded + blocked)
    applied_lists = SiteLists() if site_filter.may_be_ignored else lists

    # Site filter fields accept no path, so each path is added to the query as a search term.
    paths = [
        part.strip("/")
        for site in included
        if applied_lists.include
        for part in site.path.split("*")
    ]
    names = [site.host for site in included or rules.excluded]
    query_text = " ".join(filter(None, (rules.query_text, *paths))) or " ".join(names)

    def is_within_limits(*parts: str) -> bool:
        text = " ".join(parts)
        has_few_words = profile.word_limit is None or len(text.split()) <= profile.word_limit
        return has_few_words and sum(map(weight, text)) <= profile.query_limit

    # The query's own operators may use half of the length limit. Blocked sites use only what
    # remains.
    half_length_query = _truncate_text(
        query_text, profile.query_limit // 2, profile.word_limit and profile.word_limit // 2, weight
    )
    operators = list(filter_operators)
    sent_sites = [
        site for site in (*included, *excluded, *blocked) if _is_listed(applied_lists, site)
    ]
    # Many services apply site: without documenting it, but some treat -site:a as a search for a.
    include_clause = " OR ".join(
        dict.fromkeys(f"site:{site.remove_wildcards()}" for site in included)
    )
    if (
        included
        and not applied_lists.include
        and is_within_limits(half_length_query, *operators, include_clause)
    ):
        operators.append(include_clause)
        sent_sites += [
            site for site in included if site_filter.uses_query_operators and "*" not in site.path
        ]
    # Without its wildcard, an exclusion would also exclude pages that the rule allows.
    literal_exclusions = [site for site in excluded + blocked if "*" not in site.path]
    for site in (
        literal_exclusions[: site_filter.max_excluded] if site_filter.uses_query_operators else ()
    ):
        if is_within_limits(
            half_length_query if site in excluded else query_text, *operators, f"-site:{site}"
        ):
            operators.append(f"-site:{site}")
            sent_sites.append(site)

    operator_suffix = "".join(f" {operator}" for operator in operators)
    word_limit = profile.word_limit and profile.word_limit - len(operator_suffix.split())
    if operators:
        # An unclosed quote would make the operators part of a phrase.
        query_text = _PHRASE_OR_QUOTE.sub(
            lambda match: "" if match["unclosed"] else match[0], query_text
        )
        query_text = " ".join(query_text.split())
    truncated_text = _truncate_query(
        query_text, profile.query_limit - sum(map(weight, operator_suffix)), word_limit, weight
    )
    return SentQuery(
        text=(truncated_text + operator_suffix).strip(),
        sites=lists,
        is_shortened=truncated_text != query_text,
        needs_local_filtering=not {*included, *excluded, *blocked} <= set(sent_sites),
    )


def _filter_relevant_exclusions(excluded_sites: tuple[Site, ...], rules: SiteRules) -> list[Site]:
    """Return the `excluded_sites` that lie inside an included site, or all if none is included."""
    if not rules.included:
        return list(excluded_sites)
    return [
        site
        for site in excluded_sites
        if any(included_site.contains(site) for included_site in rules.included)
    ]


def _build_site_lists(
    site_filter: SiteFilter, included: list[Site], excluded_sites: list[Site]
) -> SiteLists:
    """Build the site filter fields, which accept only full host names: no path, and no bare suffix
    such as .edu.
    """
    if site_filter.uses_query_operators:
        return SiteLists()
    include = tuple(dict.fromkeys(site.host for site in included))
    # A partial include list would exclude every page of the omitted hosts.
    if len(include) > site_filter.max_included or not all("." in host for host in include):
        include = ()
    exclude = tuple(site.host for site in excluded_sites if "." in site.host and not site.path)
    max_excluded = site_filter.max_excluded if site_filter.can_combine or not include else 0
    return SiteLists(include=include, exclude=exclude[:max_excluded])


def _is_listed(lists: SiteLists, site: Site) -> bool:
    return not site.path and (site.host in lists.include or site.host in lists.exclude)


def _truncate_query(
    query_text: str, limit: int, word_limit: int | None, weight: Callable[[str], int]
) -> str:
    """Truncate `query_text`, and close the quoted phrase that this splits."""
    text = _truncate_text(query_text, limit, word_limit, weight)
    if not _find_split_phrase(query_text, len(text)):
        return text
    text = _truncate_text(query_text, limit - weight("”"), word_limit, weight)
    if not (phrase := _find_split_phrase(query_text, len(text))):
        return text
    prefix = text[: phrase.start()]
    # Part of a negated phrase would exclude more pages than the whole phrase does.
    if prefix == "-" or prefix.endswith(" -") or len(text) == phrase.start() + 1:
        return prefix.removesuffix("-").rstrip()
    return text + _CLOSING_QUOTES[phrase[0][0]]


def _find_split_phrase(query_text: str, index: int) -> re.Match[str] | None:
    phrases = _PHRASE_OR_QUOTE.finditer(query_text)
    return next((phrase for phrase in phrases if phrase.start() < index < phrase.end()), None)


def _truncate_text(
    query_text: str, limit: int, word_limit: int | None, weight: Callable[[str], int]
) -> str:
    return truncate_text(" ".join(query_text.split()[:word_limit]), limit, weight)
