"""Suppressions, unmatched bounces, the audit log and the doctor."""

from datetime import timedelta

import pytest

from postroom.access import audit
from postroom.tasks.store import forget_old_tasks
from postroom.web.admin.administration import suppressions
from recipients.consent import unsubscribe
from tests.harness.app import html_of, text_of
from tests.harness.driver import free_port
from tests.harness.nameserver import Nameserver
from tests.harness.returns import FULL, UNKNOWN, arf, dsn, mbox

ADA, BOB, CY = "ada@example.org", "bob@example.org", "cy@example.net"


@pytest.fixture(autouse=True)
def public_url_on_loopback(postroom):
    """The doctor calls it."""
    postroom.configure(public_url=f"http://127.0.0.1:{free_port()}", timezone="UTC")


@pytest.fixture
def dns():
    nameserver = Nameserver()
    yield nameserver
    nameserver.stop()


@pytest.fixture
def strays(postroom):
    """Unmatched bounces about Ada and Bob, and a complaint."""
    postroom.import_people([ADA])
    back = [dsn(reply=f"{UNKNOWN} <script>"), dsn(email=BOB, reply=FULL), arf()]
    postroom.run("bounces", "import", "-", input=mbox(back))
    return back


def column(response, selector="tbody th"):
    return [" ".join(each.text().split()) for each in html_of(response).css(selector)]


def confirm(tab, verb):
    tab.get_by_role("dialog").get_by_role("button", name=verb).click()


def test_an_address_is_suppressed_and_lifted(postroom, tab):
    postroom.import_people([ADA, BOB])
    tab.goto("/app/suppressions")
    tab.check_page("suppressions-empty")
    postroom.import_people([CY, f"{'long' * 15}@example.org"], "old", "--status", "bounced")
    tab.get_by_text("Suppress an address").click()
    tab.type_in("Address", "ada")
    tab.type_in("How you know", "<b>She</b> has left the firm")
    tab.press_button("Suppress as bounced")
    tab.expect(tab.get_by_role("alert")).to_be_visible()
    tab.check_page("suppressions")
    tab.type_in("Address", ADA)
    tab.press_button("Suppress as complained")
    tab.sees(f"Record a spam complaint from {ADA}?")
    tab.press_button("Go back")
    tab.get_by_label("Address", exact=True).press("Enter")
    tab.sees("<b>She</b> has left the firm")
    assert postroom.status_of(ADA, "readers") == "bounced"
    tab.press_button("Lift")
    confirm(tab, "Lift")
    tab.sees(f"{ADA} gets campaigns again.")
    assert postroom.status_of(ADA, "readers") == "subscribed"


def test_a_complaint_or_an_opt_out_is_never_lifted(postroom, admin, db):
    admin.submit("/app/suppressions", email=ADA, evidence="By phone", **{"as": "complained"})
    admin.submit("/app/suppressions", email=BOB, evidence="Gone")
    unsubscribe(db, BOB, "command")
    assert column(admin.get("/app/suppressions"), "tbody button") == ["Lift"]
    assert "cannot be lifted" in text_of(admin.submit("/app/suppressions/lift", lifted=ADA))
    assert "still gets no campaigns" in text_of(admin.submit("/app/suppressions/lift", lifted=BOB))


def test_suppressing_an_erased_person_leaves_no_trace_of_them(postroom, admin):
    postroom.import_people([ADA])
    postroom.run("recipients", "erase", ADA, "--yes")
    assert "was erased" in text_of(admin.submit("/app/suppressions", email=ADA, evidence="Gone"))
    assert ADA not in str(postroom.json("audit"))


def test_suppressions_are_searched_and_paged(postroom, admin, monkeypatch):
    monkeypatch.setattr(suppressions, "_ADDRESSES_A_PAGE", 1)
    postroom.import_people([ADA, BOB, CY, "zoe@bücher.example.com"], "old", "--status", "bounced")
    first = admin.get("/app/suppressions?q=Example.ORG")
    second = admin.get(html_of(first).css_first("a[rel=next]").attributes["href"])
    assert (column(first), column(second), column(second, "a[rel=next]")) == ([ADA], [BOB], [])
    assert len(column(admin.get("/app/suppressions?q=zoe@bücher.example.com"))) == 1
    assert column(admin.get("/app/suppressions?q=%25")) == []
    assert column(admin.get("/app/suppressions?status=complained")) == []


