"""Tests for importing settings, keys and usage from other DSH search plugins."""

import json
from datetime import datetime

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.providers.services.glm.options import HOSTS
from searchdeck.results import Kind
from tests.support.fakes.services.glm import FakeGlm
from tests.support.files import read_files

FLAT_CONFIG = {
    "activeProvider": "tavily",
    "tavilyApiKey": "tvly-old-key",
    "tavilySearchDepth": "advanced",
}
NESTED_CONFIG = {
    "activeProvider": "tavily",
    "tavily": {"apiKey": "tvly-old-key", "searchDepth": "advanced"},
}


@pytest.fixture
def write_dsh_file(dsh_home):
    def write(name, content):
        (path := dsh_home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            content if isinstance(content, str) else json.dumps(content), encoding="utf-8"
        )

    return write


def make_pinned_patch(provider, *rows):
    return [{"id": "web", "config": {"searchProvider": provider, "fetchProvider": provider}}, *rows]


async def run_import(api):
    return await api.calls.apply_import(api.plan_import())


@pytest.mark.parametrize(
    "config",
    [
        FLAT_CONFIG,
        NESTED_CONFIG,
        NESTED_CONFIG | {"tavilyApiKey": "", "tavilyMaxResults": 5},
        FLAT_CONFIG | {"tavily": {"apiKey": "tvly-older-key"}},
        "\ufeff"
        + json.dumps(FLAT_CONFIG | {"activeProvider": " Tavily"}, indent=1).replace("\n", "\r\n"),
    ],
)
async def test_flat_and_nested_plugin_configs_are_imported(api, write_dsh_file, config):
    write_dsh_file("web-search-providers/user-config.json", config)
    await run_import(api)
    settings = api.settings.read()
    options = settings.providers["tavily"]
    assert settings.get_primary(Kind.SEARCH) == "tavily"
    assert options.search_depth == "advanced"
    assert options.max_results is None
    assert list(json.loads(api.paths.key_file.read_bytes()).values()) == ["tvly-old-key"]
    assert api.plan_import().is_empty


def test_invalid_usage_counts_are_reported_and_valid_ones_imported(api, write_dsh_file):
    usage = {"2026-09": {"tavily": "many", "baidu": "3"}, "Oct": {"tavily": 1}}
    write_dsh_file(
        "web-search-providers/usage.json", usage | {"2026-11 ": {"tavily": 2, "baidu": 0}}
    )
    plan = api.plan_import()
    assert plan.months == {("baidu", "2026-09"): 3, ("tavily", "2026-11"): 2}
    assert "not monthly counts: 2026-09 tavily, Oct tavily" in plan.format_preview()


def test_cli_import_previews_imports_once_and_runs_doctor(api, write_dsh_file, cli, dsh_home):
    month = f"{datetime.now().astimezone():%Y-%m}"
    write_dsh_file("web-search-providers/user-config.json", FLAT_CONFIG)
    write_dsh_file(
        "web-search-providers/usage.json", {"2026-09": {"tavily": 41}, month: {"tavily": 7}, "x": 1}
    )
    write_dsh_file(
        "profiles/web/package.json", {"dsh": {"profile": {"bundles": ["dsh-web-search-providers"]}}}
    )
    original_files = read_files(dsh_home)

    preview = cli("import", "--dry-run").stdout
    assert "Key for Tavily\n  Tavily · Search depth: advanced\n  Search with: tavily" in preview
    assert "48 earlier calls" in preview
    assert "tvly-old" not in preview
    assert not api.paths.settings.exists()
    output = cli("import").stdout
    assert output.index("dsh plugin --profile web remove dsh-web-search-providers") < output.index(
        "Profile web ·"
    )
    assert "nothing new" in cli("import").stdout

    totals = api.usage.get_totals("tavily")
    assert totals.calls_this_month == 7
    assert sum(day.calls for day in totals.days) == 0
    assert read_files(dsh_home) == original_files


async def test_import_does_not_overwrite_existing_settings(api, write_dsh_file):
    api.settings.save_provider("tavily", Draft({"search_depth": "basic"}, "tvly-mine"))
    api.settings.set_primary("default", Kind.SEARCH)
    write_dsh_file(
        "web-search-providers/user-config.json",
        FLAT_CONFIG | {"tavilyBaseURL": "https://relay.example"},
    )
    plan = api.plan_import()
    assert plan.is_empty is True
    assert plan.format_preview().count("already set") == 4


