"""The Action's steps that run one shard, in the checkout and by its own settings."""

import os
import subprocess
import sys
from typing import NoReturn

import msgspec

from ...core.errors import InputError
from ...suites.registry.model import Suite
from ..github.locks import digest
from ..github.workspace import RECORDING_ARTIFACT, RECORDING_FILE
from ..projects import open_project
from .environment import artifact_path, own_command, say
from .outputs import Shard


def read_shard(text: str) -> Shard:
    remedy = "Give the step `shard: ${{ toJson(matrix) }}`, in a job whose matrix is the plan's."
    try:
        shard = msgspec.json.decode(text, type=Shard)
    except msgspec.MsgspecError as error:
        raise InputError(f"The input `shard` is not a shard: {error}.", remedy) from None
    if not (shard.files or shard.part):
        raise InputError("The shard names no file.", remedy)
    return shard


def _suites(shard: Shard) -> list[Suite]:
    """Of the shard's suites, those that the checkout knows: the plan went by the default branch's settings."""
    project = open_project(".")
    known = project.registry(project.snapshot(None)).suites
    return [known[shard.backend, name] for name in shard.suite.splitlines() if (shard.backend, name) in known]


def install(shard: Shard) -> int:
    """Run the suite's install step: a script of the repository, or shell commands."""
    for command, suite in {suite.install: suite for suite in _suites(shard)}.items():
        if command:
            say(f"Installing for {suite.name}: {command}")
            script = (
                [command] if command.endswith(".sh") and os.path.isfile(command) else ["-eo", "pipefail", "-c", command]
            )
            if status := subprocess.run(["bash", *script], env=os.environ | suite.env, check=False).returncode:
                return status
    return 0


def run(shard: Shard, record: bool) -> NoReturn:
    """Become `suitegate run`, so that the runner's signals reach it."""
    suites = _suites(shard)
    arguments = [f"--suite={suite.name}" for suite in suites] + [f"--backend={shard.backend}"] * bool(suites)
    if record:
        recording = artifact_path(f"{RECORDING_ARTIFACT}-{digest(shard.name)}", RECORDING_FILE)
        arguments.append(f"--output={recording}")
    if shard.part:
        arguments += [f"--shard={shard.part}", *["--all"] * (not suites)]
    files = shard.files.splitlines() if isinstance(shard.files, str) else shard.files
    os.execv(sys.executable, own_command("record" if record else "run", *arguments, "--", *filter(None, files)))
