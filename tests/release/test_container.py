"""What can be checked of the container without Docker."""

import json
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.inprocess import web_thread

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8")


def test_all_that_the_dockerfile_copies_is_there_and_is_sent_to_the_build():
    copied = {name for line in re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.MULTILINE) for name in line.split()}
    sent = set(re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.MULTILINE))
    assert copied == sent and all((ROOT / name).exists() for name in copied)


def test_the_vault_and_brains_home_are_volumes_and_the_port_is_on_loopback():
    service = yaml.safe_load((ROOT / "compose.yaml").read_text(encoding="utf-8"))["services"]["brain"]
    notes, home = service["volumes"]
    assert f"BRAIN_VAULT={notes['target']} " in DOCKERFILE and f"BRAIN_HOME={home.partition(':')[2]} " in DOCKERFILE
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])


def test_the_health_check_passes_only_while_the_server_answers(box):
    _, *words = json.loads(re.search(r"^HEALTHCHECK .*\n +CMD (.+)$", DOCKERFILE, re.MULTILINE)[1])
    with web_thread(box.session()) as web:
        check = [sys.executable, *(word.replace("3000", str(web.base_url.port)) for word in words)]
        assert subprocess.run(check).returncode == 0
    assert subprocess.run(check, capture_output=True).returncode == 1
