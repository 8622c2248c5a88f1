"""Bearer tokens (RFC 6750)."""

import hmac

from pydantic import SecretStr


def bears(authorization: str, token: SecretStr) -> bool:
    scheme, _, given = authorization.partition(" ")
    expected = token.get_secret_value().encode()
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), expected)
