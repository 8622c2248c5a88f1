import threading

import psycopg
import pytest

from recipients.database import execute_overlapped, fetch_value
from tests.harness.driver import wait_until


def test_a_statement_that_waits_for_another_thread_lets_it_run(db):
    waiting = (
        "SELECT count(*) FROM pg_stat_activity WHERE pid = %(pid)s AND wait_event = 'advisory'"
    )
    with psycopg.connect(db.info.dsn, password=db.info.password, autocommit=True) as other:
        other.execute("SELECT pg_advisory_lock(1)")

        def let_go(pid):
            wait_until(lambda: fetch_value(other, waiting, pid=pid))
            other.execute("SELECT pg_advisory_unlock(1)")

        holder = threading.Thread(target=let_go, args=[db.info.backend_pid])
        db.execute("SET lock_timeout = '10s'")
        holder.start()
        execute_overlapped(db, "SELECT pg_advisory_lock($1::bigint)", ["1"], None)
        holder.join()
        assert not fetch_value(other, "SELECT pg_try_advisory_lock(1)")


def test_an_overlapped_statement_fails_as_any_other_does(db):
    with pytest.raises(psycopg.errors.DivisionByZero):
        execute_overlapped(db, "SELECT 1 / $1::integer", ["0"], None)
    assert fetch_value(db, "SELECT 1") == 1
    with psycopg.connect(db.info.dsn, password=db.info.password, autocommit=True) as other:
        with pytest.raises(psycopg.OperationalError):
            execute_overlapped(other, "SELECT pg_terminate_backend(pg_backend_pid())", [], None)
        assert other.broken
