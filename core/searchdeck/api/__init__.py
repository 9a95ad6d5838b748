"""Exports `CoreApi` and the other core names that the front ends import."""

from typing import TYPE_CHECKING

from searchdeck.agents.dsh.session import DshSession
from searchdeck.agents.dsh.status import DshState
from searchdeck.agents.integration import AgentChange
from searchdeck.agents.mcp_bootstrap import McpBootstrap
from searchdeck.agents.registry import AGENT_IDS, DSH_ID
from searchdeck.agents.setting_edits import Switch
from searchdeck.agents.status import AgentState, AgentStatus, check_search_route
from searchdeck.api.facade import CoreApi
from searchdeck.credentials import CredentialSource
from searchdeck.desktop import ipc, launcher
from searchdeck.desktop.entry import APP_NAME, WINDOWS_APP_ID
from searchdeck.desktop.launcher import LOGIN, MENU, LauncherEntry
from searchdeck.editing.drafts import Draft
from searchdeck.editing.editor import MAX_LABEL_LENGTH
from searchdeck.importing import providers_plugin
from searchdeck.ledger.calls import Attempt, CallRecord
from searchdeck.ledger.query_text import RETENTION_DAYS_SETTING
from searchdeck.ledger.redaction import REDACTED
from searchdeck.ledger.totals import DayCount, Totals
from searchdeck.providers.base import Provider
from searchdeck.providers.dsh_environment import ModelChoice
from searchdeck.providers.options import DEFAULT_RESULT_COUNT
from searchdeck.providers.price import CURRENCIES
from searchdeck.providers.registry import (
    detect_key_providers,
    find_provider,
    get_provider_ids,
    get_provider_name,
)
from searchdeck.providers.services.baidu import Options as BaiduOptions
from searchdeck.providers.services.direct import DIRECT_NOTICE
from searchdeck.providers.services.zai import ZAI
from searchdeck.providers.vision import is_vision_enabled
from searchdeck.settings.fields import Field, Value, format_value, get_fields
from searchdeck.settings.file import SettingsLost
from searchdeck.settings.key import MAX_PASTED_LENGTH, parse_keys
from searchdeck.settings.proxy import DIRECT as DIRECT_PROXY
from searchdeck.settings.proxy import GENERAL_SETTING as PROXY_SETTING
from searchdeck.settings.proxy import SYSTEM as SYSTEM_PROXY
from searchdeck.settings.sections import DEFAULT_PROVIDER, Settings, Store
from searchdeck.status import call_formatting, notices, status_text
from searchdeck.status.budgets import list_budget_coverage_warnings
from searchdeck.status.comparison import ComparisonColumn, Overlap, format_comparison_cost
from searchdeck.status.offers import Offer, OfferBuilder
from searchdeck.status.overview import Overview
from searchdeck.status.provider_state import ProviderState, SetupState
from searchdeck.status.remedy import Remedy, RemedyAction
from searchdeck.status.route_status import Health, RouteStatus
from searchdeck.storage.files import delete_if_empty, translate_file_errors
from searchdeck.storage.paths import Paths
from searchdeck.usage import formatting, money_formatting
from searchdeck.usage.account_status import AccountStatus
from searchdeck.usage.activity import MAX_FILTER_LENGTH, CallCounts, CallFilter
from searchdeck.usage.estimates import CostEstimate
from searchdeck.usage.formatting import SEPARATOR
from searchdeck.usage.quota import Quota
from searchdeck.usage.spending import CurrencySpending
from searchdeck.usage.summary import KeyState

# These load asyncio or the YAML parser, so they are offered as types only.
if TYPE_CHECKING:
    from searchdeck.backup.plan import RestorePlan as RestorePlan
    from searchdeck.doctor.report import Diagnosis as Diagnosis
    from searchdeck.doctor.report import Finding as Finding
    from searchdeck.editing.sign_in import SignInSession as SignInSession
    from searchdeck.routing.reachability import Reachability as Reachability

__all__ = [
    "AGENT_IDS",
    "APP_NAME",
    "CURRENCIES",
    "DEFAULT_PROVIDER",
    "DEFAULT_RESULT_COUNT",
    "DIRECT_NOTICE",
    "DIRECT_PROXY",
    "DSH_ID",
    "LOGIN",
    "MAX_FILTER_LENGTH",
    "MAX_LABEL_LENGTH",
    "MAX_PASTED_LENGTH",
    "MENU",
    "PROXY_SETTING",
    "REDACTED",
    "RETENTION_DAYS_SETTING",
    "SEPARATOR",
    "SYSTEM_PROXY",
    "WINDOWS_APP_ID",
    "ZAI",
    "AccountStatus",
    "AgentChange",
    "AgentState",
    "AgentStatus",
    "Attempt",
    "BaiduOptions",
    "CallCounts",
    "CallFilter",
    "CallRecord",
    "ComparisonColumn",
    "CoreApi",
    "CostEstimate",
    "CredentialSource",
    "CurrencySpending",
    "DayCount",
    "Draft",
    "DshSession",
    "DshState",
    "Field",
    "Health",
    "KeyState",
    "LauncherEntry",
    "McpBootstrap",
    "ModelChoice",
    "Offer",
    "OfferBuilder",
    "Overlap",
    "Overview",
    "Paths",
    "Provider",
    "ProviderState",
    "Quota",
    "Remedy",
    "RemedyAction",
    "RouteStatus",
    "Settings",
    "SettingsLost",
    "SetupState",
    "Store",
    "Switch",
    "Totals",
    "Value",
    "call_formatting",
    "check_search_route",
    "delete_if_empty",
    "detect_key_providers",
    "find_provider",
    "format_comparison_cost",
    "format_value",
    "formatting",
    "get_fields",
    "get_provider_ids",
    "get_provider_name",
    "ipc",
    "is_vision_enabled",
    "launcher",
    "list_budget_coverage_warnings",
    "money_formatting",
    "notices",
    "parse_keys",
    "providers_plugin",
    "status_text",
    "translate_file_errors",
]
