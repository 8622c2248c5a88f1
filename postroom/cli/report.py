"""`report`"""

import sys
from collections.abc import Iterable
from datetime import datetime
from itertools import chain

import click

from delivery.reports.report import Failure, Report, Returned, open_report
from postroom.cli.base import Command, database, json_option
from postroom.cli.output import counted, print_json, print_table
from postroom.cli.scheduling import expiry_sentence, timing_json
from recipients.spreadsheet import write_csv


@click.command(cls=Command)
@click.argument("name")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print failures and bounces as CSV.")
def report(name: str, as_json: bool, as_csv: bool) -> None:
    """Show a campaign's totals, and whose mail failed or came back, with which SMTP code."""
    if as_json and as_csv:
        raise click.UsageError("Choose one of --json and --csv.")
    with open_report(database(), name) as opened:
        (_as_json if as_json else _as_csv if as_csv else _as_tables)(opened)


def _as_json(report: Report) -> None:
    standing = report.standing
    print_json(
        {
            "campaign": standing.campaign.name,
            "state": standing.state,
            **timing_json(standing.campaign),
            **vars(standing.totals),
            "pause_reason": standing.pause_reason,
            "holds": [{"provider": hold.provider, "reason": hold.reason} for hold in report.holds],
            "failure_groups": report.failure_groups,
            "failures": report.failures,
            "returned": report.returned,
            "complained": report.complained,
            "bounce_groups": report.bounce_groups,
            "bounces": report.bounces,
        }
    )


def _as_csv(report: Report) -> None:
    failed = ((each, each.failed_at, "failed") for each in report.failures)
    returned = ((each, each.received_at, each.kind) for each in report.bounces)
    rows: Iterable[tuple[Failure | Returned, datetime, str]] = chain(failed, returned)
    write_csv(
        sys.stdout,
        ["email", "smtp_code", "enhanced_code", "reason", "error", "failed_at", "kind"],
        (
            [f.email, f.smtp_code, f.enhanced_code, f.reason, f.error, at.isoformat(), kind]
            for f, at, kind in rows
        ),
    )


def _as_tables(report: Report) -> None:
    campaign, totals = report.standing.campaign, report.standing.totals
    click.echo(f"{click.style(campaign.name, bold=True)}: {report.standing.state}")
    if campaign.send_at:
        click.echo(f"Scheduled for {campaign.show(campaign.send_at)}.")
    if expiry := expiry_sentence(report.standing):
        click.echo(expiry)
    if reason := report.standing.pause_reason:
        click.echo(f"It paused itself. {reason}")
    for hold in report.holds:
        click.echo(f"Held for {hold.provider}. {hold.reason}")
    click.echo()
    figures = ["audience", "pending", "sent", "waiting", "failed", "skipped"]
    print_table([name.capitalize() for name in figures], [[vars(totals)[name] for name in figures]])
    if totals.possibly_duplicated:
        mails = counted(totals.possibly_duplicated, "mail")
        click.echo(f"{mails} may have arrived twice: the relay did not confirm the first copy.")
    if report.failure_groups:
        click.echo()
        print_table(
            ["Failed", "Code", "Enhanced", "Reason"],
            ([g.recipients, g.smtp_code, g.enhanced_code, g.reason] for g in report.failure_groups),
        )
        click.echo()
        print_table(
            ["Recipient", "Code", "Reason", "Error"],
            ([f.email, f.smtp_code, f.reason, f.error] for f in report.failures),
        )
    if report.bounce_groups:
        _print_bounces(report)


def _print_bounces(report: Report) -> None:
    complaints = counted(report.complained, "complaint")
    click.echo(f"\nOf those sent: {report.returned:,} returned, {complaints}.\n")
    print_table(
        ["Mails", "Kind", "Code", "Enhanced", "Reason"],
        (
            [g.recipients, g.kind, g.smtp_code, g.enhanced_code, g.reason]
            for g in report.bounce_groups
        ),
    )
    click.echo()
    print_table(
        ["Recipient", "Kind", "Code", "Reason", "Error"],
        ([b.email, b.kind, b.smtp_code, b.reason, b.error] for b in report.bounces),
    )
