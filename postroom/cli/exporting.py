"""`recipients export`"""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, cast, get_args

import click

from postroom.cli.base import Command, database, json_option
from recipients.errors import InputError
from recipients.exporting import ExportFormat, export_list
from recipients.lists import find_list

_FORMATS = get_args(ExportFormat)


@click.command(cls=Command)
@click.option("--list", "list_name", required=True, metavar="NAME", help="The list.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this file, in the format that its name ends in.",
)
@click.option("--format", "form", type=click.Choice(_FORMATS), help="Default: csv.")
@json_option
def export(list_name: str, output: Path | None, form: str | None, as_json: bool) -> None:
    """Print a list's members with their status, fields and tags, as CSV, xlsx or JSON."""
    form = "json" if as_json else form or (output and output.suffix[1:].lower()) or "csv"
    if form not in _FORMATS:
        raise InputError(
            f'An export cannot be "{form}". Choose with --format {"|".join(_FORMATS)}.'
        )
    if form == "xlsx" and not output and sys.stdout.isatty():
        raise InputError("A workbook cannot be shown on a terminal. Add --output FILE.")
    db = database()
    mailing_list = find_list(db, list_name)
    with _destination(output) as out:
        export_list(db, mailing_list, cast(ExportFormat, form), out, as_file=bool(output))


@contextmanager
def _destination(path: Path | None) -> Iterator[TextIO]:
    """An export that fails leaves an earlier file as it was."""
    if path is None:
        yield sys.stdout
        return
    with io.TextIOWrapper(tempfile.TemporaryFile(), encoding="utf-8", newline="") as draft:
        yield draft
        draft.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(draft.buffer, file)
