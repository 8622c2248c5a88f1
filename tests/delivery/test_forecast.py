from datetime import UTC, date, datetime, timedelta

import pytest

from campaigns.store import find_campaign
from delivery.pacing.forecast import finish_time
from postroom.settings import load_settings
from tests.harness.driver import readers

START = datetime(2097, 3, 1, 9, tzinfo=UTC)
MINUTE, HOUR, DAY = 60, 3600, 86_400


def seconds_needed(postroom, recipients, start=START):
    campaign = find_campaign(postroom.db, "weekly")
    finish = finish_time(postroom.db, load_settings(postroom.home), campaign, recipients, start)
    return finish and (finish - start).total_seconds()


def rate(*rates, **more):
    return {"rate": list(rates), **more}


def warm_up(*daily, start=date(2097, 3, 1)):
    return {"warm_up": {"start": start, "daily": list(daily)}}


# Mails are spaced 3.2% under a rate per second, and 0.5% under one per minute.
@pytest.mark.parametrize(
    ("relays", "providers", "recipients", "seconds"),
    [
        ([{}], {}, {"other": 10**6}, None),
        ([rate("1/second")], {}, {}, None),
        ([{}], {"google": rate("1/second")}, {"other": 99, "google": 0}, None),
        ([rate("100/day")], {}, {"other": 100}, None),
        ([warm_up(1, start=date(2097, 2, 1))], {}, {"other": 100}, None),
        ([rate("1/second"), {}], {}, {"other": 100}, None),
        ([rate("10/second")], {}, {"other": 600, "google": 400}, 103.2),
        ([rate("10/second", "60/minute")], {}, {"other": 1000}, 1005),
        ([rate("10/second"), rate("30/second")], {}, {"other": 10**6}, 25_800),
        ([rate("10/second"), {"weight": 0}], {}, {"other": 1000}, 103.2),
        ([rate("100/day"), rate("1/second", weight=0)], {}, {"other": 1100}, 60 + 1032),
        ([{}], {"google": rate("1/second")}, {"other": 10**6, "google": 1000}, 1032),
        ([rate("10/second")], {"google": rate("5/second")}, {"other": 6000, "google": 4000}, 1032),
        ([rate("100/day")], {}, {"other": 101}, DAY),
        ([rate("100/hour", "250/day")], {}, {"other": 400}, DAY + HOUR),
        ([rate("14/second", "50000/day")], {}, {"other": 10**6}, 19 * DAY + 3686),
        ([{}], {"google": rate("3000/hour")}, {"other": 500, "google": 10_000}, 3 * HOUR),
        # 200 at once, 300 at midnight, 200 when the first have dropped out, 800 at midnight.
        ([warm_up(200, 500, 1000)], {}, {"other": 500}, 15 * HOUR),
        ([warm_up(200, 500, 1000)], {}, {"other": 700}, DAY),
        ([warm_up(200, 500, 1000)], {}, {"other": 1500}, DAY + 15 * HOUR),
        ([{}], {"google": warm_up(200, 500)}, {"google": 10**6}, DAY + 15 * HOUR),
        ([rate("1/minute")], {}, {"other": 10**6}, 365 * DAY),
    ],
)
def test_the_finish_follows_from_the_limits(postroom, relays, providers, recipients, seconds):
    postroom.import_people(readers(1))
    postroom.add_campaign()
    names = ["main", "second"]
    postroom.configure(
        relays={
            name: {"host": "127.0.0.1"} | each for name, each in zip(names, relays, strict=False)
        },
        providers=providers,
    )
    assert seconds_needed(postroom, recipients) == (seconds and pytest.approx(seconds, abs=2))


def test_a_campaign_that_names_its_relay_has_only_that_one(postroom):
    postroom.configure(relays={"slow": {"host": "127.0.0.1", "rate": "1/second", "weight": 0}})
    postroom.import_people(readers(1))
    postroom.add_campaign(relay="slow")
    assert seconds_needed(postroom, {"other": 1000}) == pytest.approx(1032, abs=2)


def test_what_a_quota_has_already_let_through_counts(postroom, relay):
    postroom.configure_relay(rate="10/hour")
    postroom.send_campaign(readers(7))
    postroom.move_clock(timedelta(minutes=20))
    now = datetime.now(UTC)
    assert seconds_needed(postroom, {"other": 3}, now) is None
    assert seconds_needed(postroom, {"other": 4}, now) == pytest.approx(40 * MINUTE, abs=70)
    assert seconds_needed(postroom, {"other": 10}, now + timedelta(hours=1)) is None


def test_a_real_run_takes_as_long_as_was_forecast(postroom, relay):
    postroom.configure(relays={"main": rate("40/second")}, providers={"google": rate("10/second")})
    postroom.schedule_campaign([*readers(140), *readers(60, "gmail.com")])
    forecast = seconds_needed(postroom, {"other": 140, "google": 60}, datetime.now(UTC))
    postroom.run("mass-mailing")
    took = relay.mails[-1].at - relay.mails[0].at
    assert len(relay.mails) == 200 and forecast - 1.5 < took < forecast * 1.5
