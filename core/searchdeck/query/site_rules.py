"""Parses and applies a search's site rules: `site:` operators and blocked sites."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from searchdeck.settings.site import Site, get_url_site, parse_site
from searchdeck.text import parse_web_url

_OPERATOR = r"""(?:(?:\bNOT[ ]|(?<![A-Za-z0-9])-)|(?<![A-Za-z0-9_./?=&-]))(?i:site)[:：]
    (?:"[^\s"]+"|[^\s"()（），；、]+)"""
# Operators come in groups, as in (site:a OR site:b), and the joining words go with them.
_GROUP = re.compile(
    rf"""(?P<phrase>"[^"]*"|“[^“”]*”)
    | (?:\b(?:AND|OR)[ ])? (?P<open>\([ ]?)?
      (?P<operators> {_OPERATOR} (?: [ ](?:(?:OR|or|AND|\|)[ ])? {_OPERATOR} )* )
      (?(open)[ ]?\)) (?:[ ]AND\b)?""",
    re.VERBOSE,
)
_ONE_OPERATOR = re.compile(_OPERATOR, re.VERBOSE)
# Chinese is written without spaces, so the query may go on right after the name.
_NAME_THEN_WORDS = re.compile(r"([a-z0-9.-]+\.[a-z]{2,})([^\x00-\x7f][^.]*)", re.IGNORECASE)
_LINK = re.compile(
    r"""\[(?P<label>[^\[\]\n]{0,300}+)\]\((?P<target>(?:[^\s()]++|\([^\s()]*+\))++)\)
    | https?://(?:[^\s<>()\[\]"'`*，。；、（）]++)""",
    re.VERBOSE | re.IGNORECASE,
)


class SiteRules(Struct, frozen=True, kw_only=True):
    """A query's text with its included, excluded and blocked sites."""

    query_text: str
    """The query without its operators."""
    included: tuple[Site, ...] = ()
    excluded: tuple[Site, ...] = ()
    blocked: tuple[Site, ...] = ()

    def is_allowed(self, url: str) -> bool:
        if not (self.included or self.excluded or self.blocked):
            return True
        page = get_url_site(url)
        is_included = not self.included or any(site.contains(page) for site in self.included)
        return is_included and not self.is_excluded(page)

    def expand_path_prefixes(self, urls: list[str]) -> SiteRules:
        """Return rules in which an included path that matches none of `urls` is a prefix."""

        def expand_path(site: Site) -> Site:
            is_exact = not site.path or site.is_whole_segment
            if is_exact or any(site.contains(get_url_site(url)) for url in urls):
                return site
            return replace(site, path=f"{site.path}*")

        return replace(self, included=tuple(map(expand_path, self.included)))

    def is_excluded(self, other: Site) -> bool:
        return any(site.contains(other) for site in (*self.excluded, *self.blocked))

    @property
    def excludes_everything(self) -> bool:
        # Test a wildcard subdomain: -site:www.a.com covers a.com, but not its other subdomains.
        within = (Site(host=f"*.{site.host}", path=site.path) for site in self.included)
        return bool(self.included) and all(map(self.is_excluded, within))

    def remove_disallowed_links(self, answer: str) -> str:
        """Remove disallowed links from `answer`.

        A bare URL may be the answer itself, so only an exclusion removes it.
        """

        def filter_link(link: re.Match[str]) -> str:
            if link["target"] is None:
                raw_url = link[0].rstrip(".,;:!?")
                url = parse_web_url(raw_url)
                return (
                    link[0][len(raw_url) :]
                    if url and self.is_excluded(get_url_site(url))
                    else link[0]
                )
            url, label = parse_web_url(link["target"]), _LINK.sub(filter_link, link["label"])
            if url is None or self.is_allowed(url):
                return f"[{label}]({link['target']})"
            return "" if parse_site(label) else label

        return _LINK.sub(filter_link, answer)


def parse_site_rules(query: str, blocked: tuple[str, ...] = ()) -> SiteRules:
    """Extract the site operators from `query`.

    Text that only resembles one, such as site:config, stays.
    """
    included: dict[Site, None] = {}
    excluded: dict[Site, None] = {}

    def extract_operator(operator: str) -> str:
        value = re.split("[:：]", operator, maxsplit=1)[1].strip('"').rstrip(".,;!?。！？")
        suffix_match = _NAME_THEN_WORDS.fullmatch(value)
        names, rest = suffix_match.groups() if suffix_match else (value, "")
        sites = [site for name in re.split("[,|]", names) if (site := _parse_operator_site(name))]
        (excluded if operator.startswith(("-", "NOT")) else included).update(dict.fromkeys(sites))
        return rest if sites else operator

    def extract_group(group: re.Match[str]) -> str:
        operators = _ONE_OPERATOR.findall(group["operators"] or "")
        remainders = [extract_operator(operator) for operator in operators]
        return group[0] if remainders == operators else f" {' '.join(remainders)} "

    query_text = " ".join(_GROUP.sub(extract_group, query).split())
    return SiteRules(
        query_text=query_text,
        included=tuple(included),
        excluded=tuple(excluded),
        blocked=_parse_blocked_sites(blocked),
    )


def _parse_operator_site(name: str) -> Site | None:
    is_suffix = name.isascii() and name.isalpha() and len(name) in {2, 3}
    return parse_site(f".{name}" if is_suffix else name)


@lru_cache(maxsize=1)
def _parse_blocked_sites(blocked: tuple[str, ...]) -> tuple[Site, ...]:
    return tuple(site for entry in blocked if (site := parse_site(entry)))
