from delivery.engagement.summary import activity, engagement_totals_of, link_rows
from tests.benchmarks.events import fill_events

_COUNTED = """
    count(*) FILTER (WHERE automatic IS NULL),
    count(DISTINCT recipient_id) FILTER (WHERE automatic IS NULL), count(automatic)
"""


def test_who_engaged_is_told_by_their_place_in_the_ledger(db):
    db.execute("INSERT INTO campaign (name, list_ids) VALUES ('weekly', '{}')")
    db.execute("INSERT INTO correction (campaign_id, recipient_id, mailed_as) VALUES (1, 2, 9)")
    db.execute("INSERT INTO engagement VALUES (1, 1, 'opened'), (1, 9, 'clicked')")
    db.execute("INSERT INTO engagement VALUES (1, 3, 'opened', now(), NULL, 'prefetch')")
    query = "SELECT recipient_id, bool_or(kind = 'clicked') FROM engaged GROUP BY 1 ORDER BY 1"
    assert db.execute(query).fetchall() == [(1, False), (2, True)]


def test_kept_totals_equal_a_count_of_the_events(db):
    db.execute("INSERT INTO campaign (name, list_ids) VALUES ('weekly', '{}')")
    db.execute("INSERT INTO recipient (email, address) SELECT n, n FROM generate_series(1, 500) n")
    fill_events(db, 1, 300)
    fill_events(db, 1, 700)
    db.execute(
        "UPDATE engagement SET automatic = 'burst' "
        "WHERE automatic IS NULL AND (recipient_id + link_id) % 3 = 0"
    )
    query = f"SELECT {_COUNTED} FROM engagement GROUP BY kind ORDER BY kind"
    totals = engagement_totals_of(db, [1])[1]
    assert db.execute(query).fetchall() == [
        (totals.clicks, totals.clicked, totals.automatic_clicks),
        (totals.opens, totals.opened, totals.automatic_opens),
    ]
    query = f"SELECT {_COUNTED} FROM engagement WHERE kind = 'clicked' GROUP BY link_id"
    rows = [(row.clicks, row.people, row.automatic) for row in link_rows(db, 1)]
    assert sorted(rows) == sorted(db.execute(query))
    assert sum(each.clicks for each in activity(db, 1)) == totals.clicks
    assert sum(each.automatic_opens for each in activity(db, 1)) == totals.automatic_opens
