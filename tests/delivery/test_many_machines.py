"""Workers on three hosts, each with one wire to the database and another to the relay."""

import os
from collections import Counter
from contextlib import ExitStack

from tests.harness.driver import readers, wait_until
from tests.harness.hosts import Host
from tests.harness.relay import Relay

RATE = 300
CONNECTIONS = 4
PEOPLE = readers(6000)


def test_one_worker_is_killed_one_is_cut_off_and_the_third_finishes(bare):
    with ExitStack() as stack:
        hosts = []
        for name in ("hub", 1, 2, 3):
            hosts.append(Host(name))
            stack.callback(hosts[-1].remove)
        hub = hosts[0]
        with hub.entered():
            relay = Relay(host="0.0.0.0")
            stack.callback(relay.stop)
            listen_on_the_network(bare)
        bare.configure(public_url="https://news.example.com")
        bare.configure_relay(host="127.0.0.1", port=relay.port, security="none")
        bare.configure_relay(rate=f"{RATE}/second", connections=CONNECTIONS)
        workers = {number: start_worker(bare, hosts[number], hub, number) for number in (1, 2, 3)}
        wait_until(lambda: bare.json("status")["workers"] == 3)
        assert "Skipped." in bare.run("mass-mailing").stdout

        def sent_by(number):
            return sum(mail.client == f"10.2.{number}.2" for mail in relay.mails)

        bare.schedule_campaign(PEOPLE)
        wait_until(lambda: min(map(sent_by, workers)) > 30)
        assert len(relay.mails) <= RATE * (relay.mails[-1].at - relay.mails[0].at + 0.5)
        workers[1].kill()
        hosts[2].ip("link set database2 down")
        when_cut_off = sent_by(2)
        wait_until(lambda: len(relay.mails) > len(PEOPLE) - 400)
        wait_until(lambda: bare.report()["state"] == "finished", seconds=90)
        assert sent_by(2) <= when_cut_off + CONNECTIONS

        hosts[2].ip("link set database2 up")
        workers[3].terminate()
        workers[3].wait()
        bare.schedule_campaign(["ada@example.org"], "next")
        wait_until(lambda: relay.mails[-1].recipient == "ada@example.org", seconds=120)
        assert bare.totals() == {"sent": len(PEOPLE)}
        assert Counter(relay.recipients).keys() == {*PEOPLE, "ada@example.org"}
        assert relay.needless_repeats == []


def listen_on_the_network(postroom):
    postroom.run("campaign", "list")
    postroom.run("db", "stop")
    for name, line in {
        "postgresql.conf": "listen_addresses = '0.0.0.0'\n",
        "pg_hba.conf": "host all all 10.1.0.0/16 trust\n",
    }.items():
        with (postroom.home / "postgresql/data" / name).open("a") as file:
            file.write(line)
    postroom.run("campaign", "list")


def start_worker(postroom, host, hub, number):
    host.wire_to(hub, f"database{number}", f"10.1.{number}")
    host.wire_to(hub, f"relay{number}", f"10.2.{number}")
    variables = {
        "POSTROOM_DATABASE_URL": f"postgresql://postroom@10.1.{number}.1/postgres",
        "POSTROOM_RELAYS__MAIN__HOST": f"10.2.{number}.1",
    }
    with host.entered():
        return postroom.start("worker", env=os.environ | variables)
