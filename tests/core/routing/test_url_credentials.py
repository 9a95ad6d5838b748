"""The URLs are only request data: each fetch goes to a fake service on loopback, or nowhere."""

import pytest

from searchdeck.errors import CallFailure, Cause
from tests.support.drivers.mcp_client import McpClient

PAGE_URL = "https://tides.example/table"


@pytest.mark.parametrize(
    "suffix",
    [
        "?password=hunter2",
        "?a=1&token=hunter2",
        "?X-Amz-Signature=hunter2",
        "?client_secret=hunter2",
        "?user%5Bpassword%5D=hunter2",
        "?%74oken=hunter2",
        "?password=%26hunter2",
        "?accessToken=hunter2",
        "?api_key=hunter2",
        "?sv=2024&sig=hunter2",
        "?pwd=hunter2",
        "#access_token=hunter2",
        "#/callback?id_token=hunter2",
        "?next=https%3A%2F%2Fb.example%2F%3Ftoken%3Dhunter2",
        "/https://me:hunter2@b.example/",
        "?key=Zk3vQ9-xT7bLw2_Rm8YpHc4N",
        "?code=4%2F0AbCd3fGh1jKlMn0pQr5t",
        "?auth=3f2b8c1e-7a4d-4e9b-a6c5-0d1e2f3a4b5c",
        ";jsessionid=9F86D081884C7D659A2FEAA0C55AD015",
    ],
)
async def test_url_with_credential_is_not_sent(api, tavily, suffix):
    with pytest.raises(CallFailure, match="credential") as raised:
        await api.calls.fetch(PAGE_URL + suffix)
    assert raised.value.cause == Cause.PRIVATE_ADDRESS
    assert tavily.requests == []
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "suffix",
    [
        "?q=token+refresh",
        "?q=password%3Dreset",
        "?code=600519",
        "?pageToken=Zk3vQ9xT7bLw2Rm8YpHc4N",
        "?next_token=Zk3vQ9xT7bLw2Rm8YpHc4N",
        "?continuation-token=Zk3vQ9xT7bLw2Rm8YpHc4N",
        "?token=&a=1",
        "?max_tokens=100&token_type=bearer",
        "?key=getting-started-with-python3",
        "?key=maxConnectionsPerServer",
        "?code=ERR_CONNECTION_REFUSED",
        "?id=9f86d081884c7d659a2feaa0c55ad015",
        "#/guide/tokens",
        "#!/guide?page=2",
    ],
)
async def test_url_without_credential_is_sent_unchanged(api, tavily, suffix):
    await api.calls.fetch(PAGE_URL + suffix)
    assert tavily.extracts == [PAGE_URL + suffix]


@pytest.mark.parametrize(
    ("suffix", "expected_suffix"),
    [
        ("#install", ""),
        ("#", ""),
        ("?a=1#Zk3vQ9xT7bLw2Rm8YpHc4N", "?a=1"),
        ("#:~:text=high%20water", ""),
        ("#/guide:~:text=high", "#/guide"),
    ],
)
async def test_fragment_is_not_sent_unless_it_is_a_route(api, tavily, suffix, expected_suffix):
    await api.calls.fetch(PAGE_URL + suffix)
    assert tavily.extracts == [PAGE_URL + expected_suffix]


async def test_image_url_follows_the_same_policy(api, glm, project):
    with pytest.raises(CallFailure, match="credential"):
        await api.calls.describe_image(f"{PAGE_URL}.png?token=hunter2", "", project, "glm")
    await api.calls.describe_image(f"{PAGE_URL}.png#hunter2", "", project, "glm")
    bodies = str([request.body for request in glm.requests])
    assert f"{PAGE_URL}.png" in bodies
    assert "hunter2" not in bodies


def test_command_and_mcp_errors_name_the_parameter(tavily, cli):
    url = f"{PAGE_URL}?token=hunter2"
    assert "“token”" in cli("fetch", url, status=1).stderr
    with McpClient() as client:
        client.open()
        assert "“token”" in client.call("web_fetch", fails=True, url=url)
    assert tavily.extracts == []
