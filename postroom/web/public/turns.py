"""Keeps slow pages from taking the connections that opt-outs need."""

from collections.abc import AsyncIterator

import anyio


class Turns:
    """A dependency that lets a few requests in at once. The rest hold no thread while they wait."""

    def __init__(self, at_once: int = 2) -> None:
        self._semaphore = anyio.Semaphore(at_once)

    async def __call__(self) -> AsyncIterator[None]:
        async with self._semaphore:
            yield
