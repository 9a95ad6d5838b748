"""Tests that blank or missing settings never fall back to the Default provider, which is billed."""

import shutil

import pytest

from tests.support.drivers.dsh import BUILT_IN_RESULT_URL
from tests.support.platforms import moves_open_files


def replace_with_dangling_symlink(path):
    path.unlink()
    path.symlink_to(path.with_name("gone.toml"))


LOSS_SCENARIOS = {
    "empty": lambda path: path.write_bytes(b""),
    "whitespace": lambda path: path.write_bytes(b" \r\n\t\n"),
    "mark": lambda path: path.write_bytes(b"\xef\xbb\xbf"),
    "utf-16 mark": lambda path: path.write_bytes("\r\n".encode("utf-16")),
    "nuls": lambda path: path.write_bytes(b"\0" * 400),
    "comments": lambda path: path.write_bytes(b"# my settings\n"),
    "missing": lambda path: path.unlink(),
    "dangling": replace_with_dangling_symlink,
}


@pytest.mark.parametrize("loss", LOSS_SCENARIOS)
def test_lost_settings_are_reported_until_save_recreates_them(cli, api, loss):
    api.settings.configure({"use.search": "tavily"})
    LOSS_SCENARIOS[loss](api.paths.settings)
    output = cli("status", status=1).stderr
    assert "settings.toml" in output
    assert "reset the settings" in output
    assert "were reset" in cli("use", "baidu").stderr
    assert cli("config", "get", "use.search").stdout == "baidu\n"


@pytest.mark.parametrize("loss", ["whitespace", "comments", "missing", "dangling"])
def test_dsh_makes_no_billed_search_when_settings_are_lost(api, tavily, start_dsh, loss):
    api.agents.connect()
    running_dsh = start_dsh()
    assert "tavily.example" in running_dsh.search("tides").text
    LOSS_SCENARIOS[loss](api.paths.settings)
    assert "tavily.example" in running_dsh.search("waves").text
    new_dsh = start_dsh()
    failed = new_dsh.search("tides")
    assert bool(failed.error_code) is True
    assert "settings.toml" in failed.text
    assert running_dsh.deepseek.built_in_search_count == new_dsh.deepseek.built_in_search_count == 0


@moves_open_files
def test_running_dsh_keeps_route_when_data_directory_is_deleted(api, tavily, start_dsh):
    api.agents.connect()
    dsh = start_dsh()
    dsh.search("tides")
    shutil.rmtree(api.paths.data)
    assert "missing from the credential store" in dsh.search("waves").text
    assert len(tavily.searches) == 1
    assert dsh.deepseek.built_in_search_count == 0


def test_default_provider_is_used_if_settings_were_never_changed(cli, api, start_dsh):
    cli("connect")
    cli("config", "set", "use.search", "nobody", status=2)
    assert BUILT_IN_RESULT_URL in start_dsh().search("tides").text
    api.paths.settings.write_text("# for later\n")
    assert cli("config", "get", "use.search").stdout == "default\n"


def test_deleted_file_is_reported_even_if_only_read_before(cli, api):
    api.paths.config.mkdir()
    api.paths.settings.write_text('[use]\nsearch = ["tavily"]\n')
    cli("config", "get")
    api.paths.settings.unlink()
    assert "is missing" in cli("config", "get", status=1).stderr


def test_key_file_from_0_1_0_implies_missing_settings(cli, api):
    api.paths.data.mkdir()
    api.paths.key_file.write_text('{"tavily-0123abcd": "tvly-key"}')
    assert "is missing" in cli("config", "get", status=1).stderr


def test_saving_key_recreates_settings_and_warns_about_billing(cli, api, tavily):
    api.paths.settings.unlink()
    assert "billed" in cli("key", "set", "baidu", stdin="a-key").stderr
    assert list(api.settings.read().saved_keys) == ["baidu"]


def test_running_dsh_does_not_revert_to_stale_default_route(api, tavily, start_dsh, cli):
    api.settings.configure({"use.search": "default"})
    api.agents.connect()
    dsh = start_dsh()
    assert BUILT_IN_RESULT_URL in dsh.search("tides").text
    cli("use", "tavily")
    api.paths.settings.write_bytes(b"")
    assert "settings.toml" in dsh.search("waves").text
    assert dsh.deepseek.built_in_search_count == 1
