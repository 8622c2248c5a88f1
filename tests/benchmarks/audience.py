"""Segments and single people, among a million."""

from delivery.people.history import history_of
from recipients.searching import Search, count_recipients, find_recipients
from tests.benchmarks.rig import fresh_bench, seconds

_A_PAST = """
    INSERT INTO field VALUES ('signed_up', 'date'), ('seats', 'number');
    UPDATE recipient SET tags = CASE WHEN id % 50 = 0 THEN '{staff}' ELSE tags END, fields = fields
        || jsonb_build_object('signed_up', date '2025-01-01' + id % 700, 'seats', id % 20);
    INSERT INTO opt_out (address, list_id, source)
    SELECT address, nullif(id % 2, 0), 'link' FROM recipient WHERE id % 25 = 0;
    UPDATE batch SET marks = array_replace(marks, 0, 1);
    DELETE FROM open_batch;
    INSERT INTO engagement SELECT 1, id, 'opened' FROM recipient WHERE id % 3 = 0;
"""

_FILTERS = [
    'plan = "free" and signed_up > 2026-01-01 and not tag:staff',
    'seats >= 10 or first_name contains "ë12" or domain = example.net',
    "list:readers and sent:weekly and not opened:weekly",
]


def segments():
    with fresh_bench() as bench, bench.home.connect() as db:
        bench.import_readers(1_000_000)
        bench.schedule()
        bench.send(1, "mass-mailing --send-per-cycle 1")
        db.execute(_A_PAST)
        db.execute("VACUUM FULL ANALYZE")
        db.execute("VACUUM")
        for text in _FILTERS:
            yield text[:46], f"{seconds(count_recipients, db, Search(filter=text)):.2f} s"
        bench.run("segment", "add", "free", _FILTERS[0])
        yield (
            "segment count, whole command",
            f"{bench.run('segment', 'count', 'free').seconds:.2f} s",
        )
        yield "campaign audience", f"{bench.run('campaign', 'audience', 'weekly').seconds:.2f} s"
        yield (
            "search for a word that nobody has",
            f"{seconds(find_recipients, db, Search('xq'), 50):.2f} s",
        )
        addresses = [f"reader{n}@example.org" for n in range(7, 1_000_000, 100_000)]
        history_of(db, "reader0@example.org")  # The first loads the address validator.
        slowest = max(seconds(history_of, db, each) for each in addresses)
        yield "a person's history, slowest of 10", f"{1000 * slowest:.0f} ms"
        yield "erase", f"{bench.run('recipients', 'erase', addresses[0], '--yes').seconds:.2f} s"


BENCHMARKS = [segments]
