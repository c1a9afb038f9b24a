"""What can be checked of the image without building it. `make test-image` builds it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from service_process import Service, free_port, missing

from suitegate.service.cli.commands.serve import command
from suitegate.service.server.settings import SECRET_VARIABLES

ROOT = Path(__file__).parents[3]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_hadolint_finds_nothing():
    if not (program := shutil.which("hadolint") or shutil.which("hadolint", path=Path(sys.executable).parent)):
        missing("hadolint")
    done = subprocess.run([program, ROOT / "Dockerfile"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_health_check_tells_a_live_service_from_none(tmp_path, github):
    _, *arguments = json.loads(re.search(r"HEALTHCHECK .* CMD (.*)", DOCKERFILE.replace("\\\n", ""))[1])
    port = free_port()

    def status():
        return subprocess.run([sys.executable, *arguments], env={"SUITEGATE_PORT": str(port)}).returncode

    with Service(tmp_path / "service", github, role="web", port=port):
        assert status() == 0
    assert status() == 1


def test_only_variables_that_the_service_reads_are_set():
    known = {option.envvar for option in command.params} | set(SECRET_VARIABLES.values())
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    used = {
        *services["web"]["environment"],
        *services["worker"]["environment"],
        *re.findall(r"SUITEGATE_\w+", DOCKERFILE),
    }
    assert len(used) > 8 and used <= known
