"""Runs a browser sign-in until its token is saved. A sign-out in any process cancels it."""

import asyncio
import os
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from searchdeck.editing.editor import Editor
from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.providers.base import PendingSignIn, Provider
from searchdeck.settings.key import Key
from searchdeck.storage.files import read_if_present, write_atomically
from searchdeck.storage.installation import build_launch_command

_POLL_TIMEOUT_SECONDS = 15


class SignInSession:
    """A pending sign-in. Creating it can block, and replaces a pending sign-in in any process."""

    def __init__(
        self,
        editor: Editor,
        provider: Provider,
        pending: PendingSignIn,
        clock: Callable[[], datetime],
    ) -> None:
        self.url = pending.url
        self._editor = editor
        self._provider = provider
        self._pending = pending
        self._clock = clock
        self._marker = editor.paths.get_sign_in_marker(provider.id)
        self._nonce = os.urandom(8).hex().encode()
        write_atomically(self._marker, self._nonce)
        browser_setting = os.environ.get("ZAI_BROWSER_OPEN", "").strip().lower()
        if browser_setting not in {"0", "false", "off", "no"}:
            _open_browser(self.url)

    async def wait_for_completion(self) -> None:
        """Wait for the user's consent, and save the token. Cancelling it ends the sign-in."""
        try:
            seconds = (self._pending.expires_at - self._clock()).total_seconds()
            async with asyncio.timeout(seconds):
                token = await self._poll_token()
            timestamped_token = Key(token.secret, token.metadata.account, obtained_at=self._clock())
            await asyncio.to_thread(
                self._editor.save_token, self._provider, timestamped_token, self._require_pending
            )
        except TimeoutError:
            raise SearchdeckError(_("The sign-in expired."), _("Sign in again.")) from None
        finally:
            with suppress(SearchdeckError, OSError):
                self._require_pending()
                self._marker.unlink()

    async def _poll_token(self) -> Key:
        while True:
            await asyncio.sleep(self._pending.interval_seconds)
            self._require_pending()
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_TIMEOUT_SECONDS):
                    if token := await self._pending.poll():
                        return token

    def _require_pending(self) -> None:
        if read_if_present(self._marker) != self._nonce:
            raise SearchdeckError(
                _("The sign-in was canceled by another process."), _("Sign in again to retry.")
            )


def _open_browser(url: str) -> None:
    # In a process of its own and without TERM, no browser can take over our standard streams.
    environment = {name: value for name, value in os.environ.items() if name != "TERM"}
    launcher = subprocess.Popen(
        build_launch_command("-t", url, module="webbrowser", windowless=True),
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=launcher.wait, daemon=True).start()
