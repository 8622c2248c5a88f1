"""Jinja templates, run in a sandbox, with recipients' values kept apart from markup."""
