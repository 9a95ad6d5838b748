"""A TCP proxy that adds network latency to a loopback server."""

import asyncio
import threading
from contextlib import contextmanager, suppress


@contextmanager
def start_latency_proxy(port, round_trip_seconds):
    """Yield the port of a proxy to `port` that adds `round_trip_seconds`.

    Connecting also takes one round trip, as a TCP handshake does.
    """
    loop = asyncio.new_event_loop()

    async def forward_data(reader, writer, not_before):
        with suppress(OSError):
            while data := await reader.read(1 << 20):
                loop.call_at(
                    max(loop.time(), not_before) + round_trip_seconds / 2, writer.write, data
                )
        loop.call_later(round_trip_seconds * 0.6, writer.close)

    async def handle_connection(client_reader, client_writer):
        connected = loop.time() + round_trip_seconds
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(
            forward_data(client_reader, server_writer, connected),
            forward_data(server_reader, client_writer, 0),
        )

    async def stop():
        listener.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        await asyncio.gather(*others, return_exceptions=True)

    listener = loop.run_until_complete(asyncio.start_server(handle_connection, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield listener.sockets[0].getsockname()[1]
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
