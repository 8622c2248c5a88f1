"""A large share of all recipients is frozen through a map of ids, and a small one through a join."""

import pytest

from delivery import starting
from recipients.segments import id_sets
from tests.harness.driver import readers


@pytest.mark.parametrize("every", [1, 2, 10])
def test_exactly_the_members_who_consent_are_frozen(postroom, db, monkeypatch, every):
    monkeypatch.setattr(id_sets, "_IDS_PER_ROW", 8)
    everyone = readers(60)
    postroom.import_people(everyone, "everyone")
    leaver, *members = everyone[::every]
    postroom.schedule_campaign([leaver, *members])
    postroom.run("recipients", "unsubscribe", leaver)
    starting.start_due_campaigns(db, {})
    frozen = """
        SELECT email FROM batch, unnest(recipient_ids) AS frozen JOIN recipient ON recipient.id = frozen
    """
    assert sorted(email for (email,) in db.execute(frozen)) == sorted(members)
