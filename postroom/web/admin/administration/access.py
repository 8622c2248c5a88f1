"""Users and API tokens."""

from fastapi import APIRouter, Response

from postroom.access import invitations, tokens, users
from postroom.access.scopes import TOKEN_SCOPES, role_named
from postroom.web.admin.guard import Admin
from postroom.web.admin.view import View
from postroom.web.site import Db
from recipients.database import Database

router = APIRouter()


@router.get("/users")
def users_page(view: Admin, db: Db) -> Response:
    return _users(view, db)


@router.post("/users")
def add_user(view: Admin, db: Db) -> Response:
    with view.refusing_on(lambda: _users(view, db)):
        user = users.add_user(db, view.text("name"), role_named(view.text("role")))
    view.actor.subject = f"{user.name}: {user.role}"
    return _users(view, db, invited=user)


@router.post("/users/link")
def make_password_link(view: Admin, db: Db) -> Response:
    view.actor.subject = name = view.text("user")
    return _users(view, db, invited=users.find_user(db, name))


@router.post("/users/role")
def change_role(view: Admin, db: Db) -> Response:
    name, role = view.text("user"), role_named(view.text("new_role"))
    with view.refusing_on(lambda: _users(view, db)):
        users.set_role(db, name, role)
    view.actor.subject = f"{name}: {role}"
    is_self = view.user and view.user.name == name
    return view.redirect("/app" if is_self else "/app/users", f"{name} now has the role {role}.")


@router.post("/users/delete")
def delete_user(view: Admin, db: Db) -> Response:
    view.actor.subject = name = view.text("user")
    with view.refusing_on(lambda: _users(view, db)):
        users.delete_user(db, name)
    return view.redirect("/app/users", f"{name} is deleted.")


def _users(view: View, db: Database, invited: users.User | None = None) -> Response:
    origin = view.request.headers.get("origin") or str(view.request.base_url).rstrip("/")
    return view.page(
        "administration/users.html",
        users=users.all_users(db),
        invited=invited and invited.name,
        link=invited and origin + invitations.invite(db, invited),
        link_hours=invitations.VALID_HOURS,
    )


@router.get("/tokens")
def tokens_page(view: Admin, db: Db) -> Response:
    return _tokens(view, db)


@router.post("/tokens")
def create_token(view: Admin, db: Db) -> Response:
    name, scopes = view.text("name").strip(), view.texts("scope")
    with view.refusing_on(lambda: _tokens(view, db)):
        key = tokens.create_token(db, name, scopes)
    view.actor.subject = f"{name}: {' '.join(scopes)}"
    return _tokens(view, db, key)


@router.post("/tokens/revoke")
def revoke_token(view: Admin, db: Db) -> Response:
    view.actor.subject = name = view.text("token")
    tokens.revoke_token(db, name)
    return view.redirect("/app/tokens", f"{name} is revoked.")


def _tokens(view: View, db: Database, key: str | None = None) -> Response:
    found = tokens.all_tokens(db)
    return view.page("administration/tokens.html", tokens=found, scopes=TOKEN_SCOPES, key=key)
