"""Stores the random ID by which a keyless service counts its free limit."""

import re
import secrets

from searchdeck.storage.files import hold_file_lock, read_if_present, write_atomically
from searchdeck.storage.paths import Paths

_ID_PATTERN = re.compile(rb"[0-9a-f]{32}")


def load_session_id(paths: Paths) -> str:
    """Return the ID in `paths.session_id`, creating it if it is missing or damaged.

    All processes share it, because a new ID at each start would circumvent the free limit.
    """
    with hold_file_lock(paths.locks / "session.lock"):
        content = read_if_present(paths.session_id) or b""
        if not _ID_PATTERN.fullmatch(content):
            content = secrets.token_hex(16).encode()
            write_atomically(paths.session_id, content)
    return content.decode()
