"""The least that an import can do: csv to COPY to an upsert, with no check and no count."""

import csv
import json
import sys
from pathlib import Path

import psycopg

with psycopg.connect(sys.argv[1]) as db, Path(sys.argv[2]).open(encoding="utf-8") as file:
    db.execute("CREATE TABLE bare (id serial PRIMARY KEY, email text UNIQUE, fields jsonb)")
    db.execute("CREATE TEMPORARY TABLE staged (email text, fields jsonb)")
    rows = csv.reader(file)
    names = next(rows)[1:]
    with db.cursor().copy("COPY staged FROM STDIN") as copy:
        for email, *cells in rows:
            copy.write_row((email.lower(), json.dumps(dict(zip(names, cells, strict=True)))))
    db.execute(
        """
        INSERT INTO bare (email, fields) SELECT email, fields FROM staged
        ON CONFLICT (email) DO UPDATE SET fields = bare.fields || excluded.fields
        """
    )
