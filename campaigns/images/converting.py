"""Has renditions made in a child process, with limits on its time and memory.

A decoder cannot be interrupted, and a small file can keep one busy for hours. In a child it can be
ended, its crash is an error message, and its memory is given back. Only the child imports Pillow.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from campaigns.images import limits
from recipients.errors import InputError


@dataclass(frozen=True)
class Order:
    data: bytes
    widths: list[int]
    seconds: int
    memory_bytes: int
    in_background: bool


@dataclass(frozen=True)
class Converted:
    width: int
    height: int
    """Both of the original, once it is upright."""
    extension: str
    renditions: dict[int, bytes]
    """By width. What was asked for beyond the original's width has the original's."""


def convert(
    name: str, data: bytes, widths: Iterable[int], *, in_background: bool = False
) -> Converted:
    """`name` is for errors."""
    wanted = list(widths)
    seconds = limits.MAX_SECONDS * len(wanted)
    order = Order(data, wanted, seconds, limits.MAX_MEMORY_BYTES, in_background)
    answer = _answer(order)
    if isinstance(answer, str):
        raise InputError(f"{name} {answer}")
    return answer


def _answer(order: Order) -> Converted | str:
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "campaigns.images.child"],
            input=pickle.dumps(order),
            capture_output=True,
            timeout=order.seconds,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
    except subprocess.TimeoutExpired:
        return f"takes more than {order.seconds} seconds to resize. Save it smaller."
    if child.returncode < 0:
        return f"could not be resized: signal {-child.returncode} ended the decoder. Save it anew."
    if child.returncode:
        raise RuntimeError(f"Resizing failed:\n{child.stderr.decode(errors='replace')}")
    answer: Converted | str = pickle.loads(child.stdout)
    return answer
