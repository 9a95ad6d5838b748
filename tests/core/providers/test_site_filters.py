"""Tests for site rules on every service. The fakes validate the filters but do not apply them."""

import pytest

from searchdeck.providers.registry import PROVIDERS
from searchdeck.providers.services import firecrawl
from searchdeck.results import Kind
from tests.support.sandbox import save_key

PAGE_URLS = [
    "https://a.example/",
    "https://docs.a.example/",
    "https://b.example/",
    "https://c.example/",
]
MANY_SITES = [f"site{number}.example" for number in range(400)]

for_each_service = pytest.mark.parametrize(
    "provider_id",
    [id for id, provider in PROVIDERS.items() if provider.service and provider.service.search],
)


@pytest.fixture
def service(api, services, provider_id):
    save_key(api, provider_id, use_for=[Kind.SEARCH])
    services[provider_id].pages = [(url, "Tides", "At six.", None) for url in PAGE_URLS]
    return services[provider_id]


def make_parallel_filter(**policy):
    return {"advanced_settings": {"max_results": 8, "source_policy": policy}}


async def search_and_get_urls(api, query):
    return [source.url for source in (await api.calls.search(query)).sources]


@for_each_service
async def test_site_rules_are_enforced_when_service_ignores_filters(api, service):
    assert await search_and_get_urls(api, "tides site:a.example") == PAGE_URLS[:2]
    assert await search_and_get_urls(api, "tides -site:a.example") == PAGE_URLS[2:]
    assert await search_and_get_urls(api, "site:a.example -site:docs.a.example") == PAGE_URLS[:1]
    assert await search_and_get_urls(api, "潮汐 tides " * 300 + "site:b.example") == [PAGE_URLS[2]]
    assert "b.example" in f"{service.calls[-1].path} {service.calls[-1].body}"
    site_operators = " OR ".join(f"site:{site}" for site in (*MANY_SITES, "c.example"))
    assert await search_and_get_urls(api, f"tides {site_operators}") == PAGE_URLS[3:]
    api.settings.configure({"results.blocked_sites": ["*.ru", "x.org/a", *MANY_SITES, "a.example"]})
    result = await api.calls.search("tides")
    assert [source.url for source in result.sources] == PAGE_URLS[2:]
    assert result.shortened_query is None


@pytest.mark.parametrize(
    ("provider_id", "include_fields", "exclude_fields"),
    [
        ("tavily", {"include_domains": ["a.example"]}, {"exclude_domains": ["b.example"]}),
        (
            "baidu",
            {"search_filter": {"match": {"site": ["a.example"]}}},
            {"block_websites": ["b.example"]},
        ),
        ("exa", {"includeDomains": ["a.example"]}, {"excludeDomains": ["b.example"]}),
        ("firecrawl", {"includeDomains": ["a.example"]}, {"excludeDomains": ["b.example"]}),
        ("bocha", {"include": "a.example"}, {"exclude": "b.example"}),
        (
            "perplexity",
            {"search_domain_filter": ["a.example"]},
            {"search_domain_filter": ["-b.example"]},
        ),
        ("deepseek", {"query": "tides site:a.example"}, {"query": "tides -site:b.example"}),
        ("keenable", {"site": "a.example"}, {"exclude_domains": ["b.example"]}),
        (
            "doubao",
            {"Filter": {"NeedUrl": True, "Sites": "a.example"}},
            {"Filter": {"NeedUrl": True, "BlockHosts": "b.example"}},
        ),
        (
            "parallel",
            make_parallel_filter(include_domains=["a.example"]),
            make_parallel_filter(exclude_domains=["b.example"]),
        ),
        ("serper", {"q": "tides site:a.example"}, {"q": "tides -site:b.example"}),
    ],
)
async def test_native_site_filter_is_sent(
    api, service, monkeypatch, include_fields, exclude_fields
):
    monkeypatch.setattr(firecrawl, "_HOST", "127.0.0.1")
    api.settings.configure({"results.blocked_sites": "b.example"})
    await api.calls.search("tides site:a.example")
    assert include_fields.items() <= service.calls[-1].body.items()
    await api.calls.search("tides")
    assert exclude_fields.items() <= service.calls[-1].body.items()


@pytest.mark.parametrize("provider_id", ["firecrawl"])
async def test_self_hosted_firecrawl_receives_no_domain_filter_fields(api, service):
    await api.calls.search("tides site:a.example")
    assert service.calls[-1].body == {"query": "tides site:a.example", "limit": 10}


async def test_keyless_parallel_receives_site_operator_in_query(api, services):
    api.settings.configure({"providers.parallel.keyless": True, "use.search": "parallel"})
    await api.calls.search("tides site:service.example")
    assert services["parallel"].searches == [("tides site:service.example", None)]


@pytest.mark.parametrize("billing", ["plan", "balance"])
async def test_glm_direct_search_sends_single_domain_filter(api, glm, billing):
    glm.search_parameters, glm.has_balance = ["search_query", "search_domain_filter"], True
    api.settings.configure(
        {"providers.glm.search_route": "direct", "providers.glm.billing": billing}
    )
    await api.calls.search("tides site:" + glm.page_host)
    assert f"'search_domain_filter': '{glm.page_host}'" in str(glm.calls[-1].body)


@pytest.mark.parametrize("provider_id", ["responses"])
async def test_gateway_rejecting_filter_receives_site_operator_in_query(api, service):
    await api.calls.search("tides site:a.example")
    assert service.calls[-1].body["tools"][0]["filters"] == {"allowed_domains": ["a.example"]}
    service.is_codex_gateway = True
    assert await search_and_get_urls(api, "tides site:b.example") == [PAGE_URLS[2]]
    assert "filters" not in service.calls[-1].body["tools"][0]
    assert service.searches[-1] == ("tides site:b.example", None)
