"""Events for the operator's webhook. Emit one in the transaction of what it tells of."""

from psycopg.types.json import Jsonb

from recipients.database import Database, execute


def emit(db: Database, kind: str, **data: object) -> None:
    query = "INSERT INTO outbox (body) VALUES (event(%(kind)s, %(data)s))"
    execute(db, query, kind=kind, data=Jsonb(data))
