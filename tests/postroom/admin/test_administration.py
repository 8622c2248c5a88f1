from datetime import timedelta
from urllib.parse import urlsplit

from tests.harness.app import PASSWORD, Visitor, html_of, text_of


def audit(postroom):
    return [(e["actor"], e["action"], e["subject"]) for e in reversed(postroom.json("audit"))]


def test_an_admin_invites_a_user_and_makes_a_token(postroom, tab, open_tab):
    tab.goto("/app/users")
    tab.type_in("Name", "<b>Bob</b>")
    tab.press_button("Add user")
    link = tab.get_by_label("The link").input_value()
    tab.check_page("users")

    bob = open_tab()
    bob.goto(link)
    bob.check_page("welcome")
    bob.type_in("Password", PASSWORD)
    bob.press_button("Save and sign in")
    bob.follow("<b>bob</b>")
    bob.check_page("account")
    bob.goto("/app/tokens")
    bob.sees("That is not allowed")
    bob.check_page("refusal")

    tab.follow("API tokens")
    tab.check_page("tokens-empty")
    tab.type_in("Name", "shop")
    tab.press_button("Make token")
    tab.sees("Give the token one or more")
    tab.get_by_label("mails:send").check()
    tab.press_button("Make token")
    assert tab.get_by_label("The token").input_value().startswith("postroom_")
    tab.check_page("tokens")
    tab.press_button("Revoke")
    tab.press_button("Go back")
    assert [each["scopes"] for each in postroom.json("token", "list")] == [["mails:send"]]
    tab.press_button("Revoke")
    tab.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    tab.sees("shop is revoked")

    tab.follow("Audit log")
    tab.check_page("audit")
    assert audit(postroom)[2:] == [
        ("user:ada", "add user", "<b>bob</b>: editor"),
        ("user:<b>bob</b>", "choose password", ""),
        ("user:<b>bob</b>", "sign in", ""),
        ("user:ada", "create token", "shop: mails:send"),
        ("user:ada", "revoke token", "shop"),
    ]
    tab.follow("ada")
    tab.press_button("Sign out")
    tab.sees("You are signed out")
    tab.check_page("sign-in")


def test_there_is_always_an_admin(postroom, admin):
    refusals = [
        text_of(admin.submit("/app/users/delete", user="admin")),
        text_of(admin.submit("/app/users/role", user="admin", new_role="viewer")),
        postroom.refusal("user", "delete", "admin", "--yes"),
        postroom.refusal("user", "role", "admin", "editor"),
    ]
    assert all("would leave no admin" in each for each in refusals)


def test_a_change_of_role_and_a_deletion_hold_at_once(postroom, signed_in):
    editor = signed_in("editor")
    refused = editor.get("/app/users")
    assert refused.status_code == 403 and "Your role does not allow this" in refused.text
    postroom.run("user", "role", "editor", "admin")
    assert editor.get("/app/users").status_code == 200
    postroom.run("user", "delete", "editor", "--yes")
    assert not editor.is_signed_in


def test_a_password_link_is_replaced_by_the_next_and_expires(postroom, admin, app_url):
    old = html_of(admin.submit("/app/users", name="bob", role="viewer")).css_first("#link")
    new = urlsplit(postroom.run("user", "password", "bob", "--link").stdout.strip()).path
    with Visitor(app_url) as bob:
        assert bob.sign_in("bob", "").status_code == 422
        assert bob.get(old.attributes["value"]).status_code == 404
        assert bob.get(new).status_code == 200
        postroom.move_clock(timedelta(hours=48))
        assert bob.submit(new, password=PASSWORD).status_code == 404


def test_a_command_makes_no_user_without_a_good_password(postroom):
    assert "Pipe the password in" in postroom.refusal("user", "add", "ada")
    assert "10 to" in postroom.run("user", "add", "ada", input="short", status=2).stderr
    assert postroom.json("user", "list") == []
