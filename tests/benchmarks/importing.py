"""Importing and exporting 1,000,000 people, against a bare script that loads the same file."""

import subprocess
import sys
import time

from tests.benchmarks.rig import WORKLOAD, fresh_bench

_COUNT = 1_000_000


def _write_customers(bench):
    """As a shop has them: many domains, typed columns, tags and some opt-outs."""
    path = bench.path / "customers.csv"
    with path.open("w", encoding="utf-8") as file:
        file.write("email,first_name,zip,signed_up,spent,status,tags\n")
        file.writelines(
            f"Reader.{n * 7919 % _COUNT}@{f'firm{n // 5}.example.org' if n % 5 == 0 else 'example.org'},"
            f"Zoë{n},{n % 99_999:05},{1 + n % 28}/{1 + n % 12}/{2010 + n % 17},{n % 50_021 / 100},"
            f"{'subscribed' if n % 20 else 'unsubscribed'},{'' if n % 7 else 'vip'}\n"
            for n in range(_COUNT)
        )
    return path


def _figures(timing):
    return f"{timing.seconds:.1f} s, peak {timing.peak_mb:.0f} MB"


def _against_bare(bench, path):
    bench.run("init")
    bench.home.connect().close()
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, WORKLOAD / "bare_import.py", bench.home.conninfo(), path], check=True
    )
    bare = time.perf_counter() - began
    timing = bench.run("recipients", "import", path, "--list", "readers")
    with bench.home.connect() as db:
        assert db.execute("SELECT count(*) FROM membership").fetchone() == (_COUNT,)
    return f"{_figures(timing)}, {timing.seconds / bare:.2f}× the bare script's {bare:.1f} s"


def importing():
    with fresh_bench() as bench:
        path = bench.write_readers(_COUNT)
        yield "1,000,000 rows, 4 columns of text", _against_bare(bench, path)
        yield (
            "the same again",
            _figures(bench.run("recipients", "import", path, "--list", "readers")),
        )
        for form in ("csv", "json"):
            output = bench.path / f"export.{form}"
            timing = bench.run("recipients", "export", "--list", "readers", "--output", output)
            yield f"export as {form}", _figures(timing)
    with fresh_bench() as bench:
        yield "1,000,000 rows, 7 mixed columns", _against_bare(bench, _write_customers(bench))


BENCHMARKS = [importing]
