"""Edits a DSH patch file by splicing text, because dumping YAML would restyle the user's file."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.tokens import BlockEntryToken, FlowEntryToken, FlowSequenceStartToken, Token

from searchdeck.i18n import _
from searchdeck.results import Kind

PLUGIN_ID = "searchdeck"
_BRIDGE_MODULE = "./searchdeck/bridge.mjs"
BRIDGE_ROW = f"{{insert: [{{id: {PLUGIN_ID}, name: {_BRIDGE_MODULE}}}]}}"

# DSH's parser accepts these characters and ruamel.yaml does not. Each is replaced by one character,
# which preserves every offset.
_ONLY_DSH_ACCEPTS = re.compile(r"[\x7f-\x9f\u2028\u2029\udc80-\udcff]")
# Tabs that indent content are kept, so that they fail here as they do in DSH.
_TABS = re.compile(r"(?m)(^ *+\t++(?= *+[^\s#]))|\t")
_REST_OF_LINE = re.compile(r"[ \t]*(\r\n|\n|\r|\Z)")


class PatchError(Exception):
    """The text cannot be edited safely; the message says why."""


class Patch:
    """The immutable content of a cordis.patch.yml. Each edit returns a new `Patch`."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        # Surrogate escapes preserve the bytes of a comment in another encoding.
        self._text = content.decode("utf-8", "surrogateescape")
        self._parsable_text = _ONLY_DSH_ACCEPTS.sub("_", self._text)
        self._parsable_text = _TABS.sub(lambda match: match[1] or " ", self._parsable_text)
        if "\0" in self._text:
            raise PatchError(_("it is not valid UTF-8"))
        with _translate_parser_errors():
            root = YAML().compose(self._parsable_text)
        if isinstance(root, ScalarNode) and root.value == "" and root.style is None:
            root = None
        if not (root is None or isinstance(root, SequenceNode)):
            raise PatchError(_("it is not a YAML list"))
        self._root: SequenceNode | None = root
        self._rows: list[Node] = self._root.value if self._root else []
        if not all(isinstance(row, MappingNode) for row in self._rows):
            raise PatchError(_("a list item is not a mapping"))

    @property
    def has_bridge_row(self) -> bool:
        return self._locate_bridge_entry() is not None

    @property
    def loads_bridge(self) -> bool:
        """Whether the bridge row exists, names the bridge's module and is not disabled."""
        return self._has_bridge_module() and self._find_disabling_flag() is None

    def repair_bridge_row(self) -> Patch:
        """Return the patch with a bridge row that DSH loads."""
        patch = self if self._has_bridge_module() else self.remove_bridge_row().add_bridge_row()
        if flag := patch._find_disabling_flag():
            start, end = _get_start_offset(flag), _get_end_offset(flag)
            return patch._splice_text(start, end, "false", None)
        return patch

    def add_bridge_row(self) -> Patch:
        """Return the patch with the bridge row first, where the end of the list does not matter."""
        if self.has_bridge_row:
            return self
        newline = "\r\n" if "\r\n" in self._text else "\n"
        if self._root is None:
            offset = len(self._text)
            unfinished_line = self._text.removeprefix("\ufeff")[-1:] not in {"", "\n"}
            addition = f"{newline if unfinished_line else ''}- {BRIDGE_ROW}{newline}"
        elif self._root.flow_style:
            offset = self._find_token_marks(FlowSequenceStartToken)[0].index + 1
            addition = f"{BRIDGE_ROW}, " if self._rows else BRIDGE_ROW
        else:
            dash = self._find_token_marks(BlockEntryToken)[0]
            offset, addition = dash.index, f"- {BRIDGE_ROW}{newline}{' ' * dash.column}"
        expected = [_normalize_node(YAML().compose(BRIDGE_ROW)), *map(_normalize_node, self._rows)]
        return self._splice_text(offset, offset, addition, expected)

    def remove_bridge_row(self) -> Patch:
        if (location := self._locate_bridge_entry()) is None:
            return self
        sequence, entry = location
        expected = [_normalize_node(row, without=entry) for row in self._rows if row is not entry]
        if sequence.flow_style:
            start, end = self._get_flow_span(sequence, entry)
            return self._splice_text(start, end, "", expected).remove_bridge_row()
        start = max(
            dash.index
            for dash in self._find_token_marks(BlockEntryToken)
            if dash.index < _get_start_offset(entry)
        )
        end = _get_end_offset(entry)
        if len(sequence.value) == 1:
            # A file without a list stops DSH from starting.
            return self._splice_text(start, end, "[]", expected)
        line_start = len(self._text[:start].rstrip(" "))
        if rest := _REST_OF_LINE.match(self._text, end):
            start, end = line_start, rest.end()
        return self._splice_text(start, end, "", expected).remove_bridge_row()

    def restore_pins(self, previous: Mapping[Kind, str | None]) -> Patch:
        """Return the patch with each `web` pin on Searchdeck replaced by its `previous`
        provider.
        """
        patch = self
        for kind, provider in previous.items():
            patch = patch.replace_pin(kind, PLUGIN_ID, provider)
        return patch

    def replace_pin(self, kind: Kind, old: str, new: str | None) -> Patch:
        for row in self._rows:
            pin = _get_member(_get_member(row, "config"), f"{kind}Provider")
            if _get_scalar(row, "id") in {"web", "include:web"} and pin and pin.value == old != new:
                edited = self._splice_text(
                    _get_start_offset(pin), _get_end_offset(pin), json.dumps(new), None
                )
                return edited.replace_pin(kind, old, new)
        return self

    def to_rows(self) -> list[dict[str, Any]]:
        """Return all rows, inserted ones included. Scalars are strings, and code is None."""
        rows: list[dict[str, Any]] = []
        with _translate_parser_errors():
            for row in map(_to_builtins, self._rows):
                inserted = row.get("insert")
                rows += [row, *(item for item in inserted or () if isinstance(item, dict))]
        return rows

    def require_loadable(self) -> None:
        """Raise `PatchError` if DSH would reject the file, even though it can be edited."""
        if self._root is None:
            raise PatchError(_("it is not a YAML list"))
        self.to_rows()

    def _iter_bridge_mappings(self) -> Iterator[Node]:
        """Yield each row and inserted entry that has Searchdeck's id, in file order."""
        for row in self._rows:
            inserted = _get_member(row, "insert")
            for node in (row, *(inserted.value if isinstance(inserted, SequenceNode) else ())):
                if _get_scalar(node, "id") in {PLUGIN_ID, f"include:{PLUGIN_ID}"}:
                    yield node

    def _has_bridge_module(self) -> bool:
        names = (_get_scalar(node, "name") for node in self._iter_bridge_mappings())
        return self.has_bridge_row and _BRIDGE_MODULE in names

    def _find_disabling_flag(self) -> Node | None:
        """Return the bridge's last `disabled` value if it is true."""
        flags = [_get_member(node, "disabled") for node in self._iter_bridge_mappings()]
        flag = next(filter(None, reversed(flags)), None)
        return flag if flag and str(flag.value).lower() == "true" else None

    def _locate_bridge_entry(self) -> tuple[SequenceNode, Node] | None:
        """Return the sequence and the node to remove: the whole row, unless other plugins
        share it.
        """
        for row in self._rows:
            inserted = _get_member(row, "insert")
            if self._root and isinstance(inserted, SequenceNode):
                for entry in inserted.value:
                    if _get_scalar(entry, "id") == PLUGIN_ID:
                        return (inserted, entry) if len(inserted.value) > 1 else (self._root, row)
        return None

    def _get_flow_span(self, sequence: Node, entry: Node) -> tuple[int, int]:
        start, end = _get_start_offset(entry), _get_end_offset(entry)
        later = [
            _get_start_offset(other) for other in sequence.value if _get_start_offset(other) > start
        ]
        limit = later[0] if later else _get_end_offset(sequence)
        for comma in self._find_token_marks(FlowEntryToken):
            if end <= comma.index < limit:
                return start, comma.index + (2 if self._text[comma.index + 1] == " " else 1)
        return start, end

    def _find_token_marks(self, token_type: type[Token]) -> list[Any]:
        tokens = YAML().scan(self._parsable_text)
        return [token.start_mark for token in tokens if isinstance(token, token_type)]

    def _splice_text(self, start: int, end: int, text: str, expected: list[object] | None) -> Patch:
        spliced = self._text[:start] + text + self._text[end:]
        edited = Patch(spliced.encode("utf-8", "surrogateescape"))
        if expected is not None and list(map(_normalize_node, edited._rows)) != expected:
            raise PatchError(_("the edit would have changed other entries"))
        return edited


