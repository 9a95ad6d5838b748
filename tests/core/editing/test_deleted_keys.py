"""A deleted key is never sent again, and an interrupted save leaves no key behind."""

import asyncio
import json
import subprocess
import sys

import pytest

from searchdeck.editing.drafts import Draft
from searchdeck.errors import CallFailure
from searchdeck.settings.key import Key
from tests.support.drivers.desktop import Desktop
from tests.support.drivers.mcp_client import McpClient
from tests.support.platforms import moves_open_files
from tests.support.waiting import wait_until

KILLED_STATUS = 9
# Exits without cleanup just before or after the rename that publishes one file.
KILL_AT_RENAME = f"""
import os, sys
moment, file_name = sys.argv.pop(1).split()
replace = os.replace
def replace_or_exit(source, target, **options):
    is_target = os.path.basename(target) == file_name
    if not (is_target and moment == "before"):
        replace(source, target, **options)
    if is_target:
        os._exit({KILLED_STATUS})
os.replace = replace_or_exit
from searchdeck.__main__ import main
main()
"""


def run_until_killed(kill_point, *arguments):
    command = [sys.executable, "-c", KILL_AT_RENAME, kill_point, *arguments]
    result = subprocess.run(command, input=b"tvly-interrupted", capture_output=True, check=False)
    assert result.returncode == KILLED_STATUS, result.stderr


@pytest.fixture(params=["file", "keyring"])
def read_stored_text(request, api, tmp_path):
    """Yield a function that returns the text of every data file and keyring item."""

    def read_files():
        paths = (path for path in api.paths.data.glob("*keys*") if path.is_file())
        return "".join(path.read_text() for path in paths)

    if request.param == "file":
        yield read_files
        return
    with Desktop(tmp_path) as desktop:
        collection = desktop.start_keyring()
        yield (
            lambda: (
                read_files()
                + "".join(item.get_secret().decode() for item in collection.get_all_items())
            )
        )


@moves_open_files
@pytest.mark.parametrize("deletion", ["remove-everything", "key remove, then damaged settings"])
def test_running_server_does_not_send_a_deleted_key(api, services, cli, read_stored_text, deletion):
    tavily = services["tavily"]
    cli("key", "set", "tavily", stdin=tavily.key)
    cli("use", "tavily")
    with McpClient() as client:
        client.call("web_search", query="tides")
        if deletion == "remove-everything":
            cli("remove-everything", "--delete-data")
            expected_message = "pick a provider"
        else:
            cli("key", "remove", "tavily")
            api.paths.settings.write_text("[use")
            expected_message = "missing from the credential store"
        request_count = len(tavily.requests)
        assert expected_message in client.call("web_search", query="moon", fails=True)
    assert len(tavily.requests) == request_count
    assert tavily.key not in read_stored_text()
    assert api.paths.data.exists() is (deletion != "remove-everything")


async def test_call_waiting_for_the_rate_limiter_does_not_send_a_deleted_key(api, tavily):
    api.settings.configure({"providers.tavily.requests_per_second": 0.5})
    searches = [asyncio.create_task(api.calls.search(query)) for query in ("tides", "moon")]
    await wait_until(lambda: any(search.done() for search in searches))
    api.settings.remove_keys("tavily")
    with pytest.raises(CallFailure, match="missing from the credential store"):
        await asyncio.gather(*searches)
    assert len(tavily.calls) == 1


@pytest.mark.parametrize("kill_point", ["before settings.toml", "after settings.toml"])
@pytest.mark.parametrize(
    "removal", [("key", "remove", "tavily"), ("remove-everything", "--delete-data")], ids=" ".join
)
def test_removal_deletes_the_keys_of_a_killed_save(cli, read_stored_text, kill_point, removal):
    cli("key", "set", "tavily", stdin="tvly-original")
    run_until_killed(kill_point, "key", "set", "tavily")
    cli(*removal)
    assert "tvly-" not in read_stored_text()


def test_removal_deletes_the_temporary_file_of_a_killed_first_save(api, cli):
    run_until_killed("before keys.json", "key", "set", "tavily")
    cli("key", "remove", "tavily")
    assert not [path for path in api.paths.data.glob("*keys*") if "tvly-" in path.read_text()]


def test_repeating_a_killed_removal_deletes_the_key(cli, read_stored_text):
    cli("key", "set", "tavily", stdin="tvly-original")
    run_until_killed("after settings.toml", "key", "remove", "tavily")
    cli("key", "remove", "tavily")
    assert "tvly-" not in read_stored_text()


def test_next_save_keeps_the_key_that_a_killed_save_committed(cli, read_stored_text):
    cli("key", "set", "tavily", stdin="tvly-original")
    run_until_killed("after settings.toml", "key", "set", "tavily")
    cli("key", "set", "baidu", stdin="baidu-key")
    stored_text = read_stored_text()
    assert "tvly-interrupted" in stored_text
    assert "tvly-original" not in stored_text


def test_removal_deletes_unreferenced_keys_of_that_provider_only(api, cli):
    api.settings.save_provider("tavily", Draft(pasted="tvly-first,tvly-second"))
    unreferenced = {"tavily-0123abcd": "tvly-orphan", "baidu-0123abcd": "baidu-orphan"}
    secrets = json.loads(api.paths.key_file.read_bytes())
    api.paths.key_file.write_text(json.dumps(secrets | unreferenced))
    api.settings.remove_keys("tavily", Key("tvly-first").id)
    assert "tvly-orphan" in api.paths.key_file.read_text()
    cli("key", "remove", "tavily")
    assert json.loads(api.paths.key_file.read_bytes()) == {"baidu-0123abcd": "baidu-orphan"}
