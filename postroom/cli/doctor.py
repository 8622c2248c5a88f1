"""`doctor`"""

import click

from delivery.doctor.examination import examine, parse_nameserver
from delivery.doctor.findings import Verdict
from postroom.cli.base import Command, database, home, json_option
from postroom.cli.output import print_json
from recipients.text import printable

_COLOURS = {Verdict.OK: "green", Verdict.WARNING: "yellow", Verdict.PROBLEM: "red"}


@click.command(cls=Command)
@click.option("--domain", "domains", multiple=True, help="A From domain. Default: those in use.")
@click.option("--nameserver", metavar="IP[:PORT]", help="The DNS server to ask.")
@json_option
def doctor(domains: tuple[str, ...], nameserver: str | None, as_json: bool) -> None:
    """Check the database, the relays, DNS, public_url and the scheduler. Exits 1 on a problem."""
    asked = None if nameserver is None else parse_nameserver(nameserver)
    findings = []
    for finding in examine(database, home().settings, domains, asked):
        if not as_json:
            verdict = click.style(f"{finding.verdict:<9}", fg=_COLOURS[finding.verdict])
            click.echo(f"{verdict}{finding.subject}: {printable(finding.text)}")
            if finding.remedy:
                click.echo(f"{'':<9}{finding.remedy}")
        findings.append(finding)
    if as_json:
        print_json(iter(findings))
    if any(finding.verdict is Verdict.PROBLEM for finding in findings):
        raise click.exceptions.Exit(1)
