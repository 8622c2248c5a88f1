"""Keeps what must be gone through twice in a temporary file, so that memory does not grow with it."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Generic, TypeVar

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """All items are added before any is read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0

    def add(self, item: Item) -> None:
        pickle.dump(item, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


@contextmanager
def open_spool() -> Iterator[Spool[Any]]:
    # The file has no name, so nothing else can write to it and nothing is left behind.
    with tempfile.TemporaryFile() as file:
        yield Spool(file)
