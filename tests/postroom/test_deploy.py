import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.harness.programs import program

DEPLOY = Path(__file__).parents[2] / "deploy"
NOW = "0+60x40"  # A timestamp that keeps up with promtool's clock, a sample each minute.


def test_every_command_in_the_deploy_files_exists(bare):
    text = "".join(each.read_text() for each in [DEPLOY / "crontab", *DEPLOY.glob("systemd/*")])
    commands = re.findall(r"(?:\* +|bin/)postroom ([^>\n]+)", text)
    assert len(commands) == 6
    for command in commands:
        assert "Usage:" in bare.run(*shlex.split(command), "--help").stdout


@pytest.mark.parametrize(
    ("series", "firing"),
    [
        ({"timestamp_seconds": NOW, "queue_oldest_due_seconds": "900+0x40"}, None),
        (
            {"timestamp_seconds": NOW, "queue_oldest_due_seconds": "901+0x40"},
            "PostroomIsNotSending",
        ),
        ({"timestamp_seconds": "0+60x10 600+0x30"}, "PostroomIsNotSending"),
        ({"timestamp_seconds": "0+60x10"}, "PostroomIsNotSending"),
        ({"timestamp_seconds": NOW, "queue_unacknowledged": "1+0x40"}, "PostroomHasFailedMail"),
    ],
)
def test_the_alert_rules_fire_when_they_should(tmp_path, series, firing):
    inputs = [{"series": f"postroom_{name}", "values": each} for name, each in series.items()]
    expected = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": [{"labels": f'{{alertname="{firing}"}}', "value": 1}] if firing else [],
    }
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [expected]}
    path = tmp_path / "test.yml"
    path.write_text(json.dumps({"rule_files": [str(DEPLOY / "alerts.yml")], "tests": [test]}))
    done = subprocess.run([program("promtool"), "test", "rules", path], capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_prometheus_can_read_the_metrics_that_the_rules_name(postroom):
    postroom.run("mass-mailing")
    text = (postroom.home / "metrics.prom").read_text()
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)
    for name in re.findall(r"postroom_\w+", (DEPLOY / "alerts.yml").read_text()):
        assert f"# TYPE {name} gauge" in text
