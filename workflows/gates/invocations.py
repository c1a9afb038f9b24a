"""Which test files a command runs."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import pairwise

from ...core.globs import matcher
from ...depgraph.python.layout import PytestSettings
from ...suites.registry.collectors import collecting_options
from ...suites.registry.discovery import Search
from ..files.path_sets import PathSet
from ..files.problems import known_parts, readable, unknown_in
from ..files.sources import Sources
from ..pipelines.pipeline import PLANNED, StepRun
from ..shell.interpreter import UNREAD
from ..shell.options import split_options, values_of
from ..shell.state import UNSET, Command
from ..shell.wrappers import INERT, PYTEST, PYTHON, is_launcher, program, unwrap

_ABOUT_TESTS = re.compile(r"(?<![a-z])(py|unit)?(tests?|suites?)(?![a-z])", re.IGNORECASE)
_RUNS_TESTS = re.compile(r"(run|execute)\b.*(?<![a-z])(unit)?tests?\b|tests?$", re.IGNORECASE)
_ONLY_LOOKS = re.compile(
    r"find|fetch|extract|list|get|gen|check|parse|collect|compute|print|update|report|summar|upload"
)
_MODULE_OPTION = re.compile(r"-[bBEIOPsSu]*m([\w.]*)")  # as in `-m pytest`, `-Im pytest` and `-mpytest`
_STARTS_TESTS = re.compile(r"\b(?:pytest|unittest)\.main\b")
_KEEP_GOING = ("--continue-on-error", "--keep-going", "--no-fail-fast")
_NIGHTLY = "--nightly"
_PYTEST_VALUES = re.compile(
    r"-[kmpcoWnr]|--(ignore(-glob)?|deselect|maxfail|rootdir|confcutdir|basetemp|junit-?xml|cov(-report|-config)?|tb"
    r"|durations|timeout|dist|reruns(-delay)?|numprocesses|color|log-[\w-]+|report-log|html|import-mode|override-ini"
    r"|doctest-glob)"
)
_RUNS_NOTHING = ("--collect-only", "--co", "--version", "--help", "-h", "--fixtures", "--markers")


@dataclass(frozen=True)
class Invocation:
    """Test files, or the suites named `suite`. With an `unknown`, any of them may run, or none."""

    tests: frozenset[str] = frozenset()
    suite: str | None = None  # a pattern, where part of the name is unknown
    arguments: frozenset[str] = frozenset()  # of a suite's runner: one of them may name the backend
    nightly: bool | None = None  # None: the runner does not tell nightly registrations from others
    unknown: str = ""
    partial: bool = False  # a marker or keyword picks among the tests of each file
    stops_early: str = ""  # the option that makes it stop at the first failure, or the one that it lacks
    as_script: bool = False


class CommandReader:
    def __init__(
        self,
        sources: Sources,
        tests: Collection[str],
        settings: Sequence[PytestSettings],
        suites: Collection[str] = (),
        registered: Collection[str] = (),
    ) -> None:
        self.sources = sources
        self.files = sources.paths
        self.tests = PathSet(tests)
        self.suites = suites
        self.registered = registered
        self.settings = settings
        self.searches: set[Search] = set()  # of the commands read so far, whether or not they name known tests
        self._known: dict[Command, list[Invocation]] = {}

    def read(self, command: Command) -> list[Invocation]:
        if command not in self._known:
            self._known[command] = list(self._read(command))
        return self._known[command]

    def read_step(self, step: StepRun) -> list[tuple[Command, Invocation]]:
        """A step that calls itself a test run, and starts something unfamiliar, may run any test."""
        found = [(command, invocation) for command in step.commands for invocation in self.read(command)]
        if found or not _RUNS_TESTS.match(step.name):
            return found
        for command in step.commands:
            if not is_launcher(command.words[0]) and (any(map(unknown_in, command.words)) or "/" in command.words[0]):
                return [(command, self._anything(f"what `{_shown(command)}` runs"))]
        return []

    def _read(self, command: Command) -> Iterator[Invocation]:
        name, arguments, folder = program(command.words[0]), command.words[1:], command.folder
        if name == UNREAD:
            yield self._anything(command.doubt)
        elif PYTEST.fullmatch(name):
            yield from self._pytest(arguments, folder)
        elif PYTHON.fullmatch(name):
            yield from self._python(arguments, folder)
        elif name == "suitegate":
            yield from self._suitegate(arguments, folder)
        elif name in ("tox", "nox") or any(
            _ABOUT_TESTS.search(word) and not self.files.is_folder(word) for word in _subjects(command.words)
        ):
            yield self._anything(f"what `{_shown(command)}` runs")

    def _anything(self, reason: str, folder: str = "") -> Invocation:
        return Invocation(frozenset(self.tests.below(folder) or self.tests.paths), unknown=reason)

    def _suitegate(self, arguments: Sequence[str], folder: str) -> Iterator[Invocation]:
        if arguments[:1] not in (("run",), ("record",)):
            return
        suites = values_of(arguments, "--suite")
        planned = "--plan" in arguments or "--base" in arguments or any(map(unknown_in, arguments))
        stops = "--fail-fast" if "--fail-fast" in arguments else ""
        named = frozenset(test for word in arguments[1:] if "/" in word for test in self.tests_under(folder, word))
        if named:
            yield Invocation(named, stops_early=stops)
        for suite in () if named else suites or ["*"]:
            unknown = PLANNED if planned or not (suites or "--all" in arguments) else ""
            pattern = "*".join(known_parts(suite))
            yield Invocation(suite=pattern, arguments=frozenset(arguments), unknown=unknown, stops_early=stops)

    def _python(self, arguments: Sequence[str], folder: str) -> Iterator[Invocation]:
        for at, word in enumerate(arguments):
            rest = arguments[at + 1 :]
            if word == "-c" and rest and _STARTS_TESTS.search(rest[0]):
                yield self._anything("what `python -c` runs")
            if word in ("-c", "-"):
                return
            if option := _MODULE_OPTION.fullmatch(word):
                module, *passed = [option[1], *rest] if option[1] or not rest else rest
                if not re.match(r"torch\.distributed|coverage", module):
                    yield from self._module(module, passed, folder)
                    return
            if word.endswith(".py") or (unknown_in(word) and _ABOUT_TESTS.search(readable(word))):
                yield from self._script(word, rest, folder)
                return

    def _module(self, name: str, arguments: Sequence[str], folder: str) -> Iterator[Invocation]:
        if name == "pytest":
            yield from self._pytest(arguments, folder)
        elif name == "unittest":
            yield self._unittest(arguments, folder)
        elif name == "doctest":
            for path in (self._locate(folder, word) for word in arguments if not word.startswith("-")):
                option = "--doctest-modules" if path.endswith(".py") else f"--doctest-glob={program(path)}"
                self.searches.add(Search((path,), (option,)))
                yield Invocation(frozenset([path]).intersection(self.tests.paths))
        elif name in ("tox", "nox", "suitegate"):
            yield from self._read(Command((name, *arguments), folder))
        elif "pytest" in arguments and name not in INERT and (wrapped := unwrap([name, *arguments])):
            yield from self._read(Command(tuple(wrapped.words), folder))
        else:
            yield from self._script(name.replace(".", "/") + ".py", arguments, folder)

    def _script(self, written: str, arguments: Sequence[str], folder: str) -> Iterator[Invocation]:
        path = self._locate(folder, written)
        if unknown := unknown_in(path):
            if _ABOUT_TESTS.search(readable(path)):
                yield self._partly_known(path, unknown.reason)
            return
        if not program(path).startswith("run") and all(re.fullmatch(r"-\w", word) for word in arguments):
            self.searches.add(Search((path,), as_script=True))
        if path in self.tests:
            yield Invocation(frozenset([path]), as_script=True)
            return
        words = split_options(arguments)
        asked = [value for option, value in pairwise(words) if re.fullmatch(r"--?(test-)?suites?", option)]
        is_runner = _ABOUT_TESTS.search(program(path)) and not _ONLY_LOOKS.match(program(path))
        if path not in self.files or not (is_runner or asked):
            return
        source = self.sources.text(path) or ""
        names = [name for value in asked or words for name in value.split(",")]
        # The runner beside the registered tests may also be asked for a suite that has no test.
        takes_any = bool(asked) and any(test.startswith(path.rpartition("/")[0]) for test in self.registered)
        known = [name for name in names if name in self.suites or takes_any]
        for name in known:
            lacking = [flag for flag in _KEEP_GOING if flag in source and flag not in words]
            yield Invocation(
                suite="*".join(known_parts(name)),
                arguments=frozenset(words),
                nightly=_NIGHTLY in words if _NIGHTLY in source else None,
                unknown=unknown.reason if (unknown := unknown_in(name)) else "",
                stops_early=f"no {lacking[0]}" if lacking else "",
                as_script=True,
            )
        if not known and is_runner and re.search(r"pytest|unittest|subprocess|import.*run", source):
            yield self._anything(f"what `{path}` runs", path.rpartition("/")[0])

    def _pytest(self, arguments: Sequence[str], folder: str) -> Iterator[Invocation]:
        if any(word in _RUNS_NOTHING for word in arguments):
            return
        options: dict[str, list[str]] = {}
        targets = [arguments[at] for at in self.pytest_targets(arguments, folder)]
        for previous, word in pairwise(["", *arguments]):
            name, has_value, value = word.partition("=")
            if _PYTEST_VALUES.fullmatch(previous):
                options.setdefault(previous, []).append(word)
            elif word.startswith("-"):
                options.setdefault(name, []).extend([value] if has_value else [])
        stops = next((name for name in options if re.fullmatch(r"-[svq]*x[svq]*|--exitfirst", name)), "")
        stops = stops or ("--maxfail=1" if options.get("--maxfail") == ["1"] else "")
        unknowns = {word: unknown_in(self._locate(folder, word.partition("::")[0])) for word in targets}
        vague = [(word, unknown) for word, unknown in unknowns.items() if unknown]
        known = [word for word, unknown in unknowns.items() if not unknown]
        for word, unknown in vague:
            if not (known and unknown.reason.startswith(UNSET) and not any(known_parts(word))):  # as `$PYTEST_OPTS` is
                yield replace(self._partly_known(self._locate(folder, word), unknown.reason), stops_early=stops)
        if not targets and (unknown := unknown_in(folder)):
            yield self._anything(unknown.reason)
        elif known or not vague:
            self._note_search(folder, known or self._default_targets(folder), arguments)
            tests = self._collected(folder, known or self._default_targets(folder), options)
            picks = [*options.get("-k", []), *options.get("-m", []), *(word for word in known if "::" in word)]
            yield Invocation(frozenset(self._picked(tests, options)), partial=bool(picks), stops_early=stops)

    def pytest_targets(self, arguments: Sequence[str], folder: str) -> list[int]:
        """The places of the arguments that are neither options nor their values."""
        return [
            at
            for at, (previous, word) in enumerate(pairwise(["", *arguments]))
            if not (word.startswith("-") or _PYTEST_VALUES.fullmatch(previous))
            and (not previous.startswith("--") or "=" in previous or self._looks_like_target(folder, word))
        ]

    def start_folder(self, folder: str) -> str:
        """The folder of the repository that stands for a command's."""
        located = self._locate(folder, ".")
        return located if self.files.is_folder(located) else ""

    def _note_search(self, folder: str, targets: Sequence[str], arguments: Sequence[str]) -> None:
        paths = tuple(self._locate(folder, target.partition("::")[0]) for target in targets)
        settings = (setting.partition("=") for setting in values_of(arguments, "-o", "--override-ini"))
        names = tuple(name for key, _, value in settings if key == "python_files" for name in value.split())
        self.searches.add(Search(paths, collecting_options(arguments), names))

    def _collected(self, folder: str, targets: Sequence[str], options: dict[str, list[str]]) -> set[str]:
        found = {test for target in targets for test in self.tests_under(folder, target)}
        named = {self._locate(folder, target.partition("::")[0]) for target in targets}
        whole_files = [path for path in options.get("--deselect", []) if "::" not in path]
        ignored = {test for path in options.get("--ignore", []) for test in self.tests_under(folder, path)}
        for pattern in options.get("--ignore-glob", []):
            whole = "/" + self.files.locate(folder, pattern)  # pytest tries it on each folder too
            ignored |= {test for test in found if any(fnmatchcase(f"/{test}", whole + end) for end in ("", "/*"))}
        for setting in [*options.get("-o", []), *options.get("--override-ini", [])]:
            if setting.startswith("python_files=") and not unknown_in(setting):
                patterns = setting.partition("=")[2].split()
                ignored |= {test for test in found if not any(fnmatchcase(program(test), each) for each in patterns)}
        deselected = {test for path in whole_files for test in self.tests_under(folder, path)}
        return found - (ignored - named) - deselected

    def _picked(self, tests: set[str], options: dict[str, list[str]]) -> set[str]:
        """Drop the files in which `-m` or `-k` can pick nothing: those that never mention the wanted word."""
        for expression in [*options.get("-m", [])[-1:], *options.get("-k", [])[-1:]]:
            if "not" in expression.replace("(", " ").split() or unknown_in(expression):
                continue
            wanted = [word.lower() for word in re.findall(r"[\w.-]+", expression) if word not in ("and", "or")]
            self.sources.fetch(tests)
            mentioning = {t for t in tests if any(word in f"{t} {self.sources.text(t)}".lower() for word in wanted)}
            tests = mentioning or tests  # a conftest or a base class may supply it
        return tests

    def _default_targets(self, folder: str) -> list[str]:
        settings = next((each for each in self.settings if each.folder == folder and each.testpaths), None)
        return [f"/{path}" for path in settings.testpaths] if settings else ["."]

    def _unittest(self, arguments: Sequence[str], folder: str) -> Invocation:
        options = dict(pairwise(split_options(arguments)))
        names = [word for word in arguments if not word.startswith("-") and word != "discover"]
        stops = next((word for word in arguments if word in ("-f", "--failfast")), "")
        if unknown := next(filter(None, map(unknown_in, names)), None):
            return self._anything(unknown.reason, folder)
        if names and "discover" not in arguments:
            modules = [
                "/".join(name.split(".")[:end]) + ".py" for name in names for end in range(1, name.count(".") + 2)
            ]
            paths = {self.files.locate(folder, path) for path in names + modules}
            self.searches.update(Search((path,)) for path in paths if path in self.files)
            tests = paths.intersection(self.tests.paths)
        else:
            pattern = options.get("-p") or options.get("--pattern") or "test*.py"
            start = (
                options.get("-s") or options.get("--start-directory") or next((n for n in names if n != pattern), ".")
            )
            self.searches.add(Search((self._locate(folder, start),), python_files=(pattern,)))
            tests = {test for test in self.tests_under(folder, start) if fnmatchcase(program(test), pattern)}
        return Invocation(frozenset(tests), stops_early=stops)

    def _partly_known(self, path: str, reason: str) -> Invocation:
        pattern = "*".join(known_parts(path.partition("::")[0])).rstrip("/") + "*"
        tests = [test for test in self.tests.paths if fnmatchcase(test, pattern)]
        return Invocation(frozenset(tests or self.tests.paths), unknown=reason)

    def _looks_like_target(self, folder: str, word: str) -> bool:
        """After an option that is not known, a word may be its value."""
        return (
            bool(self.tests_under(folder, word)) or word.endswith(".py") or "/" in word or unknown_in(word) is not None
        )

    def tests_under(self, folder: str, target: str) -> list[str]:
        path = self._locate(folder, target.partition("::")[0])
        if re.search(r"[*?\[]", path) and path not in self.tests and not self.tests.is_folder(path):
            path = path.replace("{", "?")  # the shell has expanded those that were not quoted
            return list(filter(matcher([path, f"{path}/**"]), self.tests.paths))
        return [path] if path in self.tests else self.tests.below(path)

    def _locate(self, folder: str, path: str) -> str:
        """A container may hold the checkout in a folder that has no counterpart here, or start elsewhere in it."""
        located = self.files.locate(folder, path)
        if folder.startswith("/") and path.strip("./") == "":
            return "" if folder.count("/") == 1 else located
        if located in self.files or self.files.is_folder(located) or unknown_in(located):
            return located
        from_root = self.files.locate("", path)
        exists = from_root in self.files or (from_root and self.files.is_folder(from_root))
        return from_root if exists and (folder.startswith("/") or "/" in path) else located


def _subjects(words: Sequence[str]) -> list[str]:
    """The words that say what a program does: its own name, and its first plain arguments."""
    plain = [word for word in words[1:] if re.fullmatch(r"\w[\w:.-]*", word)]
    named = [word for word in plain[:2] if re.search(r"^tests?\b|tests?$", word) and not word.endswith(".txt")]
    return [readable(program(words[0])), *named] if words[0] != "docker" else []


def _shown(command: Command) -> str:
    return readable(" ".join(command.words[:4]))[:80]
