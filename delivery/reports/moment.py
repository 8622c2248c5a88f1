"""Figures that are read together add up, even during a send."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg.pq import TransactionStatus

from recipients.database import Database


@contextmanager
def one_moment(db: Database) -> Iterator[None]:
    """All that is read within it is from the same moment. It may be nested."""
    if db.info.transaction_status != TransactionStatus.IDLE:
        yield
        return
    with db.transaction():
        db.execute(
            """
            SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
            SET LOCAL work_mem = '64MB';
            -- One campaign may have ten recipients and the next ten million.
            SET LOCAL plan_cache_mode = force_custom_plan;
            SET LOCAL jit = off
            """
        )
        yield
