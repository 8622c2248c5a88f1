"""Sending campaigns."""

from statistics import median

from tests.benchmarks.rig import baseline_rate, fresh_bench


def rate_row(count, timing, baseline):
    rate = count / timing.seconds
    return (
        f"{rate:,.0f} mails/s, {rate / baseline:.1f}x the baseline of {baseline:.0f}/s, "
        f"{timing.seconds:.1f} s, peak {timing.peak_mb:.0f} MB"
    )


def campaign():
    with fresh_bench() as bench:
        bench.import_readers(100_000)
        bench.schedule()
        yield "100,000 recipients", rate_row(100_000, bench.send(100_000), baseline_rate())


def latency():
    with fresh_bench() as bench:
        bench.import_readers(10_000)
        bench.schedule()
        timing = bench.send(10_000, round_trip_seconds=0.02)
        yield "10,000 recipients, 20 ms round trip", rate_row(10_000, timing, baseline_rate(0.02))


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


BENCHMARKS = [campaign, latency, million, idle]
