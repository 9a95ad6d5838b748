"""Applies an import plan."""

import asyncio
from collections.abc import Awaitable, Callable

from searchdeck.credentials import CredentialResolver
from searchdeck.editing.drafts import Draft
from searchdeck.editing.editor import Editor
from searchdeck.errors import CallFailure, Cause
from searchdeck.i18n import _
from searchdeck.importing.plan import ImportPlan
from searchdeck.ledger.readings import ReadingRepository
from searchdeck.providers.services.glm import GLM
from searchdeck.usage.repositories import Ledger


async def apply_import(
    plan: ImportPlan,
    editor: Editor,
    ledger: Ledger,
    keys: CredentialResolver,
    read_quota: Callable[[str], Awaitable[list[CallFailure]]],
) -> list[str]:
    """Apply `plan`, and return notes on where the outcome differs from the preview."""
    values: dict[str, object] = dict(plan.values)
    selects_glm = values.get("use.search") == (GLM.id,)
    if selects_glm:
        del values["use.search"]
    drafts = {id: Draft(keys=(key,)) for id, key in plan.keys.items()}
    notes = await asyncio.to_thread(editor.save_changes, drafts, values)
    await asyncio.to_thread(ledger.requests.import_months, plan.months)
    if not selects_glm:
        return notes
    # The GLM plugin does not store region and billing reliably, so a free quota request checks
    # both.
    failures = await read_quota(GLM.id)
    if any(failure.cause is Cause.BAD_KEY for failure in failures):
        note = _("{provider} was not set as primary: {reason}")
        return [*notes, note.format(provider=_(GLM.name), reason=failures[0])]
    return notes + await asyncio.to_thread(_select_glm, editor, ledger.readings, keys)


def _select_glm(editor: Editor, readings: ReadingRepository, keys: CredentialResolver) -> list[str]:
    settings = editor.settings.read()
    location = keys.build_lookup(settings, GLM).locate_keys()
    has_no_plan = location and readings.get_latest(GLM.id, location.ids[0]).account.has_no_plan
    if not has_no_plan or "providers.glm.billing" in settings.explicit:
        editor.save_changes({}, {"use.search": GLM.id})
        return []
    editor.save_changes({}, {"use.search": GLM.id, "providers.glm.billing": "balance"})
    return [
        _(
            "Z.AI reports no Coding Plan for the key, so it is set as a Standard key. Billing"
            " still depends on the key type."
        )
    ]
