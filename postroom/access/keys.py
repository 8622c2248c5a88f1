"""The random keys of sessions, links and tokens. With 256 bits, they need no slow hash."""

import hashlib
import secrets


def new_key() -> str:
    return secrets.token_urlsafe(32)


def hashed(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
