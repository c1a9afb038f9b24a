"""Blame a stretch of output on a test file."""

import re
from collections import deque
from collections.abc import Iterable

from .frameworks import FrameworkOutput
from .paths import PathResolver
from .records import FailureKind
from .tally import Tally
from .tracebacks import MAX_WIDTH, Raised, root_cause

TAIL_LINES = 20
_FILLER = re.compile(r"[.=\s-]*$|##\[|End \(\d")


class Output(FrameworkOutput):
    """Framework results, and the last lines for a failure that left no traceback."""

    def __init__(self, paths: PathResolver, lines: Iterable[str] = ()) -> None:
        super().__init__(paths)
        self.tail: deque[str] = deque(maxlen=3 * TAIL_LINES)
        for line in lines:
            self.tail.append(line)
            self.feed(line)

    def last_lines(self) -> list[str]:
        return [line[:MAX_WIDTH] for line in self.tail if not _FILLER.match(line)][-TAIL_LINES:]

    def cause(self, otherwise: str) -> Raised:
        return root_cause(list(self.raised)) or Raised(otherwise, text="\n".join(self.last_lines()))

    def blame(self, tally: Tally, path: str, detail: str, kind: FailureKind = "failed") -> None:
        """Record that `path` failed, for the reasons that this output gives, or else for `detail`."""
        cases = self.failed_cases()
        for log_format in self.formats:
            tally.saw(log_format)
        if kind != "failed" and not cases:
            crash = root_cause(list(self.raised)) if kind == "timeout" else None  # a dead server leaves a test waiting
            text = crash.text if crash else "\n".join(self.last_lines())
            tally.failed(path, Raised(detail, text=text), kind=kind)
        elif not cases:
            tally.failed(path, self.cause(detail))
        for case in cases:
            tally.failed(path, case.cause(), case.name)
