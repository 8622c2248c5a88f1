"""Links that work once: to become the first user, to choose one's password, or to sign in."""

from datetime import timedelta

from postroom.access import audit
from postroom.access.keys import hashed, new_key
from postroom.access.scopes import Role
from postroom.access.sessions import start_session
from postroom.access.users import User, add_user, all_users, keeping_an_admin, set_password
from recipients.database import Database, execute, fetch_column
from recipients.errors import NotFoundError

VALID_HOURS = 48
PATH = "/app/welcome"


def invite(db: Database, user: User | None, *, asks_password: bool = True) -> str:
    """The link's path. It replaces the user's last link. With no user, it makes the first one."""
    key = new_key()
    query = """
        WITH replaced AS (DELETE FROM invitation WHERE user_id = %(id)s OR expires_at < now())
        INSERT INTO invitation VALUES (%(hash)s, %(id)s, now() + %(valid)s, %(asks)s)
    """
    valid = timedelta(hours=VALID_HOURS)
    execute(db, query, hash=hashed(key), id=user and user.id, valid=valid, asks=asks_password)
    return f"{PATH}/{key}"


def invitee(db: Database, key: str) -> User | None:
    """None if it is the first user's link."""
    query = "SELECT user_id FROM invitation WHERE hash = %(hash)s AND expires_at > now()"
    ids = fetch_column(db, query, hash=hashed(key))
    users = {user.id: user for user in all_users(db)}
    if not ids or (users and ids[0] not in users):
        raise NotFoundError("This link has been used or has expired. Ask an admin for a new one.")
    return users.get(ids[0])


def accept(db: Database, key: str, name: str, password: str) -> str:
    """Returns a session's key. Only the first user chooses their name."""
    with keeping_an_admin(db):
        user = invitee(db, key) or add_user(db, name, Role.ADMIN)
        set_password(db, user, password)
        audit.record(db, user.actor, "choose password")
        return start_session(db, user)


def enter(db: Database, key: str, user: User) -> str | None:
    """Uses up a link that asks for no password, and returns a session's key."""
    query = "DELETE FROM invitation WHERE hash = %(hash)s AND NOT asks_password"
    return start_session(db, user) if execute(db, query, hash=hashed(key)) else None
