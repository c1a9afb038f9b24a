"""The `[github]` table of the configuration. In CI it is read from the default branch."""

from typing import Annotated, Literal

import msgspec

CommandName = Literal[
    "rerun-test",
    "rerun-group",
    "rerun-failed-ci",
    "tag-run-ci-label",
    "tag-and-rerun-ci",
    "plan",
    "why",
    "triage",
    "postmortem",
]


class Output(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A named boolean of the Action: true if a changed file matches `paths`, or one of `suites` has tests to run."""

    paths: tuple[str, ...] = ()
    suites: tuple[str, ...] = ()


class StateLine(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One line of the CI States block in a pull request's description."""

    workflow: str
    title: str


class RerunRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How the rerun workflow is asked for the tests of some suites. `{fields}` are listed in docs/bot.md."""

    backend: str | None = None
    suites: tuple[str, ...] = ("*",)
    fallback: bool = False  # only for a test that no other rule can run
    folder: str = ""  # tests are named relative to it
    separator: Literal["::", " "] = "::"  # between a file and a selector
    command: str = "suitegate run --suite {suite} --backend {backend} {test}"
    inputs: dict[str, str] = msgspec.field(
        default_factory=lambda: {
            "runner": "{runner}",
            "backend": "{backend}",
            "suite": "{suites}",
            "files": "{tests}",
            "sha": "{sha}",
            "request": "{request}",
        }
    )


class Rerun(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    workflow: str = "suitegate-rerun.yml"
    title: str = "[rerun] {sha} {request} {tests}"  # its `run-name`, by which a run is found again
    rules: tuple[RerunRule, ...] = (RerunRule(),)  # the first that matches a suite applies


class RunnerGroup(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    group: str
    labels: list[str] | str = []


RunsOn = str | list[str] | RunnerGroup


class GitHubSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    workflow: str = "suitegate.yml"  # the one that plans, and whose runs on the default branch keep the recordings
    runners: dict[str, RunsOn] = {}  # the `runs-on` of each runner whose name is not a label
    backends: tuple[str, ...] = ()
    budget: str | None = None
    batch_minutes: Annotated[float, msgspec.Meta(ge=0, le=10_000)] = 0  # between two runs of what was deferred
    full_label: str = "run-all-tests"
    outputs: dict[str, Output] = {}

    incidents: bool = True
    incident_label: str = "ci-incident"
    triage_reruns: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 20  # the allowance for a day
    recheck_pulls: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 20  # how many, when the default branch moves

    disabled_commands: tuple[CommandName, ...] = ()
    permissions_file: str = ".github/CI_PERMISSIONS.json"
    contact: str = ""  # whom to ask for a command that one may not use
    cooldown_minutes: Annotated[float, msgspec.Meta(ge=0)] = 5
    ci_label: str = "run-ci"
    states: tuple[StateLine, ...] = ()
    rerun: Rerun = Rerun()
