"""`report`"""

import sys

import click

from delivery.reports import Report, open_report
from postroom.cli.base import Command, database, json_option
from postroom.cli.output import counted, print_json, print_table
from recipients.spreadsheet import write_csv


@click.command(cls=Command)
@click.argument("name")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print the failed recipients as CSV.")
def report(name: str, as_json: bool, as_csv: bool) -> None:
    """Show a campaign's totals, and who failed with which SMTP code."""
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
            **vars(standing.totals),
            "pause_reason": standing.campaign.pause_reason,
            "holds": [{"provider": hold.provider, "reason": hold.reason} for hold in report.holds],
            "failure_groups": report.failure_groups,
            "failures": report.failures,
        }
    )


def _as_csv(report: Report) -> None:
    write_csv(
        sys.stdout,
        ["email", "smtp_code", "enhanced_code", "reason", "error", "failed_at"],
        (
            [f.email, f.smtp_code, f.enhanced_code, f.reason, f.error, f.failed_at.isoformat()]
            for f in report.failures
        ),
    )


def _as_tables(report: Report) -> None:
    campaign, totals = report.standing.campaign, report.standing.totals
    click.echo(f"{click.style(campaign.name, bold=True)}: {report.standing.state}")
    if campaign.pause_reason:
        click.echo(f"It paused itself. {campaign.pause_reason}")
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
