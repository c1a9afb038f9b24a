"""Read JUnit XML as a stream, since a report can be larger than memory. junitparser loads the whole tree."""

from typing import BinaryIO
from xml.parsers import expat

from ...suites.running.junit import WHOLE_FILE
from .lines import BLOCK, MAX_LINE, MAX_LOG, split_plain
from .paths import case_name
from .tally import Tally
from .tracebacks import Raised, read_chain, root_cause

MAX_TEXT = 1 << 20  # of one failure; its end is kept
MAX_TAG = 16 << 20
MAX_DEPTH = 100
_FAILURES = ("failure", "error")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
_NOT_RUN = ("notrun", "disabled", "skipped", "suppressed", "pending", "untested")
_FAILED = ("fail", "failed", "failure", "error", "timeout", "interrupted", "cancelled")
_NO_ERROR = "Failed, with no error in the report"


class _Refused(Exception):
    pass


class JUnitReader:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._depth = 0
        self._path = self._case = self._message = ""
        self._seconds = 0.0
        self._children: set[str] = set()
        self._text: str | None = None
        self._counted_failures = False

    def read(self, stream: BinaryIO) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text, parser.buffer_size = True, 1 << 16
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._add_text, self._refuse_entity
        self._tally.saw("junit")
        try:
            fed = 0
            while block := stream.read(BLOCK):
                parser.Parse(block)
                fed += len(block)
                if fed > MAX_LOG:
                    raise _Refused(f"it is longer than {MAX_LOG >> 30} GB")
                if fed - parser.CurrentByteIndex > MAX_TAG:
                    raise _Refused(f"a tag is longer than {MAX_TAG >> 20} MB")
            parser.Parse(b"", True)
        except (expat.ExpatError, _Refused, LookupError, ValueError) as error:
            self._tally.note(f"Its XML was read only up to line {parser.CurrentLineNumber}: {error}.")
        if self._counted_failures and not self._tally.failure_count:
            self._tally.note("Its header counts a failure that no test case shows.")

    def _refuse_entity(self, *_: object) -> None:
        raise _Refused("it declares entities")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _Refused(f"it nests deeper than {MAX_DEPTH}")
        if tag == "testcase":
            self._start_case(attributes)
        elif tag in ("testsuite", "testsuites"):
            self._counted_failures |= any(attributes.get(key, "").strip("0 ") for key in ("failures", "errors"))
        elif tag in _FAILURES:
            self._text, self._message = "", attributes.get("message", "")[:MAX_LINE]
        elif tag == "skipped" and attributes.get("message", "").startswith("never ran"):
            self._tally.never_ran(self._path)
        elif tag == "skipped":
            self._tally.skipped(self._path)
        if tag in (*_FAILURES, *_RETRIES, "skipped"):
            self._children.add(tag)

    def _start_case(self, attributes: dict[str, str]) -> None:
        owner, name = (attributes.get(key, "")[:MAX_LINE] for key in ("classname", "name"))
        paths = self._tally.paths
        if owner.endswith(".py"):
            self._path, names = paths.resolve(owner), [name]
        elif owner:
            self._path, names = paths.module(owner)
            names.append(name)
        else:  # a collection error is named after its module
            self._path, names = paths.module(name)
        # pytest's `file` is where an inherited test is defined, so the class's own module comes first.
        if (file := attributes.get("file")) and not paths.knows(self._path):
            self._path = paths.resolve(file)
        self._case, self._children = "" if name == WHOLE_FILE else case_name(".".join(names)), set()
        self._read_status(name, attributes)
        time = attributes.get("time", "")
        self._seconds = float(time) if time.replace(".", "", 1).isdecimal() and len(time) < 30 else 0.0

    def _read_status(self, name: str, attributes: dict[str, str]) -> None:
        """Some writers give the outcome in an attribute, and no child."""
        said = {attributes.get(key, "").lower() for key in ("status", "result")}
        if not name:
            self._tally.note("The run was interrupted: a test case has no name.")
            self._children.add("skipped")
        elif not said.isdisjoint(_NOT_RUN):
            self._tally.skipped(self._path)
            self._children.add("skipped")
        elif not said.isdisjoint(_FAILED):
            self._children.add("failed")

    def _add_text(self, text: str) -> None:
        if self._text is not None:
            self._text = (self._text + text)[-MAX_TEXT:]

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if tag in _FAILURES and self._text is not None:
            cause = root_cause(read_chain(split_plain(self._text)))
            brief = self._message.strip().partition("\n")[0] or _NO_ERROR
            self._tally.failed(self._path, cause or Raised(brief, text=self._text[-MAX_LINE:].strip()), self._case)
            self._text = None
        elif tag == "testcase":
            self._tally.took(self._path, round(self._tally.report.seconds.get(self._path, 0) + self._seconds, 3))
            if "failed" in self._children and self._children.isdisjoint(_FAILURES):
                self._tally.failed(self._path, Raised(_NO_ERROR), self._case)
            elif self._children.isdisjoint((*_FAILURES, "skipped")):
                self._tally.passed(self._path, on_retry=bool(self._children))
