"""Tests against a real GNOME Keyring on a private session bus."""

import subprocess
import sys
from contextlib import closing, suppress
from itertools import groupby
from subprocess import PIPE
from textwrap import dedent

import pytest

from searchdeck.storage.files import hold_file_lock
from tests.support.drivers.desktop import Desktop

secretstorage = pytest.importorskip("secretstorage")
jeepney = pytest.importorskip("jeepney")


@pytest.fixture
def collection(tmp_path):
    with Desktop(tmp_path) as desktop:
        yield desktop.start_keyring()


def test_key_is_stored_only_in_keyring_and_can_be_replaced(collection, services, api, cli):
    assert "system keyring" in cli("key", "set", "tavily", stdin="tvly-first-key").stdout
    cli("key", "set", "tavily", stdin=services["tavily"].key)
    (second,) = collection.get_all_items()
    assert second.get_secret().decode() == services["tavily"].key
    assert "Test passed" in cli("test", "tavily").stdout
    assert not api.paths.key_file.exists()
    cli("key", "remove", "tavily")
    assert list(collection.get_all_items()) == []


def test_switching_to_file_store_deletes_replaced_keyring_item(collection, api, cli):
    cli("key", "set", "tavily", stdin="tvly-first-key")
    cli("config", "set", "keys.store", "file")
    assert "in a file" in cli("key", "set", "tavily", stdin="tvly-second-key").stdout
    assert list(collection.get_all_items()) == []
    assert "tvly-second-key" in api.paths.key_file.read_text()


def test_locked_keyring_is_reported_and_dsh_triggers_no_prompt(
    collection, services, api, cli, start_dsh, dsh_home
):
    cli("key", "set", "tavily", stdin=services["tavily"].key)
    cli("use", "tavily")
    cli("connect")
    collection.lock()
    with closing(secretstorage.dbus_init()) as prompter:
        prompter.send_and_get_reply(
            jeepney.message_bus.RequestName("org.gnome.keyring.SystemPrompter")
        )
        dsh = start_dsh()
        failed = dsh.search("tides")
        assert failed.error_code == "WEB_PROVIDER_CREDENTIAL_MISSING"
        assert "keyring is locked" in failed.text

        (dsh_home / ".env").write_text(f"TAVILY_API_KEY={services['tavily'].key}")
        assert "tavily.example" in dsh.search("tides").text
        with pytest.raises(TimeoutError):
            prompter.receive(timeout=0.1)


def test_save_to_locked_keyring_fails_without_file_fallback(collection, api, cli):
    collection.lock()
    assert "keyring is locked" in cli("key", "set", "tavily", stdin="tvly-key", status=1).stderr
    assert not api.paths.key_file.exists()
    assert api.settings.read().saved_keys == {}


def run_in_new_python(source):
    """Run `source` in a new process, because `keyring` selects its backend once per process."""
    return subprocess.Popen([sys.executable, "-c", dedent(source)], text=True, stdout=PIPE)


def test_concurrent_keyring_reads_are_serialized(collection, api, cli):
    """Overlapping clients fail only intermittently, so this test checks for the overlap itself."""
    cli("key", "set", "tavily", stdin="tvly-key")
    read_script = """
        from concurrent.futures import ThreadPoolExecutor
        from searchdeck.api import CoreApi
        from searchdeck.settings import credential_backends
        from searchdeck.settings.credential_store import CredentialStore

        # A busy machine must not reach these timeouts.
        credential_backends._LOCK_TIMEOUT_SECONDS = 60
        credential_backends._UNATTENDED_TIMEOUT_SECONDS = 60
        (saved,) = (api := CoreApi()).settings.read().saved_keys["tavily"]
        def read(_number):
            return CredentialStore(api.paths).load(saved, may_prompt=False).secret
        print(*ThreadPoolExecutor(4).map(read, range(12)))
    """
    with closing(secretstorage.dbus_init()) as monitor:
        calls = "type=method_call,destination=org.freedesktop.secrets"
        monitor.send_and_get_reply(jeepney.Monitoring().BecomeMonitor([calls]))
        readers = [run_in_new_python(read_script) for _process in range(2)]
        assert [process.communicate()[0].split() for process in readers] == [["tvly-key"] * 12] * 2
        clients = []
        with suppress(TimeoutError):
            while message := monitor.receive(timeout=0.5):
                clients.append(message.header.fields[jeepney.HeaderFields.sender])
    client_sequence = [client for client, _calls in groupby(clients)]
    assert len(client_sequence) == len(set(client_sequence)) >= 24


def test_read_does_not_wait_for_prompt_in_other_process(collection, services, api, cli):
    cli("key", "set", "tavily", stdin=services["tavily"].key)
    cli("use", "tavily")
    with hold_file_lock(api.paths.locks / "keyring.lock"):
        assert "tavily.example" in cli("search", "tides").stdout


def test_save_to_unreachable_keyring_raises_readable_error(collection, api):
    save_script = """
        import os
        from searchdeck.api import CoreApi
        from searchdeck.editing.drafts import Draft
        from searchdeck.errors import SearchdeckError

        CoreApi().settings.save_provider("tavily", Draft(pasted="tvly-first-key"))
        os.environ["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=gone"
        try:
            CoreApi().settings.save_provider("tavily", Draft(pasted="tvly-second-key"))
        except SearchdeckError as error:
            print(error.problem)
    """
    assert run_in_new_python(save_script).communicate()[0] == "The system keyring is unavailable.\n"
    assert not api.paths.key_file.exists()
