"""Tests for validating images and selecting the provider that describes them."""

import os

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure, InvalidInput
from searchdeck.results import DSH, USER, Kind
from tests.support.factories.images import save_image
from tests.support.platforms import skip_on_windows
from tests.support.sandbox import save_key


@pytest.mark.parametrize(("kind", "billing"), [("PNG", "plan"), ("JPEG", "balance")])
async def test_image_media_type_is_detected_from_content(api, glm, project, kind, billing):
    api.settings.save_provider("glm", Draft({"billing": billing}))
    save_image(project / "图.dat", image_format=kind)
    description = await api.calls.describe_image("图.dat", "What is it?", project)
    assert description.text.startswith(f"GLM saw data:image/{kind.lower()};base64")
    assert description.text.endswith("What is it?")
    assert description.tokens == 77
    assert glm.charged == [billing]


@pytest.mark.parametrize(
    ("create_file", "reason"),
    [
        (lambda path: path.write_text("PASSWORD=hunter2"), "format is not supported"),
        (lambda path: path.write_bytes(b"\xff\xd8\xffPASSWORD=hunter2"), "format is not supported"),
        (lambda path: save_image(path, image_format="WEBP"), "format is not supported"),
        (lambda path: save_image(path, width=6001), "6000 pixels"),
        (lambda path: os.truncate(save_image(path), 1 << 33), "too large"),
        pytest.param(
            lambda path: os.mkfifo(path), "File not found", marks=skip_on_windows("no FIFOs")
        ),
        (lambda _path: None, "File not found"),
    ],
)
async def test_invalid_image_file_is_not_sent(api, glm, project, create_file, reason):
    create_file(project / "a.png")
    with pytest.raises(InvalidInput, match=reason):
        await api.calls.describe_image("a.png", "", project)
    assert glm.requests == []


async def test_private_image_url_is_not_sent(api, glm, project):
    with pytest.raises(CallFailure, match="may be private"):
        await api.calls.describe_image("http://nas.local/a.png", "", project)
    assert glm.requests == []


async def test_api_key_provider_is_preferred_to_account_provider(api, glm, zai, project):
    api.settings.set_primary("glm", Kind.FETCH)
    assert (
        await api.calls.describe_image("https://a.example/a.png", "", project)
    ).provider == "glm"
    api.settings.remove_keys("glm")
    assert (
        await api.calls.describe_image("https://a.example/a.png", "", project)
    ).text == "GLM-5.3-Flash saw a url"


async def test_no_text_model_is_tried_without_model_list(api, zai, project):
    zai.models = None
    with pytest.raises(CallFailure):
        await api.calls.describe_image("https://a.example/a.png", "", project)
    assert zai.calls == []
    assert (await api.calls.search("search still works")).sources


def test_cli_vision_prints_description(zai, project, cli):
    assert (
        cli("vision", str(save_image(project / "a.webp", image_format="WEBP"))).stdout
        == "GLM-5.3-Flash saw a base64\n"
    )


async def test_saved_key_alone_does_not_enable_vision_for_agents(api, services, project, cli):
    save_key(api, "glm")
    image = str(save_image(project / "a.png"))
    assert await api.calls.find_vision_provider() is None
    with pytest.raises(InvalidInput, match="Image reading is disabled"):
        await api.calls.describe_image(image, "", project, caller=DSH)
    assert services["glm"].requests == []

    assert cli("vision", image).stdout.startswith("GLM saw")
    cli("config", "set", "vision", "true")
    assert (await api.calls.describe_image(image, "", project, caller=DSH)).provider == "glm"


async def test_disabled_vision_rejects_dsh_call(api, glm, project):
    api.settings.configure({"vision": False})
    with pytest.raises(InvalidInput, match="Image reading is disabled"):
        await api.calls.describe_image("https://a.example/a.png", "", project, caller=DSH)
    assert glm.requests == []


async def test_image_is_sent_to_provider_on_route(api, zai, services, project):
    save_key(api, "glm")
    for caller in (DSH, USER):
        description = await api.calls.describe_image(
            "https://a.example/a.png", "", project, caller=caller
        )
        assert description.provider == "zai"
    api.settings.remove_keys("zai")
    assert await api.calls.find_vision_provider() is None
    assert services["glm"].requests == []
