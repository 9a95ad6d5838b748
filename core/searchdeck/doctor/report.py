"""The doctor's findings and repairs."""

import difflib
import platform
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from searchdeck import __version__
from searchdeck.agents.registry import AGENTS
from searchdeck.errors import SearchdeckError, append_command_hint
from searchdeck.i18n import _
from searchdeck.results import Kind
from searchdeck.status.remedy import Remedy
from searchdeck.storage.files import read_if_present, replace_if_unchanged, write_atomically
from searchdeck.text import collapse_whitespace


class Repair(Struct, frozen=True):
    """A change to one file, applied only if the file still has the content `before`."""

    path: Path
    before: bytes
    after: bytes

    def format_diff(self) -> str:
        """Return the changed lines alone: the surrounding ones may contain other plugins' keys."""
        if b"\0" in self.before:
            return f"{self.path}\n  {_('converted to UTF-8')}"
        old = self.before.decode(errors="replace").splitlines()
        new = self.after.decode(errors="replace").splitlines()
        # The first two lines name the files.
        diff = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
        changed = [line for line in diff if not line.startswith("@@")]
        return "\n  ".join([str(self.path), *changed])

    def apply(self, now: datetime) -> Path:
        """Apply the change, and return the path of the backup."""
        if read_if_present(self.path) != self.before:
            changed = _("{path} changed after it was checked.").format(path=self.path)
            raise SearchdeckError(changed, _("Run the doctor again."))
        backup = self.path.with_name(f"{self.path.name}.{now:%Y%m%d-%H%M%S-%f}.backup")
        write_atomically(backup, self.before)
        replace_if_unchanged(self.path, self.before, self.after)
        return backup


class Finding(Struct, frozen=True):
    """One problem, its next step, and how the doctor can repair it."""

    problem: str
    next_step: str
    is_fault: bool = True
    """False for a finding that is only informational."""
    repair: Repair | None = None
    reconnects: bool = False
    reconnect_agent_id: str | None = None
    command: str = ""
    connect_agent_id: str | None = None
    """The agent that the user may choose to connect."""
    remedy: Remedy | None = None
    """The action that the user can take on the route of `kind`."""
    kind: Kind = Kind.SEARCH
    setting: str | None = None
    """The dotted name of the setting that the user can change."""

    @property
    def text(self) -> tuple[str, str]:
        """The problem and the next step, which identify duplicates."""
        return self.problem, self.next_step

    @property
    def can_fix(self) -> bool:
        return bool(self.repair or self.reconnects or self.reconnect_agent_id)

    def format_next_step(self, *, in_terminal: bool) -> str:
        return append_command_hint(self.next_step, self.command) if in_terminal else self.next_step

    @classmethod
    def from_error(cls, error: SearchdeckError) -> Finding:
        return cls(problem=error.problem, next_step=error.next_step, command=error.command)


class Diagnosis(Struct, frozen=True):
    """All findings for one DSH home and the other agents."""

    home: Path
    providers_by_profile: dict[str, dict[str, str]]
    """The description of the provider that serves each kind of call, by profile name."""
    findings: list[Finding]

    @property
    def repairs(self) -> list[Repair]:
        return list(dict.fromkeys(finding.repair for finding in self.findings if finding.repair))

    @property
    def reconnects(self) -> bool:
        return any(finding.reconnects for finding in self.findings)

    @property
    def agents_to_reconnect(self) -> list[str]:
        return [
            finding.reconnect_agent_id for finding in self.findings if finding.reconnect_agent_id
        ]

    def format_changes(self) -> str:
        changes = [repair.format_diff() for repair in self.repairs]
        if self.reconnects:
            changes.append(_("Searchdeck's entry and files in DSH's directory will be rewritten."))
        entry = _("Searchdeck's entry in the settings of {agent} will be rewritten and unblocked.")
        changes += [entry.format(agent=AGENTS[id].name) for id in self.agents_to_reconnect]
        return "\n\n".join(changes)

    def format_profiles(self) -> list[str]:
        """Return a line for each profile that names its search and fetch providers."""
        return [
            _("Profile {name} · search: {search} · fetch: {fetch}").format(name=name, **providers)
            for name, providers in self.providers_by_profile.items()
        ]

    def format_report(self, *, in_terminal: bool = False) -> str:
        """Return a report that is safe to share: it has no key, account or home directory name."""
        findings = [
            f"{'✕' if finding.is_fault else '!'} {collapse_whitespace(finding.problem)}"
            f"\n  {finding.format_next_step(in_terminal=in_terminal)}"
            for finding in self.findings
        ]
        heading = (
            f"Searchdeck {__version__}, Python {platform.python_version()}, {platform.system()}"
        )
        blocks = ["\n".join([heading, *self.format_profiles()])]
        blocks += findings or [_("No problems found.")]
        text = "\n\n".join(blocks).replace(str(self.home), "$DSH_HOME")
        # A home directory of / would match every path.
        if len(Path.home().parts) > 1:
            text = text.replace(str(Path.home()), "~")
        return text
