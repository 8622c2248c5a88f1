"""DKIM signatures (RFC 6376), with RSA or Ed25519 (RFC 8463)."""
