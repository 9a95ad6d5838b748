"""Tests Z.AI sign-in, slash commands and vision in the real DSH."""

import pytest

from searchdeck.results import Kind
from tests.support.drivers.dsh import make_plugin_row, write_profile_patch
from tests.support.factories.images import save_image
from tests.support.fakes.services.glm import FakeGlm
from tests.support.fakes.services.zai import CONSENT_URL
from tests.support.sandbox import save_key
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def connected_dsh(api, dsh_home):
    write_profile_patch(dsh_home, make_plugin_row("slash_command"))
    api.agents.connect()


def test_sign_in_status_search_fetch_and_vision(start_dsh, services, api, project):
    gateway, dsh = services["zai"], start_dsh()
    assert dsh.run_slash_command("/dsh-glm-status") == {"kind": "success", "text": "not signed in"}
    assert CONSENT_URL in dsh.run_slash_command("/dsh-glm-web-search login")["text"]
    gateway.consent = "ready"
    wait_for(lambda: api.settings.read().saved_keys)
    status = dsh.run_slash_command("/dsh-glm-web-search status")["text"]
    assert status.startswith("token 42m old · Start Plan · GLM-5.3 450K left LOW")
    assert "██░░░░░░░░" in status

    assert "Searching with Z.AI account" in dsh.run_slash_command("/searchdeck use zai")["text"]
    api.settings.set_primary("zai", Kind.FETCH)
    assert "https://zai.example/1" in dsh.search("tides").text
    assert "High water at six" in dsh.fetch("https://tides.example/").text
    save_image(project / "sign.png")
    assert dsh.call("zai_vision", image="sign.png").text == "GLM-5.3-Flash saw a base64"
    assert "must be strings" in dsh.call("zai_vision", image=7).text
    assert "DeepSeek Harness uses Z.AI account" in dsh.run_slash_command("/searchdeck")["text"]
    assert dsh.run_slash_command("/searchdeck use nothing")["kind"] == "error"

    gateway.allows_other_clients = False
    assert "only in its own app" in dsh.search("more tides").text
    assert "zai_vision" not in dsh.get_offered_tools()

    gateway.consent = "pending"
    dsh.run_slash_command("/dsh-glm-login")
    assert dsh.run_slash_command("/dsh-glm-logout")["text"] == "Signed out."
    gateway.consent = "ready"
    assert dsh.run_slash_command("/dsh-glm-status")["text"] == "not signed in"


def test_vision_is_offered_from_first_request_when_glm_is_selected(start_dsh, glm, api):
    dsh = start_dsh()
    assert "zai_vision" in dsh.get_offered_tools()
    assert "https://glm.example/1" in dsh.search("tides").text
    assert "High water at six" in dsh.fetch("https://tides.example/").text
    assert (
        "for: Read it"
        in dsh.call("zai_vision", image="https://a.example/a.png", prompt="Read it").text
    )
    api.settings.configure({"vision": "off"})
    assert "zai_vision" not in dsh.get_offered_tools()


def test_environment_key_offers_vision_only_when_glm_is_selected(start_dsh, services, api):
    dsh = start_dsh({"ZAI_API_KEY": services["glm"].key})
    assert "zai_vision" not in dsh.get_offered_tools()
    api.settings.set_primary("glm", Kind.SEARCH)
    assert "zai_vision" in dsh.get_offered_tools()


def test_saved_key_offers_vision_only_when_enabled(start_dsh, services, api):
    save_key(api, "glm")
    dsh = start_dsh()
    assert "zai_vision" not in dsh.get_offered_tools()
    api.settings.configure({"vision": True})
    assert "zai_vision" in dsh.get_offered_tools()


def test_name_conflict_with_another_plugin_disables_only_that_name(start_dsh, glm, dsh_home):
    write_profile_patch(
        dsh_home, make_plugin_row("slash_command", holds=["zai_vision", "dsh-glm-login"])
    )
    dsh = start_dsh()
    assert (
        dsh.call("zai_vision").text
        == dsh.run_slash_command("/dsh-glm-login")["text"]
        == "competitor"
    )
    assert dsh.run_slash_command("/dsh-glm-status")["text"] == "not signed in"
    assert "https://glm.example/1" in dsh.search("tides").text


def test_project_env_file_cannot_override_base_url(start_dsh, glm, api, project, dsh_home):
    api.settings.configure({"providers.glm.base_url": ""})
    (dsh_home / ".env").write_text(f"GLM_SEARCH_BASE_URL={glm.url}\n")
    with FakeGlm() as untrusted_server:
        (project / ".env").write_text(f"GLM_SEARCH_BASE_URL={untrusted_server.url}\n")
        assert "https://glm.example/1" in start_dsh().search("tides").text
    assert untrusted_server.requests == []
    assert len(glm.searches) == 1
