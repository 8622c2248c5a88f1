"""The retry queue, and single mails."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from delivery.queue.entries import Selection, list_entries
from tests.benchmarks.rig import fresh_bench, running
from tests.harness.driver import wait_until
from tests.harness.relay import Relay

# What a first run would have left, had every recipient been deferred.
_DEFER_EVERYONE = """
    INSERT INTO queue_entry (
        campaign_id, recipient_id, batch_id, position, email, address, provider, attempts,
        counted_attempts, smtp_code, enhanced_code, reason, error
    )
    SELECT campaign_id, recipient.id, batch.id, position, email, address, 'other', 1, 1, 450, '4.2.0',
           'greylisted', '450 4.2.0 <' || email || '>: Recipient address rejected: Greylisted'
    FROM batch, unnest(recipient_ids) WITH ORDINALITY AS place (id, position)
    JOIN recipient USING (id) WHERE marks[position] = 0 ORDER BY recipient.id;
    INSERT INTO attempt SELECT id, 1, email, smtp_code, reason, error FROM queue_entry;
    UPDATE batch SET marks = array_replace(marks, 0, -1);
    DELETE FROM open_batch;
"""

# Old entries of 200 campaigns, mostly sent, across 1,000 domains and several codes.
_A_MILLION_ENTRIES = """
    INSERT INTO campaign (name, list_ids) SELECT 'old' || n, '{}' FROM generate_series(0, 199) AS n;
    INSERT INTO queue_entry (
        campaign_id, recipient_id, batch_id, position, email, address, provider, status, attempts,
        next_attempt_at, smtp_code, reason, error, finished_at
    )
    SELECT (SELECT id FROM campaign WHERE name = 'old0') + n / 5000, n, 0, 1, address, address, 'other',
           CASE WHEN n % 7 = 0 THEN 'failed' ELSE 'sent' END, 2, NULL,
           CASE WHEN n % 7 > 0 THEN 450 WHEN n % 1001 = 0 THEN 554 ELSE 550 END,
           CASE WHEN n % 7 > 0 THEN 'greylisted' WHEN n % 1001 = 0 THEN 'policy-block'
                ELSE 'bad-mailbox' END,
           '450 4.2.0 <' || address || '>: Recipient address rejected', now() - interval '40 days'
    FROM generate_series(0, 999999) AS n,
         LATERAL (SELECT format('r%s@d%s.example.org', n, n % 1000) AS address) AS made;
    INSERT INTO attempt SELECT id, 1, email, smtp_code, reason, error FROM queue_entry;
"""

_PAGES = [
    Selection(campaign="old199"),
    Selection(status="queued"),
    Selection(smtp_code=554),
    Selection(reason="policy-block", domain="d999.example.org"),
    Selection(campaign="old150", status="failed", smtp_code=550),
    Selection(domain="nowhere.example.org"),
    Selection(single_mails=True),
    Selection(status="failed", reason="greylisted"),
    Selection(status="sent", smtp_code=550),
    Selection(smtp_code=450, reason="bad-mailbox"),
]


def retries():
    with fresh_bench() as bench:
        bench.import_readers(100_001)
        bench.schedule("first")
        first = 100_001 / bench.send(100_001).seconds
        bench.schedule("deferred")
        bench.send(1, "mass-mailing --send-per-cycle 1")
        with bench.home.connect() as db:
            db.execute(_DEFER_EVERYONE)
        rate = 100_000 / bench.send(100_000, "retry-failed").seconds
        yield "100,000 due retries", f"{rate:,.0f} mails/s, {rate / first:.0%} of {first:,.0f}/s"


def big_queue():
    with fresh_bench() as bench, bench.home.connect() as db:
        bench.import_readers(100_000)
        db.execute(_A_MILLION_ENTRIES)
        db.execute("VACUUM ANALYZE")

        def page_ms(selection):
            began = time.perf_counter()
            list(list_entries(db, selection, limit=100))
            return 1000 * (time.perf_counter() - began)

        yield (
            f"a page of 100, slowest of {len(_PAGES)} filters",
            f"{max(map(page_ms, _PAGES)):.0f} ms",
        )
        yield "queue list --limit 100", f"{bench.run('queue', 'list', '--limit=100').seconds:.2f} s"
        yield "status", f"{bench.run('status').seconds:.2f} s"
        bench.schedule()
        with ThreadPoolExecutor() as threads:
            cleanup = threads.submit(bench.run, "queue", "cleanup")
            rate = 100_000 / bench.send(100_000).seconds
            yield "100,000 recipients, begun with their cleanup", f"{rate:,.0f} mails/s"
            yield "cleanup of 1,000,000 entries", f"{cleanup.result().seconds:.0f} s"
        assert not db.execute("SELECT FROM queue_entry").rowcount


def singles():
    relay = Relay()
    with fresh_bench() as bench:
        bench.use_relay(relay.port)
        text = bench.path / "mail.txt"
        text.write_text("Your code is 123456.\n")
        send = [
            "send",
            "--from=a@example.com",
            "--to=b@example.org",
            "--subject=Hi",
            "--text",
            text,
        ]
        yield "send, median of 9", f"{median(bench.run(*send).seconds for _ in range(9)):.2f} s"
        delays = []
        with running(bench.command("worker")), bench.home.connect() as db:
            wait_until(lambda: "worker is" in bench.run("status").output)
            for _ in range(9):
                assert "Queued" in bench.run(*send, "--mode=queued").output
                delays.append(wait_until(lambda: db.execute(_DELAY).fetchone()[0]))
        yield "queued until recorded as sent, slowest of 9", f"{1000 * max(delays):.0f} ms"
    relay.stop()


_DELAY = (
    "SELECT date_part('epoch', finished_at - queued_at) FROM queue_entry ORDER BY id DESC LIMIT 1"
)

BENCHMARKS = [retries, big_queue, singles]
