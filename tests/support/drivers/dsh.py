"""Drives the real DeepSeek Harness, with a fake model that calls the tool that a test names."""

import json
import os
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from uuid import uuid4

from deepseek_harness import DeepSeekHarness
from deepseek_harness_runtime import resolve_bundled_launch_args

from tests.support.fakes.scripted_model import make_event_stream, make_message_events
from tests.support.fakes.server import FakeServer, Response, Stream

BUILT_IN_RESULT_URL = "https://built-in.example/"


class FakeDshBackend(FakeServer):
    """Serves both DSH's model and DSH's built-in paid search."""

    def __init__(self):
        super().__init__()
        self.next_tool_call = None
        self.later_tool_calls = []
        self.thinking_seconds = self.writing_seconds = 0
        self.built_in_search_count = 0
        self.offered_tools = []
        self._ids = count()

    def handle_request(self, request):
        if request.path.startswith("/search/"):
            self.built_in_search_count += 1
            page = {"type": "web_search_result", "url": BUILT_IN_RESULT_URL, "title": "DSH's own"}
            return Response({"content": [{"type": "web_search_tool_result", "content": [page]}]})
        events = self._build_turn_events(request.body)
        if self.writing_seconds:
            return Stream(self._add_delays(events), named_by_type=True)
        return make_event_stream(events)

    def _add_delays(self, events):
        """Return `events` with delays, because a real model thinks first and then streams a tool
        call's arguments a few characters at a time.
        """
        start, block_start, delta, *end = events
        if not (text := delta["delta"].get("partial_json")):
            return events
        chunks = [text[offset : offset + 4] for offset in range(0, len(text), 4)]
        delayed_events = [start, self.thinking_seconds, block_start]
        for chunk in chunks:
            delayed_events.append(self.writing_seconds / len(chunks))
            delayed_events.append(delta | {"delta": delta["delta"] | {"partial_json": chunk}})
        return delayed_events + end

    def _build_turn_events(self, body):
        call = None
        # DSH sends a request without tools to generate the conversation's title.
        if body.get("tools"):
            self.offered_tools.append({tool["name"] for tool in body["tools"]})
            call, self.next_tool_call = self.next_tool_call, None
            if self.later_tool_calls:
                self.next_tool_call = self.later_tool_calls.pop(0)
        return make_message_events(body["model"], call, f"t{next(self._ids)}")


@dataclass
class ToolResult:
    """The text of a tool call's result, and its error code if it failed."""

    text: str
    error_code: str | None


class DshDriver:
    """Runs a DSH process and makes its model call tools."""

    def __init__(
        self,
        home,
        project,
        env=None,
        provider="deepseek-official",
        model="deepseek-flash",
        **harness_options,
    ):
        self.deepseek = FakeDshBackend()
        self._session_id = uuid4().hex
        self._harness = DeepSeekHarness(
            dsh_home=str(home),
            cwd=str(project),
            provider=provider,
            model=model,
            base_url=self.deepseek.url,
            api_key="unused",
            env={"DEEPSEEK_SEARCH_BASE_URL": f"{self.deepseek.url}/search", **(env or {})},
            initialize_timeout_seconds=90,
            request_timeout_seconds=90,
            **harness_options,
        )

    def __enter__(self):
        self.deepseek.__enter__()
        self._harness.client.start()
        self.process = self._harness.client._proc
        try:
            self._harness.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def close(self):
        self._harness.close()

    def __exit__(self, *_):
        self.close()
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            pipe.close()
        self.deepseek.__exit__()

    def call(self, tool, **arguments):
        self.deepseek.next_tool_call = tool, arguments
        turn = self._harness.run("Go on.", session_id=self._session_id)
        (result,) = [event["data"] for event in turn.events if event["type"] == "tool/result"]
        text = "\n".join(block.get("text", "") for block in result["message"]["content"])
        failed = result["message"]["isError"]
        return ToolResult(text, result.get("error", {}).get("code", "no code") if failed else None)

    def time_searches(self, *searches, thinking_seconds, writing_seconds):
        """Run `searches` in one turn and return the duration of each in milliseconds.

        Each search is a list of queries.
        """
        model, calls = self.deepseek, [("web_search", {"queries": queries}) for queries in searches]
        model.thinking_seconds, model.writing_seconds = thinking_seconds, writing_seconds
        durations_ms = self.time_tool_calls(calls)
        model.thinking_seconds = model.writing_seconds = 0
        assert None not in durations_ms
        return durations_ms

    def time_tool_calls(self, calls):
        """Run `calls`, which are (tool, arguments) pairs, in one turn of a new session.

        Return the duration of each in milliseconds, or None for one that failed.
        """
        self.deepseek.next_tool_call, *self.deepseek.later_tool_calls = calls
        turn = self._harness.run("Go on.", session_id=uuid4().hex)
        starts = [event for event in turn.events if event["type"] == "tool/call"]
        ends = [event for event in turn.events if event["type"] == "tool/result"]
        return [
            None if end["data"]["message"]["isError"] else end["time"] - start["time"]
            for start, end, _call in zip(starts, ends, calls, strict=True)
        ]

    def run_slash_command(self, line):
        """Run the slash command `line` and return its result.

        The profile must load the `slash_command` plugin.
        """
        return json.loads(self.call("slash_command", line=line).text)

    def get_offered_tools(self):
        """Run one turn and return the names of the tools offered in its first model request."""
        self.deepseek.offered_tools.clear()
        self._harness.run("Hello.", session_id=self._session_id)
        return self.deepseek.offered_tools[0]

    def run_turn_in_new_session(self):
        self._harness.run("Hello.", session_id=uuid4().hex)

    def search(self, *queries):
        return self.call("web_search", queries=queries)

    def fetch(self, url):
        return self.call("web_fetch", url=url)


def dump_config(home):
    """Return DSH's resolved config for `home`. The call fails if DSH cannot load a patch file."""
    command = [*resolve_bundled_launch_args(), "--profile", "sdk", "--dump-config"]
    environment = os.environ | {"DSH_HOME": str(home)}
    process = subprocess.run(command, env=environment, cwd=home, capture_output=True, check=False)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode()


def write_profile_patch(home, text):
    """Write `text` as the sdk profile's patch file and return its path.

    DSH creates the profile first, because it rejects a profile directory that it did not create.
    """
    dump_config(home)
    path = home / "profiles/sdk/cordis.patch.yml"
    path.write_text(text, encoding="utf-8")
    return path


def make_plugin_row(name, **config):
    """Return a patch row that loads the test plugin `name` with `config`."""
    entry = {
        "id": name,
        "name": str(Path(__file__).parents[1] / f"dsh_plugins/{name}.mjs"),
        "config": config,
    }
    return f"- {json.dumps({'insert': [entry]})}\n"
