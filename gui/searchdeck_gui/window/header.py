"""The window's header: the most urgent status with its action, and the other problems."""

from PySide6.QtCore import QDir, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QFrame

from searchdeck.api import DEFAULT_PROVIDER, DshState, Overview, Remedy, RemedyAction
from searchdeck.i18n import _, join_names
from searchdeck.results import Kind
from searchdeck_gui.status_view_models import StatusViewModel, format_problem_count, rank_statuses
from searchdeck_gui.store import AppStore
from searchdeck_gui.widgets.basic import (
    Button,
    Label,
    Tone,
    make_column,
    make_row,
    set_style_property,
    set_tab_order,
)
from searchdeck_gui.widgets.indicators import StatusIcon
from searchdeck_gui.window.problem_list import ProblemList, StatusLine, elide_lines, join_sentences


class Header(QFrame):
    """Shows one status with its action. Other problems are listed behind their count."""

    settings_requested = Signal()
    remedy_requested = Signal(Remedy, Kind)

    def __init__(self, store: AppStore) -> None:
        super().__init__()
        self.setObjectName("masthead")
        self._store = store
        self._status = StatusViewModel("muted", "")
        self._is_expanded = False
        self.status_icon = StatusIcon(28)
        self.headline = Label(scale=1.15, bold=True, wrap=True)
        self.detail = Label(wrap=True)
        self.count_button = Button("", self._toggle_problems, "link")
        self.action_button = Button("", lambda: self._request_remedy(self._status), "primary")
        self.connect_button = Button(_("Connect"), self._start_connect, "primary")
        self.directory_button = Button(_("Choose directory…"), self._choose_directory, "link")
        self.settings_button = Button(_("Settings"), self.settings_requested.emit)
        self.dsh_line = StatusLine(self.directory_button)
        self.problem_list = ProblemList(self._request_remedy)
        top = make_row(
            self.status_icon,
            4,
            make_column(self.headline, self.detail, self.dsh_line, spacing=2),
            12,
            self.count_button,
            4,
            self.action_button,
            self.connect_button,
            self.settings_button,
        )
        top.setStretch(2, 1)
        self.problem_list.setContentsMargins(self.status_icon.width() + 12, 0, 0, 0)
        layout = make_column(top, self.problem_list, spacing=4)
        layout.setContentsMargins(20, 12, 20, 4)
        self.setLayout(layout)

    def refresh(self) -> None:
        load_error = self._store.load_error
        overview = None if load_error else self._store.overview
        if overview:
            status, problems = rank_statuses(overview)
        else:
            doctor = Remedy(action=RemedyAction.OPEN_DOCTOR, provider=DEFAULT_PROVIDER)
            headline = _("Cannot read Searchdeck's settings")
            status, problems = StatusViewModel("bad", headline, (str(load_error),), doctor), []
        self._show_status(status)
        self._show_problems(problems)
        self._show_connection(None if status.is_fault else overview)
        self.settings_button.setEnabled(not load_error)

    def _show_status(self, status: StatusViewModel) -> None:
        self._status, remedy = status, status.remedy
        self.status_icon.show_tone(status.tone)
        self.headline.setText(status.headline)
        self.detail.set_message(elide_lines(status.detail))
        self.action_button.setText(remedy.label if remedy else "")
        self.action_button.setVisible(remedy is not None)
        is_primary = remedy is not None and remedy.action is not RemedyAction.TEST
        set_style_property(self.action_button, "look", "primary" if is_primary else "plain")
        set_style_property(self.connect_button, "look", "plain" if is_primary else "primary")

    def _show_problems(self, problems: list[StatusViewModel]) -> None:
        # Without a fault, a single warning is the most urgent problem, so it is not collapsed.
        is_collapsible = len(problems) > (0 if self._status.is_fault else 1)
        self._is_expanded = self._is_expanded and is_collapsible
        count_text = format_problem_count(self._status, len(problems))
        self.count_button.setText(f"{count_text} {'▴' if self._is_expanded else '▾'}")
        self.count_button.setVisible(is_collapsible)
        self.problem_list.show_problems(problems if self._is_expanded or not is_collapsible else [])

    def _show_connection(self, overview: Overview | None) -> None:
        """Show which agents are connected, or nothing if `overview` is None."""
        # For a user of other agents only, DSH appears on the Agents tab instead.
        dsh = overview.dsh if overview and not overview.uses_only_other_agents else None
        self.dsh_line.set_message(*_describe_connection(overview) if overview else ("", "muted"))
        self.connect_button.setVisible(dsh is not None and dsh.state is DshState.NOT_CONNECTED)
        self.directory_button.setVisible(dsh is not None and not (dsh.is_live or dsh.has_run))

    def _toggle_problems(self) -> None:
        self._is_expanded = not self._is_expanded
        self.refresh()
        set_tab_order(self)

    def _request_remedy(self, status: StatusViewModel) -> None:
        if status.remedy:
            self.remedy_requested.emit(status.remedy, status.kind)

    def _start_connect(self) -> None:
        self._store.start_task(self._store.apply_change(self._store.api.agents.connect))

    def _choose_directory(self) -> None:
        dialog = QFileDialog(self, _("DeepSeek Harness directory"))
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        # The default directory, .dsh, is hidden.
        dialog.setFilter(dialog.filter() | QDir.Filter.Hidden)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(
            lambda directory: self._store.start_task(self._set_dsh_home(directory))
        )
        dialog.open()

    async def _set_dsh_home(self, directory: str) -> None:
        settings = self._store.api.settings
        field = settings.schema.get_field("dsh.home")
        # A validation error then names the field's label, not the dotted setting.
        checked = field.parse(directory, f"“{_(field.label)}”")
        await self._store.apply_change(settings.configure, {"dsh.home": checked})


def _describe_connection(overview: Overview) -> tuple[str, Tone]:
    dsh = overview.dsh
    if overview.uses_only_other_agents:
        return overview.other_agents_text, "good"
    if not dsh.is_live:
        # The problem list shows the profile errors, which follow the first line of `detail`.
        text = join_sentences(dsh.headline, dsh.detail.partition("\n")[0])
        is_pending = dsh.state is DshState.NOT_CONNECTED and not overview.needs_setup
        return text, "warning" if is_pending else "muted"
    headline = _("DeepSeek Harness is connected")
    if others := join_names(overview.other_agents):
        headline = _("DeepSeek Harness and {agents} are connected").format(agents=others)
    return join_sentences(headline, dsh.last_search), "good"
