"""Tests for the Doubao provider."""

import os

import pytest

from searchdeck.errors import Cause
from searchdeck.results import Kind
from tests.support.failures import expect_call_failure
from tests.support.fakes.server import Response
from tests.support.sandbox import save_key, start_fake_services


@pytest.fixture
def doubao(api):
    with start_fake_services(api, ["doubao"]) as fakes:
        save_key(api, "doubao", use_for=[Kind.SEARCH])
        yield fakes["doubao"]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (10401, Cause.BAD_KEY),
        (10412, Cause.SPENT),
        (100018, Cause.RATE_LIMITED),
        (7, Cause.REFUSED),
    ],
)
async def test_doubao_error_code_in_http_200_determines_cause(api, doubao, code, cause):
    doubao.queued_responses.append(
        Response({"ResponseMetadata": {"Error": {"CodeN": code}}, "Result": None})
    )
    failure = await expect_call_failure(api.calls.search("潮汐"))
    assert failure.cause == cause
    assert str(code) in failure.problem
    assert ("Ark model key" in failure.next_step) == (cause is Cause.BAD_KEY)


async def test_doubao_reads_vendor_env_var_and_parses_dates_as_beijing_time(api, doubao):
    api.settings.remove_keys("doubao")
    os.environ["ASK_ECHO_SEARCH_INFINITY_API_KEY"] = doubao.key
    doubao.pages = [("https://a.example/", "潮汐", "六点", "2026-03-03 09:00:00")]
    (source,) = (await api.calls.search("潮汐")).sources
    assert source.published_at == "2026-03-03T09:00:00+08:00"
