"""The base class of the fake search services."""

from searchdeck.editing.drafts import Draft
from searchdeck.errors import Cause
from tests.support.fakes.server import FakeServer

HANGING_QUERY = "hang"


class FakeService(FakeServer):
    """A fake search service.

    `pages` lists (url, title, snippet, date) tuples; if it is None, one page is generated per
    query.
    """

    key = None
    page_host = "service.example"
    statuses = (Cause.BAD_KEY, Cause.SPENT, Cause.RATE_LIMITED, Cause.REFUSED, Cause.OUTAGE)
    returns_dates = True
    returns_times = True
    causes_with_own_message = ()
    cause_overrides = {}

    def __init__(self, tls=None):
        super().__init__(tls)
        self.keys = {self.key}
        self.spent_keys = set()
        self.pages = None
        self.searches = []

    def configure_base_url(self, api, provider_id):
        api.settings.configure(self.get_endpoint_settings(api, provider_id))

    def get_endpoint_settings(self, api, provider_id):
        return {f"providers.{provider_id}.base_url": self.url}

    @classmethod
    def store_key(cls, api, provider_id):
        api.settings.save_provider(provider_id, Draft(pasted=cls.key))

    def make_error_response(self, cause, message="No"):
        raise NotImplementedError

    def extract_key(self, request):
        return request.bearer

    def _find_pages(self, query, count):
        self.searches.append((query, count))
        generated_pages = [(f"https://{self.page_host}/1", f"About {query}", "Six o'clock.", None)]
        return (generated_pages if self.pages is None else self.pages)[:count]

    def _check_key(self, request):
        if self.extract_key(request) not in self.keys:
            return self.make_error_response(
                Cause.BAD_KEY, f"Invalid key {self.extract_key(request)}"
            )
        if self.extract_key(request) in self.spent_keys and request.method == "POST":
            return self.make_error_response(Cause.SPENT, "Limit reached")
        return None
