"""Other people's test files, which are not part of this project. See docs/development.md."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("OUTSIDE_TEST_DATA") or Path(__file__).parents[3] / "shared" / "data")


def outside(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"{name} is not in $OUTSIDE_TEST_DATA")
    return FOLDER / name
