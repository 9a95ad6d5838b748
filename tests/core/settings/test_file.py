"""Tests for reading, validating and editing settings.toml."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from searchdeck.api import CoreApi
from searchdeck.errors import InvalidInput, SearchdeckError
from searchdeck.results import Kind
from tests.support.sandbox import save_key

VALID_SETTINGS = (
    'format = 1\n\n# mine\n[use]\nsearch = ["tavily"]\n\n[providers.tavily]\nmax_results = 3\n'
)


def write_settings(api, content):
    api.paths.config.mkdir(exist_ok=True)
    api.paths.settings.write_bytes(content if isinstance(content, bytes) else content.encode())


def test_routes_start_as_default_and_saving_key_does_not_change_them(api):
    save_key(api, "tavily")
    assert [api.settings.read().get_primary(kind) for kind in Kind] == ["default", "default"]


@pytest.mark.parametrize(
    "content",
    [
        VALID_SETTINGS,
        "\ufeff" + VALID_SETTINGS.replace("\n", "\r\n"),
        VALID_SETTINGS.replace('["tavily"]', '[" Tavily "]'),
        VALID_SETTINGS.replace('["tavily"]', '"tavily"')
        .replace("= 3", '= "3"')
        .replace("= 1", '= "1"'),
        '# mine\nuse.search = ["tavily"]\nproviders = {tavily = {max_results = 3}}',
    ],
)
def test_hand_edited_file_is_read_and_edited_in_place(api, content):
    write_settings(api, content)
    api.settings.configure({"providers.baidu.daily_allowance": "100", "use.fetch": "tavily"})
    save_key(api, "baidu")
    settings = api.settings.read()
    assert settings.get_primary(Kind.SEARCH) == settings.get_primary(Kind.FETCH) == "tavily"
    assert settings.providers["tavily"].max_results == 3
    assert settings.providers["baidu"].daily_allowance == 100
    assert len(settings.saved_keys["baidu"]) == 1
    assert b"# mine" in api.paths.settings.read_bytes()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("format = 1\n[use\n", "line 2"),
        ("format = 1\nuse = [", "line 2"),
        ("[providers.baidu]\nmax_results = 2\n[providers.tavily]\nmax_results = 0", "Line 4"),
        ("format = 2\n", "newer version of Searchdeck"),
        ('[use]\nserach = ["tavily"]\n', "use.serach"),
        ('[use]\nfetch = ["baidu"]\n', "use.fetch"),
        ("[providers.tavily]\nmax_results = 99\n", "from 1 to 20"),
        ("providers = 3\n", "providers"),
        ("saved_keys = 3\n", "saved_keys"),
        (VALID_SETTINGS.encode("utf-16"), "UTF-8"),
    ],
)
def test_corrupt_or_newer_file_is_reported_and_unmodified(api, content, reason):
    write_settings(api, content)
    before = api.paths.settings.read_bytes()
    with pytest.raises(SearchdeckError, match=reason):
        api.settings.read()
    with pytest.raises(SearchdeckError, match=reason):
        api.settings.configure({"providers.baidu.max_results": 2})
    assert api.paths.settings.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("providers.tavily.base_url", "api.tavily.com"),
        ("providers.tavily.base_url", "https://me:hunter2@proxy.example"),
        ("providers.tavily.base_url", "https://proxy.example/?key=hunter2"),
        ("providers.tavily.base_url", "https://proxy.example:65999"),
        ("providers.tavily.api_key_env", "tvly-hunter2"),
        ("providers.tavily.timeout_seconds", "nan"),
        ("providers.tavily.search_depth", "deep"),
        ("providers.tavily.keyless", "perhaps"),
        ("network.proxy", "socks4://me:hunter2@127.0.0.1:1"),
        ("dsh.home", "relative/folder"),
        ("use.search", "default, baidu"),
    ],
)
def test_invalid_value_is_rejected_without_saving_or_echoing_it(api, name, value):
    with pytest.raises(InvalidInput, match=name) as raised:
        api.settings.configure({"providers.baidu.max_results": 2, name: value})
    assert "hunter2" not in str(raised.value)
    assert not api.paths.settings.exists()


def test_concurrent_writers_lose_no_edit(api):
    names = [name for name, field in api.settings.schema.fields.items() if field.type is float]

    def edit(name):
        with closing(CoreApi()) as other_api:
            other_api.settings.configure({name: 7})

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(edit, names))
    assert {api.settings.read().get_value(name) for name in names} == {7}


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("vision = true false\n", r"end of document after a statement \(at line 1,"),
        ("vision = true\nuse.search = [", r"\(at line 2\)"),
    ],
)
def test_syntax_error_reports_line_number(api, text, expected_text):
    api.paths.config.mkdir(parents=True, exist_ok=True)
    api.paths.settings.write_text(text)
    with pytest.raises(SearchdeckError, match=expected_text):
        api.settings.read()
