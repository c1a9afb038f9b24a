"""The settings of a repository. A preset and `suitegate.toml` have the same shape."""

from typing import Annotated, Literal

import msgspec

from .github import GitHubSettings

Globs = tuple[str, ...]
Schedule = Literal["commit", "nightly"]
Style = Literal["pytest", "script"]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Name = Annotated[str, msgspec.Meta(pattern=r"\S")]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    def __post_init__(self) -> None:
        """Backends are compared in lower case, so that `CUDA` is not one more backend beside `cuda`."""
        for key in ("backend", "backends", "unenforced_backends", "calls"):
            match getattr(self, key, None):
                case str(name):
                    msgspec.structs.force_setattr(self, key, name.lower())
                case tuple(names):
                    msgspec.structs.force_setattr(self, key, tuple(name.lower() for name in names))
                case dict(calls):
                    msgspec.structs.force_setattr(self, key, {call: name.lower() for call, name in calls.items()})


class Launch(_Table, frozen=True, omit_defaults=True):
    """One way to start some of a suite's files, in place of the suite's own. A file runs once for each way."""

    tests: Globs
    style: Style = "pytest"
    cwd: str = ""
    python_args: tuple[str, ...] = ()  # before the file or `-m pytest`, as a launcher needs
    args: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()  # none: the whole file
    env: dict[str, str] = {}


class SuiteRule(_Table, frozen=True):
    """Settings for the suites whose name matches `name`; later rules win. With `tests`, it also makes the suite."""

    name: Name
    backend: Name | None = None
    tests: Globs = ()
    exclude: Globs = ()
    runner: Name | None = None
    schedule: Schedule | None = None
    labels: tuple[str, ...] | None = None
    gpus: Annotated[int, msgspec.Meta(ge=0)] | None = None
    style: Style | None = None
    cwd: str | None = None
    args: tuple[str, ...] | None = None
    env: dict[str, str] | None = None
    install: str | None = None
    seconds: Positive | None = None  # for a file that gives no estimate of its own
    timeout: Positive | None = None  # seconds, for one file
    shard_minutes: Positive | None = None
    launches: tuple[Launch, ...] | None = None


class Allowlist(_Table, frozen=True):
    """Where the repository's own runner lists the suites that it accepts."""

    file: str
    variables: tuple[str, ...]
    unenforced_backends: tuple[Name, ...] = ()


class RunnerTable(_Table, frozen=True):
    """A YAML file that gives each runner configuration its label and install step."""

    file: str
    key: str


class Registration(_Table, frozen=True):
    """How a test file names its own suites, with calls at its top level."""

    calls: dict[str, Name]  # function name to backend
    paths: Globs = ()  # every file here is a test, and must register
    positional: tuple[str, ...] = ("est_time", "suite", "nightly", "disabled")
    seconds: tuple[str, ...] = ("est_time",)
    suite: tuple[str, ...] = ("{suite}",)  # the first template whose arguments are all given
    nightly: str = "nightly"
    disabled: str = "disabled"
    allowlist: Allowlist | None = None
    runners: RunnerTable | None = None


class Edge(_Table, frozen=True):
    """A dependency that the source does not show: whatever uses `source` also uses `target`."""

    source: Globs = msgspec.field(name="from")
    target: Globs = msgspec.field(name="to")


class Owner(_Table, frozen=True):
    """Files that affect whole suites, such as CI scripts. The last owner that matches a file decides."""

    paths: Globs
    suites: Globs = ("*",)
    backends: tuple[Name, ...] = ()


class Boundary(_Table, frozen=True):
    """Code that most tests reach only because one of `doors` loads it. `tests`, and any that say `words`, use it."""

    paths: Globs
    doors: Globs
    exclude: Globs = ()  # what the doors really run
    tests: Globs = ()
    words: tuple[str, ...] = ()


class OtherHardware(_Table, frozen=True):
    """Conditions that are false on the runners of `backends`."""

    backends: tuple[Name, ...]
    conditions: Globs = ()  # calls, as `is_hip()`, and imported variables, that are false there
    paths: Globs = ()  # has no effect; settings written for 0.1.0 must still load


class Config(_Table, frozen=True):
    preset: str | None = None
    source_roots: tuple[str, ...] = ()
    tests: Globs = ()  # none: what pytest would collect
    not_tests: Globs = ()
    manual_tests: Globs = ()  # no suite is meant to run these
    ignore: Globs = ()
    unread: Globs = ()  # a change to one selects only the tests that are seen to use it
    everything: Globs = ()
    always_run: Globs = ()
    promote_minutes: Annotated[float, msgspec.Meta(ge=0)] = 30
    registration: Registration | None = None
    suites: tuple[SuiteRule, ...] = ()
    edges: tuple[Edge, ...] = ()
    owners: tuple[Owner, ...] = ()
    boundaries: tuple[Boundary, ...] = ()
    github: GitHubSettings = msgspec.field(default_factory=GitHubSettings)
    other_hardware: tuple[OtherHardware, ...] = ()
