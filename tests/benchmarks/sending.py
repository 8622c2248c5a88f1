"""Sending campaigns."""

from statistics import median

from tests.benchmarks.rig import TRACKED, baseline_rate, fresh_bench


def rate_row(count, timing, baseline):
    rate = count / timing.seconds
    return (
        f"{rate:,.0f} mails/s, {rate / baseline:.1f}x the baseline of {baseline:.0f}/s, "
        f"{timing.seconds:.1f} s, peak {timing.peak_mb:.0f} MB"
    )


def campaign(count=200_000):
    """The headline. Each run has a fresh home, and a baseline of its own."""
    for run in (1, 2, 3):
        with fresh_bench() as bench:
            bench.import_readers(count)
            bench.schedule(more=TRACKED)
            timing = bench.send(count)
        yield f"{count:,} tracked, run {run}", rate_row(count, timing, baseline_rate())


def million():
    with fresh_bench() as bench:
        bench.import_readers(1_000_000)
        bench.schedule()
        yield "1,000,000 recipients", rate_row(1_000_000, bench.send(1_000_000), baseline_rate())
        with bench.home.connect() as db:
            tables = ("batch", "open_batch", "begun_batch", "tally", "sent_tally")
            sizes = " + ".join(f"pg_total_relation_size('{table}')" for table in tables)
            (fresh,) = db.execute(f"SELECT ({sizes}) / 1e6").fetchone()
            db.execute(f"VACUUM FULL {', '.join(tables)}")
            (live,) = db.execute(f"SELECT ({sizes}) / 1e6").fetchone()
        yield "ledger, bytes per recipient", f"{live:.1f}, or {fresh:.1f} with dead row versions"
        yield "report", f"{bench.run('report', 'weekly').seconds:.2f} s"


def idle():
    with fresh_bench() as bench:
        bench.import_readers(1000)
        bench.schedule()
        bench.send(1000)
        seconds = median(bench.run("mass-mailing").seconds for _ in range(9))
        yield "nothing due, median of 9", f"{seconds:.2f} s"


BENCHMARKS = [campaign, million, idle]
