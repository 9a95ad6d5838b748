"""Finds credentials in the user information, query and fragment of a URL."""

import re
from urllib.parse import unquote

# A redirect parameter holds a percent-encoded URL, which can hold another one.
_MAX_DECODING_DEPTH = 3
_MIN_RANDOM_LENGTH = 16
_MIN_DIGIT_BOUNDARIES = 4
_MIN_CASE_BOUNDARY_RATIO = 0.2

_PARAMETER = re.compile(r"[?&;#](?P<name>[^?&;#=]{1,100}+)=(?=(?P<value>[^&#]{1,200}))")
_USER_PASSWORD = re.compile(r"://[^/?#@:]*+:[^/?#@]++@")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These three match the end of a name in snake case.
_CREDENTIAL_NAME = re.compile(
    r"(password|passwd|passphrase|passcode|secret|signature|token|credentials?"
    r"|(api|access|secret|private|auth)_?key|(^|_)(pwd|sig|jwt))$"
)
_PAGINATION_NAME = re.compile(r"(page|paging|pagination|next|continuation|cursor|skip)_?token$")
_GENERIC_NAME = re.compile(r"(key|code|auth|authorization|ticket|sign|pass|sid|sess(ion)?(_?id)?)$")
_DIGIT_BOUNDARY = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CASE_BOUNDARY = re.compile(r"[a-z][A-Z]")


def find_credential_name(url: str) -> str | None:
    """Return the name of the first credential in `url` or in a URL nested in it, or None."""
    for _depth in range(_MAX_DECODING_DEPTH):
        if _USER_PASSWORD.search(url):
            return "user:password@"
        for parameter in _PARAMETER.finditer(url):
            name = unquote(parameter["name"])
            if _is_credential(name, unquote(parameter["value"])):
                return name
        url = unquote(url)
    return None


def _is_credential(name: str, value: str) -> bool:
    snake_case_name = "_".join(_NAME_WORD.findall(name)).lower()
    if _CREDENTIAL_NAME.search(snake_case_name):
        return not _PAGINATION_NAME.search(snake_case_name)
    return bool(_GENERIC_NAME.search(snake_case_name)) and _is_random(value)


def _is_random(value: str) -> bool:
    """Return whether `value` changes character class more often than words and identifiers do."""
    return len(value) >= _MIN_RANDOM_LENGTH and (
        len(_DIGIT_BOUNDARY.findall(value)) >= _MIN_DIGIT_BOUNDARIES
        or len(_CASE_BOUNDARY.findall(value)) > len(value) * _MIN_CASE_BOUNDARY_RATIO
    )