@contextmanager
def _translate_parser_errors() -> Iterator[None]:
    try:
        yield
    except (YAMLError, RecursionError) as error:
        # The parser's message is dropped because it quotes the line, which may contain another
        # plugin's key.
        if mark := getattr(error, "problem_mark", None):
            raise PatchError(
                _("line {line} is not valid YAML").format(line=mark.line + 1)
            ) from None
        raise PatchError(_("it is not valid YAML")) from None


def _get_member(node: Node | None, name: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _get_scalar(node: Node, name: str) -> str | None:
    member = _get_member(node, name)
    return member.value if isinstance(member, ScalarNode) else None


def _get_start_offset(node: Node) -> int:
    return int(node.start_mark.index)


def _get_end_offset(node: Node) -> int:
    """Return the end of `node`. A block collection's own end mark includes trailing comments."""
    if isinstance(node, MappingNode) and not node.flow_style:
        return _get_end_offset(node.value[-1][1])
    if isinstance(node, SequenceNode) and not node.flow_style:
        return _get_end_offset(node.value[-1])
    return int(node.end_mark.index)


def _to_builtins(node: Node) -> Any:
    if isinstance(node, SequenceNode):
        return [_to_builtins(item) for item in node.value]
    if not isinstance(node, MappingNode):
        return None if str(node.tag).endswith((":js", ":null")) else node.value
    members = {str(key.value): _to_builtins(value) for key, value in node.value}
    if len(members) < len(node.value):
        raise PatchError(
            _("there is a duplicate key after line {line}").format(line=node.start_mark.line + 1)
        )
    return members


def _normalize_node(node: Node, without: Node | None = None) -> object:
    """Return a comparable form of `node` that ignores its formatting."""
    if isinstance(node, MappingNode):
        return node.tag, [
            (_normalize_node(key), _normalize_node(value, without)) for key, value in node.value
        ]
    if isinstance(node, SequenceNode):
        return node.tag, [
            _normalize_node(item, without) for item in node.value if item is not without
        ]
    return node.tag, node.value
