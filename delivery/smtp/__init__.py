"""Speaks SMTP to a relay."""
