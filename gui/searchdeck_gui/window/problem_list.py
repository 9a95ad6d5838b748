"""The header's secondary lines: a status line, and the list of the less urgent problems."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from searchdeck.i18n import _
from searchdeck_gui.status_view_models import StatusViewModel
from searchdeck_gui.widgets.basic import Button, Label, Tone, make_column, make_row
from searchdeck_gui.widgets.indicators import StatusIcon

_MAX_LINE_LENGTH = 320

type ActionCallback = Callable[[StatusViewModel], object]


class StatusLine(QWidget):
    """A secondary status line with its own icon and one link button."""

    def __init__(self, link: Button) -> None:
        super().__init__()
        self.status_icon = StatusIcon(13)
        self.label = Label("", "muted", wrap=True)
        layout = make_row(self.status_icon, self.label, link, spacing=6)
        layout.setStretchFactor(self.label, 1)
        self.setLayout(layout)

    def set_message(self, text: str, tone: Tone = "muted") -> None:
        self.status_icon.show_tone(tone)
        self.label.setText(elide_lines(text))
        self.setVisible(bool(text))


class ProblemRow(StatusLine):
    """Shows one problem, and passes it to `on_action` when its button is clicked."""

    def __init__(self, problem: StatusViewModel, on_action: ActionCallback) -> None:
        self._problem = problem
        self.action_button = Button("", lambda: on_action(self._problem), "link")
        super().__init__(self.action_button)

    def show_problem(self, problem: StatusViewModel) -> None:
        self._problem = problem
        self.set_message(join_sentences(problem.headline, problem.detail), problem.tone)
        self.action_button.setText(problem.remedy.label if problem.remedy else "")
        self.action_button.setVisible(problem.remedy is not None)


class ProblemList(QWidget):
    """Shows a `ProblemRow` for each problem. Rows are reused, so that a reload keeps the focus."""

    def __init__(self, on_action: ActionCallback) -> None:
        super().__init__()
        self._action_callback = on_action
        self._rows: list[ProblemRow] = []
        self._layout = make_column(spacing=2)
        self.setLayout(self._layout)

    @property
    def visible_rows(self) -> list[ProblemRow]:
        return [row for row in self._rows if row.isVisible()]

    def show_problems(self, problems: list[StatusViewModel]) -> None:
        for problem in problems[len(self._rows) :]:
            self._rows.append(row := ProblemRow(problem, self._action_callback))
            self._layout.addWidget(row)
        for row, problem in zip(self._rows, problems, strict=False):
            row.show_problem(problem)
        for row in self._rows[len(problems) :]:
            row.hide()
        self.setVisible(bool(problems))


def elide_lines(text: str) -> str:
    """Elide the middle of each long line, so that a path cannot push the tabs off the screen."""
    half = _MAX_LINE_LENGTH // 2
    return "\n".join(
        f"{line[:half]}…{line[-half:]}" if len(line) > _MAX_LINE_LENGTH else line
        for line in text.splitlines()
    )


def join_sentences(headline: str, detail: str) -> str:
    if not detail:
        return headline
    return _("{headline}. {detail}").format(headline=headline, detail=detail)
