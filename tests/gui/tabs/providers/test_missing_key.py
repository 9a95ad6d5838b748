"""The row of a pool key that is missing from its store."""

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.settings.credential_backends import SystemKeyring
from tests.support.fixtures.key_store import save_pool_with_missing_key


@pytest.fixture(params=["file", "keyring"])
def pool_with_missing_key(request, api, tavily, monkeypatch):
    if request.param == "file":
        save_pool_with_missing_key(api, tavily.key)
        return
    secrets = {}
    monkeypatch.setattr(SystemKeyring, "is_available", lambda _self: True)
    monkeypatch.setattr(SystemKeyring, "set", lambda _self, *entry: secrets.update([entry]))
    monkeypatch.setattr(SystemKeyring, "get", lambda _self, item, **_options: secrets.get(item))
    api.settings.replace_keys("tavily", Draft(pasted=f"tvly-missing,{tavily.key}"))
    del secrets[api.settings.read().saved_keys["tavily"][0].item]


@pytest.mark.usefixtures("pool_with_missing_key")
async def test_missing_key_is_shown_as_unreadable_and_its_test_says_why(open_window, tavily):
    driver = open_window()
    missing_row, present_row = driver.card.credential.key_list.rows.values()
    await driver.wait_for_text(missing_row.state, "✕ Key unreadable")
    await driver.wait_for_text(present_row.state, "Not tested yet")
    driver.click(missing_row.test_button)
    await driver.wait_for_text(driver.card.status_message, "missing from the credential store")
    assert tavily.calls == []
