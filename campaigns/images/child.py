"""The process that `converting` starts: it reads an order, and writes renditions or a refusal."""

import os
import pickle
import resource
import sys
from contextlib import suppress

from campaigns.images.converting import Converted, Order
from campaigns.images.decoding import RefusedError
from campaigns.images.renditions import make_renditions


def _fulfil(order: Order) -> Converted | str:
    if order.in_background:
        os.nice(10)  # Sending comes first.
    # The parent keeps the time. The limit on processor time ends a child whose parent has died.
    limits = {resource.RLIMIT_CPU: order.seconds + 1, resource.RLIMIT_AS: order.memory_bytes}
    for kind, limit in limits.items():
        with suppress(ValueError, OSError):  # A stricter limit holds, or the system has none such.
            resource.setrlimit(kind, (limit, limit))
    try:
        return make_renditions(order.data, order.widths)
    except RefusedError as error:
        return str(error)
    except MemoryError:
        megabytes = order.memory_bytes // 2**20
        return f"needs more than {megabytes:,} MB of memory to resize. Save it smaller."
    except Exception as error:  # On damaged files, Pillow raises errors of a dozen kinds.
        return f"is damaged ({error}). Save it anew from an image editor."


if __name__ == "__main__":
    pickle.dump(_fulfil(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
