"""Tests for connecting and disconnecting DSH, and for the reported connection state."""

import json
import shutil

import pytest

from searchdeck.agents.dsh.status import DshState
from searchdeck.errors import SearchdeckError
from tests.support.drivers.dsh import dump_config
from tests.support.fixtures.patch_files import PATCH_SAMPLES, USER_ROW
from tests.support.platforms import needs_symlinks


@pytest.fixture
def patch_file(dsh_home):
    return dsh_home / "cordis.patch.yml"


def get_dsh_state(api):
    return api.get_overview().dsh.state


@pytest.mark.parametrize("shape", PATCH_SAMPLES)
def test_dsh_loads_patch_after_connect_and_disconnect_restores_it(api, patch_file, shape):
    if (original := PATCH_SAMPLES[shape]) is not None:
        patch_file.write_bytes(original)
    api.agents.connect()
    loaded = dump_config(patch_file.parent)
    assert loaded.count("id: searchdeck") == 1
    assert ("searchMaxResults: 5" in loaded) == (b"searchMaxResults" in (original or b""))
    api.agents.disconnect()
    assert (patch_file.read_bytes() if patch_file.exists() else None) == original
    assert not (patch_file.parent / "searchdeck").exists()


@pytest.mark.parametrize(
    "shape", [name for name in PATCH_SAMPLES if b"tool-web" in (PATCH_SAMPLES[name] or b"")]
)
def test_disconnect_restores_patch_without_backup(api, patch_file, shape):
    patch_file.write_bytes(PATCH_SAMPLES[shape])
    api.agents.connect()
    shutil.rmtree(patch_file.parent / "searchdeck")
    api.agents.disconnect()
    assert patch_file.read_bytes() == PATCH_SAMPLES[shape]


@pytest.mark.parametrize("original", ["", f"# mine\n{USER_ROW}"])
def test_disconnect_preserves_edits_made_after_connect(api, patch_file, original):
    appended_row = "- id: hmr # added later\n  disabled: true\n"
    patch_file.write_text(original)
    api.agents.connect()
    patch_file.write_text(patch_file.read_text() + appended_row)
    api.agents.disconnect()
    assert patch_file.read_text() == original + appended_row


def test_state_reflects_patch_edits_made_after_connect(api, patch_file):
    api.agents.connect()
    connected = patch_file.read_text()
    for text, expected in (
        (connected + USER_ROW, DshState.WAITING),
        (f"# {connected}", DshState.BROKEN),
        (f"{connected}[", DshState.BROKEN),
        (connected, DshState.WAITING),
    ):
        patch_file.write_text(text)
        assert get_dsh_state(api) is expected


def test_second_connect_keeps_one_row_and_first_backup(api, patch_file):
    patch_file.write_text(USER_ROW)
    api.agents.connect()
    first_content = patch_file.read_bytes()
    api.agents.connect()
    assert patch_file.read_bytes() == first_content
    patch_file.write_text("[] # our row was taken out by hand\n")
    api.agents.connect()
    assert (patch_file.parent / "searchdeck/cordis.patch.yml.backup").read_text() == USER_ROW


@needs_symlinks
def test_connect_and_disconnect_preserve_symlink_and_target_mode(api, patch_file, home):
    (target := home / "dotfiles.yml").write_text(USER_ROW)
    target.chmod(0o664)
    patch_file.symlink_to(target)
    api.agents.connect()
    assert "id: searchdeck" in dump_config(patch_file.parent)
    api.agents.disconnect()
    assert patch_file.is_symlink()
    assert target.read_text() == USER_ROW
    assert target.stat().st_mode & 0o777 == 0o664


@pytest.mark.parametrize(
    ("content", "mode", "reason"),
    [
        (USER_ROW.encode(), 0o444, "read-only"),
        (b"# mine\n[]\n- id: x\n  apiKey: hunter2\n", 0o644, "line 3"),
        (b"id: web\n", 0o644, "not a YAML list"),
        (b"- web\n", 0o644, "not a mapping"),
        (USER_ROW.encode("utf-16"), 0o644, "UTF-8"),
    ],
)
def test_connect_rejects_uneditable_patch_without_modifying_it(
    api, patch_file, content, mode, reason
):
    patch_file.write_bytes(content)
    patch_file.chmod(mode)
    with pytest.raises(SearchdeckError, match=reason) as raised:
        api.agents.connect()
    assert "hunter2" not in str(raised.value)
    assert patch_file.read_bytes() == content
    assert list(patch_file.parent.iterdir()) == [patch_file]


def test_state_derived_from_files_is_never_in_use(api, dsh_home, home):
    assert get_dsh_state(api) == DshState.NOT_CONNECTED
    api.agents.connect()
    assert get_dsh_state(api) == DshState.WAITING

    config = dsh_home / "searchdeck/worker.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"python": str(home / "gone")}))
    assert get_dsh_state(api) == DshState.OUTDATED
    api.agents.connect()
    (dsh_home / "searchdeck/provider_pin.mjs").write_text("// from another version")
    assert get_dsh_state(api) == DshState.OUTDATED

    (dsh_home / "cordis.patch.yml").write_text("[")
    assert get_dsh_state(api) == DshState.BROKEN
    api.settings.configure({"dsh.home": str(home / "elsewhere")})
    assert get_dsh_state(api) == DshState.NOT_FOUND
    with pytest.raises(SearchdeckError, match="not found"):
        api.agents.connect()
