"""The API's main routes among a million recipients, and single mails a second."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.benchmarks.rig import fresh_bench, seconds, sink
from tests.harness.api import Program

RECIPIENTS = 1_000_000
MAILS = 1000


@contextmanager
def program_of(bench):
    token = bench.run("token", "create", "bench", "--scope", "all").output.strip()
    with bench.serving() as (url, _), Program(url, token) as program:
        program.timeout = 600
        yield program


def usual(program, method, path, json=None):
    times = [seconds(program.call, method, path, json) for _ in range(7)]
    return f"{1000 * statistics.median(times):.0f} ms"


def api():
    with fresh_bench() as bench, sink(2 * MAILS) as port:
        bench.use_relay(port)
        with program_of(bench) as program:
            yield from _among_a_million(bench, program)
            mail = {
                "from": "shop@example.com",
                "to": "ada@example.org",
                "subject": "Hi",
                "text": "1",
            }

            def send(number):
                program.call("POST", "/mails", mail, headers={"Idempotency-Key": str(number)})

            for callers in (1, 8):
                with ThreadPoolExecutor(callers) as pool:
                    keys = range(callers * MAILS, (callers + 1) * MAILS)
                    rate = MAILS / seconds(lambda: [*pool.map(send, keys)])  # noqa: B023
                yield f"single mails with a key, {callers} at a time", f"{rate:,.0f} a second"


def _among_a_million(bench, program):
    with bench.write_readers(RECIPIENTS).open("rb") as file:
        began, form = time.perf_counter(), {"list": "readers"}
        task = program.call("POST", "/imports?wait=0", data=form, files={"file": file})
    yield "a look at the queue during an import", usual(program, "GET", "/status")
    assert program.read(f"/tasks/{task['id']}", wait=600)["result"]["new"] == RECIPIENTS
    yield "import", f"{time.perf_counter() - began:.1f} s"
    bench.add()
    program.call("PUT", "/segments/free", {"filter": 'plan = "free"'})
    cursor = program.read("/recipients", limit=1000)["next_cursor"]
    for path in [
        f"/recipients?list=readers&cursor={cursor}",
        "/recipients?q=xq",
        "/recipients/reader7@example.org",
        "/lists",
        "/segments/free",
        "/campaigns/weekly/audience",
        "/campaigns/weekly/preview",
    ]:
        yield f"GET {path}", usual(program, "GET", path)
    new = {"email": "ada@example.org", "lists": ["readers"], "fields": {"city": "Leeds"}}
    yield "POST /recipients", usual(program, "POST", "/recipients", new)
    checking = seconds(program.call, "POST", "/campaigns/weekly/check?wait=600", status=200)
    yield "check", f"{checking:.1f} s"
    exporting = seconds(lambda: program.get("/lists/readers/export").raise_for_status())
    yield "export as CSV", f"{exporting:.1f} s"


BENCHMARKS = [api]
