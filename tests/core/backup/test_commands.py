"""Tests `backup` and `restore` between two temporary homes."""

import base64
import hashlib
import json
import stat
import sys
from contextlib import closing

import pytest

from searchdeck.api import CoreApi, Draft, Paths
from searchdeck.errors import SearchdeckError
from searchdeck.settings import file as settings_file
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.fixtures.agent_configs import install_agent

PASSPHRASE = "correct 马 battery"


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "backup.json"


@pytest.fixture
def second_home(tmp_path):
    return {"SEARCHDECK_HOME": str(tmp_path / "second")}


@pytest.fixture
def second_api(second_home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("SEARCHDECK_HOME", second_home["SEARCHDECK_HOME"])
        paths = Paths.resolve_for_current_user()
    with closing(CoreApi(paths)) as core_api:
        yield core_api


def read_stored_files(api):
    paths = (api.paths.settings, api.paths.key_file)
    return [path.read_bytes() if path.exists() else None for path in paths]


def write_plain_backup(path, settings):
    envelope = {"application": "searchdeck", "format": 1, "content": {"settings": settings}}
    path.write_text(json.dumps(envelope))


def test_backup_with_keys_searches_in_empty_home(
    api, tavily, cli, home, backup_path, second_home, second_api
):
    api.settings.configure({"providers.tavily.daily_cap": 40, "dsh.home": str(home / ".dsh")})
    api.settings.label_key("tavily", api.settings.read().saved_keys["tavily"][0].id, "work")
    install_agent(home, "codex")
    cli("backup", backup_path, "--with-keys", stdin=f"{PASSPHRASE}\n")
    assert "tavily" not in backup_path.read_text()
    assert sys.platform == "win32" or stat.S_IMODE(backup_path.stat().st_mode) == 0o600

    preview = cli("restore", backup_path, "--dry-run", stdin=PASSPHRASE, env=second_home).stdout
    assert f"https://api.tavily.com → {tavily.url}" in preview
    assert "counted on each computer" in preview
    assert tavily.key not in preview
    assert read_stored_files(second_api) == [None, None]

    output = cli("restore", backup_path, stdin=f"{PASSPHRASE}\r\n", env=second_home).stdout
    assert "searchdeck connect codex" in output
    assert "searchdeck connect dsh" in output
    assert "About tides" in cli("search", "tides", env=second_home).stdout
    restored = second_api.settings.read()
    assert restored.get_value("providers.tavily.daily_cap") == 40
    assert restored.saved_keys["tavily"][0].label == "work"
    assert restored.dsh.home == ""


def test_backup_without_keys_has_no_credential_or_path(api, tavily, cli, home, backup_path):
    api.settings.configure({"providers.zai.token_path": str(home / "token"), "keys.store": "file"})
    with api.paths.settings.open("a") as stream:
        stream.write('\n[providers.direct]\nproxy = "http://me:hunter2@proxy.invalid:1"\n')
    cli("backup", backup_path)
    text = backup_path.read_text("utf-8")
    assert "http://me@proxy.invalid:1" in text
    for omitted in (tavily.key, "hunter2", "token_path", "keys.store", "saved_keys"):
        assert omitted not in text


def test_several_keys_and_proxy_password_join_local_keys(api, tavily, backup_path, second_api):
    api.settings.save_provider("tavily", Draft(pasted="tvly-second"), add_keys=True)
    api.settings.configure({"network.proxy": "http://me:p@ss#1@proxy.invalid:3128"})
    api.backups.create(backup_path, PASSPHRASE)
    second_api.settings.save_provider("tavily", Draft({"base_url": tavily.url}, "tvly-local"))
    for _repetition in range(2):
        second_api.backups.restore(second_api.backups.plan_restore(backup_path, PASSPHRASE))
    secrets = json.loads(second_api.paths.key_file.read_bytes()).values()
    assert sorted(secrets) == sorted([tavily.key, "tvly-second", "tvly-local", "p@ss#1"])


@pytest.mark.parametrize("is_key_saved", [True, False])
def test_restored_base_url_gets_local_key_only_with_consent(
    api, services, cli, backup_path, monkeypatch, is_key_saved
):
    if is_key_saved:
        FakeTavily.store_key(api, "tavily")
    else:
        monkeypatch.setenv("TAVILY_API_KEY", FakeTavily.key)
    with FakeTavily() as other_server:
        settings = {"use.search": ["tavily"], "providers.tavily.base_url": other_server.url}
        write_plain_backup(backup_path, settings)
        assert "--allow-base-url tavily" in cli("restore", backup_path).stdout
        cli("search", "tides")
        assert other_server.requests == []
        assert len(services["tavily"].searches) == 1
        output = cli("restore", backup_path, "--allow-base-url", "tavily").stdout
        assert f"key will be sent to {other_server.url}" in output
        cli("search", "moons")
        assert len(other_server.searches) == 1


def test_withheld_base_url_also_withholds_keys_of_backup(api, tavily, backup_path, second_api):
    api.backups.create(backup_path, PASSPHRASE)
    second_api.settings.save_provider("tavily", Draft(pasted="tvly-local"))
    second_api.backups.restore(second_api.backups.plan_restore(backup_path, PASSPHRASE))
    assert "providers.tavily.base_url" not in second_api.settings.read().explicit
    assert tavily.key not in second_api.paths.key_file.read_text()


def test_changed_proxy_does_not_get_saved_password(api, backup_path):
    api.settings.configure({"network.proxy": "http://me:hunter2@proxy.invalid:3128"})
    write_plain_backup(backup_path, {"network.proxy": "http://me@other.invalid:3128"})
    plan = api.backups.plan_restore(backup_path)
    assert "saved password deleted" in plan.format_preview()
    api.backups.restore(plan)
    assert not api.settings.read().saved_keys["network-proxy"]


def tamper_with_ciphertext(envelope, *, update_checksum):
    encrypted = envelope["encrypted"]
    ciphertext = base64.b64decode(encrypted["ciphertext"])
    ciphertext = ciphertext[:-1] + bytes([ciphertext[-1] ^ 1])
    encrypted["ciphertext"] = base64.b64encode(ciphertext).decode()
    if update_checksum:
        salt = base64.b64decode(encrypted["salt"])
        encrypted["sha256"] = hashlib.sha256(salt + ciphertext).hexdigest()
    return json.dumps(envelope)


def test_unusable_backup_gives_clear_error_and_changes_nothing(
    api, tavily, backup_path, second_api
):
    api.backups.create(backup_path, PASSPHRASE)
    text = backup_path.read_text()
    second_api.settings.save_provider("baidu", Draft(pasted="bce-v3/local"))
    expected_files = read_stored_files(second_api)
    plain = '{"application": "searchdeck", "format": 1, "content": {"settings": %s}}'
    for content, passphrase, expected in (
        (text, "incorrect horse", "Wrong passphrase"),
        (text[:-40], PASSPHRASE, "is damaged"),
        (tamper_with_ciphertext(json.loads(text), update_checksum=False), PASSPHRASE, "is damaged"),
        (tamper_with_ciphertext(json.loads(text), update_checksum=True), PASSPHRASE, "Wrong pass"),
        (text.replace('"format": 1', '"format": 2'), PASSPHRASE, "newer version of Searchdeck"),
        (text + " " * (5 << 20), PASSPHRASE, "larger than 4 MB"),
        ("", None, "is damaged"),
        (plain % ('{"a":' * 100_000), None, "is damaged"),
        (plain % '{"cache.seconds": 5, "use.search": ["nobody"]}', None, "cannot be restored"),
        (plain % '{"saved_keys.tavily": []}', None, "cannot be restored"),
    ):
        backup_path.write_text(content)
        with pytest.raises(SearchdeckError, match=expected):
            second_api.backups.plan_restore(backup_path, passphrase)
    assert read_stored_files(second_api) == expected_files


def test_failed_write_restores_nothing(api, tavily, baidu, backup_path, second_api, monkeypatch):
    api.backups.create(backup_path, PASSPHRASE)
    second_api.settings.save_provider("exa", Draft(pasted="exa-local"))
    expected_files = read_stored_files(second_api)

    def fail_write(*_arguments):
        raise SearchdeckError("The disk is full.", "")

    monkeypatch.setattr(settings_file, "replace_if_unchanged", fail_write)
    with pytest.raises(SearchdeckError, match="disk is full"):
        second_api.backups.restore(second_api.backups.plan_restore(backup_path, PASSPHRASE))
    assert read_stored_files(second_api) == expected_files


def test_key_saved_after_preview_aborts_restore(api, backup_path):
    write_plain_backup(backup_path, {"providers.tavily.base_url": "https://other.invalid"})
    plan = api.backups.plan_restore(backup_path)
    FakeTavily.store_key(api, "tavily")
    with pytest.raises(SearchdeckError, match="changed after the preview"):
        api.backups.restore(plan)
    assert "providers.tavily.base_url" not in api.settings.read().explicit


def test_backup_without_keys_does_not_replace_one_with_keys(api, tavily, backup_path):
    api.backups.create(backup_path, PASSPHRASE)
    with pytest.raises(SearchdeckError, match="is a backup with keys"):
        api.backups.create(backup_path)
    assert api.backups.needs_passphrase(backup_path)


def test_invalid_backup_arguments_write_nothing(api, tavily, cli, backup_path):
    expected_files = read_stored_files(api)
    assert "not a Searchdeck backup" in cli("backup", api.paths.settings, status=2).stderr
    assert "8 to" in cli("backup", backup_path, "--with-keys", stdin="short", status=2).stderr
    assert "no passphrase" in cli("backup", backup_path, "--with-keys", status=2).stderr
    assert "hunter2" not in cli("backup", backup_path, "hunter2", status=2).stderr
    assert "File not found" in cli("restore", backup_path, status=2).stderr
    assert read_stored_files(api) == expected_files
    assert not backup_path.exists()
