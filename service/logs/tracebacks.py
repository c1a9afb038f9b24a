"""Read tracebacks, as Python and as pytest print them."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .patterns import WRAPPER
from .records import Frame

HEADER = "Traceback (most recent call last):"
MAX_FRAMES = 60
MAX_LINES = 80
MAX_WIDTH = 300
MAX_ERROR = 500
_PATIENCE = 200  # lines without a frame, after which a traceback counts as cut off

_FRAME = re.compile(r'\s*File "(?P<path>[^"]{1,500})", line (?P<line>\d{1,9})(?:,? in (?P<function>.{1,200}))?$')
_PYTEST_FRAME = re.compile(r"(?P<path>[^\s>].{0,500}?\.py):(?P<line>\d{1,9}):(?: in (?P<function>.{1,200})| [\w.]+)?$")
_PYTEST_DEF = re.compile(r"[ >]   \s*(?:async )?def (\w+)")
_EXCEPTION = re.compile(r"(?:[\w<>]+\.)*_*[A-Za-z]\w*(?::\s|:?$)")
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")


class Raised(NamedTuple):
    error: str
    frames: tuple[Frame, ...] = ()
    text: str = ""


def root_cause(chain: Sequence[Raised], earlier: Sequence[Raised] = ()) -> Raised | None:
    """The last exception that is more than a report of another one."""
    for raised in reversed([*earlier, *chain]):
        if not WRAPPER.search(raised.error):
            return raised
    return next(reversed([*earlier, *chain]), None)


class _Collected:
    """The last frames and lines of one traceback."""

    def __init__(self) -> None:
        self.frames: deque[Frame] = deque(maxlen=MAX_FRAMES)
        self.lines: deque[str] = deque(maxlen=MAX_LINES)

    def add(self, line: str) -> None:
        self.lines.append(line[:MAX_WIDTH])

    def raised(self, error: str) -> Raised:
        return Raised(error[:MAX_ERROR], tuple(self.frames), "\n".join(self.lines).strip("\n"))


class PythonTracebacks:
    """Finds the interpreter's tracebacks, also behind a prefix such as `[rank0]: `."""

    def __init__(self) -> None:
        self.open: _Collected | None = None
        self._prefix = ""
        self._idle = 0

    def feed(self, line: str) -> Raised | None:
        if line.endswith(HEADER):
            if self.open and self._prefix and line != self._prefix + HEADER and self.open.frames and not self._idle:
                return None  # another process, printing at the same time
            self.open, self._prefix, self._idle = _Collected(), line.removesuffix(HEADER), 0
            self.open.add(HEADER)
        elif self.open:
            return self._continue(self.open, self._without_prefix(line))
        elif line.startswith('  File "') and _FRAME.match(line):  # a syntax error in a script has no header
            self.open, self._prefix, self._idle = _Collected(), "", 0
            return self._continue(self.open, line)
        return None

    def _without_prefix(self, line: str) -> str:
        width = len(self._prefix)
        same_shape = width and re.sub(r"\d", "0", line[:width]) == re.sub(r"\d", "0", self._prefix)
        return line[width:] if same_shape else line

    def _continue(self, current: _Collected, line: str) -> Raised | None:
        self._idle += 1
        if frame := _FRAME.match(line):
            current.frames.append(Frame(frame["path"], int(frame["line"]), frame["function"] or ""))
            current.add(line)
            self._idle = 0
        elif line.startswith(" "):
            current.add(line)
        elif current.frames and _EXCEPTION.match(line):
            current.add(line)
            self.open = None
            return current.raised(line)
        if self._idle > _PATIENCE:
            self.open = None
        return None


class PytestTraceback:
    """One failure's section of a pytest report, in any `--tb` style."""

    def __init__(self) -> None:
        self._chain: deque[Raised] = deque(maxlen=10)
        self._native = PythonTracebacks()
        self._start()

    def _start(self) -> None:
        self._current = _Collected()
        self._error = self._function = ""

    def feed(self, line: str) -> None:
        if raised := self._native.feed(line):
            self._chain.append(raised)
        if line.startswith(_CHAINED):
            self._end_link()
            return
        self._current.add(line)
        if line.startswith("E  "):
            self._read_error(line[1:].strip())
        elif frame := _PYTEST_FRAME.match(line):
            self._current.frames.append(Frame(frame["path"], int(frame["line"]), frame["function"] or self._function))
            self._function = ""
        elif not self._function and (definition := _PYTEST_DEF.match(line)):
            self._function = definition[1]

    def _read_error(self, text: str) -> None:
        if frame := _FRAME.match(text):  # where a syntax error is
            self._current.frames.append(Frame(frame["path"], int(frame["line"])))
        elif not self._error and text.startswith("assert "):
            self._error = f"AssertionError: {text}"
        elif not self._error and (_EXCEPTION.match(text) or text.startswith("fixture ")):
            self._error = text

    def _end_link(self) -> None:
        if self._error:
            self._chain.append(self._current.raised(self._error))
        self._start()

    def chain(self) -> list[Raised]:
        self._end_link()
        return list(self._chain)


def read_chain(lines: Iterable[str]) -> list[Raised]:
    """The exceptions in a piece of text that holds one failure."""
    reader = PytestTraceback()
    for line in lines:
        reader.feed(line)
    return reader.chain()
