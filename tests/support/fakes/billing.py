"""Fake services that keep their own bills, and fail in many ways."""

import threading
from collections import Counter
from urllib.parse import urlsplit

from tests.support.fakes.server import DROP, FakeServer, Response
from tests.support.fakes.services.baidu import FakeBaidu
from tests.support.fakes.services.rest import FakeSerper
from tests.support.fakes.services.tavily import FakeTavily

EMPTY_RESULTS = "empty results"
UNBILLED_FAULTS = {
    **{f"HTTP {status}": Response({}, status) for status in (400, 404, 409, 418, 422, 451)},
    "HTTP 401": Response({}, 401),
    "HTTP 429": Response({}, 429, {"Retry-After": "60"}),
    "HTTP 500": Response({}, 500),
    "redirect": Response(b"", 308, {"Location": "/moved"}),
}
BILLED_FAULTS = {
    EMPTY_RESULTS: Response({"results": [], "references": [], "organic": []}),
    "web page": Response(b"<html>Maintenance</html>"),
    "other schema": Response({"items": 3}),
    "no body": Response(b""),
    "dropped connection": DROP,
}


class BillingMixin:
    """Bills each search past its account's allowance, by the service's own clock `get_time`.

    `accounts` maps each key to its account, and `fault` names how searches fail, if they do.
    """

    currency = "USD"
    price = 0
    free_count = 0
    period_format = "%Y-%m"

    def __init__(self, accounts, get_time):
        super().__init__()
        self.accounts = accounts
        self.keys = set(accounts)
        self.fault = None
        self.usage = Counter()
        self.bills_by_month = Counter()
        self._get_time = get_time
        self._lock = threading.Lock()

    def get_usage_key(self, key):
        return self.accounts[key], self._get_time().strftime(self.period_format)

    def handle_request(self, request):
        request.path = urlsplit(request.path).path
        if request.method != "POST":
            return super().handle_request(request)
        if self.fault in UNBILLED_FAULTS:
            return UNBILLED_FAULTS[self.fault]
        with self._lock:
            usage_key = self.get_usage_key(self.extract_key(request))
            self.usage[usage_key] += 1
            if self.usage[usage_key] > self.free_count:
                self.bills_by_month[f"{self._get_time():%Y-%m}"] += self.price
        return BILLED_FAULTS.get(self.fault) or super().handle_request(request)


class BillingTavily(BillingMixin, FakeTavily):
    """Has a monthly allowance, which it reports, and pay-as-you-go past it."""

    price = 0.008
    free_count = 1000

    def _handle_usage(self, key):
        used = self.usage[self.get_usage_key(key)]
        account = {
            "current_plan": self.plan,
            "plan_usage": min(used, self.free_count),
            "plan_limit": self.free_count,
            "paygo_usage": max(used - self.free_count, 0),
            "paygo_limit": 5000,
        }
        return Response({"key": {"usage": 0, "limit": None}, "account": account})


class BillingBaidu(BillingMixin, FakeBaidu):
    """Has a daily allowance, which it does not report."""

    currency = "CNY"
    price = 0.036
    free_count = 12
    period_format = "%Y-%m-%d"


class BillingSerper(BillingMixin, FakeSerper):
    """Bills every search."""

    price = 0.005


class SwitchableProxy(FakeServer):
    """An HTTP proxy in front of `service`, which responds with 502 while `is_down`."""

    def __init__(self, service):
        super().__init__()
        self.is_down = False
        self._service = service

    def handle_request(self, request):
        if self.is_down:
            return Response(b"Bad Gateway", 502)
        return self._service.handle_request(request)
