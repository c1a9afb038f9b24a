"""Read what pytest and unittest print."""

import re
from collections import deque
from dataclasses import dataclass, field

from .paths import PathResolver, case_name, looks_like_test
from .records import Frame
from .tally import MAX_FAILURES, MAX_FILES, MAX_NAME
from .tracebacks import HEADER, MAX_ERROR, PytestTraceback, PythonTracebacks, Raised, root_cause

_BANNER = re.compile(r"=+ (?P<title>.*?) =+$")
_SECTION = re.compile(r"_+ (?:ERROR (?:at \w+ of|collecting) )?(?P<title>(?=.*[^_ ]).+) _+$")
_CAPTURED = re.compile(r"-+ Captured .* -+$")
_WORDS = {".": "PASSED", "X": "XPASS", "s": "SKIPPED", "x": "XFAIL", "R": "RERUN", "F": "FAILED", "E": "ERROR"}
_WORD = f"(?P<word>{'|'.join(_WORDS.values())})"
_CASE = r"(?P<case>[^\s\[]+(?:\[.*?\])?)"
_NODE = rf"(?P<path>[^\s\[][^:]{{0,500}}?\.py)(?:::{_CASE})?"
_RESULT_FIRST = re.compile(rf"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?{_WORD} {_NODE}(?: - (?P<error>.*))?$")
_RESULT_LAST = re.compile(rf"{_NODE}(?: <- \S+)? {_WORD}(?: \(.*| +\[.{{1,20}}\])?$")
_SUBTEST = re.compile(rf"SUBFAILED(?P<subtest>.{{1,500}}?) (?P<path>[^\s:]+\.py)::{_CASE}(?: - (?P<error>.*))?$")
_SKIP_SUMMARY = re.compile(r"SKIPPED \[\d+\] (?P<path>[^:]{1,500}\.py):")  # all that tells of a skip at collection
_PROGRESS = re.compile(r"(?P<path>[^\s\[][^:]{0,500}?\.py) (?P<marks>[.FEsxXR]+)(?: +\[.{1,20}\])?$")
_STARTED = re.compile(rf"(?P<path>[^\s:]{{1,500}}\.py)(?:::{_CASE}| [.FEsxXR]*(?:Fatal |$)|$)")
_ENDED = re.compile(rf" {_WORD}(?: \(.*)?$|\[ *\d+%\]$")
_FATAL = re.compile(r"(?:Fatal Python error|Windows fatal exception): .*")
_DUMPED = re.compile(r'  File "(?P<path>[^"]{1,500})", line \d+ in (?P<function>test\w*)$')  # by faulthandler
_TOTALS = re.compile(r"(?:=+ )?(?P<counts>no tests ran|\d+ [a-z ]+(?:, \d+ [a-z ]+)*) in \d[\d.]*(?:s| seconds)\b")
_STOPPED = re.compile(r"!+ (?P<why>stopping after|Interrupted|xdist|KeyboardInterrupt|_pytest.outcomes.Exit).* !+$")
_UNITTEST_CASE = re.compile(r"(?:FAIL|ERROR): (?P<method>[\w.]+) \((?P<owner>[\w.<>]+)\)")
_UNITTEST_RAN = re.compile(r"Ran (?P<count>\d{1,9}) tests? in [\d.]+s$")
_UNITTEST_VERDICT = re.compile(r"(?:OK(?: \(.*?(?:skipped=(?P<skipped>\d{1,9}).*)?\))?|FAILED \(.*\)|NO TESTS RAN)$")

# Lines that can matter while no traceback or failure section is open.
OPENERS = (
    r"[=_!]|FAIL|ERROR|PASSED|RERUN|XFAIL|XPASS|SKIPPED|SUBFAILED|\[gw|Ran \d|rootdir: |no tests ran|\d+ [a-z]"
    r"|  File \"|Fatal Python error|[^\s\[][^:]{0,500}?\.py(?:::| [.FEsxXR]|$)|[.sxX]+Fatal "
)


@dataclass
class FailedCase:
    path: str
    name: str
    chain: list[Raised] = field(default_factory=list)
    earlier: list[Raised] = field(default_factory=list)  # what else was raised: a server's crash, say
    brief: str = ""  # the error as a summary line gives it

    def cause(self) -> Raised:
        chain = self.chain or [Raised(self.brief)] * bool(self.brief)
        return root_cause(chain, self.earlier) or Raised("Failed, with no error in the log")


def _essentials(chain: list[Raised]) -> list[Raised]:
    """The first exception, which starts in the test, and the root cause."""
    cause = root_cause(chain)
    return [chain[0], cause] if cause and cause is not chain[0] else chain[:1]


