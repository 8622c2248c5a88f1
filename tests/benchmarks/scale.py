"""A campaign's whole life on a large list, and that home's backup."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.rig import SCRATCH, TRACKED, baseline_rate, fresh_bench
from tests.benchmarks.sending import rate_row, seconds_until_sent

_LEDGER = ("batch", "open_batch", "begun_batch", "tally", "sent_tally")


def million():
    yield from _life_of_a_campaign(1_000_000)


def ten_million():
    yield from _life_of_a_campaign(10_000_000)


def _life_of_a_campaign(count):
    with fresh_bench() as bench, bench.home.connect() as db:
        yield "import", _figures(bench.import_readers(count))
        yield "schedule, with its check", _figures(_schedule(bench))
        with ThreadPoolExecutor() as pool:
            first_mail = pool.submit(seconds_until_sent, db, 1, 1)
            timing = bench.send(count)
        yield "until the first mail is recorded as sent", f"{first_mail.result():.1f} s"
        yield "send, tracked", rate_row(count, timing, baseline_rate())
        yield "report", _figures(bench.run("report", "weekly"))
        someone = f"reader{count // 2}@example.org"
        yield "recipients show", _figures(bench.run("recipients", "show", someone))
        sizes = " + ".join(f"pg_total_relation_size('{table}')" for table in _LEDGER)
        (fresh,) = db.execute(f"SELECT ({sizes}) / {count}.0").fetchone()
        db.execute(f"VACUUM FULL {', '.join(_LEDGER)}")
        (live,) = db.execute(f"SELECT ({sizes}) / {count}.0").fetchone()
        yield "ledger, bytes per recipient", f"{live:.1f}, or {fresh:.1f} with dead row versions"
        yield from _backup_and_restore(bench)


def _schedule(bench):
    bench.add(more=TRACKED)
    return bench.run("campaign", "schedule", "weekly")


def _backup_and_restore(bench):
    with tempfile.TemporaryDirectory(dir=SCRATCH.name) as folder, fresh_bench() as other:
        file = Path(folder, "backup.zip")
        timing = bench.run("backup", file)
        yield "backup", f"{_figures(timing)}, a file of {file.stat().st_size / 1e6:.0f} MB"
        yield "restore", _figures(other.run("restore", file))


def _figures(timing):
    return f"{timing.seconds:.2f} s, peak {timing.peak_mb:.0f} MB"


BENCHMARKS = [million, ten_million]
