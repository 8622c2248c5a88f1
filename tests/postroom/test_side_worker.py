"""`serve --with-worker`"""

import psutil

from tests.harness.driver import readers, wait_until


def worker_of(server):
    children = psutil.Process(server.pid).children()
    return next((each for each in children if "--multiprocessing-fork" in each.cmdline()), None)


def test_one_command_serves_and_sends_also_after_its_worker_was_killed(postroom, relay):
    server = postroom.start("serve", "--port", 0, "--with-worker")
    wait_until(lambda: worker_of(server)).kill()
    postroom.schedule_campaign(readers(3))
    wait_until(lambda: postroom.report()["state"] == "finished")
    worker = worker_of(server)
    server.terminate()
    assert server.wait() == 0
    assert not worker.is_running()
    assert relay.recipients == readers(3)


def test_the_worker_ends_with_a_server_that_is_killed(postroom):
    server = postroom.start("serve", "--port", 0, "--with-worker")
    wait_until(lambda: postroom.json("status")["workers"])
    server.kill()
    server.communicate(timeout=30)  # Its pipes stay open for as long as the worker lives.
    assert "Skipped" not in postroom.run("mass-mailing").stdout


def test_it_needs_a_relay(postroom):
    postroom.configure(relays=None)
    assert "No relay is configured" in postroom.refusal("serve", "--with-worker")


def test_it_finds_the_embedded_database_of_a_home_with_a_long_path(bare, relay):
    bare.home = bare.path / ("a long name " * 9)
    bare.configure_relay(host="127.0.0.1", port=relay.port)
    server = bare.start("serve", "--port", 0, "--with-worker")
    wait_until(lambda: bare.json("status")["workers"])
    server.terminate()  # Its worker would outlast a kill for long enough to restart the database.
    assert server.wait() == 0
