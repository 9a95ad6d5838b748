"""A label for text that a user or a service wrote."""

import re

from PySide6.QtCore import Qt

from searchdeck_gui.widgets.basic import Label, Tone

_LONG_WORD_PATTERN = re.compile(r"[!-~]{24,}")
_ZERO_WIDTH_SPACE = "\N{ZERO WIDTH SPACE}"


class Paragraph(Label):
    """An immutable label that truncates at `max_length` characters and can wrap inside a
    long word.
    """

    def __init__(
        self,
        text: str,
        tone: Tone = "plain",
        *,
        scale: float = 1,
        bold: bool = False,
        max_length: int = 1_000,
    ) -> None:
        self.plain_text = text if len(text) <= max_length else f"{text[:max_length]}…"
        display_text = _LONG_WORD_PATTERN.sub(
            lambda word: _ZERO_WIDTH_SPACE.join(word[0]), self.plain_text
        )
        super().__init__(display_text, tone, scale=scale, bold=bold, wrap=True)
        # Copied text would include the zero-width spaces. Unselectable text is also laid out
        # faster.
        self.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.setAccessibleName(self.plain_text)
