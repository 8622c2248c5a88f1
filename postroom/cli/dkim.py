"""`dkim …`"""

import json
import re
import textwrap

import click

from delivery.dkim.keys import Key
from delivery.settings.dkim import SELECTOR_PATTERN
from postroom.cli.base import Group, home
from recipients.addresses import domain_key


@click.group(cls=Group)
def dkim() -> None:
    """Make keys with which mail is signed."""


@dkim.command()
@click.argument("domain")
@click.option("--selector", default="postroom", show_default=True, help="The key's name in DNS.")
@click.option(
    "--type", "kind", type=click.Choice(["rsa", "ed25519"]), default="rsa", show_default=True
)
def keygen(domain: str, selector: str, kind: str) -> None:
    """Write a private key for DOMAIN to the home folder, and print its DNS record."""
    if not re.fullmatch(SELECTOR_PATTERN, selector):
        raise click.BadParameter("use letters, digits, dots and hyphens.", param_hint="--selector")
    domain = domain_key(domain)
    home().create()
    path = home().path / f"dkim-{selector}.{domain}.pem"
    key = Key.create(domain, selector, kind, path)
    # RFC 1035 §3.3: one string of a TXT record has at most 255 bytes.
    strings = " ".join(
        f'"{each}"' for each in textwrap.wrap(key.dns_record, 255, drop_whitespace=False)
    )
    click.echo(
        f"The private key is in {path}.\n\n"
        f"1. Publish this DNS record. A form that asks for one value gets the quoted parts joined.\n\n"
        f"{key.dns_name}. IN TXT {strings}\n\n"
        "2. Add this to postroom.toml, and check both with `postroom doctor`.\n\n"
        f'[[dkim."{domain}"]]\nselector = "{selector}"\nkey_file = {json.dumps(path.name)}'
    )
