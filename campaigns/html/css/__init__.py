"""Reads style sheets, and decides what of them may be written into which element."""
