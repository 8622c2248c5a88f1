from recipients.consent import barred_among, has_opted_out
from recipients.people import Recipient


def test_checking_consent_reads_no_other_addresses_suppression(db):
    db.execute(
        """
        INSERT INTO suppression (address, status, cause, evidence)
        SELECT n || '@example.org', 'complained', 'import', '' FROM generate_series(1, 2000) AS n;
        ANALYZE suppression
        """
    )
    people = [Recipient(n, f"{n}@example.org", f"{n}@example.org", {}) for n in (7, 2001)]
    rows_read = "SELECT seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'suppression'"
    with db.transaction():
        before = db.execute(rows_read).fetchone()
        assert barred_among(db, people, 1, [1]) == {7}
        assert has_opted_out(db, "7@example.org")
        assert db.execute(rows_read).fetchone() == before
