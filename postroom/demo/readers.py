"""Made-up readers, who open some of their mail and follow some of its links."""

import asyncio
import random
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx

from delivery.engagement.labels import EARLY_SECONDS
from recipients.spreadsheet import write_csv

READERS = 3000
DOMAINS = ("example.org", "example.net", "example.com")

_NAMES = ("Ada", "Björn", "Chloé", "Dmitri", "Emeka", "Fatima", "Giulia", "Haruto", "", "Zoë")
_CITIES = ("Bergen", "Cork", "Gdańsk", "Kiel", "Porto", "Porto", "Trieste")
_KINDS = {500: "gone", 700: "full", 1300: "guarded", 410: "away", 23: "wary"}
"""Every so-manyth address begins with a word that tells the mail server how to treat it."""
_BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}


def write_readers(path: Path) -> None:
    def row(number: int) -> list[str]:
        kind = next((kind for every, kind in _KINDS.items() if number % every == 0), "reader")
        return [
            f"{kind}.{number}@{DOMAINS[number % len(DOMAINS)]}",
            _NAMES[number % len(_NAMES)],
            _CITIES[number % len(_CITIES)],
            str(datetime.now(UTC).date() - timedelta(number % 700)),
        ]

    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ["Email", "First Name", "City", "Joined"], map(row, range(1, READERS + 1)))


class Readership:
    """It calls the demo's own server, and never follows a link beyond it."""

    def __init__(self, public_url: str) -> None:
        self._tracked = re.compile(rf'{re.escape(public_url)}/([oc])/[^"]+')
        self._client = httpx.AsyncClient(headers=_BROWSER, trust_env=False)
        self._reading: set[asyncio.Task[None]] = set()

    def receive(self, html: str) -> None:
        found = list(self._tracked.finditer(html))
        if found and random.random() < 0.45:
            urls = [each[0] for each in found if each[1] == "o" or random.random() < 0.12]
            task = asyncio.create_task(self._read(urls))
            self._reading.add(task)
            task.add_done_callback(self._reading.discard)

    async def _read(self, urls: list[str]) -> None:
        await asyncio.sleep(EARLY_SECONDS + 1 + random.expovariate(1 / 90))
        for url in urls:
            with suppress(httpx.TransportError):
                await self._client.get(url)
