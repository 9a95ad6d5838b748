"""Exports calls as a shareable report or as CSV."""

import csv
import platform
from collections.abc import Iterable
from typing import IO

from searchdeck import __version__
from searchdeck.i18n import _
from searchdeck.ledger.calls import Attempt, CallRecord
from searchdeck.ledger.csv_export import escape_formulas
from searchdeck.providers.registry import get_provider_name
from searchdeck.settings.sections import Settings
from searchdeck.status import call_formatting
from searchdeck.usage import formatting
from searchdeck.usage.estimates import COST_DECIMAL_PLACES

_CSV_COLUMNS = (
    "at caller kind subject provider outcome latency_seconds estimated_usd estimated_cny attempts"
)


def format_public_report(call: CallRecord) -> str:
    """Format `call` with codes and numbers only, without any text from the user or a service."""
    facts = (
        f"{call.at:%Y-%m-%d %H:%M:%S} UTC",
        call_formatting.get_caller_names().get(call.caller) or _("Other agent"),
        formatting.format_kind(call.kind),
        formatting.format_outcome(call.outcome),
        formatting.format_seconds(call.latency_seconds),
    )
    lines = [f"Searchdeck {__version__}, {platform.system()}", formatting.SEPARATOR.join(facts)]
    for number, attempt in enumerate(call.attempts, start=1):
        connection_text = (
            _("Via proxy") if attempt.proxy else call_formatting.format_connection(attempt)
        )
        parts = (
            get_provider_name(attempt.provider),
            call_formatting.format_attempt_outcome(attempt),
            call_formatting.format_wait(attempt),
            connection_text,
        )
        lines.append(
            f"{number}. {formatting.SEPARATOR.join(filter(None, parts))} [{attempt.outcome}]"
        )
    return "\n".join(lines)


def write_calls_csv(stream: IO[str], calls: Iterable[CallRecord], settings: Settings) -> int:
    # Quoted, or a spreadsheet that splits at semicolons would find a formula inside a query.
    writer, count = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC), 0
    writer.writerow(_CSV_COLUMNS.split())
    for call in calls:
        spent = call_formatting.sum_costs(call.attempts)
        cells = (
            call.at.astimezone().isoformat(timespec="seconds"),
            call.caller,
            call.kind,
            call.subject,
            call.provider,
            call.outcome,
            round(call.latency_seconds, 3),
            *(
                None if spent is None else round(spent.get(entry, 0), COST_DECIMAL_PLACES)
                for entry in ("USD", "CNY")
            ),
            " → ".join(_format_attempt_cell(entry, settings) for entry in call.attempts),
        )
        writer.writerow(escape_formulas(cells))
        count += 1
    return count


def _format_attempt_cell(attempt: Attempt, settings: Settings) -> str:
    facts = (call_formatting.format_key_label(attempt, settings), attempt.outcome, attempt.detail)
    return f"{attempt.provider} ({', '.join(filter(None, facts))})"
