"""What tracking costs the send, and how fast opens and clicks are recorded."""

import subprocess
import sys
import time
from unittest.mock import patch

from campaigns.links import Signer
from delivery.engagement.summary import activity, engagement_totals_of, link_rows
from tests.benchmarks.events import fill_events
from tests.benchmarks.rig import NEWSLETTER, TRACKED, WORKLOAD, baseline_rate, fresh_bench
from tests.benchmarks.sending import rate_row


def send(bench, name, count, html=NEWSLETTER, more=TRACKED):
    bench.schedule(name, html, more)
    return bench.send(count)


def tracking(count=100_000):
    personal = NEWSLETTER.replace("?ref=weekly", "?e={{ email|urlencode }}")
    with fresh_bench() as bench:
        bench.import_readers(count)
        baseline = baseline_rate()
        for name, html in [("newsletter", NEWSLETTER), ("16-personal-links", personal)]:
            plain = send(bench, name, count, html, "")
            tracked = send(bench, f"{name}-tracked", count, html)
            yield f"{name}, untracked", rate_row(count, plain, baseline)
            cost = f", costs {1 - plain.seconds / tracked.seconds:.0%} of the rate"
            yield f"{name}, clicks and opens", rate_row(count, tracked, baseline) + cost


def clicks(count=30_000):
    with fresh_bench() as bench, bench.home.connect() as db:
        bench.import_readers(count)
        send(bench, "weekly", count)
        signer = Signer.load(db)
        with patch("time.time", return_value=time.time() - 3600):
            tokens = [signer.tracking_token(1, id) for id in range(1, count + 1)]
        keys = [key for (key,) in db.execute("SELECT key FROM link_target")]
        links = [f"/c/{token}/{keys[n % len(keys)]}" for n, token in enumerate(tokens)]
        pixels = [f"/o/{token}" for token in tokens]
        for kind, paths, status in [("clicks", links, "302"), ("opens", pixels, "200")]:
            seconds = request_and_kill(bench, paths, status)
            recorded = getattr(engagement_totals_of(db, [1])[1], kind)
            assert recorded == count, f"{recorded} of {count} {kind} are recorded"
            yield (
                f"{count:,} {kind}, then the server is killed",
                f"{count / seconds:,.0f}/s, none lost",
            )
        fill_events(db, 1)
        began = time.perf_counter()
        engagement_totals_of(db, [1])[1], link_rows(db, 1), activity(db, 1)
        yield (
            "totals, links and activity of 1,000,000 events",
            f"{time.perf_counter() - began:.3f} s",
        )


def request_and_kill(bench, paths, status):
    file = bench.path / "paths.txt"
    file.write_text("\n".join(paths))
    with bench.serving() as (url, _):
        load = [sys.executable, WORKLOAD / "clicker.py", url.rpartition(":")[2], file, status]
        return float(subprocess.check_output(load))


BENCHMARKS = [tracking, clicks]
