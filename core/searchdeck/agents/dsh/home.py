"""DSH's home directory and its credentials, which Searchdeck reads and never writes."""

import codecs
import io
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from searchdeck.errors import SearchdeckError
from searchdeck.i18n import _
from searchdeck.settings.key import Key, parse_keys
from searchdeck.storage.files import ParsedFile, read_if_present, read_json
from searchdeck.storage.json_fields import get_object, get_timestamp

PATCH_FILE_NAME = "cordis.patch.yml"


def find_home(configured_home: str) -> Path:
    from_environment = os.environ.get("DSH_HOME", "")
    directory = configured_home or (from_environment if from_environment.strip() else "~/.dsh")
    return Path(directory).expanduser().resolve()


class DshHome:
    """Reads the credentials, `.env` file and legacy settings of one DSH home."""

    def __init__(self, path: Path) -> None:
        self.path = path
        credentials, env_file = path / ".credentials.yaml", path / ".env"
        self._credentials = ParsedFile(credentials, partial(_parse_yaml, credentials))
        self._env_file = ParsedFile(env_file, partial(_parse_env_file, env_file))

    def get_credential(self, name: str) -> str | None:
        value = get_object(self._credentials.read(), "refs").get(name)
        return value if isinstance(value, str) else None

    def get_record_key(self, name: str) -> str | None:
        value = get_object(get_object(self._credentials.read(), "records"), name).get("key")
        return value if isinstance(value, str) else None

    def read_token_file(self, name: str) -> Key | None:
        """Return the token saved by dsh-glm-web-search. After a sign-out the file has none."""
        path = self.path / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for ~nobody
        saved = read_json(path)
        token, email = saved.get("jwt"), saved.get("email")
        if not (token and isinstance(token, str)):
            return None
        secret = parse_keys(token)[0].secret
        saved_at = get_timestamp(saved, "savedAt", units_per_second=1000)
        return Key(secret, account=email if isinstance(email, str) else None, obtained_at=saved_at)

    def get_variable(self, name: str) -> str | None:
        return os.environ.get(name) or self.read_env_file().get(name)

    def get_env_file_key(self, name: str) -> str | None:
        """Return the variable `name` from `.env`. Raise if the file cannot be read."""
        return self._env_file.read().get(name)

    def get_env_file_error(self) -> SearchdeckError | None:
        try:
            self._env_file.read()
        except SearchdeckError as error:
            return error
        return None

    def read_env_file(self) -> dict[str, str | None]:
        """Return the variables in `.env`. As in DSH, an unreadable file gives none."""
        with suppress(SearchdeckError):
            return self._env_file.read()
        return {}

    def read_legacy_settings(self) -> dict[str, object]:
        """Return the settings.yaml that DSH used before its version 0.2."""
        for name in ("settings.yaml", "settings.yaml.imported"):
            path = self.path / name
            if settings := _parse_yaml(path, read_if_present(path)):
                return settings
        return {}


def _parse_yaml(path: Path, content: bytes | None) -> dict[str, object]:
    if content is None:
        return {}
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        # The base loader keeps a key that looks like a number as text.
        document = YAML(typ="base").load(_decode_text(content).replace("\t", " "))
    except YAMLError, RecursionError:
        # The parser's message is dropped because it quotes the line, which may contain a key.
        raise SearchdeckError(
            _("{path} is not valid YAML.").format(path=path),
            _("Fix the file, or save the key in Searchdeck."),
        ) from None
    return document if isinstance(document, dict) else {}


def _parse_env_file(path: Path, content: bytes | None) -> dict[str, str | None]:
    if content is None:
        return {}
    # Windows PowerShell's > writes UTF-16, which DSH cannot read either.
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SearchdeckError(
            _("{path} is not valid UTF-8.").format(path=path), _("Save the file as UTF-8.")
        )
    from dotenv import dotenv_values

    return dict(dotenv_values(stream=io.StringIO(_decode_text(content)), interpolate=False))


def _decode_text(content: bytes) -> str:
    # As in DSH, a comment in another encoding is tolerated.
    return content.decode("utf-8-sig", errors="replace")
