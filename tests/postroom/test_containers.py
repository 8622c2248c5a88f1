"""The Compose file and the Helm chart, as far as they can be checked with no container engine."""

import json
import os
import re
import shutil
import subprocess

import kubernetes_validate
import pytest
import yaml

from postroom.settings import load_settings
from tests.harness.driver import wait_until
from tests.harness.programs import program
from tests.postroom.test_deploy import DEPLOY

LEAST = {"image": "postroom:1", "secret": "keys"}
SETTINGS = {
    "public_url": "https://news.example.com",
    "relays": {"main": {"host": "smtp.example.com", "port": 587, "rate": "14/second"}},
    "single_mails": {"mode": "queued"},
    "bounces": {"imap": {"host": "imap.example.com", "username": "b", "password": "p"}},
}
MOST = LEAST | {
    "settings": SETTINGS,
    "filesSecret": "dkim",
    "ingress": {"host": "news.example.com", "className": "nginx", "tlsSecret": "tls"},
    "monitoring": {"enabled": True},
}


def helm(values, *arguments):
    if not shutil.which("helm"):
        pytest.skip("helm is not installed")
    command = ["helm", *arguments, DEPLOY / "helm", "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def rendered(values):
    done = helm(values, "template", "postroom")
    assert done.returncode == 0, done.stderr
    return {
        (each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout)
    }


def containers_of(objects):
    specs = [
        each["spec"] for (kind, _), each in objects.items() if kind in ("Deployment", "CronJob")
    ]
    pods = [spec.get("jobTemplate", {}).get("spec", spec)["template"]["spec"] for spec in specs]
    return {pod["containers"][0]["name"]: pod["containers"][0] for pod in pods}


def test_the_chart_renders_what_kubernetes_and_postroom_take(bare):
    assert helm(MOST, "lint").returncode == 0
    objects = rendered(MOST)
    for each in objects.values():
        if "coreos" not in each["apiVersion"]:
            kubernetes_validate.validate(each, "1.34", strict=True)
    bare.write("home/postroom.toml", objects["ConfigMap", "postroom"]["data"]["postroom.toml"])
    assert load_settings(bare.home).relays["main"].port == 587
    containers = containers_of(objects)
    assert containers.keys() == {"web", "worker", "cleanup", "bounces"}
    for container in containers.values():
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert "Usage:" in bare.run(*container["args"], "--help").stdout
    rules = yaml.safe_load((DEPLOY / "alerts.yml").read_text())
    assert objects["PrometheusRule", "postroom"]["spec"] == rules


def test_without_a_worker_a_job_sends_and_queued_mode_is_refused():
    assert "mass-mailing" in containers_of(rendered(LEAST | {"worker": {"replicas": 0}}))
    refused = helm(MOST | {"worker": {"replicas": 0}}, "template", "postroom")
    assert refused.returncode and "needs a worker" in refused.stderr


def test_the_workers_probe_passes_only_on_a_fresh_heartbeat(postroom):
    worker = containers_of(rendered(LEAST))["worker"]

    def here(words):
        return [word.replace("/tmp/", f"{postroom.path}/") for word in words]

    def is_alive():
        return subprocess.run(here(worker["livenessProbe"]["exec"]["command"])).returncode == 0

    assert not is_alive()
    process = postroom.start(*here(worker["args"]))
    wait_until(is_alive)
    process.kill()
    process.wait()
    os.utime(postroom.path / "heartbeat", (0, 0))
    assert not is_alive()


def test_compose_reads_its_file_and_each_command_exists(bare):
    bare.write(".env", "DATABASE_PASSWORD=secret\n")
    shutil.copy(DEPLOY / "compose.yaml", bare.path)
    command = [program("docker-compose"), "--file", "compose.yaml", "config"]
    services = yaml.safe_load(subprocess.check_output(command, cwd=bare.path))["services"]
    for name in ("web", "worker"):
        assert "Usage:" in bare.run(*services[name]["command"], "--help").stdout


def test_postroom_takes_the_variables_that_the_manual_gives_to_compose(bare, monkeypatch):
    manual = (DEPLOY.parent / "docs/deploying.md").read_text()
    for name, value in re.findall(r"^(POSTROOM_\w+)=(.*)", manual, re.MULTILINE):
        monkeypatch.setenv(name, value)
    settings = load_settings(bare.home)
    assert settings.relays["main"].host == "smtp.example.com"
    assert list(map(str, settings.web.trusted_proxies)) == ["172.16.0.0/12"]
