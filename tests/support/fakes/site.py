"""A web site on loopback, which is also the HTTP proxy through which its public URLs are read."""

from urllib.parse import urlsplit

from tests.support.fakes.server import FakeServer, Response


def make_page(body, content_type="text/html; charset=utf-8", status=200, **headers):
    """Return a response. In the names of `headers`, an underscore stands for a hyphen."""
    content = body.encode() if isinstance(body, str) else body
    extra_headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(content, status, {"Content-Type": content_type} | extra_headers)


def make_redirect(location, **headers):
    return make_page("", status=302, Location=location, **headers)


def make_article(text):
    return make_page(f"<title>Tides</title><main><h1>Tides</h1><p>{text}</p></main>")


class FakeSite(FakeServer):
    """Serves `pages`, whose keys are paths or absolute URLs."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.pages = {}

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def handle_request(self, request):
        path = urlsplit(request.path).path
        return self.pages.get(request.path) or self.pages.get(path) or make_page("", status=404)
