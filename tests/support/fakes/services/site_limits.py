"""Validates a request's site filters for the fake services."""

import re

_HOST_PATTERN = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")


def is_valid_site_filter(include, exclude, max_included, max_excluded, *, allow_both=True):
    """Return whether `include` and `exclude` hold valid hosts within their limits.

    None means that the list was not sent.
    """
    sent = [
        (hosts, max_count)
        for hosts, max_count in ((include, max_included), (exclude, max_excluded))
        if hosts is not None
    ]
    return (allow_both or len(sent) < 2) and all(
        0 < len(hosts) <= max_count and all(map(_HOST_PATTERN.fullmatch, hosts))
        for hosts, max_count in sent
    )
