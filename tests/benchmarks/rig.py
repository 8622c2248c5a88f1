"""What benchmarks run on: a counting sink, a proxy before it, and a home to time whole commands in."""

import asyncio
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path

import uvloop

from postroom.home import Home
from tests.harness.driver import free_port

WORKLOAD = Path(__file__).parent / "workload"
NEWSLETTER = (WORKLOAD / "newsletter.html").read_text("utf-8")
TRACKED = "track_clicks = true\ntrack_opens = true\n"
SCRATCH = tempfile.TemporaryDirectory(prefix="postroom-bench-")


def seconds(function, *arguments, **options):
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began


@contextmanager
def running(command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@cache
def sink_program():
    program = Path(SCRATCH.name, "sink")
    subprocess.run(["cc", "-O2", "-o", program, WORKLOAD / "sink.c"], check=True)
    return program


@contextmanager
def sink(expected, round_trip_seconds=0, tls=None, manner="plain"):
    """Yields a port, and afterwards checks that exactly `expected` messages came, unless None."""
    port = free_port()
    process = subprocess.Popen(
        [sink_program(), str(port), manner], stdout=subprocess.PIPE, text=True
    )
    try:
        time.sleep(0.1)
        if round_trip_seconds or tls:
            with proxy(port, round_trip_seconds, tls) as near_end:
                yield near_end
        else:
            yield port
    finally:
        process.terminate()
        totals = process.communicate()[0]
    assert expected in (None, int(totals.split()[0])), f"expected {expected} messages, got {totals}"


@contextmanager
def proxy(port, extra_seconds, tls):
    """Holds back every reply, so that each round trip takes that much longer. May also speak TLS."""
    loop = uvloop.new_event_loop()

    async def pipe(reader, writer, delay):
        while data := await reader.read(2**18):
            loop.call_later(delay, writer.write, data) if delay else writer.write(data)
        loop.call_later(delay, writer.close)

    async def serve(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        pipes = pipe(reader, far_writer, 0), pipe(far_reader, writer, extra_seconds)
        await asyncio.gather(*pipes, return_exceptions=True)

    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        time.sleep(0.1 + 5 * extra_seconds)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()


def baseline_rate(round_trip_seconds=0, count=2000):
    with sink(count, round_trip_seconds) as port:
        command = [sys.executable, WORKLOAD / "baseline.py", str(count), str(port)]
        return float(subprocess.check_output(command))


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    output: str


class Bench:
    """A fresh home with the embedded PostgreSQL and default settings."""

    def __init__(self, path):
        self.path = path
        self.home = Home(path)
        self.use_relay(25)

    def use_relay(self, port, more=""):
        (self.path / "postroom.toml").write_text(
            'public_url = "https://news.example.com"\n'
            f'[relays.main]\nhost = "127.0.0.1"\nport = {port}\n{more}'
        )

    def command(self, *arguments):
        return [Path(sys.executable).with_name("postroom"), "--home", self.path, *arguments]

    @contextmanager
    def serving(self):
        """Yields the address and the process of `postroom serve`, which is killed in the end."""
        command = self.command("serve", "--port", "0")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                serving = next(line for line in server.stderr if line.startswith("Serving on"))
                yield serving.split()[-1], server
            finally:
                server.kill()

    def run(self, *arguments, input=""):
        """Times the whole command, from the start of its process to the end."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("POSTROOM_")}
        with tempfile.NamedTemporaryFile("r") as figures:
            timed = [sys.executable, "-S", WORKLOAD / "timed.py", figures.name]
            output = subprocess.check_output(
                [*timed, *self.command(*arguments)], input=input, text=True, env=environment
            )
            took, peak_kb = map(float, figures.read().split())
        return Timing(took, peak_kb / 1024, output)

    def write_readers(self, count, domains=("example.org",)):
        path = self.path / "readers.csv"
        with path.open("w", encoding="utf-8") as file:
            file.write("email,first_name,city,plan\n")
            file.writelines(
                f"reader{n}@{domain},Zoë{n},Porthaven,{'free' if n % 3 else 'paid'}\n"
                for n, domain in zip(range(count), cycle(domains))
            )
        return path

    def import_readers(self, *how):
        self.run("init")
        return self.run("recipients", "import", self.write_readers(*how), "--list", "readers")

    def add(self, name="weekly", source=NEWSLETTER, more="", file="body.html"):
        folder = self.path / name
        folder.mkdir(exist_ok=True)
        (folder / file).write_text(source, "utf-8")
        (folder / "campaign.toml").write_text(
            'subject = "{{ first_name }}, your week"\nfrom = "Harbour Weekly <news@example.com>"\n'
            f'lists = ["readers"]\nbody = "{file}"\n{more}'
        )
        return self.run("campaign", "add", folder)

    def schedule(self, name="weekly", source=NEWSLETTER, more=""):
        self.add(name, source, more)
        self.run("campaign", "schedule", name)

    def send(self, count, command="mass-mailing", settings="", **relay):
        with sink(count, **relay) as port:
            self.use_relay(port, settings)
            return self.run(*command.split())


@contextmanager
def fresh_bench():
    with tempfile.TemporaryDirectory(dir=SCRATCH.name) as path:
        bench = Bench(Path(path))
        try:
            yield bench
        finally:
            bench.home.embedded.stop()
