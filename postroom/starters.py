"""The settings file and the campaigns that a new user starts from."""

import shutil
from pathlib import Path

STARTER = Path(__file__).parent / "starter"
STARTERS = ("letter", "digest", "announcement")


def write_starter(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in (STARTER / "campaigns" / name).iterdir():
        shutil.copyfile(file, folder / file.name)
