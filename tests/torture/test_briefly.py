from tests.torture.verdict import torture


def test_the_promises_hold_under_every_kind_of_fault(tmp_path):
    happened = torture(tmp_path, 10_000, rounds=1, seed=1)
    assert happened["sent"] > 9900 and happened["skipped"] and happened["kill postgresql"]
