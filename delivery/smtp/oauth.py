"""Access tokens for XOAUTH2, by a refresh token or by client credentials (RFC 6749 §6 and §4.4).

Tokens are kept in the database, so that each run need not ask for one, and because a provider may
hand out a new refresh token whenever the old one is used.
"""

import hashlib
from dataclasses import dataclass

import httpx
from pydantic import BaseModel, Field, ValidationError

from delivery.settings.relays import OAuthSettings
from recipients.database import Database, execute, fetch_one

_SPARE_SECONDS = 120


@dataclass(frozen=True)
class _Kept:
    access_token: str
    refresh_token: str | None
    is_fresh: bool


class _Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    expires_in: int = Field(default=3600, ge=0, lt=2**31)
    refresh_token: str | None = None


async def access_token(db: Database, oauth: OAuthSettings, timeout_seconds: float) -> str:
    """Raises `ConnectionError`, with words that hold no secret."""
    account = _account(oauth)
    query = """
        SELECT access_token, refresh_token, expires_at > now() AS is_fresh
        FROM oauth_token WHERE account = %(account)s
    """
    kept = fetch_one(db, _Kept, query, account=account)
    if kept and kept.is_fresh:
        return kept.access_token
    first = oauth.refresh_token and oauth.refresh_token.get_secret_value()
    refresh_token = (kept.refresh_token if kept else first) if first else None
    grant = await _ask(oauth, refresh_token, timeout_seconds)
    execute(
        db,
        """
        INSERT INTO oauth_token
        VALUES (%(account)s, %(access)s, now() + %(seconds)s * interval '1 second', %(refresh)s)
        ON CONFLICT (account) DO UPDATE SET (access_token, expires_at, refresh_token)
            = (excluded.access_token, excluded.expires_at, excluded.refresh_token)
        """,
        account=account,
        access=grant.access_token,
        seconds=grant.expires_in - _SPARE_SECONDS,
        refresh=grant.refresh_token or refresh_token,
    )
    return grant.access_token


def forget_access_token(db: Database, oauth: OAuthSettings) -> None:
    query = "UPDATE oauth_token SET expires_at = now() WHERE account = %(account)s"
    execute(db, query, account=_account(oauth))


async def _ask(oauth: OAuthSettings, refresh_token: str | None, timeout_seconds: float) -> _Grant:
    form = {
        "grant_type": "refresh_token" if refresh_token else "client_credentials",
        "refresh_token": refresh_token,
        "client_id": oauth.client_id,
        "client_secret": oauth.client_secret and oauth.client_secret.get_secret_value(),
        "scope": oauth.scope,
    }
    try:
        async with httpx.AsyncClient(timeout=timeout_seconds) as client:
            given = {name: value for name, value in form.items() if value}
            response = await client.post(oauth.token_url.get_secret_value(), data=given)
        if response.is_success:
            return _Grant.model_validate_json(response.content)
        words = f"HTTP status {response.status_code} {' '.join(response.text.split())}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        words = f"{type(error).__name__} {error}"
    except ValidationError:
        words = "its answer holds none"
    for secret in filter(None, [refresh_token, form["client_secret"]]):
        words = words.replace(str(secret), "[hidden]")
    raise ConnectionError(f"token_url gave no access token: {words[:500]}")


def _account(oauth: OAuthSettings) -> bytes:
    first = oauth.refresh_token and oauth.refresh_token.get_secret_value()
    named = (oauth.token_url.get_secret_value(), oauth.client_id, oauth.scope, first)
    return hashlib.sha256(repr(named).encode()).digest()
