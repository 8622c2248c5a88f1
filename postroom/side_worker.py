"""A worker beside the web server, in a process of its own so that neither slows the other.

It is started again if it dies, and ends with the server, however that ends.
"""

import logging
import multiprocessing
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait

from delivery.sending.jobs import Cycle
from delivery.sending.senders import work
from postroom.home import Home

log = logging.getLogger(__name__)

_RESTART_SECONDS = 2


@contextmanager
def side_worker(home: Home) -> Iterator[None]:
    """Leaving it waits for the mails in flight."""
    context = multiprocessing.get_context("spawn")
    ended, running = context.Pipe(duplex=False)  # The system closes `running` if we are killed.

    def keep_one_alive() -> None:
        while True:
            worker = context.Process(target=_work, args=[home, ended])
            worker.start()
            worker.join()
            if ended.poll(_RESTART_SECONDS):
                return
            log.warning("The worker ended with status %s, and is started again.", worker.exitcode)

    keeper = threading.Thread(target=keep_one_alive)
    keeper.start()
    try:
        yield
    finally:
        running.close()
        keeper.join()


def _work(home: Home, ended: Connection) -> None:
    logging.basicConfig(format="%(message)s")
    cycle = Cycle(is_continuous=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: cycle.stop())

    def stop_with_the_server() -> None:
        wait([ended])
        cycle.stop()

    threading.Thread(target=stop_with_the_server, daemon=True).start()
    work(home.connect, home.settings, cycle)
