"""Tests for ordering providers by the language that they declare."""

from searchdeck.providers.registry import PROVIDERS, sort_providers_by_language


def test_each_language_lists_all_providers_with_matching_ones_first():
    chinese, english = (
        [provider.id for provider in sort_providers_by_language(code)] for code in ("zh", "en")
    )

    assert sorted(chinese) == sorted(english) == sorted(PROVIDERS)
    assert chinese.index("bocha") < chinese.index("tavily")
    assert english.index("perplexity") < english.index("baidu")
