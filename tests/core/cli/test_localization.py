"""Tests for the command line's Chinese output and column alignment."""

import re
import subprocess
import sys

import pytest

from searchdeck.api import Draft, formatting, status_text
from searchdeck.errors import Cause
from searchdeck.i18n import join_names, set_language
from searchdeck.results import SkippedProvider
from searchdeck.text import get_display_width

CHINESE_ENV = {"LANGUAGE": "zh_CN"}
PRINT_ALL_HELP_SCRIPT = """
import click
from contextlib import suppress
from searchdeck.cli.app import run_cli, run_root_command

def show(command, path):
    with suppress(SystemExit):
        run_root_command.main([*path, "--help"], "searchdeck")
    for name, subcommand in getattr(command, "commands", {}).items():
        show(subcommand, [*path, name])

with suppress(SystemExit):
    run_cli(["--help"])
show(run_root_command, [])
"""
ENGLISH_PROSE = re.compile(
    r"(?<!--)\b(the|and|to|of|with|is|for|Usage|Options|Commands|Error|required)\b"
)


def get_column_offsets(line, separator):
    return [get_display_width(line[: gap.end()]) for gap in re.finditer(separator, line)]


def test_all_help_uses_configured_language_and_fits_80_columns(api):
    api.settings.configure({"desktop.language": "zh"})
    output = subprocess.check_output(
        [sys.executable, "-c", PRINT_ALL_HELP_SCRIPT], encoding="utf-8"
    )
    assert output.count("用法： searchdeck") > 25
    assert [line for line in output.splitlines() if ENGLISH_PROSE.search(line)] == []
    assert max(map(get_display_width, output.splitlines())) <= 80


@pytest.mark.parametrize(
    "command_line",
    ["statsu", "use", "status --jsno", "status x", "activity --limit 0", "search --provider"],
)
def test_usage_error_is_printed_in_chinese(cli, command_line):
    output = cli(*command_line.split(), env=CHINESE_ENV, status=2).stderr
    assert "错误：" in output
    assert not re.search(r"[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}", output)


def test_english_setting_overrides_chinese_locale(cli, api):
    api.settings.configure({"desktop.language": "en"})
    assert cli("--help", env=CHINESE_ENV).stdout.isascii()


def test_table_columns_are_aligned(cli):
    heading, *rows = cli("providers", env=CHINESE_ENV).stdout.splitlines()
    starts = set(get_column_offsets(heading, " {2,}"))
    assert len(starts) == 4
    assert all(set(get_column_offsets(row, " {2,}")) <= starts for row in rows)


async def test_account_columns_are_aligned(api, zai):
    api.settings.save_provider("zai", Draft(pasted=zai.issued_token))
    await api.calls.refresh_quotas(in_background=False)
    set_language("zh")
    overview = api.get_overview()
    _summary, *rows = filter(
        None, status_text.format_account(overview, overview.providers["zai"]).split("\n")
    )
    assert {get_column_offsets(row, " +")[0] for row in rows} == {9}
    assert len({get_column_offsets(row, " {2,}")[-1] for row in rows if "█" in row}) == 1


def test_chinese_failover_notice_names_skipped_provider_first():
    set_language("zh")
    notice = formatting.format_fallback_notice("exa", [SkippedProvider("tavily", Cause.SPENT)])
    assert notice.index("Tavily") < notice.index("改由 Exa")


def test_name_list_uses_localized_separator():
    assert join_names(["Codex", "Qwen Code"]) == "Codex, Qwen Code"
    set_language("zh")
    assert join_names(["Codex", "Qwen Code"]) == "Codex、Qwen Code"
