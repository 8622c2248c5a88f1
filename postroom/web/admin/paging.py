"""Numbered pages of what there is so little of that all of it is at hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Generic, TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class NumberedPage(Generic[Item]):
    rows: Sequence[Item]
    number: int
    last_number: int
    rows_in_all: int


def numbered_page(everything: Sequence[Item], number: int, size: int) -> NumberedPage[Item]:
    """A number beyond the last gives the last."""
    last = max(1, ceil(len(everything) / size))
    number = min(number, last)
    rows = everything[(number - 1) * size : number * size]
    return NumberedPage(rows, number, last, len(everything))
