"""Z.AI's browser sign-in. It is polled, so no local port is opened."""

import os
from datetime import datetime, timedelta
from urllib.parse import parse_qs, quote, urlsplit

from msgspec.structs import replace

from searchdeck.errors import CallFailure, Cause, InvalidInput, SearchdeckError
from searchdeck.i18n import _
from searchdeck.providers.base import PendingSignIn, ServiceClient
from searchdeck.providers.services.zai.gateway import Options, check_response, get_data
from searchdeck.settings.key import Key, parse_keys
from searchdeck.storage.json_fields import get_number, get_object, get_timestamp
from searchdeck.text import parse_web_url

_SIGN_IN_TIMEOUT = timedelta(minutes=5)
_DEFAULT_INTERVAL_SECONDS = 3
_REQUIRED_PARAMETERS = {"client_id", "redirect_uri", "response_type", "state"}


async def start_sign_in(client: ServiceClient[Options], now: datetime) -> PendingSignIn:
    initial_token = os.urandom(32).hex()
    init_client = replace(client, key=Key(initial_token))
    response = await init_client.send("POST", "/api/v1/oauth/cli/init", {"provider": "zai"})
    flow = get_object(check_response(response, response.parse_json()), "data")
    url = parse_web_url(str(flow.get("authorize_url")))
    if not (
        url and flow.get("flow_id") and parse_qs(urlsplit(url).query).keys() >= _REQUIRED_PARAMETERS
    ):
        raise CallFailure(Cause.BAD_RESPONSE, _("the sign-in URL is incomplete"))
    poll_client = replace(client, key=_parse_token(flow.get("poll_token") or initial_token))

    async def poll() -> Key | None:
        try:
            state = await get_data(
                poll_client, f"/api/v1/oauth/cli/poll/{quote(str(flow['flow_id']), '')}"
            )
        except CallFailure:
            return None
        if state.get("status") in ("failed", "denied"):
            raise SearchdeckError(_("The sign-in was denied."), _("Sign in again to retry."))
        if state.get("status") != "ready" or not state.get("token"):
            return None
        user = get_object(state, "user")
        return Key(
            _parse_token(state["token"]).secret, account=user.get("email") or user.get("name")
        )

    interval = min(
        max(get_number(flow, "poll_interval_sec") or _DEFAULT_INTERVAL_SECONDS, 0.05), 30
    )
    deadlines = filter(None, (get_timestamp(flow, "expires_at"), now + _SIGN_IN_TIMEOUT))
    # An expiry in the past indicates clock skew, so it is ignored.
    return PendingSignIn(
        url=url,
        interval_seconds=interval,
        expires_at=min(deadline for deadline in deadlines if deadline > now),
        poll=poll,
    )


def _parse_token(raw_token: object) -> Key:
    try:
        return parse_keys(str(raw_token))[0]
    except InvalidInput:
        raise CallFailure(Cause.BAD_RESPONSE, _("the token is not valid")) from None
