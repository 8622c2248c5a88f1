"""Imports a file of recipients into a list. `run.import_file` is the way in."""
