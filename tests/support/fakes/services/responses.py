"""A fake model provider with OpenAI's Responses API, as DSH would be configured to use."""

from contextlib import closing
from datetime import UTC, datetime

from searchdeck.agents.dsh.home import find_home
from searchdeck.agents.dsh.reports import STOCK_DEFAULTS, DshReport, DshReportRepository
from searchdeck.errors import Cause
from searchdeck.providers.dsh_environment import Model, ModelCatalog, ModelChoice, ModelProvider
from searchdeck.storage.database import Database
from tests.support.fakes.server import Response
from tests.support.fakes.services.base import FakeService

MODELS = (
    Model("plain", "Plain"),
    Model("thinker", "Thinker", {"minimal": "minimal", "high": "high"}),
)


def _get_dsh_home(api):
    return find_home(api.settings.read().dsh.home)


def store_catalog(api, *providers, conversation=None):
    """Store a DSH report that lists `providers`, as a worker does whenever DSH runs."""
    catalog = ModelCatalog(providers, ModelChoice(providers[0].id, "plain"), conversation)
    with closing(Database(api.paths)) as database:
        report = DshReport("sdk", STOCK_DEFAULTS, catalogue=catalog.redact())
        DshReportRepository(database, api.paths).store(
            _get_dsh_home(api), report, datetime.now(UTC)
        )


def make_completed_body(*output, **fields):
    return {"status": "completed", "error": None, "output": output, **fields}


def make_search_call_item(**fields):
    return {
        "type": "web_search_call",
        "status": "completed",
        "action": {"type": "search"},
        **fields,
    }


def make_message_item(text, *annotations, **fields):
    part = {"type": "output_text", "text": text, "annotations": annotations}
    return {"type": "message", "content": [part], **fields}


class FakeResponsesApi(FakeService):
    """Serves the Responses API with its web search tool."""

    key = "sk-Rt5Yu8Io2Pa6Sd9F"
    page_host = "responses.example"
    returns_dates = False

    def __init__(self, tls=None):
        super().__init__(tls)
        self.is_codex_gateway = False

    def get_endpoint_settings(self, api, provider_id):
        """Store a model catalog and return no settings, because the base URL comes from DSH's
        catalog.
        """
        store_catalog(api, ModelProvider("relay", "Relay", f"{self.url}/v1", MODELS, "RELAY_KEY"))
        return {}

    @classmethod
    def store_key(cls, api, provider_id):
        credentials = _get_dsh_home(api) / ".credentials.yaml"
        credentials.write_text(f"version: 1\nrefs:\n  RELAY_KEY: {cls.key}\n")

    def is_call(self, request):
        return bool(request.body) and request.body.get("tools", [{}])[0].get("type") != "function"

    def make_error_response(self, cause, message="No"):
        status, code = {
            Cause.BAD_KEY: (401, "invalid_api_key"),
            Cause.SPENT: (429, "insufficient_quota"),
            Cause.RATE_LIMITED: (429, "rate_limit_exceeded"),
            Cause.REFUSED: (400, "content_policy_violation"),
            Cause.OUTAGE: (500, "server_error"),
        }[cause]
        return Response({"error": {"message": message, "code": code}}, status)

    def handle_request(self, request):
        if request.path.partition("?")[0] != "/v1/responses":
            return Response(b"<h1>Not found</h1>", 404)
        if error_response := self._check_key(request):
            return error_response
        body = request.body
        assert body["store"] is False
        assert body["tools"][0]["type"].startswith("web_search")
        if body.get("reasoning") == {"effort": "minimal"}:
            return Response({"error": {"message": "Not at this effort", "param": "tools"}}, 400)
        if self.is_codex_gateway:
            for is_invalid, detail in (
                (not body["stream"], "Stream must be set to true"),
                ("instructions" not in body, "Instructions are required"),
                ("filters" in body["tools"][0], "Unknown parameter: tools[0].filters"),
                ("user_location" in body["tools"][0], "Invalid tool"),
                ("include" in body, "Unsupported parameter: include"),
            ):
                if is_invalid:
                    return Response({"detail": detail}, 400)
        query = body["input"][0]["content"][0]["text"].partition(": ")[2]
        pages = self._find_pages(query, None)
        results = [dict(zip(("url", "title", "snippet"), page, strict=False)) for page in pages]
        message_item = make_message_item(f"{body['model']} says six.")
        return Response(
            make_completed_body(
                make_search_call_item(results=results), message_item, usage={"total_tokens": 8190}
            )
        )