@pytest.mark.parametrize(
    ("config", "expected_text"),
    [
        (
            {"activeProvider": "baidu", "baidu": {"apiKey": "old", "secretKey": "pair"}},
            "OAuth pair",
        ),
        ({"activeProvider": "tavily"}, "no key was found"),
        ({"tavilyMaxResults": 500}, "from 1 to 20"),
        ("{cut", "not valid JSON"),
        (" " * 3_000_000, "larger than 2 MB"),
    ],
    ids=range(5),
)
def test_invalid_config_is_skipped_with_reason(api, write_dsh_file, config, expected_text):
    write_dsh_file("web-search-providers/user-config.json", config)
    plan = api.plan_import()
    assert plan.is_empty is True
    assert expected_text in plan.format_preview()


@pytest.mark.parametrize(("has_plan", "billing"), [(True, "plan"), (False, "balance")])
async def test_imported_glm_uses_key_from_dsh_credentials(api, write_dsh_file, has_plan, billing):
    with FakeGlm() as glm:
        glm.has_plan = has_plan
        config = {"baseURL": f"{glm.url}/api/anthropic/v1", "apiKeyEnv": "MY_KEY", "maxUses": 2}
        write_dsh_file(
            "profiles/web/cordis.patch.yml",
            make_pinned_patch("glm", {"id": "web-search-glm", "config": config}),
        )
        write_dsh_file(".credentials.yaml", {"version": 1, "refs": {"MY_KEY": glm.key}})
        await run_import(api)
        assert glm.charged == []
        await api.calls.search("tides")
    assert glm.charged == [billing]
    assert glm.calls[0].body["tools"][0]["max_uses"] == 2
    assert api.settings.read().saved_keys == {}


async def test_rejected_glm_key_is_saved_but_not_made_primary(api, write_dsh_file, monkeypatch):
    with FakeGlm() as china:
        monkeypatch.setitem(HOSTS, "china", china.url)
        write_dsh_file("settings.yaml.imported", "web-search-glm:\n  apiKey: for.another.region\n")
        write_dsh_file("cordis.patch.yml", make_pinned_patch("glm"))
        (note,) = await run_import(api)
    assert "not set as primary" in note
    settings = api.settings.read()
    assert settings.get_primary(Kind.SEARCH) == "default"
    assert settings.providers["glm"].region == "china"
    assert len(settings.saved_keys["glm"]) == 1


async def test_imported_account_becomes_primary_only_after_successful_test(
    api, write_dsh_file, services
):
    write_dsh_file(
        "dsh-glm-web-search/token.json", {"jwt": services["zai"].key, "email": "you@example.com"}
    )
    write_dsh_file(
        "cordis.patch.yml",
        make_pinned_patch("zai", {"id": "dsh-glm-web-search", "config": {"timeoutMs": 5000}}),
    )
    await run_import(api)
    settings = api.settings.read()
    assert settings.get_primary(Kind.SEARCH) == "default"
    assert settings.providers["zai"].timeout_seconds == 5
    assert settings.saved_keys["zai"][0].account == "you@example.com"
    await api.calls.test_provider("zai", Draft())
    await run_import(api)
    assert [api.settings.read().get_primary(kind) for kind in Kind] == ["zai", "zai"]


@pytest.mark.parametrize(("enabled", "expected_primary"), [("on", "responses"), ("off", "default")])
async def test_custom_plugin_is_imported_as_responses_provider(
    api, write_dsh_file, enabled, expected_primary
):
    row = "- id: dsh-web-search-custom\n  config:\n    provider: custom\n    modelProvider: relay\n"
    write_dsh_file(
        "profiles/web/cordis.patch.yml", f"{row}    model: !!js pick()\n    enabled: {enabled}\n"
    )
    await run_import(api)
    options = api.settings.read().providers["responses"]
    assert options.mode == "custom"
    assert options.model_provider == "relay"
    assert options.model == ""
    assert api.settings.read().get_primary(Kind.SEARCH) == expected_primary


@pytest.mark.parametrize("config", [{}, {"vision": True}, {"vision": False}])
async def test_import_does_not_enable_vision(api, write_dsh_file, services, config):
    write_dsh_file("dsh-glm-web-search/token.json", {"jwt": services["zai"].key})
    write_dsh_file(
        "cordis.patch.yml", make_pinned_patch("zai", {"id": "dsh-glm-web-search", "config": config})
    )
    await run_import(api)
    assert api.settings.read().saved_keys["zai"]
    assert await api.calls.find_vision_provider() is None
