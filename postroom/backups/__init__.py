"""Backups: one zip file with each table as COPY text, the payloads, and a manifest.

It holds data and no SQL. A restore builds the schema of that day from the migrations, loads it, and
migrates on. So it needs no superuser, and works between any two versions of PostgreSQL, which
pg_dump's output does not.
"""
