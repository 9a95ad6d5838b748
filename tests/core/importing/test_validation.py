"""Values of the wrong type or shape in the files of the older plugins."""

import json

import pytest

USER_CONFIG = "web-search-providers/user-config.json"
NON_TEXT_VALUES = [False, True, ["tvly-key"], {"value": "tvly-key"}]
MALFORMED_VALUES = [*NON_TEXT_VALUES, None, [], 0, -1.5, 1e308, "a,b", "a\0b", "\ud800", "x" * 9000]
PLUGIN_FIELDS = {
    "web-search-providers": "activeProvider tavily tavilyApiKey tavilyBaseURL timeoutMs",
    "web-search-glm": "apiKey apiKeyEnv baseURL model maxTokens maxUses",
    "dsh-glm-web-search": "origin model jwtEnv tokenPath timeoutMs vision",
    "dsh-web-search-custom": "provider modelProvider model reasoningEffort searchTool enabled",
}


@pytest.fixture
def write_file(dsh_home):
    def write_document(name, document):
        (path := dsh_home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document), encoding="utf-8")

    return write_document


def test_a_list_of_providers_is_left_out_and_the_keys_are_imported(write_file, cli, api):
    keys = {"tavilyApiKey": "tvly-old-key", "baiduApiKey": "bce-v3/old-key"}
    write_file(USER_CONFIG, {"activeProvider": "tavily,baidu"} | keys)
    assert "must name one provider" in cli("import", "--dry-run").stdout
    plan = api.plan_import()
    assert plan.values == {}
    assert set(plan.keys) == {"tavily", "baidu"}


@pytest.mark.parametrize("value", [*NON_TEXT_VALUES, 12345], ids=repr)
def test_a_json_key_that_is_not_text_is_left_out_by_name(write_file, api, value):
    write_file(USER_CONFIG, {"tavilyApiKey": value, "baidu": {"apiKey": "bce-v3/old-key"}})
    write_file("dsh-glm-web-search/token.json", {"jwt": value})
    plan = api.plan_import()
    assert set(plan.keys) == {"baidu"}
    assert "Skipped: tavilyApiKey must be a string." in plan.format_preview()
    assert "tvly-key" not in plan.format_preview()


@pytest.mark.parametrize("file_name", ["cordis.patch.yml", "settings.yaml"])
@pytest.mark.parametrize("value", [*NON_TEXT_VALUES, None], ids=repr)
def test_a_yaml_value_that_is_not_text_becomes_no_key_or_option(write_file, api, file_name, value):
    configs = {
        "web-search-providers": {"tavily": {"apiKey": value}},
        "web-search-glm": {"apiKey": value, "apiKeyEnv": value, "model": value, "maxUses": 2},
    }
    rows = [{"id": plugin, "config": config} for plugin, config in configs.items()]
    write_file(file_name, configs if file_name == "settings.yaml" else rows)
    plan = api.plan_import()
    expected_values = {"providers.glm.max_uses": 2, "providers.glm.region": "china"}
    assert plan.keys == {}
    assert plan.values == expected_values


def test_a_base_url_in_a_list_selects_no_region(write_file, api):
    write_file("settings.yaml", {"web-search-glm": {"baseURL": ["https://api.z.ai/api"]}})
    plan = api.plan_import()
    assert plan.values == {}
    assert "Skipped" in plan.format_preview()


def test_an_email_that_is_not_text_is_not_the_account_name(write_file, api):
    write_file("dsh-glm-web-search/token.json", {"jwt": "old.token", "email": {"a": 1}})
    assert api.plan_import().keys["zai"].metadata.account is None


@pytest.mark.parametrize("count", [True, 2.5, [3]], ids=repr)
def test_a_count_that_is_not_an_integer_is_left_out(write_file, api, count):
    write_file("web-search-providers/usage.json", {"2026-09": {"tavily": count, "baidu": 3}})
    plan = api.plan_import()
    assert plan.months == {("baidu", "2026-09"): 3}
    assert "2026-09 tavily" in plan.format_preview()


@pytest.mark.slow
@pytest.mark.parametrize("plugin", PLUGIN_FIELDS)
def test_a_malformed_field_does_not_prevent_the_rest_of_the_import(write_file, api, plugin):
    write_file(USER_CONFIG, {"baiduApiKey": "bce-v3/old-key"})
    for field_name in PLUGIN_FIELDS[plugin].split():
        for value in MALFORMED_VALUES:
            write_file("cordis.patch.yml", [{"id": plugin, "config": {field_name: value}}])
            plan = api.plan_import()
            assert b"Key for Baidu" in plan.format_preview().encode(), (field_name, value)


def test_a_malformed_file_structure_does_not_prevent_the_rest_of_the_import(write_file, api):
    write_file(USER_CONFIG, {"baiduApiKey": "bce-v3/old-key"})
    for value in MALFORMED_VALUES:
        rows = [{"insert": value}, {"id": value, "config": value}, {"id": "web", "config": value}]
        for documents in (
            {"cordis.patch.yml": value, "settings.yaml": value, ".credentials.yaml": value},
            {"cordis.patch.yml": [value], "profiles/web/package.json": value},
            {"cordis.patch.yml": rows, "profiles/web/package.json": {"dsh": {"profile": value}}},
            {"web-search-providers/usage.json": {str(value): {"tavily": 1}, "2026-09": value}},
            {"dsh-glm-web-search/token.json": {"jwt": "a.b", "savedAt": value, "email": value}},
        ):
            for name, document in documents.items():
                write_file(name, document)
            assert b"Key for Baidu" in api.plan_import().format_preview().encode(), documents
