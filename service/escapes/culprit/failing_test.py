"""The failing test, its error, and how near each changed definition is to it."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ....core.git.snapshot import Snapshot
from ....suites.project import Project
from ...logs.records import Frame
from .changed_definitions import Touch, as_text, symbol_at
from .ci_files import surroundings
from .error_names import Clues
from .reach import Reach
from .words import names_in, words_in

MAX_RAISERS = 3  # a message that is raised in more places than this points at none of them
_ESCAPE = re.compile(r"\\[a-zA-Z]")  # `\bname` in a pattern is `name`
_INSTALLED = re.compile(r"-packages/(\w+)")
_MODEL = re.compile(r"""["'][\w.-]+/([\w.-]*\d[\w.-]*)["']""")  # such as "org/Name-7B"
_FLAG = re.compile(r"--([a-z][\w-]+)")


class Placed(NamedTuple):
    frame: Frame
    symbol: str
    line: str


class Subject:
    def __init__(self, project: Project, bad: Snapshot, test: str, error: str, frames: Sequence[Frame]) -> None:
        self._project, self._bad, self._frames = project, bad, frames
        self.test = test
        self.clues = Clues.of(error)
        self.reach = Reach(project, bad, test)
        self.surroundings: dict[str, float] = {}
        self._source = as_text(bad.read(test))
        self._names = set(names_in(_ESCAPE.sub(" ", self._source))) | {
            flag.replace("-", "_") for flag in _FLAG.findall(self._source)
        }

    def survey(self, paths: Iterable[str]) -> None:
        """Note which of the changed `paths` are CI scripts, workflows or pins that the test depends on."""
        self.surroundings = surroundings(self._project, self._bad, self.test, paths)

    @cached_property
    def _paths(self) -> set[str]:
        """The partial paths written in the test. A test that scans source code has these."""
        return set(re.findall(r"""(?<![\w-])([\w-]+/[\w-]+\.\w+)["']""", self._source))

    @cached_property
    def packages(self) -> set[str]:
        """The installed packages in the traceback."""
        return {name.lower() for frame in self._frames for name in _INSTALLED.findall(frame.path)}

    @cached_property
    def distinctive(self) -> set[str]:
        """The names in the test that consist of several words, and so are unlikely to match by chance."""
        return {name for name in self._names if len(words_in(name)) > 1 and len(name) > 6}

    @cached_property
    def quoted(self) -> set[str]:
        """The distinctive names that make up a whole string literal in the test."""
        return self.distinctive.intersection(re.findall(r"""["'](\w+)["']""", self._source))

    @cached_property
    def topics(self) -> dict[str, float]:
        """What the test is about: the words of its name, then of its models, its folder and its classes."""
        folder, name = posixpath.split(self.test.removesuffix(".py"))
        classes = " ".join(re.findall(r"^class (\w+)", self._source, re.MULTILINE))
        topics = dict.fromkeys(words_in(f"{folder} {classes}"), 0.5)
        topics |= dict.fromkeys(words_in(" ".join(_MODEL.findall(self._source))), 0.7)
        topics |= dict.fromkeys(words_in(name), 1.0)
        return {word: weight for word, weight in topics.items() if word not in ("test", "unit", "mock", "fake")}

    @cached_property
    def frames(self) -> list[Placed]:
        """The traceback's frames in the repository, with the symbol and the text of their line at the bad commit."""
        sources = self._bad.read_many({frame.path for frame in self._frames if frame.path.endswith(".py")})
        return [_place(frame, as_text(sources[frame.path])) for frame in self._frames if frame.path in sources]

    @cached_property
    def raisers(self) -> set[str]:
        """The functions whose source holds the error's message."""
        literal = self.clues.literal
        paths = [path for path in self.files_with(literal) if path != self.test] if literal else []
        sources = map(as_text, self._bad.read_many(paths).values()) if len(paths) <= MAX_RAISERS else ()
        return {symbol_at(source, source.find(literal)).rpartition(".")[2] for source in sources if literal in source}

    def files_with(self, text: str) -> list[str]:
        """The Python files that the test uses and that hold `text`."""
        listing = self._project.repo.attempt("grep", "-lzFI", "-e", text, self._bad.key, "--", "*.py").stdout
        paths = (found.partition(":")[2] for found in listing.decode(errors="replace").split("\0") if found)
        return [path for path in paths if self.reach.uses(path)]

    def nearness(self, touch: Touch) -> float:
        """From 0, where the test cannot be affected, to 1 for the test itself."""
        if touch.path == self.test:
            return 1
        if touch.old_path != touch.path and touch.old_path.endswith(".py") and self._mentions_module(touch.old_path):
            return 0.5
        gone = not self.reach.knows(touch.path, touch.symbol)
        if gone and touch.path not in self._bad.files:
            return 0.5 if self._mentions_module(touch.path) else 0.02 * (touch.name in self.clues.missing)
        if gone and touch.is_definition:
            named = self._names_it(touch) or touch.name in self.clues.missing
            return (0.7 if named else 0.3 * self.reach.nearness(touch.path, "")) * self.reach.uses(touch.path)
        nearness = self.reach.nearness(touch.path, touch.symbol)
        in_traceback = any(placed.frame.path == touch.path and placed.symbol == touch.symbol for placed in self.frames)
        listed = bool(nearness) and "/" in touch.path and "/".join(touch.path.split("/")[-2:]) in self._paths
        return max(nearness, 0.5 * in_traceback, 0.4 * listed, self.surroundings.get(touch.path, 0))

    def how_reached(self, touch: Touch) -> str:
        if touch.is_definition and not self.reach.knows(touch.path, touch.symbol):
            return "names" if self._names_it(touch) else "may have used"
        return self.reach.describe(touch.path, touch.symbol)

    def _names_it(self, touch: Touch) -> bool:
        return self._names.issuperset(touch.symbol.split(".")) and (touch.stem in self._names or "." in touch.symbol)

    def _mentions_module(self, path: str) -> bool:
        return (
            path.endswith(".py")
            and posixpath.basename(path.removesuffix(".py").removesuffix("/__init__")) in self._names
        )


def _place(frame: Frame, source: str) -> Placed:
    """The log may be of a slightly different tree, so a line counts only if it lies in the function named."""
    lines = source.split("\n")
    symbol = symbol_at(source, sum(len(line) + 1 for line in lines[: frame.line - 1]))
    header = re.search(rf"^[ \t]*(?:async )?def {re.escape(frame.function)}\(", source, re.MULTILINE)
    if header and frame.function != symbol.rpartition(".")[2] and symbol_at(source, header.start()) != symbol:
        return Placed(frame, symbol_at(source, header.start()), "")
    return Placed(frame, symbol, lines[frame.line - 1].strip() if 0 < frame.line <= len(lines) else "")
