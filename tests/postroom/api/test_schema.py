"""Schemathesis calls every route with what the description allows, and with what it does not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.driver import readers

EXAMPLES = os.environ.get("TEST_API_EXAMPLES")
"""For a longer run, which also fuzzes and follows links between routes."""


@pytest.mark.timeout(3600 if EXAMPLES else 180)
def test_the_api_keeps_to_its_description(api, postroom, relay):
    relay.answer("RCPT", "550 5.1.1 No such user", to=readers(1)[0])
    postroom.send_campaign([*readers(2), "ada@example.org"])
    postroom.import_people(readers(2))
    postroom.add_campaign("readers")
    phases = "examples,coverage,fuzzing,stateful" if EXAMPLES else "examples,fuzzing"
    run = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *["--config-file", Path(__file__).with_name("schemathesis.toml")],
            *["run", f"{api.base_url}openapi.json", "--checks", "all", "--phases", phases],
            *["--header", f"Authorization: {api.headers['Authorization']}"],
            *["--max-examples", EXAMPLES or "3", "--seed", "1", "--no-shrink"],
        ],
        cwd=postroom.path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
