"""A home, driven through its commands as a user would."""

import csv
import json
import re
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager

import tomli_w
from click.testing import CliRunner
from psycopg import sql

from postroom.cli import main

BODY = "<p>Hello {{ first_name|default('there') }}</p>"
FIGURES = ("pending", "sent", "waiting", "failed", "skipped")


def readers(count, domain=None):
    """Addresses in sorted order, across seven domains unless one is given."""
    return [f"reader{n:05}@{domain or f'd{n % 7}.example.org'}" for n in range(count)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


def _merged(settings, changes):
    result = dict(settings)
    for key, value in changes.items():
        result[key] = _merged(result.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in result.items() if value is not None}


class Postroom:
    def __init__(self, path, db=None):
        self.path = path
        self.home = path / "home"
        self.db = db
        self.settings = {}
        self._children = []

    def configure(self, **changes):
        """Changes postroom.toml. None takes a key out."""
        self.settings = _merged(self.settings, changes)
        self.home.mkdir(exist_ok=True)
        (self.home / "postroom.toml").write_text(tomli_w.dumps(self.settings))

    def configure_relay(self, **changes):
        self.configure(relays={"main": changes})

    def run(self, *arguments, status=0, input=None):
        """Runs a command in this process, which saves half a second."""
        arguments = ["--home", *map(str, [self.home, *arguments])]
        result = CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        return result

    def refusal(self, *arguments):
        """What a command says when it refuses its input."""
        return self.run(*arguments, status=2).stderr

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        """Starts a command as a process of its own."""
        command = [sys.executable, "-m", "postroom", "--home", self.home, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self._children.append(subprocess.Popen(command, **pipes | options))
        return self._children[-1]

    @contextmanager
    def serving(self, *options):
        """Yields the address of `postroom serve`."""
        server = self.start("serve", "--port", 0, *options)
        yield re.search(r"http://\S+", server.stderr.readline())[0]
        server.terminate()

    def end_children(self):
        for child in self._children:
            with child:
                child.kill()

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def import_people(self, people, list_name="readers", *options):
        """Each is an address, or a dict of columns."""
        rows = [{"email": each} if isinstance(each, str) else each for each in people]
        path = self.path / "people.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
        return self.run("recipients", "import", path, "--list", list_name, *options)

    def write_campaign(self, name="weekly", html=BODY, **definition):
        usual = {
            "subject": "News",
            "from": "Harbour Weekly <news@example.com>",
            "lists": ["readers"],
            "body": "body.html",
        }
        self.write(f"{name}/body.html", html)
        return self.write(f"{name}/campaign.toml", tomli_w.dumps(usual | definition)).parent

    def add_campaign(self, name="weekly", html=BODY, **definition):
        return self.run("campaign", "add", self.write_campaign(name, html, **definition))

    def schedule_campaign(self, to, name="weekly", html=BODY, **definition):
        """To a list of its own, which has the campaign's name."""
        self.import_people(to, name)
        self.add_campaign(name, html, **{"lists": [name]} | definition)
        self.run("campaign", "schedule", name)

    def send_campaign(self, to, name="weekly", html=BODY, *, status=0, **definition):
        self.schedule_campaign(to, name, html, **definition)
        return self.run("mass-mailing", status=status)

    def add_dkim_key(self, kind="rsa", selector="postroom"):
        """Does as `dkim keygen` says for example.com. Returns the name and text of the DNS record."""
        told = self.run(
            "dkim", "keygen", "example.com", "--type", kind, "--selector", selector
        ).stdout
        keys = tomllib.loads(told[told.index("[[") :])["dkim"]["example.com"]
        self.configure(
            dkim={"example.com": self.settings.get("dkim", {}).get("example.com", []) + keys}
        )
        return re.search(r"(\S+)\. IN TXT (.*)", told).groups()

    def send_arguments(self, *more, to="ada@example.org", text="Your code is 123"):
        body = self.write("mail.txt", text)
        return [
            "send",
            "--from",
            "shop@example.com",
            "--to",
            to,
            "--subject",
            "Hi",
            "--text",
            body,
            *more,
        ]

    def send(self, *more, status=0, **parts):
        """Sends a single mail, and returns its first recipient's outcome."""
        return self.json(*self.send_arguments(*more, **parts), status=status)["recipients"][0]

    def start_worker(self, *options):
        before = self.json("status", status=None)["workers"]
        worker = self.start("worker", *options)
        wait_until(lambda: self.json("status", status=None)["workers"] > before)
        return worker

    @property
    def payloads(self):
        return list(self.home.glob("payloads/*"))

    def report(self, name="weekly"):
        report = self.json("report", name)
        assert report["audience"] == sum(report[figure] for figure in FIGURES)
        assert report["failed"] == len(report["failures"])
        return report

    def totals(self, name="weekly"):
        """The report's figures that are not zero."""
        report = self.report(name)
        return {figure: report[figure] for figure in FIGURES if report[figure]}

    def queue(self, *filters):
        return self.json("queue", "list", *filters)

    def people(self, list_name="weekly"):
        exported = self.json("recipients", "export", "--list", list_name)
        return {each["email"]: each for each in exported}

    def status_of(self, email, list_name="weekly"):
        return self.people(list_name)[email]["status"]

    def value(self, query, *values):
        return self.db.execute(query, values or None).fetchone()[0]

    def end_sessions(self):
        self.db.execute(
            """
            SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE application_name = 'postroom' AND datname = current_database()
            """
        )

    def wait_for_senders_to_go(self):
        """A session ends a moment after its process."""
        wait_until(lambda: not self.value("SELECT count(*) FROM live_sender"))

    def move_clock(self, by):
        """Lets time pass, by making everything in the database that much older."""
        columns = self.db.execute(
            """
            SELECT table_name, array_agg(column_name::text)
            FROM information_schema.columns
            JOIN information_schema.tables USING (table_schema, table_name)
            WHERE table_schema = 'public' AND table_type = 'BASE TABLE' AND udt_name = 'timestamptz'
              AND table_name <> 'consent_log'  -- It is append-only.
            GROUP BY 1
            """
        )
        for table, names in columns.fetchall():
            shifts = (sql.SQL("{0} = {0} - %(by)s").format(sql.Identifier(name)) for name in names)
            update = sql.SQL("UPDATE {} SET {}")
            self.db.execute(
                update.format(sql.Identifier(table), sql.SQL(", ").join(shifts)), {"by": by}
            )
