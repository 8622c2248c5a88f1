"""One-click unsubscribes against `postroom serve`, with the load made on the same machine."""

import asyncio
import re
import time

import psutil

from campaigns.links import Signer
from tests.benchmarks.rig import fresh_bench

_COUNT = 10_000
_CONNECTIONS = 16
_BODY = "List-Unsubscribe=One-Click"


async def _post_all(port, tokens):
    """On bare sockets, since an HTTP client would take more processor time than the server."""

    async def one_connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while tokens:
            writer.write(
                f"POST /u/{tokens.pop()} HTTP/1.1\r\nHost: news.example.com\r\n"
                "Content-Type: application/x-www-form-urlencoded\r\n"
                f"Content-Length: {len(_BODY)}\r\n\r\n{_BODY}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        writer.close()

    await asyncio.gather(*(one_connection() for _ in range(_CONNECTIONS)))


def unsubscribes():
    with fresh_bench() as bench:
        bench.import_readers(10 * _COUNT)
        bench.schedule()
        with bench.home.connect() as db:
            with bench.serving() as (url, server):
                port = int(url.rpartition(":")[2])
                signer = Signer.load(db)
                asyncio.run(_post_all(port, [signer.token(1, 1)]))  # Until the server is up.
                tokens = [signer.token(1, 10 * n) for n in range(1, _COUNT + 1)]
                used = psutil.Process(server.pid).cpu_times
                began, cpu_before = time.perf_counter(), sum(used()[:2])
                asyncio.run(_post_all(port, tokens))
                seconds, cpu_seconds = time.perf_counter() - began, sum(used()[:2]) - cpu_before
            # It has been killed, so what it answered was committed.
            assert db.execute("SELECT count(*) FROM opt_out").fetchone() == (_COUNT + 1,)
    each = f"{1000 * cpu_seconds / _COUNT:.2f} ms of the server's CPU each"
    yield "10,000 one-click POSTs on 16 connections", f"{_COUNT / seconds:,.0f} a second, {each}"


BENCHMARKS = [unsubscribes]
