"""The locations of Searchdeck's own files."""

import os
from pathlib import Path
from typing import NamedTuple


class Paths(NamedTuple):
    """The config and data directories, and the paths of the files in them."""

    config: Path
    data: Path

    @classmethod
    def resolve_for_current_user(cls) -> Paths:
        if home := os.environ.get("SEARCHDECK_HOME", "").strip():
            directory = Path(home).expanduser().resolve()
            return cls(directory, directory)
        from platformdirs import PlatformDirs

        platform_directories = PlatformDirs("searchdeck", appauthor=False)
        return cls(platform_directories.user_config_path, platform_directories.user_data_path)

    @property
    def settings(self) -> Path:
        return self.config / "settings.toml"

    @property
    def recovery_record(self) -> Path:
        return self.data / "settings.seen"

    @property
    def key_file(self) -> Path:
        # Not beside the settings, which people sync to dotfiles repositories.
        return self.data / "keys.json"

    @property
    def key_journal(self) -> Path:
        return self.data / "keys.pending"

    @property
    def ledger(self) -> Path:
        return self.data / "usage.sqlite3"

    @property
    def session_id(self) -> Path:
        return self.data / "session.id"

    @property
    def locks(self) -> Path:
        return self.data / "locks"

    @property
    def dsh_lock(self) -> Path:
        return self.locks / "dsh.lock"

    @property
    def agents_lock(self) -> Path:
        return self.locks / "agents.lock"

    @property
    def window_lock(self) -> Path:
        return self.locks / "window.lock"

    def get_sign_in_marker(self, provider_id: str) -> Path:
        return self.locks / f"sign-in-{provider_id}"

    @property
    def agent_undo_records(self) -> Path:
        return self.data / "agents.json"

    @property
    def window_state(self) -> Path:
        return self.data / "window.ini"

    @property
    def window_log(self) -> Path:
        return self.data / "window.log"

    @property
    def worker_log(self) -> Path:
        return self.data / "worker.log"
