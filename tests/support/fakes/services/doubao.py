"""A fake of Doubao search, which reports every error with HTTP 200."""

from searchdeck.errors import Cause
from tests.support.fakes.server import Response
from tests.support.fakes.services.filter_limits import DATE, has_valid_fields
from tests.support.fakes.services.rest import FakeRestService
from tests.support.fakes.services.site_limits import is_valid_site_filter

_ERROR_CODES = {
    Cause.BAD_KEY: 700901,
    Cause.ACCOUNT: 10403,
    Cause.SPENT: 10406,
    Cause.RATE_LIMITED: 700429,
    Cause.REFUSED: 10400,
    Cause.OUTAGE: 10500,
}


class FakeDoubao(FakeRestService):
    """Serves Doubao's web search endpoint."""

    key = "Db8Nm5Qw2Er9Ty6Ui3Op0As7"
    row_fields = ("Url", "Title", "Summary", "PublishTime")
    statuses = dict.fromkeys(_ERROR_CODES, 200)

    def make_error_body(self, cause, message):
        error = {"CodeN": _ERROR_CODES[cause], "Code": "named_otherwise", "Message": message}
        return {"ResponseMetadata": {"RequestId": "1", "Error": error}, "Result": None}

    def get_routes(self):
        return {("POST", "/search_api/web_search"): self.search}

    def search(self, Query, SearchType, Count, Filter, **filters):  # noqa: N803
        assert has_valid_fields(filters, TimeRange=rf"One(Day|Week|Month|Year)|{DATE}\.\.{DATE}")
        assert SearchType == "web"
        assert Count <= 50
        include, exclude = Filter.get("Sites"), Filter.get("BlockHosts")
        assert is_valid_site_filter(
            include and include.split("|"), exclude and exclude.split("|"), 20, 5
        )
        rows = self.build_result_rows(Query[:100], Count)
        if not Filter.get("NeedUrl"):
            rows = [{"Title": "A card", "Url": ""}, *rows][:Count]
        result = {"ResultCount": len(rows), "WebResults": rows or None}
        return Response({"ResponseMetadata": {"RequestId": "1"}, "Result": result})
