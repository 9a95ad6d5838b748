"""A fake model that calls Searchdeck's tools in a given order, through four vendors' APIs."""

import json
import re

from tests.support.fakes.server import FakeServer, Response


class ScriptedModel(FakeServer):
    """Makes the tool calls in `steps`, a list of (tool, arguments).

    It never searches for a deferred tool, so each must be offered in the request.
    """

    def __init__(self, steps):
        super().__init__()
        self._steps = steps
        self.results = []
        self.offered_tools = set()

    def handle_request(self, request):
        apis = {
            "/responses": self._handle_responses,
            "/messages": self._handle_messages,
            "/chat/completions": self._handle_chat,
            ":streamGenerateContent": self._handle_gemini,
        }
        path = request.path.partition("?")[0]
        api = next((handler for suffix, handler in apis.items() if path.endswith(suffix)), None)
        if api is None:
            return super().handle_request(request)
        return make_event_stream(api(request.body))

    def _get_next_call(self, offered, results):
        """Return the name and arguments of the next tool call, or None to end the turn."""
        # An agent can shorten a result in later requests, so its first version is kept.
        self.results += map(_extract_text, results[len(self.results) :])
        self.offered_tools.update(offered)
        if len(results) < len(self._steps):
            tool, arguments = self._steps[len(results)]
            for name in offered:
                if re.search(rf"searchdeck[_.]+{tool}$", name):
                    return name, arguments
        return None

    def _record_deferred_tools(self, messages):
        """Add the web tools that `messages` list one to a line, as Claude Code and Qwen Code do."""
        for message in messages:
            text = _extract_text(message.get("content") or "")
            self.offered_tools.update(re.findall(r'(?mi)^(?:- ")?(web_?[a-z]+)"?$', text))

    def _handle_responses(self, body):
        results = [item["output"] for item in body["input"] if "output" in item]
        groups = [tool for tool in body.get("tools", []) if tool["type"] == "namespace"]
        offered = [f"{group['name']}.{tool['name']}" for group in groups for tool in group["tools"]]
        self.offered_tools.update(tool.get("name", tool["type"]) for tool in body.get("tools", []))
        item = {"type": "message", "role": "assistant", "content": []}
        if call := self._get_next_call(offered, results):
            group, name = call[0].split(".")
            item = {"type": "function_call", "call_id": f"c{len(results)}", "namespace": group}
            item |= {"name": name, "arguments": json.dumps(call[1])}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"r{len(results)}"}}

    def _handle_messages(self, body):
        lists = [item["content"] for item in body["messages"] if isinstance(item["content"], list)]
        results = [
            block["content"] for item in lists for block in item if block["type"] == "tool_result"
        ]
        offered = [tool["name"] for tool in body.get("tools", []) if not tool.get("defer_loading")]
        self._record_deferred_tools(body["messages"])
        yield from make_message_events(
            body["model"], self._get_next_call(offered, results), f"t{len(results)}"
        )

    def _handle_chat(self, body):
        results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        offered = [tool["function"]["name"] for tool in body.get("tools", [])]
        self._record_deferred_tools(body["messages"])
        delta, reason = {"content": "Done."}, "stop"
        if call := self._get_next_call(offered, results):
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            tool_call = {
                "index": 0,
                "id": f"c{len(results)}",
                "type": "function",
                "function": function,
            }
            delta, reason = {"tool_calls": [tool_call]}, "tool_calls"
        for choice in ({"delta": {"role": "assistant", **delta}}, {"finish_reason": reason}):
            choices = [{"index": 0, "delta": {}, **choice}]
            yield {"id": f"r{len(results)}", "model": body["model"], "choices": choices}

    def _handle_gemini(self, body):
        parts = [part for item in body["contents"] for part in item["parts"]]
        responses = [p["functionResponse"]["response"] for p in parts if "functionResponse" in p]
        results = [item.get("output") or item["error"] for item in responses]
        declared = [item.get("functionDeclarations", []) for item in body.get("tools", [])]
        part = {"text": "Done."}
        if call := self._get_next_call(
            [tool["name"] for item in declared for tool in item], results
        ):
            part = {"functionCall": {"name": call[0], "args": call[1]}}
        yield {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]
        }


def make_message_events(model, call, call_id):
    """Return the events of one Messages API turn.

    `call` is a (tool name, arguments) pair, or None.
    """
    content_block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        content_block = {"type": "tool_use", "id": call_id, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    tokens = {"input_tokens": 1, "output_tokens": 1}
    reason = "tool_use" if call else "end_turn"
    head = {"id": f"m{call_id}", "role": "assistant", "model": model, "usage": tokens}
    return [
        {"type": "message_start", "message": {"type": "message", "content": [], **head}},
        {"type": "content_block_start", "index": 0, "content_block": content_block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": tokens},
        {"type": "message_stop"},
    ]


def make_event_stream(events):
    frames = "".join(map(_format_event, events))
    return Response(frames.encode(), headers={"Content-Type": "text/event-stream"})


def _format_event(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _extract_text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content)
