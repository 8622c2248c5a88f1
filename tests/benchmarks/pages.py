"""The app's pages among a million recipients, 200 campaigns and 100,000 queue entries."""

import time
from statistics import median

from delivery.ledger import totals
from postroom.web.admin.view import POLL_HEADER
from tests.benchmarks.reports import add_199_campaigns, at_rest, fail_a_tenth, send_on_paper
from tests.benchmarks.rig import fresh_bench, running, sink
from tests.harness.app import PASSWORD, Visitor, html_of
from tests.harness.driver import wait_until

_HALF_OF_THE_FAILED_WAIT = """
    UPDATE queue_entry SET status = 'queued', finished_at = NULL, smtp_code = 451,
        enhanced_code = '4.7.1', next_attempt_at = now() + interval '1 day'
    WHERE recipient_id % 20 = 0;
    DELETE FROM failure WHERE recipient_id % 20 = 0;
    UPDATE batch SET marks = ARRAY(
        SELECT CASE WHEN id % 20 = 0 THEN -1 ELSE mark END
        FROM unnest(recipient_ids, marks) AS place (id, mark)
    )
    WHERE campaign_id = 1
"""
_PAGES = """
    /app
    /app/queue  /app/queue?q=reader77  /app/queue?q=xq  /app/queue?campaign=weekly&status=waiting
    /app/queue?code=552  /app/queue?reason=policy-block&status=unacknowledged
    /app/reports  /app/reports/compare?id=1&id=2&id=3&id={sending}  /app/reports/{sending}
    /app/reports/1  /app/reports/1?part=problems  /app/reports/1?part=providers
    /app/reports/1/recipients/sent  /app/reports/1/recipients/failed
    /app/reports/1/recipients/waiting  /app/reports/1/recipients/returned
    /app/reports/1/recipients/opened  /app/reports/1/recipients/clicked
    /app/reports/1/recipients/unsubscribed  /app/reports/1/recipients/skipped
    /app/reports/{sending}/recipients/pending
    /app/lists  /app/lists/1  /app/people  /app/people?q=xq  /app/people?list=some
    /app/people?segment=free  /app/people/105  /app/segments  /app/segments/1  /app/import
    /app/campaigns  /app/campaigns/new  /app/campaigns/1  /app/campaigns/{sending}
    /app/campaigns/{draft}/edit  /app/campaigns/{draft}/preview  /app/campaigns/{draft}/review
    /app/suppressions  /app/bounces  /app/audit  /app/doctor  /app/users  /app/tokens
"""


def pages():
    with fresh_bench() as bench, bench.home.connect() as db:
        fail_a_tenth(db, send_on_paper(bench, db, 1_000_000))
        db.execute(_HALF_OF_THE_FAILED_WAIT)
        add_199_campaigns(db)
        bench.add("draft")
        bench.run("segment", "add", "free", 'plan = "free"')
        bench.run("user", "add", "ada", input=PASSWORD)
        at_rest(db)
        ids = dict(db.execute("SELECT name, id FROM campaign"))
        paths = _PAGES.format(sending=ids["old199"], draft=ids["draft"]).split()
        with bench.serving() as (url, _), Visitor(url) as visitor:
            visitor.sign_in("ada")
            yield from _timed(visitor, paths, "at rest")
            with sink(None) as port:
                bench.use_relay(port)
                with running(bench.command("mass-mailing")) as sender:
                    wait_until(lambda: totals(db, ids["old199"]).sent > 1000)
                    began, before = time.perf_counter(), totals(db, ids["old199"]).sent
                    yield from _timed(visitor, paths, "during a send")
                    rate = (totals(db, ids["old199"]).sent - before) / (time.perf_counter() - began)
                    assert sender.poll() is None, "The send was over before the pages were."
                    yield "the send meanwhile", f"{rate:,.0f} mails/s"


def _timed(visitor, paths, case):
    """Polls and the parts that arrive after their page are those that the pages name."""
    times, polls, later = {}, {}, {}
    for path in paths:
        times[path], page = _ms(visitor, path)
        for part in html_of(page).css("[data-live]"):
            address = part.attributes["data-live"]
            seen = {POLL_HEADER: part.attributes["data-version"]}
            ms, answer = _ms(visitor, address, seen)
            (polls if answer.status_code == 204 else times)[address] = ms
        for part in html_of(page).css("[data-later]"):
            address = part.attributes["data-later"]
            later[address] = later.get(address) or _ms(visitor, address, tries=1)[0]
    for kind, found in [("pages", times), ("unchanged polls", polls), ("late counts", later)]:
        yield f"{len(found)} {kind} {case}, median", f"{median(found.values()):.0f} ms"
        for path in sorted(found, key=found.get, reverse=True)[:3]:
            yield f"  {path}", f"{found[path]:.0f} ms"


def _ms(visitor, path, headers=None, tries=5):
    """The median time, and the last answer."""
    times = []
    for _ in range(tries):
        began = time.perf_counter()
        answer = visitor.get(path, headers=headers).raise_for_status()
        times.append(1000 * (time.perf_counter() - began))
    return median(times), answer


BENCHMARKS = [pages]
