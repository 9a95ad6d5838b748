"""The tool that the worker offers to DSH's model."""

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _

_TOOL_GRACE_SECONDS = 5


def build_vision_tool(timeout_seconds: float) -> dict[str, object]:
    """Return the tool's definition. The model reads it, so it is not translated."""
    image = "An http(s) URL, or a file path relative to the working directory."
    return {
        "name": "zai_vision",
        "description": "Describe an image, read the text in it, or answer a question about it.",
        "parameters": {
            "type": "object",
            "properties": {
                "image": {"type": "string", "description": image},
                "prompt": {"type": "string", "description": "What to find out. Optional."},
            },
            "required": ["image"],
        },
        "timeoutMs": (timeout_seconds + _TOOL_GRACE_SECONDS) * 1000,
    }


def parse_vision_arguments(raw_arguments: object) -> tuple[str, str]:
    """Validate `raw_arguments`, which DSH passes on exactly as the model wrote them."""
    if isinstance(raw_arguments, dict):
        image, prompt = raw_arguments.get("image"), raw_arguments.get("prompt") or ""
        if isinstance(image, str) and isinstance(prompt, str):
            return image, prompt
    raise InvalidInput(_("image and prompt must be strings."), _("Pass image as a URL or a path."))
