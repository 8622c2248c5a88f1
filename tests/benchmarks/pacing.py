"""Signing, and sending under limits."""

from bisect import bisect_left

from tests.benchmarks.rig import baseline_rate, fresh_bench
from tests.benchmarks.sending import rate_row
from tests.harness.relay import Relay


def dkim():
    with fresh_bench() as bench:
        bench.import_readers(30_000)
        for kind in ("rsa", "ed25519"):
            told = bench.run(
                "dkim", "keygen", "example.com", "--type", kind, "--selector", kind
            ).output
            bench.schedule(kind)
            timing = bench.send(30_000, settings=told[told.index("[[") :])
            yield f"30,000 recipients, {kind}", rate_row(30_000, timing, baseline_rate())


def limits():
    with fresh_bench() as bench:
        bench.import_readers(100_000)
        for limit in (14, 200, 2000):
            relay = Relay()
            bench.use_relay(relay.port, f'rate = "{limit}/second"')
            bench.schedule(f"at{limit}", "<p>Hello {{ first_name }}</p>")
            bench.run("mass-mailing", f"--send-per-cycle={10 * limit}")
            bench.run("campaign", "cancel", f"at{limit}")
            relay.stop()
            times = sorted(mail.at for mail in relay.mails)
            reached = (len(times) - 1) / (times[-1] - times[0]) / limit
            most = max(bisect_left(times, at + 1) - index for index, at in enumerate(times))
            yield (
                f"{limit:,}/second for 10 s",
                f"{reached:.1%} of it, at most {most:,} in any second",
            )
        bench.schedule()
        timing = bench.send(100_000, settings='rate = "500000/day"')
        yield "100,000 recipients, a daily limit", rate_row(100_000, timing, baseline_rate())


BENCHMARKS = [dkim, limits]
