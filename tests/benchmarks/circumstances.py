"""Sending as it is outside the headline: other relays, lists, templates and schedules."""

import re
import ssl
from statistics import median

import trustme

from tests.benchmarks.rig import NEWSLETTER, TRACKED, baseline_rate, fresh_bench, sink
from tests.benchmarks.sending import rate_row
from tests.campaigns.test_real_templates import TEMPLATES, source_of
from tests.harness.outside import FOLDER

_MANY_DOMAINS = [
    *["gmail.com"] * 7,
    *(
        "outlook.com",
        "hotmail.com",
        "yahoo.com",
        "icloud.com",
        "gmx.de",
        "t-online.de",
        "orange.fr",
    ),
    *(f"firm{n}.example.org" for n in range(9)),
]


def relays(count=50_000):
    with fresh_bench() as bench:
        bench.import_readers(count)
        baseline = baseline_rate()
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        authority.cert_pem.write_to_path(bench.path / "ca.pem")
        for name, accepted, options in [
            ("plain", count, {}),
            ("TLS", count, {"tls": tls, "settings": 'security = "tls"\nca_file = "ca.pem"'}),
            ("no pipelining", count, {"manner": "lock-step"}),
            ("a tenth refused", count * 9 // 10, {"manner": "refusing"}),
        ]:
            bench.schedule(name, more=TRACKED)
            yield name, rate_row(count, bench.send(accepted, **options), baseline)


def latency():
    for milliseconds in (20, 100):
        seconds = milliseconds / 1000
        baseline = baseline_rate(seconds, count=int(20 / seconds))
        for connections in (10, 100):
            with fresh_bench() as bench:
                count = int(20 * connections / seconds)
                bench.import_readers(count)
                bench.schedule(more=TRACKED)
                settings = f"connections = {connections}"
                timing = bench.send(count, round_trip_seconds=seconds, settings=settings)
                label = f"{milliseconds} ms round trip, {connections} connections"
                yield label, rate_row(count, timing, baseline)


def providers(count=100_000):
    with fresh_bench() as bench:
        bench.import_readers(count, _MANY_DOMAINS)
        bench.schedule(more=TRACKED)
        yield "8 providers", rate_row(count, bench.send(count), baseline_rate())


def templates(count=50_000):
    """Other people's, from $OUTSIDE_TEST_DATA, each with a greeting put in."""
    if not (FOLDER / "templates").exists():
        yield "skipped", "$OUTSIDE_TEST_DATA has no templates"
        return
    with fresh_bench() as bench:
        bench.import_readers(count, _MANY_DOMAINS)
        baseline = baseline_rate()
        for path in TEMPLATES:
            file = path.rpartition("/")[2]
            source = re.sub(
                "(?=</p>|</mj-text>|</h1>)", " {{ first_name }}", source_of(path), count=1
            )
            bench.add(file, source, TRACKED, file)
            bench.run("campaign", "schedule", file)
            yield path, rate_row(count, bench.send(count), baseline)


def small(campaigns=50, count=1000):
    with fresh_bench() as bench:
        bench.import_readers(count, _MANY_DOMAINS)
        bench.schedule(more=TRACKED)
        yield f"one campaign to {count:,}", f"{bench.send(count).seconds:.2f} s"
        for n in range(campaigns):
            bench.schedule(f"issue{n}", NEWSLETTER.replace("weekly", f"issue{n}"), TRACKED)
        total = campaigns * count
        yield f"{campaigns} of them at once", rate_row(total, bench.send(total), baseline_rate())


def cycles():
    with fresh_bench() as bench:
        bench.import_readers(1_000_000, _MANY_DOMAINS)
        bench.schedule(more=TRACKED)
        for size in (100, 1000, 10_000):
            with sink(5 * size) as port:
                bench.use_relay(port)
                runs = [bench.run("mass-mailing", f"--send-per-cycle={size}") for _ in range(5)]
            seconds = median(each.seconds for each in runs)
            yield f"--send-per-cycle {size:,} of 1,000,000", f"{seconds:.2f} s"


BENCHMARKS = [relays, latency, providers, templates, small, cycles]
