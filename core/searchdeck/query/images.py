"""Reads and validates a local image file for a vision call."""

import base64
import io
import os
import re
from pathlib import Path
from typing import Any

from searchdeck.errors import InvalidInput
from searchdeck.i18n import _
from searchdeck.providers.base import Image, Vision
from searchdeck.storage.files import translate_file_errors
from searchdeck.text import strip_unprintable

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n....IHDR",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBPVP8",
}


def read_image(base_directory: Path, raw_path: str, limits: Vision[Any]) -> Image:
    import imagesize

    def build_input_error(problem: str) -> InvalidInput:
        kinds = ", ".join(
            accepted_type.removeprefix("image/").upper() for accepted_type in limits.media_types
        )
        advice = _("Pass a URL, or an image file ({kinds}) under {size} MB.")
        return InvalidInput(problem, advice.format(kinds=kinds, size=limits.max_bytes // 1_000_000))

    path = base_directory / os.path.expanduser(strip_unprintable(raw_path).strip())  # noqa: PTH111
    with translate_file_errors(path):
        if not path.is_file():
            raise build_input_error(_("File not found: {path}.").format(path=path))
        with path.open("rb") as stream:
            content = stream.read(limits.max_bytes)
    if len(content) == limits.max_bytes:
        raise build_input_error(_("The file is too large."))
    matches = (
        accepted_type
        for accepted_type in limits.media_types
        if re.match(_SIGNATURES[accepted_type], content, re.DOTALL)
    )
    media_type = next(matches, None)
    try:
        dimensions = imagesize.get(io.BytesIO(content)) if media_type else (0, 0)
    except ValueError:
        dimensions = (0, 0)
    if min(dimensions) <= 0:
        raise build_input_error(_("The image format is not supported by this service."))
    if limits.max_side_pixels and max(dimensions) > limits.max_side_pixels:
        too_wide = _("The image width or height exceeds {count} pixels.")
        raise InvalidInput(too_wide.format(count=limits.max_side_pixels), _("Resize the image."))
    return Image(base64.b64encode(content).decode(), media_type)
