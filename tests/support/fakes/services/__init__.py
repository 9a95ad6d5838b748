"""Fake search services. Each rejects the requests that the real service documents as invalid."""

from tests.support.fakes.services.anysearch import FakeAnysearch
from tests.support.fakes.services.baidu import FakeBaidu
from tests.support.fakes.services.deepseek import FakeDeepseek
from tests.support.fakes.services.doubao import FakeDoubao
from tests.support.fakes.services.glm import FakeGlm
from tests.support.fakes.services.keenable import FakeKeenable
from tests.support.fakes.services.kimi import FakeKimi
from tests.support.fakes.services.parallel import FakeParallel
from tests.support.fakes.services.responses import FakeResponsesApi
from tests.support.fakes.services.rest import (
    FakeBocha,
    FakeBrave,
    FakeExa,
    FakeFirecrawl,
    FakePerplexity,
    FakeSearxng,
    FakeSerper,
)
from tests.support.fakes.services.tavily import FakeTavily
from tests.support.fakes.services.zai import FakeZai

FAKE_SERVICES = {
    "tavily": FakeTavily,
    "baidu": FakeBaidu,
    "glm": FakeGlm,
    "zai": FakeZai,
    "responses": FakeResponsesApi,
    "exa": FakeExa,
    "firecrawl": FakeFirecrawl,
    "brave": FakeBrave,
    "bocha": FakeBocha,
    "serper": FakeSerper,
    "perplexity": FakePerplexity,
    "searxng": FakeSearxng,
    "deepseek": FakeDeepseek,
    "keenable": FakeKeenable,
    "parallel": FakeParallel,
    "anysearch": FakeAnysearch,
    "doubao": FakeDoubao,
    "kimi": FakeKimi,
}
