"""The detail pane, which shows each attempt of the selected call."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QWidget

from searchdeck.api import (
    REDACTED,
    Attempt,
    CallRecord,
    CoreApi,
    Overview,
    call_formatting,
    formatting,
    get_provider_name,
)
from searchdeck.errors import NETWORK_CAUSES, CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.results import VISION, Kind
from searchdeck_gui.tabs.activity.table import get_attempt_tone
from searchdeck_gui.widgets.basic import (
    STRETCH,
    Button,
    Card,
    Divider,
    Label,
    LayoutItem,
    StatusMessage,
    make_column,
    make_row,
    make_scroll_area,
    wrap_layout,
)
from searchdeck_gui.widgets.navigation import open_network_settings
from searchdeck_gui.widgets.paragraph import Paragraph

_WIDTH = 280
_TITLE_LENGTH = 600
_SMALL_FONT_SCALE = 0.92


class CallDetail(Card):
    """Shows one call, with buttons to compare providers and to copy a report."""

    def __init__(self, api: CoreApi, on_compare: Callable[[CallRecord], object]) -> None:
        super().__init__()
        self.setFixedWidth(_WIDTH)
        self.call: CallRecord | None = None
        self._api = api
        self._scroll_area = make_scroll_area(QWidget())
        self._scroll_area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._scroll_area.setAccessibleName(_("Call details"))
        self.compare_button = Button(
            _("Compare providers"), lambda: self.call and on_compare(self.call)
        )
        self.copy_button = Button(_("Copy"), self._copy_report)
        self.copy_button.setAccessibleDescription(_("Copy a redacted report that is safe to share"))
        self.disabled_reason_label = Label("", "muted", scale=_SMALL_FONT_SCALE, wrap=True)
        self.copy_status = StatusMessage()
        self.network_button = Button(
            _("Network settings"), lambda: open_network_settings(self), "link"
        )
        self.network_button.hide()
        buttons = make_row(self.compare_button, self.copy_button, STRETCH)
        self.set_content(
            self._scroll_area,
            self.network_button,
            self.disabled_reason_label,
            self.copy_status,
            buttons,
        )

    def show_call(self, call: CallRecord, overview: Overview) -> None:
        self.call = call
        self.network_button.setVisible(
            any(attempt.outcome in NETWORK_CAUSES for attempt in call.attempts)
        )
        self.copy_status.set_message(None)
        self.disabled_reason_label.set_message(
            disabled_reason := _get_compare_disabled_reason(call, overview)
        )
        self.compare_button.setEnabled(disabled_reason is None)
        content = wrap_layout(make_column(*_build_call_widgets(call, overview), STRETCH, spacing=3))
        self._scroll_area.setWidget(content)
        content.setAutoFillBackground(False)
        self._scroll_area.viewport().setAutoFillBackground(False)
        self._scroll_area.setAccessibleDescription("\n".join(self.get_lines()))

    def get_lines(self) -> list[str]:
        return [paragraph.plain_text for paragraph in self._scroll_area.findChildren(Paragraph)]

    def _copy_report(self) -> None:
        if self.call:
            QApplication.clipboard().setText(self._api.activity.format_public_report(self.call))
            self.copy_status.show_success(_("Copied, without the query or your custom names."))


def _build_call_widgets(call: CallRecord, overview: Overview) -> list[LayoutItem]:
    title = call.subject or formatting.format_kind(call.kind)
    subtitle_parts = (
        call_formatting.format_caller(call.caller),
        call_formatting.format_call_time(call.at, overview.now),
    )
    parts: list[LayoutItem] = [
        Paragraph(title, scale=1.08, bold=True, max_length=_TITLE_LENGTH),
        Paragraph(_(", ").join(subtitle_parts), "muted", scale=_SMALL_FONT_SCALE),
    ]
    total_line, *part_lines = call_formatting.format_time_breakdown(call)
    parts += [6, Divider(), 6, Paragraph(total_line, bold=True)]
    parts += [Paragraph(line, "muted", scale=_SMALL_FONT_SCALE) for line in part_lines]
    for number, attempt in enumerate(call.attempts, start=1):
        parts += [6, Divider(), 6, *_build_attempt_widgets(number, attempt, call, overview)]
    if call.provider is None:
        failure = CallFailure(
            Cause(call.outcome), provider=call_formatting.format_provider(call) or "—"
        )
        parts += [6, Divider(), 6, Paragraph(str(failure), scale=_SMALL_FONT_SCALE)]
    return parts


def _build_attempt_widgets(
    number: int, attempt: Attempt, call: CallRecord, overview: Overview
) -> list[LayoutItem]:
    heading_parts = (
        get_provider_name(attempt.provider),
        call_formatting.format_key_label(attempt, overview.settings),
    )
    notes = [call_formatting.format_wait(attempt), attempt.detail]
    if attempt.proxy or attempt.outcome != "ok":
        notes.append(call_formatting.format_connection(attempt))
    if call_formatting.sum_costs([attempt]) != {} or attempt.credits:
        cost = call_formatting.format_cost([attempt])
        notes.append(_("Cost: {cost}").format(cost=cost))
    return [
        Paragraph(f"{number}. {formatting.SEPARATOR.join(filter(None, heading_parts))}", bold=True),
        Paragraph(call_formatting.format_attempt_outcome(attempt), get_attempt_tone(attempt, call)),
        *(Paragraph(note, "muted", scale=_SMALL_FONT_SCALE) for note in notes if note),
    ]


def _get_compare_disabled_reason(call: CallRecord, overview: Overview) -> str | None:
    if call.kind == VISION:
        return _("Only searches and fetches can be compared.")
    if not call.subject:
        if overview.settings.history.keep_queries_days:
            return _("This call cannot be compared because its query was not kept.")
        return _("To compare calls or see a service's error messages, enable query history.")
    if call.kind == Kind.FETCH and REDACTED in call.subject:
        return _("This call cannot be compared because a credential was redacted from its URL.")
    return None
