"""Ids in a request's address. One beyond its column's range is refused before PostgreSQL sees it."""

from typing import Annotated

from fastapi import Path, Query

MAX_BIG_ID = 2**63 - 1

Id = Annotated[int, Path(ge=1, le=2**31 - 1)]
BigId = Annotated[int, Path(ge=1, le=MAX_BIG_ID)]
Before = Annotated[int | None, Query(ge=1, le=MAX_BIG_ID)]
"""Where a page that lists the newest first begins."""
