"""The test files of a repository and the suites that they belong to."""

import msgspec

from ...core.config.settings import Launch, Schedule, Style
from .discovery import Start

SuiteKey = tuple[str, str]  # backend, name


class Suite(msgspec.Struct, frozen=True):
    name: str
    backend: str
    runner: str = "default"
    schedule: Schedule = "commit"
    labels: tuple[str, ...] = ()  # all of them are needed
    gpus: int = 0
    style: Style = "pytest"
    cwd: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    install: str | None = None
    seconds: float = 10
    timeout: float = 1200
    shard_minutes: float = 20
    launches: tuple[Launch, ...] = ()
    runner_settings: dict[str, str] = {}  # the runner's row in the repository's own table of runners

    @property
    def key(self) -> SuiteKey:
        return self.backend, self.name


class Entry(msgspec.Struct, frozen=True):
    """A test file's place in one suite. `line` is its registration's, or 0 where a glob put it there."""

    suite: str
    backend: str
    seconds: float
    nightly: bool = False  # the registration's own flag; the suite may be nightly without it
    disabled: str | None = None
    line: int = 0

    @property
    def key(self) -> SuiteKey:
        return self.backend, self.suite


class TestFile(msgspec.Struct, frozen=True):
    __test__ = False

    path: str
    entries: tuple[Entry, ...]
    has_main: bool = False  # a `__main__` block that calls something
    defines_tests: bool = False
    must_register: bool = False
    problems: tuple[str, ...] = ()  # registrations that could not be read
    start: Start = Start()


class Registry(msgspec.Struct, frozen=True):
    tests: dict[str, TestFile]
    suites: dict[SuiteKey, Suite]

    def members(self, key: SuiteKey) -> list[tuple[TestFile, Entry]]:
        return [(test, entry) for test in self.tests.values() for entry in test.entries if entry.key == key]

    def is_nightly(self, entry: Entry) -> bool:
        return entry.nightly or self.suites[entry.key].schedule == "nightly"

    def backends(self) -> list[str]:
        return sorted({backend for backend, _ in self.suites})
