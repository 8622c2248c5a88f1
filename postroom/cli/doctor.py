"""`doctor`"""

import ipaddress
from urllib.parse import urlsplit

import click

from delivery.doctor.examination import examine
from delivery.doctor.findings import Verdict
from postroom.cli.base import Command, database, home, json_option
from postroom.cli.output import print_json, printable

_COLOURS = {Verdict.OK: "green", Verdict.WARNING: "yellow", Verdict.PROBLEM: "red"}


def _address(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, int] | None:
    if text is None:
        return None
    try:
        parts = urlsplit(f"//{text}")
        return str(ipaddress.ip_address(parts.hostname or "")), parts.port or 53
    except ValueError:
        raise click.BadParameter("give an IP address, as in 192.0.2.1 or [::1]:5353.") from None


@click.command(cls=Command)
@click.option("--domain", "domains", multiple=True, help="A From domain. Default: those in use.")
@click.option("--nameserver", callback=_address, metavar="IP[:PORT]", help="The DNS server to ask.")
@json_option
def doctor(domains: tuple[str, ...], nameserver: tuple[str, int] | None, as_json: bool) -> None:
    """Check the database, the relays, DNS, public_url and the scheduler. Exits 1 on a problem."""
    findings = []
    for finding in examine(database, home().settings, domains, nameserver):
        if finding not in findings and not as_json:
            verdict = click.style(f"{finding.verdict:<9}", fg=_COLOURS[finding.verdict])
            click.echo(f"{verdict}{finding.subject}: {printable(finding.text)}")
            if finding.remedy:
                click.echo(f"{'':<9}{finding.remedy}")
        findings.append(finding)
    if as_json:
        print_json(iter(dict.fromkeys(findings)))
    if any(finding.verdict is Verdict.PROBLEM for finding in findings):
        raise click.exceptions.Exit(1)
