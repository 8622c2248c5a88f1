"""Hosts of the test's own making: network namespaces that reach each other and nothing else."""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.harness.programs import program

_CLONE_NEWNET = 0x40000000


class Host:
    def __init__(self, name):
        self.name = f"postroom-test-{os.getpid()}-{name}"
        made = subprocess.run([program("ip"), "netns", "add", self.name], capture_output=True)
        if made.returncode:
            pytest.skip("network namespaces cannot be made here")
        self.ip("link set lo up")

    def ip(self, words):
        subprocess.run([program("ip"), "-n", self.name, *words.split()], check=True)

    def wire_to(self, other, link, network):
        """This end has the address .2 in that network, and the other .1."""
        self.ip(f"link add {link} type veth peer name {link} netns {other.name}")
        for host, number in ((other, 1), (self, 2)):
            host.ip(f"address add {network}.{number}/24 dev {link}")
            host.ip(f"link set {link} up")

    @contextmanager
    def entered(self):
        """Sockets that are opened and processes that are started meanwhile stay on this host."""
        setns = ctypes.CDLL(None).setns
        with (
            Path("/proc/thread-self/ns/net").open() as own,
            Path("/run/netns", self.name).open() as other,
        ):
            assert setns(other.fileno(), _CLONE_NEWNET) == 0
            try:
                yield
            finally:
                assert setns(own.fileno(), _CLONE_NEWNET) == 0

    def remove(self):
        subprocess.run([program("ip"), "netns", "delete", self.name], check=True)
