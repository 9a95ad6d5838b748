"""Tests the spacing of Chinese messages, and the values that English messages name."""

import pytest

from searchdeck.errors import CallFailure, Cause, InvalidInput
from searchdeck.i18n import CHINESE, ENGLISH, _, set_language
from searchdeck.usage.money_formatting import format_total


@pytest.fixture
def chinese():
    set_language(CHINESE)
    yield
    set_language(ENGLISH)


@pytest.mark.usefixtures("chinese")
@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("百度", "对百度的调用失败。"),
        ("Tavily", "对 Tavily 的调用失败。"),
        ("Z.AI 账号", "对 Z.AI 账号的调用失败。"),
        ("百 度 {x}", "对百 度 {x} 的调用失败。"),
    ],
)
def test_only_latin_text_is_spaced_from_chinese_text(provider, expected):
    assert _("The call to {provider} failed.").format(provider=provider) == expected


@pytest.mark.usefixtures("chinese")
def test_chinese_error_has_no_space_between_sentences():
    failure = CallFailure(Cause.RATE_LIMITED, "HTTP 429", "百度")
    assert str(failure) == "百度已触发限流。（HTTP 429）请稍后重试。"


def test_total_without_spending_is_zero_dollars():
    assert format_total([]) == "$0.00"


@pytest.mark.parametrize(
    ("value", "expected_ending"),
    [("0", "an integer from 1 to 20; got 0."), ("tvly-secret", "an integer from 1 to 20.")],
)
def test_invalid_setting_error_shows_a_number_but_no_other_text(api, value, expected_ending):
    name = "providers.tavily.max_results"
    with pytest.raises(InvalidInput) as raised:
        api.settings.schema.fields[name].parse(value, name)
    assert raised.value.problem == f"{name} must be {expected_ending}"
