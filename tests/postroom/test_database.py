"""The embedded PostgreSQL, and migrations."""

import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from postroom.database.embedded import EmbeddedServer
from postroom.database.migrations import migrate, migration_files
from tests.harness.driver import wait_until


def server_pid(postroom):
    return int((postroom.home / "postgresql/data/postmaster.pid").read_text().split()[0])


def test_racing_first_commands_share_one_private_server(bare):
    bare.home = bare.path / f"a home, with spaces {'and a long name ' * 6}"
    bare.path.chmod(0o700)
    racers = [bare.start("recipients", "unsubscribe", f"r{n}@example.org") for n in range(4)]
    assert [(racer.communicate()[1], racer.returncode) for racer in racers] == [("", 0)] * 4
    for number in range(4):
        assert "already" in bare.run("recipients", "unsubscribe", f"r{number}@example.org").stdout
    for folder in (bare.path, bare.home, bare.home / "postgresql"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert "has stopped" in bare.run("db", "stop").stdout
    assert "was not running" in bare.run("db", "stop").stdout


def test_the_server_comes_back_after_a_kill_and_after_a_reboot(bare):
    bare.import_people(["ada@example.org"], "weekly")
    os.kill(server_pid(bare), signal.SIGKILL)
    assert list(bare.people()) == ["ada@example.org"]

    pid_file = bare.home / "postgresql/data/postmaster.pid"
    stale = pid_file.read_text().replace(str(server_pid(bare)), str(os.getpid()), 1)
    bare.run("db", "stop")
    pid_file.write_text(stale)  # After a reboot, its pid is some other process's.
    assert "was not running" in bare.run("db", "stop").stdout
    assert list(bare.people()) == ["ada@example.org"]


def test_stopping_ends_even_if_a_worker_starts_the_server_again_at_once(bare, monkeypatch):
    server = EmbeddedServer(bare.path / "home/postgresql")
    bare.run("campaign", "list")

    def one_look_before_and_one_after(_):
        yield
        wait_until(lambda: not (server.data / "postmaster.pid").exists())
        bare.run("campaign", "list")
        yield
        pytest.fail("It waits for the new server to stop.")

    monkeypatch.setattr(server, "_patiently", one_look_before_and_one_after)
    assert server.stop()


def test_a_data_folder_of_another_version_is_left_alone(bare):
    bare.write("home/postgresql/data/PG_VERSION", "12\n")
    assert "was made by PostgreSQL 12" in bare.run("campaign", "list", status=1).stderr


def test_racing_migrations_apply_each_file_once(postroom, db):
    db.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def connect_and_migrate(_):
        with psycopg.connect(postroom.settings["database_url"], autocommit=True) as racer:
            migrate(racer)

    with ThreadPoolExecutor() as threads:
        list(threads.map(connect_and_migrate, range(4)))
    assert postroom.value("SELECT count(*) FROM schema_migration") == len(migration_files())


def test_a_newer_schema_is_refused(postroom, db):
    db.execute("INSERT INTO schema_migration VALUES (999)")
    assert "Upgrade Postroom" in postroom.run("campaign", "list", status=1).stderr
