"""Programs that some tests need. Without one they skip, except in CI, which installs them all."""

import os
import shutil

import pytest


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(
            f"{name} is not installed"
        )
    return found
