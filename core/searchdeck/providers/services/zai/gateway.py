"""The ZCode gateway's options and envelope. Its codes differ from those of the keyed API."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import N_, _
from searchdeck.net.response import Response
from searchdeck.providers.base import ServiceClient
from searchdeck.providers.error_table import ErrorTable
from searchdeck.providers.options import BaseUrl, KeyVariable, LiveQuotaOptions, Timeout
from searchdeck.settings.fields import define_setting
from searchdeck.storage.json_fields import get_object

_ERRORS = ErrorTable(
    codes={
        Cause.SPENT: "1005",
        Cause.SIGNED_OUT: "1006",
        Cause.WRONG_SETTING: "3006",
        Cause.CLIENT_REFUSED: "3007 3012",
        Cause.RATE_LIMITED: "3008 3009 3010",
    },
    statuses={401: Cause.SIGNED_OUT, 403: Cause.SIGNED_OUT, 405: Cause.ACCOUNT},
)


class Options(LiveQuotaOptions, frozen=True):
    """This provider's settings."""

    base_url: BaseUrl = "https://zcode.z.ai"
    api_key_env: KeyVariable = "ZAI_JWT"
    timeout_seconds: Timeout = 90
    model: Annotated[
        str,
        define_setting(N_("Model"), N_("For search and fetch. Empty means the account's default.")),
    ] = ""
    token_path: Annotated[
        str,
        define_setting(
            N_("Token file"),
            N_(
                "An older plugin's token file, read if there is no other token. Relative to DSH's"
                " directory."
            ),
        ),
    ] = "dsh-glm-web-search/token.json"


def check_response(response: Response, document: dict[str, Any]) -> dict[str, Any]:
    error = get_object(document, "error") or document
    code = str(error.get("code") or "0")
    if response.is_success and code == "0" and not document.get("error"):
        return document
    message = f"{code} {error.get('msg') or error.get('message') or ''}".removeprefix("0 ")
    failure = _ERRORS.build_failure(response, message, code)
    if failure.cause is Cause.WRONG_SETTING:
        failure = failure.copy_with(
            next_step=_("Clear the model setting, or enter a model in your plan.")
        )
    raise failure


@contextmanager
def translate_auth_failure() -> Iterator[None]:
    """Convert `BAD_KEY` to `SIGNED_OUT`.

    A non-JSON 401 never reaches `check_response`, and an account has no key to copy again.
    """
    try:
        yield
    except CallFailure as failure:
        if failure.cause is Cause.BAD_KEY:
            raise CallFailure(Cause.SIGNED_OUT, failure.detail) from None
        raise


async def get_data(client: ServiceClient[Options], path: str) -> dict[str, Any]:
    response = await client.send("GET", path)
    with translate_auth_failure():
        return get_object(check_response(response, response.parse_json()), "data")
