"""`image …`"""

from pathlib import Path

import click

from campaigns.images.uploads import delete_upload, list_uploads, upload_files
from postroom.cli.base import Group, confirm, database, json_option, yes_option
from postroom.cli.output import print_listing


@click.group(cls=Group)
def image() -> None:
    """Store images that any campaign can show by name."""


@image.command()
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path)
)
@click.option("--name", help="What templates call it. Default: the file's name.")
def upload(files: tuple[Path, ...], name: str | None) -> None:
    """Store JPEG, PNG, GIF or WebP files. Each replaces any upload of the same name."""
    if name is not None and len(files) > 1:
        raise click.UsageError("--name is for a single file.")
    named = [(file.name if name is None else name, file) for file in files]
    for each, stored in upload_files(database(), named).items():
        click.echo(f'Stored the image "{each}", {stored.width:,} × {stored.height:,} pixels.')


@image.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the uploads, and the widths in which each exists."""
    print_listing(
        list_uploads(database()),
        as_json,
        ["Name", "Pixels", "Bytes", "Uploaded", "Renditions"],
        lambda each: [
            each.name,
            f"{each.width} × {each.height}",
            each.bytes,
            each.uploaded_at,
            ", ".join(map(str, each.renditions)),
        ],
        "There are no uploaded images yet.",
    )


@image.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Forget an upload's name. Saved campaigns and sent mails keep the image."""
    confirm(f'Delete the image "{name}"?', yes)
    delete_upload(database(), name)
    click.echo(f'Deleted the image "{name}". Saved campaigns and sent mails still show it.')
