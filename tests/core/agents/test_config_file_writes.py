"""Edits of a config file that another program saves, links to, owns or mounts."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from searchdeck.errors import SearchdeckError
from tests.support.fixtures.agent_configs import OTHER_SERVER_KEY, install_agent

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX file semantics")
root_only = pytest.mark.skipif(sys.platform == "win32" or os.geteuid(), reason="requires root")
OTHER_OWNER = (12345, 23456)


class ConfigFile:
    """A user's config file, with the commands that edit it and revert the edit."""

    def __init__(self, name, api, home):
        if name == "settings":
            self.path, self.original = api.paths.settings, b"# first\nformat = 1\n"
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.arguments = ["config", "set", "cache.seconds", "77"]
            self.marker = b"77"
            self.edit = lambda: api.settings.configure({"cache.seconds": 77})
            self.revert = lambda: api.settings.configure({"cache.seconds": 66})
        else:
            if name == "dsh":
                self.path, self.original = home / ".dsh/cordis.patch.yml", b"# first\n"
            else:
                self.path = install_agent(home, name)
                self.original = b"# first\n" if name == "codex" else b'{"note": "first"}\n'
            self.arguments = ["connect", name]
            self.marker = b"searchdeck"
            self.edit = lambda: api.agents.connect(name)
            self.revert = lambda: api.agents.disconnect(name)
        self.path.write_bytes(self.original)


@pytest.fixture(params=["codex", "claude-code", "dsh", "settings"])
def config(request, api, home):
    return ConfigFile(request.param, api, home)


@pytest.fixture
def save_during_write(monkeypatch):
    """Return a function that schedules `save` for when a temporary copy of `path` is synced."""
    fsync = os.fsync

    def schedule_save(path, save):
        def sync_and_save(descriptor):
            fsync(descriptor)
            if list(path.parent.glob(f".{path.name}.*.searchdeck-draft")):
                save()

        monkeypatch.setattr(os, "fsync", sync_and_save)

    return schedule_save


def replace_bytes(path, old, new):
    if old in (content := path.read_bytes()):
        path.write_bytes(content.replace(old, new))


def test_concurrent_save_is_kept_by_edit_and_revert(config, save_during_write):
    save_during_write(config.path, lambda: replace_bytes(config.path, b"first", b"other"))
    config.edit()
    assert b"other" in config.path.read_bytes()
    assert config.marker in config.path.read_bytes()

    save_during_write(config.path, lambda: replace_bytes(config.path, b"other", b"third"))
    config.revert()
    assert b"third" in config.path.read_bytes()
    assert config.marker not in config.path.read_bytes()


def test_continuously_saved_file_is_reported_and_not_overwritten(api, config, save_during_write):
    save_during_write(config.path, lambda: replace_bytes(config.path, b"first", b"first!"))
    with pytest.raises(SearchdeckError, match="changed by another program"):
        config.edit()
    assert config.path.read_bytes().replace(b"!", b"") == config.original
    assert not api.paths.agent_undo_records.exists()


def test_file_created_during_connect_is_kept(api, home, save_during_write):
    file = install_agent(home, "qwen")
    save_during_write(file, lambda: file.exists() or file.write_text('{"theme": "dark"}'))
    api.agents.connect("qwen")
    api.agents.disconnect("qwen")
    assert file.read_text() == '{"theme": "dark"}'


def test_hard_link_survives_edit_and_revert(config, home):
    (link := home / "dotfile").hardlink_to(config.path)
    config.edit()
    assert config.marker in link.read_bytes()
    config.revert()
    assert link.samefile(config.path)
    assert config.marker == b"77" or link.read_bytes() == config.original


@root_only
def test_owner_survives_edit_by_root(config):
    os.chown(config.path, *OTHER_OWNER)
    for action in (config.edit, config.revert):
        action()
        assert (config.path.stat().st_uid, config.path.stat().st_gid) == OTHER_OWNER


@root_only
def test_file_created_by_root_belongs_to_directory_owner(api, home):
    file = install_agent(home, "codex")
    os.chown(file.parent, *OTHER_OWNER)
    api.agents.connect("codex")
    assert (file.stat().st_uid, file.stat().st_gid) == OTHER_OWNER


def test_bind_mounted_file_is_edited(config, home):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("requires a mount namespace")
    (source := home / "host-file").write_bytes(config.original)
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    command = [sys.executable, "-m", "searchdeck", *config.arguments]
    subprocess.run([*unshare, "sh", "-c", script, "sh", source, config.path, *command], check=True)
    assert config.marker in source.read_bytes()
    assert b"first" in source.read_bytes()


@posix_only
@pytest.mark.parametrize("agent_id", ["claude-code", "codex", "dsh"])
@pytest.mark.parametrize("next_command", [["remove-everything"], ["disconnect"], ["connect"]])
def test_copy_left_by_killed_connect_is_deleted(api, home, cli, agent_id, next_command):
    file = ConfigFile(agent_id, api, home).path
    replace_bytes(file, b"first", OTHER_SERVER_KEY.encode())
    program = (
        "import os, sys\n"
        "def kill_at_rename(event, arguments):\n"
        f"    if event == 'os.rename' and os.path.basename(arguments[1]) == {file.name!r}:\n"
        "        os.kill(os.getpid(), 9)\n"
        "sys.addaudithook(kill_at_rename)\n"
        "from searchdeck.__main__ import main; main()"
    )
    killed = subprocess.run([sys.executable, "-c", program, "connect", agent_id], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert list(home.rglob("*.searchdeck-draft"))
    if (lock := home / ".claude.json.lock").exists():
        os.utime(lock, (0, 0))
    cli(*next_command, *([] if next_command == ["remove-everything"] else [agent_id]))
    assert not list(home.rglob("*.searchdeck-draft"))
    assert OTHER_SERVER_KEY in file.read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_crlf_settings_keep_line_endings_and_bom(api, encoding):
    original = "# mine\r\nformat = 1\r\n\r\n[cache]\r\nseconds = 5\r\n".encode(encoding)
    api.paths.settings.parent.mkdir(parents=True, exist_ok=True)
    api.paths.settings.write_bytes(original)
    api.settings.configure({"providers.tavily.monthly_cap": 5, "results.snippet_length": 300})
    edited = api.paths.settings.read_bytes()
    assert edited.startswith(original)
    assert edited.count(b"\n") == edited.count(b"\r\n") > original.count(b"\n")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_connect_uses_less_than_ten_times_the_file_size(home):
    # One astral character makes Python store the decoded text at 4 bytes per character.
    history = [{"display": f"修复 😀 {index}", "pastedContents": {}} for index in range(100)]
    project = json.dumps({"history": history}, ensure_ascii=False)
    projects = ",\n".join(f'"/src/{index}": {project}' for index in range(9100))
    file = install_agent(home, "claude-code", f'{{"cut": "\\ud83d", "projects": {{{projects}}}}}')
    size = file.stat().st_size
    assert size > 48_000_000
    program = (
        "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"
        "from searchdeck.__main__ import main; main()"
    )
    command = [sys.executable, "-c", program, "connect", "claude-code"]
    output = subprocess.check_output(command, encoding="utf-8")
    peak_bytes = int(output.partition("VmHWM:")[2].split()[0]) * 1024
    assert peak_bytes < 10 * size
    assert file.stat().st_size > size
