"""Benchmarks filters, sections and Direct through each interface, on large and small inputs.

The cache is off, so each call includes its request. A command also includes its start-up.
"""

from functools import partial

from benchmarks.commands import make_command_timer
from benchmarks.dsh import PAGE_URL
from benchmarks.measurement import Measurement, sample_interleaved, time_call
from searchdeck.results import Kind
from tests.support.drivers.dsh import DshDriver
from tests.support.drivers.mcp_client import McpClient
from tests.support.factories.long_results import QUERY, make_long_pages
from tests.support.factories.manuals import make_function_section
from tests.support.factories.pdf import make_pdf
from tests.support.fakes.site import FakeSite, make_page
from tests.support.fixtures.documents import make_html_manual
from tests.support.sandbox import save_key, start_fake_services


def time_dsh_call(dsh, tool, **arguments):
    (duration_ms,) = dsh.time_tool_calls([(tool, arguments)])
    assert duration_ms is not None, f"{tool} failed with {arguments}"
    return duration_ms


def make_search_timers(dsh, client, query):
    return {
        "a command": make_command_timer("search", query),
        "DSH": partial(time_dsh_call, dsh, "web_search", queries=[query]),
        "MCP": partial(time_call, partial(client.call, "web_search", query=query)),
    }


def make_fetch_timers(dsh, client, url):
    return {
        "a command": make_command_timer("fetch", url),
        "DSH": partial(time_dsh_call, dsh, "web_fetch", url=url),
        "MCP": partial(time_call, partial(client.call, "web_fetch", url=url)),
    }


def compare_sizes(label, size_format, sizes, prepare_input, timers):
    """Yield a measurement for each of `timers`, with the first of `sizes` beside the second.

    `prepare_input(size)` sets up the input of that size.
    """
    samples_by_size = []
    for size in sizes:
        prepare_input(size)
        samples_by_size.append(sample_interleaved(*timers.values(), rounds=2))
    large, small = map(size_format.format, sizes)
    for interface, samples, baseline_samples in zip(timers, *samples_by_size, strict=True):
        yield Measurement(
            f"{label}, {large}, through {interface}", samples, small, baseline_samples
        )


def make_site_list(site_count):
    return ", ".join(f"blocked{number}.example" for number in range(site_count))


def measure_filters(api, tavily, dsh, client):
    def block_sites(site_count):
        api.settings.configure({"results.blocked_sites": make_site_list(site_count)})

    tavily.pages = make_long_pages()
    timers = make_search_timers(dsh, client, f"{QUERY} after:2026-01-01 -site:harbour1.example")
    label = "A search with date and site filters"
    yield from compare_sizes(label, "{:,} blocked sites", (200, 2), block_sites, timers)


def measure_sections(tavily, dsh, client):
    def serve_manual(section_count):
        tavily.page_text = "".join(map(make_function_section, range(section_count)))

    for label, fragment in (
        ("An anchor", "fsoperation17path-options"),
        ("`find`", ":~:text=marker17x"),
    ):
        timers = make_fetch_timers(dsh, client, f"{PAGE_URL}#{fragment}")
        yield from compare_sizes(label, "{:,} sections", (3_000, 30), serve_manual, timers)


def measure_direct(api, dsh, client):
    with FakeSite() as proxy:

        def serve_html(section_count):
            proxy.pages = {PAGE_URL: make_page(make_html_manual(section_count))}

        def serve_pdf(page_count):
            content = make_pdf([f"High water on day {day}" for day in range(page_count)])
            proxy.pages = {PAGE_URL: make_page(content, "application/pdf")}

        api.settings.configure({"use.fetch": "direct", "providers.direct.proxy": proxy.url})
        timers = make_fetch_timers(dsh, client, PAGE_URL)
        yield from compare_sizes("Direct, HTML", "{:,} sections", (3_000, 30), serve_html, timers)
        yield from compare_sizes("Direct, PDF", "{:,} pages", (200, 2), serve_pdf, timers)


def run_benchmarks(api, home):
    with start_fake_services(api, ["tavily"]) as services:
        save_key(api, "tavily", use_for=list(Kind))
        api.agents.connect()
        with DshDriver(home / ".dsh", home) as dsh, McpClient() as client:
            client.open()
            yield from measure_filters(api, services["tavily"], dsh, client)
            yield from measure_sections(services["tavily"], dsh, client)
            yield from measure_direct(api, dsh, client)
