"""A fake Tavily that also acts as the HTTP proxy in front of itself."""

from urllib.parse import urlsplit

from tests.support.fakes.services.tavily import FakeTavily


class ProxiedTavily(FakeTavily):
    """Serves `base_url`, whose host does not resolve, to clients that use `url` as their proxy."""

    base_url = "http://tavily.invalid"

    def handle_request(self, request):
        request.path = urlsplit(request.path).path
        return super().handle_request(request)
