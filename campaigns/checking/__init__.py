"""Finds out, before a campaign leaves, what every recipient would get."""
