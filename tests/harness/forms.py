"""Sends a page's form as a browser would, and waits for the task that it starts."""

from tests.harness.app import html_of
from tests.harness.driver import wait_until


def values_of(form):
    values = {}
    for control in form.css("input[name], select[name], textarea[name]"):
        given = control.attributes
        if control.tag == "select":
            option = control.css_first("option[selected]") or control.css_first("option")
            value = option.attributes["value"]
        elif control.tag == "textarea":
            value = control.text().replace("\n", "\r\n")
        elif given.get("type") in ("checkbox", "radio"):
            if "checked" not in given:
                continue
            value = given.get("value", "on")
        else:
            value = given.get("value")
        values.setdefault(given["name"], []).append(value or "")
    return values


def send_form(visitor, page, action, changes=(), files=None):
    """`action` is how the form's address ends."""
    form = html_of(page).css_first(f"form[method=post][action$='{action}']")
    values = values_of(form) | dict(changes)
    return finished(visitor, visitor.post(form.attributes["action"], data=values, files=files))


def finished(visitor, page):
    if progress := html_of(page).css_first("[data-pace=task]"):
        wait_until(lambda: visitor.get(progress.attributes["data-live"]).status_code == 205)
        return visitor.get(page.url)
    return page
