"""Builds responses in Z.AI's variant of the Anthropic Messages format."""

from tests.support.fakes.server import Response, Stream


def make_tool_rows(pages):
    return [
        dict(zip(("link", "title", "content", "publish_date"), page, strict=True)) for page in pages
    ]


def make_result_block(content):
    return {"type": "tool_result", "tool_use_id": "call_01", "content": content}


def make_text_block(text):
    return {"type": "text", "text": text}


def make_message_response(*blocks):
    usage = {"input_tokens": 900, "output_tokens": 40}
    return Response({"type": "message", "role": "assistant", "content": blocks, "usage": usage})


def make_streamed_response(*blocks):
    """Return `blocks` as an event stream. A number or HANG in `blocks` is a delay."""
    events = [{"type": "message_start", "message": {"usage": {"input_tokens": 900}}}]
    for index, block in enumerate(blocks):
        if not isinstance(block, dict):
            events.append(block)
        elif block["type"] == "text":
            events.append({"type": "content_block_start", "content_block": make_text_block("")})
            delta = {"type": "text_delta", "text": block["text"]}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
            for citation in block.get("citations", ()):
                delta = {"type": "citations_delta", "citation": citation}
                events.append({"type": "content_block_delta", "index": index, "delta": delta})
        else:
            events.append({"type": "content_block_start", "index": index, "content_block": block})
    return Stream(
        [
            *events,
            {"type": "message_delta", "usage": {"output_tokens": 40}},
            {"type": "message_stop"},
        ]
    )
