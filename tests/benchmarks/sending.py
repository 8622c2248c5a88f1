"""Sending campaigns."""

import time
from contextlib import ExitStack
from statistics import median

from delivery import ledger
from tests.benchmarks.rig import TRACKED, baseline_rate, fresh_bench, running, sink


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


def workers(count=200_000):
    """From the start of their processes until the ledger has everyone as sent."""
    with fresh_bench() as bench, bench.home.connect() as db:
        bench.import_readers(count)
        for campaign_id, processes in enumerate((1, 3), 1):
            bench.schedule(f"issue{processes}", more=TRACKED)
            with sink(count) as port, ExitStack() as all_running:
                bench.use_relay(port)
                for _ in range(processes):
                    all_running.enter_context(running(bench.command("worker")))
                took = seconds_until_sent(db, campaign_id, count)
            yield f"{processes} at once", f"{count / took:,.0f} mails/s"


def seconds_until_sent(db, campaign_id, count):
    began = time.perf_counter()
    while ledger.totals(db, campaign_id).sent < count:
        assert time.perf_counter() - began < 600
        time.sleep(0.1)
    return time.perf_counter() - began


def idle():
    with fresh_bench() as bench:
        bench.import_readers(1000)
        bench.schedule()
        bench.send(1000)
        seconds = median(bench.run("mass-mailing").seconds for _ in range(9))
        yield "nothing due, median of 9", f"{seconds:.2f} s"


BENCHMARKS = [campaign, workers, idle]
