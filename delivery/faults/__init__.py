"""Whose fault a failure is, and what follows from that for the recipient."""
