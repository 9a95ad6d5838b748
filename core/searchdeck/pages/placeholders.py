"""Detects pages that a site sends instead of the content: bot walls and script shells."""

import re

from turbohtml import Document

from searchdeck.pages.document import ConversionCause

_MAX_BOT_WALL_LENGTH = 1_500
_MAX_SCRIPT_SHELL_LENGTH = 400
_BOT_WALL_ELEMENTS = (
    "#challenge-form, #challenge-running, #challenge-error-text, #cf-wrapper, #px-captcha,"
    " script#anubis_challenge, script[src*='captcha-delivery.com'],"
    " iframe[src*='_Incapsula_Resource'], script[src*='awswaf.com'][src*=challenge]"
)
_BOT_WALL_TITLE = re.compile(
    r"(?:just a moment|attention required|access denied|client challenge|robot check|security check"
    r"|are you a (?:robot|human)|human verification|pardon our interruption|ddos-guard"
    r"|making sure you.re not a bot|vercel security checkpoint|\w{0,4}安全验证|人机验证|验证码)"
    r"[\W_]*(?:$|[|-] )",
    re.IGNORECASE,
)
_BOT_WALL_TEXT = re.compile(
    r"(?:verify|verifying|confirm|prove) (?:that )?you(?: are|.re)"
    r" (?:a )?(?:human|not a (?:ro)?bot)"
    r"|checking your browser before|unusual traffic from your|请完成(?:安全)?验证|当前环境异常",
    re.IGNORECASE,
)
_EMPTY_MOUNT_POINTS = ":is(#root, #app, #__next, #__nuxt, #swagger-ui, app-root, redoc):empty"
_SCRIPT_NOTICE = re.compile(
    r"(?:enable|turn on|requires?|needs?|without) javascript"
    r"|javascript (?:is |must be )?(?:required|disabled|enabled|not available)"
    r"|(?:启用|开启) ?javascript|^(?:loading|加载中|正在加载)\W*$",
    re.IGNORECASE | re.MULTILINE,
)


class PlaceholderDetector:
    """Records the evidence in a document, before the conversion removes scripts and forms."""

    def __init__(self, document: Document) -> None:
        self._has_challenge = document.select_one(_BOT_WALL_ELEMENTS) is not None
        self._has_scripts = document.find("script") is not None
        self._has_empty_mount_point = document.select_one(_EMPTY_MOUNT_POINTS) is not None

    def detect_cause(self, title: str, markdown: str) -> ConversionCause | None:
        """Return why `markdown` is not the page's content, or None if it is.

        Only a short page qualifies, so that an article about bot walls is not taken for one.
        """
        if len(markdown) > _MAX_BOT_WALL_LENGTH:
            return None
        if self._has_challenge or _BOT_WALL_TITLE.match(title) or _BOT_WALL_TEXT.search(markdown):
            return ConversionCause.BOT_WALL
        if (
            self._has_scripts
            and len(markdown) <= _MAX_SCRIPT_SHELL_LENGTH
            and (not markdown or self._has_empty_mount_point or _SCRIPT_NOTICE.search(markdown))
        ):
            return ConversionCause.NEEDS_SCRIPTS
        return None if markdown else ConversionCause.NO_TEXT
