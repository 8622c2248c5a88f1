"""Parts of a page that keep themselves up to date."""

import pytest

from postroom.tasks import store


@pytest.fixture
def task_id(postroom):
    task_id = store.add_task(postroom.db, "tick", "", "user:ada", "queue:tick", False)
    store.take_on(postroom.db, task_id)
    return task_id


def add_part(tab, address, html=""):
    tab.goto("/app/account")
    part = f'<div data-live="{address}" data-pace="task">{html}</div>'
    tab.locator("main").evaluate("(main, part) => main.insertAdjacentHTML('beforeend', part)", part)


def test_a_poll_gets_the_part_only_if_it_has_changed(postroom, admin, task_id):
    address = f"/app/tasks/{task_id}"
    known = {"X-Version": admin.get(address).text.split('data-version="')[1][:16]}
    assert admin.get(address, headers=known).status_code == 204
    store.note_progress(postroom.db, task_id, "Reading", 1, 2)
    assert "Reading" in admin.get(address, headers=known).text


def test_a_part_follows_its_task_and_the_page_is_loaded_again_at_its_end(postroom, tab, task_id):
    add_part(tab, f"/app/tasks/{task_id}")
    tab.sees("Waiting…")
    store.note_progress(postroom.db, task_id, "Reading", 1000, 2000)
    tab.sees("1,000 of 2,000")
    store.finish_task(postroom.db, task_id)
    tab.expect(tab.locator("[data-live]")).to_have_count(0)


def test_the_page_says_when_it_cannot_keep_up_to_date(postroom, tab, task_id):
    add_part(tab, f"/app/tasks/{task_id}")
    tab.context.set_offline(True)
    tab.sees("Postroom does not answer")
    tab.context.set_offline(False)
    tab.expect(tab.locator("#offline")).to_be_hidden()
    tab.context.clear_cookies()
    tab.sees("Your session has ended")


def test_focus_ticks_and_open_details_outlast_a_change(tab):
    html = """
        <input type="checkbox" id="mine"><input type="checkbox" id="theirs" {}>
        <details id="more"><summary id="opener">More</summary>{}</details>
    """
    add_part(tab, "/part", html.format("", "Old"))
    tab.route("**/part", lambda route: route.fulfill(status=204))
    tab.locator("#mine").check()
    tab.locator("#opener").click()
    fresh = f"<div>{html.format('checked', 'New')}</div>"
    tab.route("**/part", lambda route: route.fulfill(body=fresh))
    tab.sees("MoreNew")
    assert tab.locator("#mine:checked, #theirs:checked, #more[open], #opener:focus").count() == 4
