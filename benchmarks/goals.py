"""The project's speed goals, and the table that compares a run's measurements with them."""

from enum import Enum


class Goal(Enum):
    """An upper limit on a measurement's ratio to its baseline, or on its median if it has none."""

    SPACED_SEARCHES = "Searches seconds apart, 150 ms away, beside DSH's own provider", 1 / 2.9
    HANG_RECOVERY = "The primary hangs, has a history, and the fallback is free", 2000
    HEDGED_SHARE = "Healthy calls that are hedged", 2
    DIRECT_FETCH = "A whole `direct` fetch through a loopback proxy, beside DSH's own fetch", 0.5
    CACHED_SECTION = "Another section of a page that was fetched", 5
    BACK_TO_BACK = "Back to back on loopback, beside DSH's own provider", 3
    FIRST_MCP_SEARCH = "An agent's first MCP search, beside `import httpx`", 1.4
    LAUNCH = "Launch to a painted window, beside bare Qt", 2
    UI_STALL = "The longest hold of the UI thread", 33
    TRAY_MEMORY = "Tray memory after the window was closed, beside a bare Qt tray", 1.5
    LARGE_LEDGER_STATUS = "`status` with three million calls and five agents, beside none", 1.2

    def __init__(self, label, limit):
        self.label = label
        self.limit = limit


def format_goal_table(measurements):
    """Return a Markdown table with the worst of `measurements` for each goal that has any."""
    rows = ["| Work | Result | Goal | Met |", "|---|---|---|---|"]
    for goal in Goal:
        candidates = [measurement for measurement in measurements if measurement.goal is goal]
        if not candidates:
            continue
        worst = max(candidates, key=lambda measurement: measurement.score)
        unit = "×" if worst.baseline_samples else f" {worst.unit}"
        values = (f"{float(f'{value:.3g}'):g}{unit}" for value in (worst.score, goal.limit))
        verdict = "yes" if worst.score <= goal.limit else "**no**"
        rows.append(f"| {' | '.join((goal.label, *values, verdict))} |")
    return "\n".join(rows)
