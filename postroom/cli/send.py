"""`send`"""

import sys
from dataclasses import replace
from pathlib import Path

import click

from campaigns.mime.parts import Attachment
from campaigns.singles.building import MAX_MAIL_BYTES, Addressing, draft_mail
from campaigns.singles.raw import draft_raw
from delivery.queue.entries import EntryStatus
from delivery.settings.queue import Mode
from delivery.singles.sending import Receipt, send_single
from postroom.cli.base import Command, database, home, json_option, read_pairs
from postroom.cli.output import print_json
from recipients.errors import UnavailableError
from recipients.textfiles import read_bytes, read_text

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


@click.command(cls=Command)
@click.option("--from", "sender", metavar="ADDRESS", help='Such as "Shop <shop@example.com>".')
@click.option(
    "--to", multiple=True, metavar="ADDRESS", help="May be repeated, as may the next three."
)
@click.option("--cc", multiple=True, metavar="ADDRESS")
@click.option("--bcc", multiple=True, metavar="ADDRESS")
@click.option("--reply-to", multiple=True, metavar="ADDRESS")
@click.option("--subject", metavar="TEXT")
@click.option("--text", type=_FILE, help='The plain text. "-" is standard input.')
@click.option("--html", type=_FILE, help="The HTML. Without --text, the text is made from it.")
@click.option("--template", metavar="NAME", help="A stored template, in place of text and HTML.")
@click.option(
    "--value",
    "pairs",
    multiple=True,
    callback=read_pairs,
    metavar="NAME=TEXT",
    help="For the template.",
)
@click.option("--values", type=_FILE, help="For the template, as a JSON object.")
@click.option("--attach", multiple=True, type=_FILE, help="May be repeated.")
@click.option("--raw", is_flag=True, help="Send the whole message on standard input.")
@click.option("--mode", type=click.Choice([*map(str, Mode)]), help="Default: send-first.")
@click.option("--relay", metavar="NAME", help="The one relay that may carry it.")
@click.option("--idempotency-key", "key", metavar="KEY", help="Makes a repeated call harmless.")
@json_option
def send(
    sender: str | None,
    to: tuple[str, ...],
    cc: tuple[str, ...],
    bcc: tuple[str, ...],
    reply_to: tuple[str, ...],
    subject: str | None,
    text: Path | None,
    html: Path | None,
    template: str | None,
    pairs: dict[str, str],
    values: Path | None,
    attach: tuple[Path, ...],
    raw: bool,
    mode: str | None,
    relay: str | None,
    key: str | None,
    as_json: bool,
) -> None:
    """Send a single mail, such as a password reset.

    It exits 0 once the mail is accepted or safely queued for every recipient.
    """
    settings = home().sending_settings()
    addressing = Addressing(sender, [*to], [*cc], [*bcc], [*reply_to])
    if sum(map(bool, [raw, template, text or html])) != 1:
        raise click.UsageError("Give --text or --html or both, or else --template, or else --raw.")
    if raw and (subject or attach or reply_to):
        raise click.UsageError("A raw message brings its own subject, attachments and Reply-To.")
    if (pairs or values) and not template:
        raise click.UsageError("Values go with --template. --text and --html are sent as they are.")
    if [text, html, values, *attach].count(Path("-")) > 1:
        raise click.UsageError("Only one option can read standard input.")
    db = database()
    attachments = [Attachment(path.name, read_bytes(path, MAX_MAIL_BYTES)) for path in attach]
    if raw:
        draft = draft_raw(read_bytes(Path("-"), MAX_MAIL_BYTES), addressing)
    elif template:
        from campaigns.singles.stored import draft_from_template, parse_values

        given = parse_values(read_text(values, MAX_MAIL_BYTES), values.name) if values else {}
        url = home().settings.public_url
        draft = draft_from_template(
            db, template, given | pairs, addressing, url, subject, attachments
        )
    else:
        plain, rich = (read_text(path, MAX_MAIL_BYTES) if path else None for path in (text, html))
        draft = draft_mail(
            addressing, subject or "", text=plain, html=rich, attachments=attachments
        )
    draft = replace(draft, relay=relay or draft.relay)
    receipt = send_single(db, settings, draft, Mode(mode) if mode else None, key)
    _present(receipt, as_json)


def _present(receipt: Receipt, as_json: bool) -> None:
    if as_json:
        print_json(receipt)
    failures = []
    for each in receipt.recipients:
        entry = f" as entry {each.entry_id}" if each.entry_id else ""
        if each.status == EntryStatus.FAILED:
            failures.append(f"The mail to {each.email} has failed{entry}: {each.error}")
        elif not as_json and each.status == EntryStatus.QUEUED:
            click.echo(f"Queued for {each.email}{entry}{f': {each.error}' if each.error else '.'}")
        elif not as_json:
            click.echo(f"Sent to {each.email}.")
    if receipt.repeated and not as_json:
        click.echo("That was an earlier call with this key. Nothing was sent now.")
    if failures:
        sys.stdout.flush()
        raise UnavailableError("\n".join(failures))
