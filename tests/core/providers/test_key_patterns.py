"""Tests for recognizing an API key by its pattern, including one entered in `api_key_env`."""

import pytest

from searchdeck.api import detect_key_providers

KEYS = [
    "BSAq7Lm2_Xr9kP4sVb8NwZt3Hc6Jd1y",
    "BSAqwLmtXrekPosVbaNwZtuHcxJdfyk",
    "f4e2d9b7c5a3f1e0d8b6c4a2f9e7d5b3c1a9f7e5",
    "abcdef1234567890123456789012345678abcdef",
    "keen_k3j9x0qwmz81hvt5rpl2c7dn",
    "sk_live_Zt3Hc6Jd1yq7Lm2Xr9kP4sVb",
    "Zt3Hc6Jd1yq7Lm2Xr9kP4sVb8NwQ5aEf",
]
VARIABLE_NAMES = [
    "BRAVE_API_KEY_2",
    "brave_key",
    "myBraveKey2",
    "BSA_KEY_FOR_THE_SEARCH_TEAM_2027",
    "sk_search_key_for_work",
    "keen_api_key",
    "MyCompanyBraveSearchApiKeyForWork2027",
    "K8S_EU_W1_BRAVE_V2_B2B_KEY",
    "BRAVESEARCHAPIKEYFORPRODUCTION",
]


def write_api_key_env(api, value):
    api.paths.settings.parent.mkdir(parents=True, exist_ok=True)
    api.paths.settings.write_text(f'[providers.brave]\napi_key_env = "{value}"\n')


@pytest.mark.parametrize("name", VARIABLE_NAMES)
async def test_variable_name_is_accepted_in_any_case(api, services, monkeypatch, name):
    monkeypatch.setenv(name, services["brave"].key)
    api.settings.configure({"providers.brave.api_key_env": name})
    assert (await api.calls.search("tides", "brave")).sources


@pytest.mark.parametrize("key", KEYS)
def test_key_in_api_key_env_is_dropped_on_load(api, key):
    write_api_key_env(api, key)
    assert key not in repr(api.settings.read())


def test_key_in_api_key_env_is_not_printed_and_no_other_key_is_used(api, cli):
    write_api_key_env(api, KEYS[0])
    environment = {"BRAVE_API_KEY": "another-accounts-key"}
    stderr = cli("search", "tides", "--provider", "brave", status=1, env=environment).stderr
    assert "Environment variable" in stderr
    assert KEYS[0] not in stderr + cli("config", "get").stdout

    cli("config", "set", "providers.brave.api_key_env", "BRAVE_API_KEY")
    assert KEYS[0] not in api.paths.settings.read_text()


@pytest.mark.parametrize(
    ("pasted", "expected_ids"),
    [
        (' "Bearer tvly-dev-abc"\n', ["tavily"]),
        ("TAVILY_API_KEY=tvly-a，tvly-b", ["tavily"]),
        ("bce-v3/ALTAK-abc/def", ["baidu"]),
        (f"{'0a' * 16}.{'Ab' * 8}", ["glm"]),
        ("fc-0123", ["firecrawl"]),
        ("pplx-0123", ["perplexity"]),
        (f"BSA{'x' * 28}", ["brave"]),
        ("sk-0123456789", ["deepseek", "kimi", "bocha"]),
        ("keen_0123", ["keenable"]),
        ("as_sk_0123", ["anysearch"]),
        ("01234567-0123-0123-0123-0123456789ab", []),
        ("0a" * 20, []),
        ("tvly-a, fc-b", []),
        ("something else", []),
        ("", []),
    ],
)
def test_key_matches_single_provider_only_if_pattern_is_unique(pasted, expected_ids):
    assert [provider.id for provider in detect_key_providers(pasted)] == expected_ids
