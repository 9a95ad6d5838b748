"""Writes the table in docs/settings.md from the schema."""

from pathlib import Path

from searchdeck.providers.registry import build_settings_schema
from searchdeck.settings.fields import format_value

PAGE = Path(__file__).resolve().parent.parent / "docs/settings.md"
_TABLE_HEAD = "| Name | Default | Takes | Meaning |\n|---|---|---|---|\n"


def render_page() -> str:
    prose = PAGE.read_text(encoding="utf-8").partition(_TABLE_HEAD)[0]
    rows = []
    for name, field in build_settings_schema().fields.items():
        default = f"`{text}`" if (text := format_value(field.default)) else "empty"
        meaning = f"{field.label}. {field.explanation}".strip()
        rows.append(f"| `{name}` | {default} | {field.expectation} | {meaning} |\n")
    return prose + _TABLE_HEAD + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
