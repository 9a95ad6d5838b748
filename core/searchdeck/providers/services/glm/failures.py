"""Reads GLM's five kinds of error envelope. The business code decides before the HTTP status."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.net.response import Response
from searchdeck.providers.base import BEIJING
from searchdeck.providers.error_table import ErrorTable
from searchdeck.providers.options import REGION_ADVICE, suggest_other_region
from searchdeck.providers.services.glm.options import HOSTS, Options
from searchdeck.storage.json_fields import get_object

NO_BALANCE = "1113"
_NETWORK_ERROR = "1234"

_ERRORS = ErrorTable(
    codes={
        Cause.BAD_KEY: "401 1000 1001 1002 1003 1004 1005",
        Cause.ACCOUNT: "1110 1111 1112 1121 1220 1309 1313 1314 1315",
        Cause.SPENT: f"402 {NO_BALANCE} 1304 1308 1310 1316 1317 1318 1319 1320 1321",
        Cause.RATE_LIMITED: "429 1302 1303 1701",
        Cause.OUTAGE: "500 1120 1200 1230 1234 1305 1312 1702 1703",
        Cause.REFUSED: "400 1210 1213 1214 1215 1261 1300 1301",
        Cause.WRONG_SETTING: "1211 1212 1311",
    }
)
_BUSINESS_CODE = re.compile(r"""code["']?\s*:\s*["']?(\d{4})""")
_TOOL_STATUS = re.compile(r"MCP error -(\d{3})\b")
_RESET_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")


class GlmFailure(CallFailure):
    """A failure with Z.AI's business code, on which some advice depends."""

    code = ""


class ErrorClassifier:
    """Turns GLM's errors into failures, with advice that fits the options."""

    def __init__(self, options: Options, *, is_fetch: bool = False) -> None:
        self._options = options
        self._is_fetch = is_fetch

    def check_response(self, response: Response, document: dict[str, Any]) -> dict[str, Any]:
        error = get_object(document, "error") or document
        code = str(error.get("code") or "200")
        flagged = document.get("error") or document.get("success") is False
        if response.is_success and code == "200" and not flagged:
            return document
        message = error.get("message") or error.get("msg") or document.get("error") or ""
        by_status = response.build_failure(
            message, Cause.BAD_KEY if response.status == 401 else None
        )
        raise self._build_failure(code, by_status)

    def classify_tool_error(self, text: str) -> CallFailure:
        code = _BUSINESS_CODE.search(text) or _TOOL_STATUS.match(text)
        # The reader responded, so an error without a Z.AI code concerns the page.
        if self._is_fetch and (code is None or code[1] == "500"):
            return CallFailure(Cause.PAGE_UNREADABLE, text)
        return self._build_failure(code[1] if code else "", CallFailure(Cause.BAD_RESPONSE, text))

    def _build_failure(self, code: str, fallback: CallFailure) -> GlmFailure:
        cause, detail = _ERRORS.find_cause(code) or fallback.cause, fallback.detail
        next_step, suggestion = "", None
        if "404 NOT_FOUND" in detail:
            cause, next_step = Cause.WRONG_SETTING, _("Check the provider's base URL.")
        elif cause is Cause.WRONG_SETTING or (code == "1214" and "modelCode" in detail):
            cause = Cause.WRONG_SETTING
            next_step = _(
                "Set a supported model: glm-5.3, or glm-5.3-flash, which also reads images."
            )
        elif self._is_fetch and (cause is Cause.REFUSED or code == _NETWORK_ERROR):
            cause = Cause.PAGE_UNREADABLE
        elif cause is Cause.BAD_KEY and self._options.host == HOSTS[self._options.region]:
            next_step = _(REGION_ADVICE)
            suggestion = suggest_other_region(self._options.region)
        retry = _parse_reset_time(detail) or fallback.retry
        failure = GlmFailure(cause, detail, next_step=next_step, suggestion=suggestion, retry=retry)
        failure.code = code
        return failure


def _parse_reset_time(message: str) -> datetime | None:
    if match := _RESET_TIME.search(message):
        with suppress(ValueError):
            return datetime.fromisoformat(match[0]).replace(tzinfo=BEIJING)
    return None
