"""API tokens. One is shown once, when it is made."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from postroom.access.keys import hashed, new_key
from postroom.access.scopes import TOKEN_SCOPES
from recipients.database import Database, execute, fetch_all, fetch_one
from recipients.errors import InputError, NotFoundError, did_you_mean
from recipients.text import check_name

_PREFIX = "postroom_"  # Lets a scanner for leaked secrets know one.
_COLUMNS = "name, scopes, created_at, used_at"


@dataclass(frozen=True)
class ApiToken:
    name: str
    scopes: list[str]
    created_at: datetime
    used_at: datetime | None


def create_token(db: Database, name: str, scopes: Collection[str]) -> str:
    check_name(name, "token")
    if not scopes or not set(scopes) <= set(TOKEN_SCOPES):
        raise InputError(f"Give the token one or more of these scopes: {', '.join(TOKEN_SCOPES)}.")
    key = _PREFIX + new_key()
    query = """
        INSERT INTO api_token (name, hash, scopes) VALUES (%(name)s, %(hash)s, %(scopes)s)
        ON CONFLICT (name) DO NOTHING
    """
    granted = [scope.value for scope in TOKEN_SCOPES if scope in scopes]
    if not execute(db, query, name=name, hash=hashed(key), scopes=granted):
        raise InputError(f'There is a token "{name}" already. Revoke it, or choose another name.')
    return key


def all_tokens(db: Database) -> list[ApiToken]:
    return fetch_all(db, ApiToken, f"SELECT {_COLUMNS} FROM api_token ORDER BY name")


def revoke_token(db: Database, name: str) -> None:
    if not execute(db, "DELETE FROM api_token WHERE name = %(name)s", name=name):
        hint = did_you_mean(name, (each.name for each in all_tokens(db)))
        raise NotFoundError(f'There is no token "{name}".{hint}')


def use_token(db: Database, key: str) -> ApiToken | None:
    query = f"""
        WITH noted AS (
            UPDATE api_token SET used_at = now()
            WHERE hash = %(hash)s AND (used_at > now() - interval '1 minute') IS NOT TRUE
        )
        SELECT {_COLUMNS} FROM api_token WHERE hash = %(hash)s
    """
    return fetch_one(db, ApiToken, query, hash=hashed(key))
