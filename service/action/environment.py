"""The Actions runner: its variables, its files, and its log commands."""

import json
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.findings import Finding
from ...core.git.repository import Repository
from ...core.text import one_line
from ..github.client import Client, fit
from ..github.clone import Clone, credential_variables
from ..github.records import Event, WorkflowRun, decode
from ..github.transport import Pacing
from ..github.workspace import Workspace
from ..runs.records import Run, load_runs

SUMMARY_LIMIT = 1 << 20
ANNOTATIONS, ANNOTATION_LIMIT = 10, 4096  # for each level, in one step
_IN_MESSAGE, _IN_PROPERTY = "%\r\n", "%\r\n:,"


def variable(name: str, default: str = "") -> str:
    if value := os.environ.get(name) or default:
        return value
    remedy = "This command is a step of a GitHub Actions workflow; `suitegate select` shows a plan anywhere."
    raise InputError(f"{name} is not set.", "Set it to `${{ github.token }}`." if name == "GITHUB_TOKEN" else remedy)


def run_attempt() -> int:
    return int(variable("GITHUB_RUN_ATTEMPT", "1"))


class Step:
    """The step that this process is."""

    def __init__(self) -> None:
        self.event_name = variable("GITHUB_EVENT_NAME")
        self.commit = variable("GITHUB_SHA")
        self.run_id = int(variable("GITHUB_RUN_ID"))

    @cached_property
    def payload(self) -> Any:
        path = variable("GITHUB_EVENT_PATH")
        try:
            return json.loads(Path(path).read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"The event in {path} cannot be read: {error}.", "Check GITHUB_EVENT_PATH.") from None

    @cached_property
    def event(self) -> Event:
        return decode(self.payload, Event)

    @cached_property
    def workspace(self) -> Workspace:
        repository, token = variable("GITHUB_REPOSITORY"), variable("GITHUB_TOKEN")
        pacing = Pacing(pause=float(os.environ.get("SUITEGATE_GITHUB_PAUSE") or 1))
        client = Client(repository, token, variable("GITHUB_API_URL"), pacing=pacing)
        if self.event.repository and self.event.repository.default_branch:
            client.default_branch = self.event.repository.default_branch  # a plan must not need the API
        try:
            repo = Repository.open(".")
        except InputError as error:
            raise InputError(error.message, "Run actions/checkout before this step, with git installed.") from None
        clone = Clone(repo, f"{variable('GITHUB_SERVER_URL')}/{repository}.git", lambda: token)
        history = _history()
        return Workspace(client, clone, known_runs=lambda: history)

    @cached_property
    def run(self) -> WorkflowRun:
        return self.workspace.client.run(self.run_id)

    def artifact_files(self, prefix: str, file: str, mebibytes: int) -> Iterator[bytes]:
        """`file` of each of this run's artifacts whose name starts with `prefix`. One that is too large is left out.

        action.yml has downloaded them, which costs no request. Without it they are fetched one by one.
        """
        if folder := os.environ.get("SUITEGATE_ARTIFACTS"):
            # When there is only one artifact, actions/download-artifact gives it no folder of its own.
            for path in sorted([*Path(folder).glob(f"{prefix}*/{file}"), *Path(folder).glob(file)]):
                if path.stat().st_size <= mebibytes << 20:
                    yield path.read_bytes()
            return
        client = self.workspace.client
        for artifact in client.artifacts(self.run_id):
            if artifact.name.startswith(prefix) and artifact.size_in_bytes <= mebibytes << 20:
                yield client.artifact_file(artifact, file, mebibytes << 20)


@contextmanager
def current_step() -> Iterator[Step]:
    """A sparse or filtered checkout fetches files in the middle of any git command, so each is given the token."""
    step, before = Step(), dict(os.environ)
    os.environ.update(credential_variables(f"{variable('GITHUB_SERVER_URL')}/", variable("GITHUB_TOKEN")))
    try:
        yield step
    finally:
        os.environ.clear()
        os.environ.update(before)


def _history() -> list[Run]:
    path = os.environ.get("SUITEGATE_HISTORY")
    try:
        return load_runs(Path(path)).runs if path else []
    except InputError as error:
        annotate("warning", f"No history is used. {error.message}")
        return []


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", fit(markdown, SUMMARY_LIMIT - 1) + "\n")


def _append(name: str, text: str) -> None:
    with open(variable(name), "a", encoding="utf-8") as file:
        file.write(text)


def artifact_path(artifact: str, file: str, output: str = "artifact") -> Path:
    """Where to write a file for action.yml to upload. A step has one of each `output`: `artifact` and `recording`."""
    folder = Path(variable("RUNNER_TEMP")) / "suitegate" / artifact
    folder.mkdir(parents=True, exist_ok=True)
    set_outputs({f"{output}-name": artifact, f"{output}-path": str(folder / file)})
    return folder / file


def say(text: str) -> None:
    """Log a line. The runner obeys `::` at the start of one, and `##[` anywhere."""
    print("- " + one_line(text).replace("##[", "## ["), flush=True)


def annotate(level: str, message: str, **properties: object) -> None:
    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in text)

    listed = ",".join(f"{name}={escaped(str(value), _IN_PROPERTY)}" for name, value in properties.items())
    print(f"::{level}{' ' * bool(listed)}{listed}::{escaped(message[:ANNOTATION_LIMIT], _IN_MESSAGE)}", flush=True)


def annotate_findings(findings: Sequence[Finding]) -> None:
    for level in ("error", "warning"):
        for finding in [finding for finding in findings if finding.level == level][:ANNOTATIONS]:
            message = "\n".join(filter(None, [finding.message, finding.fix]))
            annotate(level, message, file=finding.path, line=max(finding.line, 1), title=f"suitegate: {finding.rule}")
