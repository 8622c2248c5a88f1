"""Opens and clicks in bulk. The database's own trigger keeps the totals."""

_LINKS = """
    INSERT INTO link (campaign_id, id, address)
    SELECT %(id)s, n, 'https://example.com/story-' || n FROM generate_series(1, 19) AS n
    ON CONFLICT DO NOTHING
"""
_EVENTS = """
    INSERT INTO engagement (campaign_id, recipient_id, kind, made_at, link_id, automatic)
    SELECT %(id)s, 1 + n::bigint * 7919 %% greatest(1, (SELECT max(id) FROM recipient) * 2 / 5),
           CASE WHEN n %% 3 = 0 THEN 'clicked' ELSE 'opened' END,
           now() + interval '14 days' * (n::float / %(count)s) ^ 4,
           CASE WHEN n %% 3 = 0 THEN 1 + n %% 19 END, CASE WHEN n %% 7 = 0 THEN 'scanner' END
    FROM generate_series(1, %(count)s) AS n
"""


def fill_events(db, campaign_id, count=1_000_000):
    """From two fifths of all recipients, over two weeks. A third are clicks, on 19 links."""
    for statement in (_LINKS, _EVENTS):
        db.execute(statement, {"id": campaign_id, "count": count})
    db.execute("ANALYZE engagement")
