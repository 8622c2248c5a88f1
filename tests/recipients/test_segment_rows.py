"""Filters as rows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recipients.segments.rows import COMPARISONS, Row, Rules, filter_of, rules_of, subjects

KINDS = {"fields.plan": "text", "fields.vip": "boolean", "added": "date", "tag": "tag"}


def test_each_comparison_of_a_field_reads_back_as_it_was_chosen(postroom, db):
    values = {"not": 'a "b" \\', "domain": "5", "born": "2026-01-31", "vip": "yes"}
    postroom.import_people([{"email": "ada@example.org"} | values])
    kinds = subjects(db)
    for name, value in values.items():
        for each in COMPARISONS[kinds[f"fields.{name}"]]:
            typed = {"one": value, "several": 'a, "b,c"', "days": "30", "nothing": ""}[each.takes]
            rules = Rules(True, [Row(f"fields.{name}", each.words, typed)])
            assert rules_of(kinds, filter_of(db, rules)) == rules


def test_rows_with_any_text_read_back_as_they_were_chosen(postroom, db):
    postroom.import_people([{"email": "ada@example.org", "plan": "free"}])
    words = [each.words for each in COMPARISONS["text"] if each.takes == "one"]
    texts = st.text(st.characters(min_codepoint=1, exclude_categories=["Cs"])).map(str.strip)
    rows = st.builds(Row, st.just("fields.plan"), st.sampled_from(words), texts.filter(bool))

    @given(st.builds(Rules, st.booleans(), st.lists(rows, min_size=2, max_size=4)))
    def check(rules):
        assert rules_of(KINDS, filter_of(db, rules)) == rules

    check()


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
