"""clicker.py PORT FILE STATUS: requests each path in FILE once, and prints the seconds it took."""

import asyncio
import sys
import time
from pathlib import Path

import uvloop

CONNECTIONS = 64
port, file, status = sys.argv[1:]
paths = iter(Path(file).read_text().split())


async def browse():
    reader, writer = await asyncio.open_connection("127.0.0.1", int(port))
    for path in paths:
        writer.write(
            f"GET {path} HTTP/1.1\r\nHost: a\r\nUser-Agent: Firefox/140.0\r\n\r\n".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.split()[1] == status.encode(), head
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
    writer.close()


async def main():
    began = time.perf_counter()
    await asyncio.gather(*(browse() for _ in range(CONNECTIONS)))
    print(time.perf_counter() - began)


uvloop.run(main())
