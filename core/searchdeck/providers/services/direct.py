"""Direct: downloads a page on this computer and converts it to Markdown."""

from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar, override

from msgspec.structs import replace

from searchdeck.errors import CallFailure
from searchdeck.i18n import N_, _
from searchdeck.providers.base import (
    FetchResponse,
    Provider,
    Service,
    ServiceClient,
    ServiceProfile,
)
from searchdeck.providers.options import CallOptions, Timeout
from searchdeck.providers.price import FREE
from searchdeck.providers.urls import get_raw_file_url

if TYPE_CHECKING:
    from searchdeck.net.client import Http
    from searchdeck.net.download import Download

DIRECT_NOTICE = N_("Sites will see this computer's IP address, or your proxy's.")


class Options(CallOptions, frozen=True):
    """This provider's settings."""

    omitted_fields: ClassVar = frozenset({"max_results", "price", "overage", "separate_accounts"})

    timeout_seconds: Timeout = 20

    @override
    def get_caption(self) -> str:
        return _("Free · on this computer")


async def fetch_page(client: ServiceClient[Options], url: str) -> FetchResponse:
    from searchdeck.pages.converter_pool import get_converter_pool

    converters = get_converter_pool()
    converters.prestart_process()
    download = await _download_raw_file_or_page(client.http, url)
    page = await converters.convert_document(download.content, download.content_type, download.url)
    return FetchResponse(
        url=download.url,
        content=page.markdown,
        cost=1,
        title=page.title,
        truncated=download.truncated or page.truncated,
        is_converted=page.is_converted,
    )


async def _download_raw_file_or_page(http: Http, url: str) -> Download:
    from searchdeck.net.download import download_page

    if raw_url := get_raw_file_url(url):
        # A directory has no raw form, and some networks block GitHub's raw host.
        with suppress(CallFailure):
            return replace(await download_page(http, raw_url), url=url)
    return await download_page(http, url)


DIRECT = Provider(
    id="direct",
    name=N_("Direct"),
    summary=N_("Reads web pages and PDF files on this computer. Free, with no key."),
    options=Options,
    languages=("en", "zh"),
    service=Service(
        profile=ServiceProfile(query_limit=0, notes=(DIRECT_NOTICE,), price=FREE),
        search=None,
        fetch=fetch_page,
        is_local=True,
    ),
)
