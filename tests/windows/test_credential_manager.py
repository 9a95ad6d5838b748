"""Tests key storage in Windows Credential Manager."""

import keyring
import pytest
from keyring.backends.Windows import WinVaultKeyring
from win32ctypes.pywin32 import win32cred

from searchdeck.errors import SearchdeckError
from searchdeck.settings.credential_backends import SystemKeyring
from searchdeck.settings.credential_store import CredentialStore
from searchdeck.settings.key import Key
from searchdeck.settings.sections import SavedKey
from tests.support.drivers.windows import list_credentials, needs_disposable_user

pytestmark = needs_disposable_user

PERSIST_LOCAL_MACHINE = 2
MAX_BLOB_BYTES = 2560


def list_stored_keys():
    return sorted(entry["CredentialBlob"].decode("utf-16-le") for entry in list_credentials())


@pytest.fixture(autouse=True)
def credential_manager(monkeypatch):
    previous_backend = keyring.get_keyring()
    keyring.set_keyring(WinVaultKeyring())
    monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
    yield
    keyring.set_keyring(previous_backend)
    for entry in list_credentials():
        win32cred.CredDelete(entry["TargetName"], win32cred.CRED_TYPE_GENERIC)


def test_replaced_key_is_deleted_and_keys_do_not_roam(cli):
    for provider, key in [("tavily", "tvly-old"), ("exa", "exa-kept"), ("tavily", "tvly-new")]:
        cli("key", "set", provider, stdin=key)
    assert list_stored_keys() == ["exa-kept", "tvly-new"]
    assert {entry["Persist"] for entry in list_credentials()} == {PERSIST_LOCAL_MACHINE}
    cli("remove-everything", "--delete-data")
    assert list_stored_keys() == []


def test_overwritten_item_leaves_no_old_chunks(api):
    store = SystemKeyring(api.paths.locks / "keyring.lock")
    store.set("tavily", "x" * 3000)
    store.set("tavily", "new")
    assert list_stored_keys() == ["new"]


@pytest.mark.parametrize(
    "credential", ["a" * 1280, "a" * 1280 + "b", "eyJ." * 1000, "密𝄞" * 700], ids=len
)
def test_credential_of_any_length_round_trips(api, credential):
    lock = api.paths.locks / "keyring.lock"
    SystemKeyring(lock).set("zai-1", credential)
    # Wine accepts larger blobs than Windows does.
    assert max(len(entry["CredentialBlob"]) for entry in list_credentials()) <= MAX_BLOB_BYTES
    assert SystemKeyring(lock).get("zai-1", may_prompt=False) == credential
    SystemKeyring(lock).delete("zai-1")
    assert list_credentials() == []


def test_partly_failed_save_leaves_no_chunks(api, monkeypatch):
    write = WinVaultKeyring.set_password

    def fail_after_first_write(backend, service, item, credential):
        if list_credentials():
            raise OSError("not enough memory")
        write(backend, service, item, credential)

    monkeypatch.setattr(WinVaultKeyring, "set_password", fail_after_first_write)
    with pytest.raises(SearchdeckError, match="keyring"):
        CredentialStore(api.paths).save("zai", Key("a" * 2000), "keyring")
    assert list_credentials() == []


def test_keys_saved_by_0_1_0_are_read_and_deleted(api):
    for item in ("tavily-1", "exa-1"):
        keyring.set_password("searchdeck", item, f"key-of-{item}")
    saved = [SavedKey(id="", item=item, store="keyring") for item in ("tavily-1", "exa-1")]
    credential_store = CredentialStore(api.paths)
    loaded = [credential_store.load(entry, may_prompt=False).secret for entry in saved]
    assert loaded == ["key-of-tavily-1", "key-of-exa-1"]
    assert credential_store.delete_keyring_items({key.item for key in saved}) == []
    assert list_credentials() == []
