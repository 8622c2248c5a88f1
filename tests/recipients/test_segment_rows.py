"""Filters as rows."""

import pytest

from recipients.segments.rows import COMPARISONS, Row, Rules, filter_of, rules_of, subjects

KINDS = {"fields.plan": "text", "fields.vip": "boolean", "added": "date", "tag": "tag"}


def test_each_comparison_of_a_field_reads_back_as_it_was_chosen(postroom, db):
    values = {"not": 'a "b" \\', "domain": "5", "born": "2026-01-31", "vip": "yes"}
    postroom.import_people([{"email": "ada@example.org"} | values])
    kinds = subjects(db)
    for name, value in values.items():
        for each in COMPARISONS[kinds[f"fields.{name}"]]:
            given = {"one": value, "several": 'a, "b,c"', "days": "30", "nothing": ""}[each.takes]
            rules = Rules(True, [Row(f"fields.{name}", each.words, given)])
            assert rules_of(kinds, filter_of(db, rules)) == rules


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("PLAN <> free", Row("fields.plan", "is not", "free")),
        ("vip = true", Row("fields.vip", "is yes")),
        ("not tag:staff", Row("tag", "does not include", "staff")),
        ("added > today", None),
        ("not (vip or tag:a)", None),
        ("vip and tag:a or tag:b", None),
        ("unknown = 1", None),
    ],
)
def test_a_typed_filter_becomes_rows_only_if_they_mean_the_same(text, row):
    assert rules_of(KINDS, text) == (row and Rules(True, [row]))