def test_unmatched_bounces_are_believed_or_dismissed(postroom, strays, tab):
    tab.goto("/app/bounces")
    tab.sees(f"{UNKNOWN} <script>")
    tab.check_page("bounces")
    assert postroom.status_of(ADA, "readers") == "subscribed"
    tab.get_by_role("row", name="Dead address").get_by_role("button", name="Suppress").click()
    confirm(tab, "Suppress")
    tab.sees(f"{ADA} gets no more campaigns.")
    assert postroom.status_of(ADA, "readers") == "bounced"
    tab.press_button("Dismiss all")
    confirm(tab, "Dismiss all")
    tab.sees("2 bounces are dismissed.")
    postroom.run("bounces", "import", "-", input=mbox(strays))
    tab.reload()
    tab.sees("Nothing to look at")
    tab.check_page("bounces-empty")
    assert postroom.json("bounces", "why", BOB) == []


def test_dismissing_spares_what_was_not_shown_and_can_be_undone(postroom, strays, admin):
    ids = {each["kind"]: each["id"] for each in postroom.json("bounces", "list")}
    postroom.run("bounces", "import", "-", input=dsn(email=CY))
    admin.submit(f"/app/bounces/{max(ids.values())}/dismiss-with-older?kind=hard")
    assert column(admin.get("/app/bounces?show=dismissed"), ".badge") == ["Dead address"]
    admin.submit(f"/app/bounces/{ids['hard']}/restore")
    admin.submit(f"/app/bounces/{ids['soft']}/dismiss")
    assert column(admin.get("/app/bounces?show=dismissed"), ".badge") == ["Not delivered"]
    assert len(column(admin.get("/app/bounces?q=CY@"))) == 1
    assert admin.submit(f"/app/bounces/{ids['hard']}/suppress").status_code == 200
    assert admin.submit(f"/app/bounces/{ids['hard']}/suppress").status_code == 422
    assert admin.submit("/app/bounces/99/dismiss").status_code == 404


def test_a_viewer_only_looks_at_suppressions_and_bounces(postroom, strays, signed_in):
    postroom.import_people([CY], "old", "--status", "bounced")
    viewer = signed_in("viewer")
    for address in ("/app/suppressions", "/app/bounces"):
        page = viewer.get(address)
        assert column(page) and not column(page, "main form[method=post]")
        assert column(page, ".tabs a") == ["Suppressions", "Unmatched bounces"]


def test_the_audit_log_is_filtered_and_paged(postroom, admin, db):
    audit.record(db, "token:shop", "delete campaign", "Old <b>")
    db.execute("UPDATE audit_entry SET made_at = '2020-03-02 23:30Z' WHERE actor = 'token:shop'")
    for number in range(51):
        audit.record(db, "user:bob", "save campaign", f"issue-{number}")

    def subjects(query):
        return column(admin.get(f"/app/audit?{query}"), "tbody th + td")

    for query in ("actor=token:shop&until=", "action=delete+campaign", "q=old", "until=2020-03-02"):
        assert subjects(query) == ["Old <b>"]
    assert subjects("until=2020-03-01") == []
    following = html_of(admin.get("/app/audit?actor=user:bob")).css_first("a[rel=next]")
    assert subjects(following.attributes["href"].partition("?")[2]) == ["issue-0"]


def test_odd_filters_break_no_page(admin):
    for address in (
        "/app/audit?until=9999-12-31",
        "/app/audit?until=0001-01-01",
        "/app/audit?until=soon",
        "/app/audit?q=%00&before=1",
        "/app/suppressions?after=%00",
        "/app/suppressions?status=odd",
        "/app/bounces?kind=odd",
        "/app/bounces?before=99999999999999999999",
    ):
        assert admin.get(address).status_code in (200, 422), address


def test_the_doctors_findings_stay_until_the_next(postroom, tab, dns, db):
    dns.records = {"example.com": ['"v=spf1 ip4:192.0.2.1 ~all"']}
    tab.goto("/app/doctor")
    tab.check_page("doctor-empty")
    tab.get_by_text("Options").click()
    tab.type_in("Domains", "example.com")
    tab.type_in("Name server", "nearby")
    tab.press_button("Check now")
    tab.sees("Give the name server's IP address")
    tab.type_in("Name server", dns.address)
    tab.press_button("Check now")
    tab.sees("no DMARC record")
    tab.expect(tab.get_by_role("button", name="Check again")).to_be_visible()
    tab.check_page("doctor")
    postroom.move_clock(timedelta(days=3))
    forget_old_tasks(db)
    tab.sign_in("ada")
    tab.goto("/app/doctor")
    tab.sees("no DMARC record")
    tab.sees("Relay main")