class FrameworkOutput:
    """The results in one stretch of output: one test file's, or one step's."""

    def __init__(self, paths: PathResolver) -> None:
        self._paths = paths
        self.formats: dict[str, None] = {}
        self.raised: deque[Raised] = deque(maxlen=10)
        self.passed: dict[str, None] = {}
        self.skipped: dict[str, None] = {}  # files with a test that was skipped, or failed as expected
        self.retried: set[str] = set()
        self.any_pass = self.said_failed = self.stopped_early = self.unfinished = self.overflowed = False
        self._cases: list[FailedCase] = []
        self._unmatched: list[FailedCase] = []  # pytest sections that no summary line has given a file yet
        self._listed: dict[tuple[str, str], FailedCase] = {}
        self._passing: dict[str, None] = {}  # a file has passed only once its session ends
        self._skipping: dict[str, None] = {}
        self._tracebacks = PythonTracebacks()
        self._case: FailedCase | None = None
        self._section: PytestTraceback | None = None
        self._in_failures = self._in_summary = False
        self._unittest_count: int | None = None
        self._rootdir = ""
        self.running: FailedCase | None = None  # the test that has started, and has no result yet
        self._raised_before: Raised | None = None
        self.script = ""  # the one test file that the step's command names

    @property
    def busy(self) -> bool:
        """Whether every line matters, not only `OPENERS` and traceback headers."""
        return bool(self._tracebacks.open or self._section or self._unittest_count is not None)

    def feed(self, line: str) -> None:
        if self._read_pytest_structure(line):
            return
        if not self._in_failures and not self._in_summary:
            self._follow_running(line)
        if self._section:
            self._section.feed(line)
        elif raised := self._tracebacks.feed(line):
            self._add_raised(raised)
        elif fatal := _FATAL.search(line):
            self._add_raised(Raised(fatal[0][:MAX_ERROR], text=line))
        elif not self._in_failures and not line.endswith(HEADER):
            self._read_pytest_result(line)
            self._read_unittest(line)

    def _follow_running(self, line: str) -> None:
        """A crash or a hang leaves no report, so the test is known only from its start or from the dumped stack."""
        if self.unfinished and (started := _STARTED.match(line)):
            path = self._paths.resolve(started["path"], self._rootdir)
            ended = _ENDED.search(line, started.end())
            self.running = None if ended else FailedCase(path, case_name(started["case"] or ""))
            self._raised_before = self.raised[-1] if self.raised else None
        elif self.running and (_RESULT_FIRST.match(line) or line in _WORDS.values()):
            self.running = None
        elif not self.running and (dumped := _DUMPED.match(line)):
            path = self._paths.test_among([Frame(dumped["path"], 0, dumped["function"])])
            self.running = FailedCase(path, dumped["function"]) if path else None

    def raised_while_running(self) -> Raised | None:
        raised = list(self.raised)
        start = next((at + 1 for at, one in enumerate(raised) if one is self._raised_before), 0)
        return root_cause(raised[start:])

    def failed_cases(self) -> list[FailedCase]:
        if not self._in_failures:
            self._end_unittest_case()
        self._end_session()
        return self._cases

    def _last_cause(self) -> list[Raised]:
        return _essentials([*self.raised])[-1:]

    def _add_raised(self, raised: Raised) -> None:
        self.raised.append(raised)
        if self._case:
            kept = self._case.earlier if self._in_failures else self._case.chain
            kept[:] = _essentials([*kept, raised])

    def _read_pytest_structure(self, line: str) -> bool:
        if totals := _TOTALS.match(line):
            counts = set(re.findall(r"\d+ (x?passed|x?failed|error|skipped|deselected)", line))
            if not counts and totals["counts"] != "no tests ran":
                return False
            self.formats["pytest"] = None
            self.any_pass |= "passed" in counts or "xpassed" in counts
            self.said_failed |= "failed" in counts or "error" in counts
            self.passed |= self._passing
            self.skipped |= self._skipping
            self._end_session()
            self.unfinished, self.running = False, None
        elif banner := _BANNER.match(line):
            return self._read_banner(banner["title"])
        elif self._in_failures and (section := _SECTION.match(line)):
            self._end_section()
            self._case, self._section = FailedCase("", section["title"], earlier=self._last_cause()), PytestTraceback()
            self._keep(self._unmatched, self._case)
        elif self._section and _CAPTURED.match(line):
            self._end_section()
        elif stop := _STOPPED.match(line):
            self.stopped_early = True
            if stop["why"] != "stopping after":  # `-x` alone stops in a file that has failed; the rest, in any file
                self._passing, self._skipping = {}, {}
        elif line.startswith("rootdir: "):
            self._rootdir = line.removeprefix("rootdir: ").split(", ")[0].replace("\\", "/")
        else:
            return False
        return True

    def _read_banner(self, title: str) -> bool:
        if title == "test session starts":
            self.formats["pytest"] = None
            self.unfinished = True
        elif not re.match(r"FAILURES|ERRORS|PASSES|short test summary|warnings summary|slowest|rerun test", title):
            return False
        self._end_section()
        self._case = self.running = None
        self._in_failures = title in ("FAILURES", "ERRORS")
        self._in_summary = title.startswith("short test summary")
        return True

    def _end_section(self) -> None:
        if self._section and self._case:
            self._case.chain = _essentials(self._section.chain())
        self._section = None

    def _read_pytest_result(self, line: str) -> None:
        if ".py" not in line:
            return
        if result := _RESULT_FIRST.match(line) or _RESULT_LAST.match(line):
            if result["case"] or self._in_summary:
                self._add_result(result["path"], result["word"], result["case"], result.groupdict().get("error"))
        elif self._in_summary and (skip := _SKIP_SUMMARY.match(line)):
            self._add_result(skip["path"], "SKIPPED", None, None)
        elif subtest := _SUBTEST.match(line):
            self._add_result(subtest["path"], "FAILED", f"{subtest['case']} {subtest['subtest']}", subtest["error"])
        elif self.unfinished and (progress := _PROGRESS.match(line)):
            for mark, word in _WORDS.items():
                if mark in progress["marks"]:
                    self._add_result(progress["path"], word, None, None)

    def _add_result(self, logged: str, word: str, case: str | None, error: str | None) -> None:
        path = self._paths.resolve(logged, self._rootdir)
        kept = sum(map(len, (self._passing, self.passed, self._skipping, self.skipped, self.retried)))
        if kept > MAX_FILES and word not in ("FAILED", "ERROR"):
            return
        if word in ("PASSED", "XPASS"):
            self._passing[path] = None
        elif word in ("SKIPPED", "XFAIL"):
            self._skipping[path] = None
        elif word == "RERUN":
            self.retried.add(path)
        elif len(self._listed) >= 25 * MAX_FAILURES:
            self.overflowed = True
        else:
            self.formats["pytest"] = None
            name = case_name(case or "")[:MAX_NAME]
            listed = self._listed.setdefault((path, name), FailedCase(path, name, earlier=self._last_cause()))
            listed.brief = re.sub(r"^assert ", "AssertionError: assert ", error or listed.brief)[:MAX_ERROR]

    def _end_session(self) -> None:
        """Join pytest's sections, which have the tracebacks, with its result lines, which have the files."""
        self._end_section()
        for section in self._unmatched:
            section.path = self._file_of(section)
            section.name = "" if section.name.endswith(".py") else section.name
            self._keep(self._cases, section)
        covered = {(case.path, name) for case in self._unmatched for name in (case.name, "")}
        covered |= {(path, "") for path, name in self._listed if name}
        for key, case in self._listed.items():
            if key not in covered:
                self._keep(self._cases, case)
        self._unmatched, self._listed, self._passing, self._skipping = [], {}, {}, {}
        self._case, self._in_failures, self._in_summary = None, False, False

    def _file_of(self, section: FailedCase) -> str:
        if section.name.endswith(".py"):
            return self._paths.resolve(section.name, self._rootdir)
        frames = [self._paths.resolve(frame.path, self._rootdir) for link in section.chain for frame in link.frames]
        listed = [path for path, name in self._listed if name == section.name]
        choices = [*(path for path in listed if path in frames), *listed, *filter(looks_like_test, frames), *frames, ""]
        if named := self._listed.get((choices[0], section.name)):
            section.brief = named.brief
        return choices[0]

    def _read_unittest(self, line: str) -> None:
        if header := _UNITTEST_CASE.match(line):
            self.formats["unittest"] = None
            self.unfinished = True
            self._end_unittest_case()
            owner, method = header["owner"], header["method"]
            self._case = FailedCase("", f"{owner.removesuffix('.' + method)}.{method}", earlier=self._last_cause())
        elif ran := _UNITTEST_RAN.match(line):
            self.formats["unittest"] = None
            self.unfinished = True
            self._end_unittest_case()
            self._unittest_count = int(ran["count"])
        elif self._unittest_count is not None and (verdict := _UNITTEST_VERDICT.match(line)):
            self.any_pass |= line.startswith("OK") and self._unittest_count > int(verdict["skipped"] or 0)
            self.said_failed |= line.startswith("FAILED")
            self._unittest_count, self.unfinished = None, False

    def _end_unittest_case(self) -> None:
        if case := self._case:
            self._case = None
            self._place_unittest_case(case)
            self._keep(self._cases, case)

    def _place_unittest_case(self, case: FailedCase) -> None:
        frames = [self._paths.resolve(frame.path) for link in case.chain for frame in link.frames]
        if case.name.startswith(("__main__.", "unittest.")):
            test = self._paths.test_among(frame for link in case.chain for frame in link.frames)
            case.path = test or self.script or next(filter(looks_like_test, frames), frames[0] if frames else "")
            case.name = case.name.removeprefix("__main__.") if case.name.startswith("__main__.") else ""
        else:
            path, names = self._paths.module(case.name)
            case.path = next((frame for frame in frames if f"/{frame}".endswith(f"/{path}")), path)
            case.name = ".".join(names)

    def _keep(self, cases: list[FailedCase], case: FailedCase) -> None:
        if len(cases) < MAX_FAILURES:
            cases.append(case)
        self.overflowed |= len(cases) >= MAX_FAILURES
