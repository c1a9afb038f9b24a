"""The source of one snapshot, parsed on demand, and a record of what one test file's analysis read of it."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from ....core.git.snapshot import Snapshot
from ....depgraph.python.modules import ModuleMap
from ....depgraph.python.parsing import Unparsable, parse
from ....depgraph.python.syntax import blocks_of, is_type_checking
from ...sources import Scope, scope_of
from ..faults import Examination

SINGLE_READS = 60
TOO_LARGE = b"("  # stands for a file past the size limit: it does not parse
TEST_SIDE = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$")
WRITES_GLOBALS = re.compile(
    rb"\bglobals\(\)|\bsys\.modules\[__name__\]|\bvars\(\)|^\s*exec\(|^locals\(\)", re.MULTILINE
)
GLOBAL = re.compile(rb"^[ \t]+global[ \t]+(\([^)]*\)|(?:.*\\\r?\n)*.*)", re.MULTILINE)


class Source:
    """One version of one file."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.error: str | None = None
        try:
            self.tree = parse(text)
        except Unparsable as error:
            self.tree, self.error = ast.Module([], []), str(error)

    @cached_property
    def scope(self) -> Scope:
        return scope_of(self.tree.body)

    @cached_property
    def is_dynamic(self) -> bool:
        """It may have globals that no statement names."""
        return bool(self.error or WRITES_GLOBALS.search(self.text))

    @cached_property
    def rebound(self) -> frozenset[str]:
        """Globals that its functions assign."""
        names = b" ".join(GLOBAL.findall(self.text)) if b"global" in self.text else b""
        return frozenset(re.findall(r"\w+", names.decode(errors="replace")))

    @cached_property
    def for_type_checkers(self) -> frozenset[ast.AST]:
        """The statements under `if TYPE_CHECKING:`."""
        guards = (node for node in self.tree.body if isinstance(node, ast.If) and is_type_checking(node))
        return frozenset(inner for guard in guards for node in guard.body for inner in ast.walk(node))

    @cached_property
    def altered(self) -> frozenset[str]:
        """Globals that module-level code may alter after binding them: `X.y = …`, `X += …`, `X.add(…)`, `f(X)`."""
        roots: list[ast.expr] = []
        for node in _top_level(self.tree.body):
            match node:
                case ast.Assign(targets=targets):
                    roots += [target for target in targets if isinstance(target, ast.Attribute | ast.Subscript)]
                case ast.AugAssign(target=target):
                    roots.append(target)
                case ast.Expr(value=ast.Call(func=func, args=args)):
                    roots += [func, *args] if isinstance(func, ast.Attribute) else args
        return frozenset(filter(None, map(root_name, roots)))

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern.encode(), self.text) is not None


def root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
            for block in blocks_of(node):
                yield from _top_level(block)
        else:
            yield node


class Program:
    def __init__(self, snapshot: Snapshot, modules: ModuleMap, earlier: Program | None = None) -> None:
        self.snapshot = snapshot
        self.modules = modules
        self.earlier = earlier  # the base of a change: a module that it had is ours, not another distribution's
        self._sources: dict[str, Source] = earlier._sources if earlier else {}
        self._texts: dict[str, bytes] = earlier._texts if earlier else {}
        self._resolved: dict[tuple[str, str], list[str]] = {}

    def edited(self, snapshot: Snapshot, modules: ModuleMap | None = None) -> Program:
        """The program after some edits, sharing what has been parsed. New files need new `modules`."""
        program = Program(snapshot, modules or self.modules, self.earlier)
        program._sources, program._texts = self._sources, self._texts
        return program

    def source(self, path: str) -> Source:
        blob = self.snapshot.files[path]
        if blob not in self._sources:
            self._sources[blob] = Source(self.text(path))
        return self._sources[blob]

    def text(self, path: str) -> bytes:
        """A file's bytes. Each read starts git, so past a few, all the other Python files are read at once."""
        blob = self.snapshot.files[path]
        if blob not in self._texts:
            if len(self._texts) < SINGLE_READS or not path.endswith(".py"):
                self._read([path])
            else:
                self.read_everything()
        return self._texts[blob]

    def read_everything(self) -> None:
        self._read(
            [path for path, blob in self.snapshot.files.items() if path.endswith(".py") and blob not in self._texts]
        )

    def _read(self, paths: list[str]) -> None:
        found = self.snapshot.read_many(paths)
        self._texts.update({self.snapshot.files[path]: found.get(path, TOO_LARGE) for path in paths})

    def agrees_with(self, earlier: Examination) -> bool:
        """Whether all that an earlier examination read is the same here, so that its result holds."""
        for path, seen in earlier.files.items():
            if (state := self.state(path)) != seen and not (seen == "" and state):
                return False
        return all(self.resolve(dotted, importer) == paths for dotted, importer, paths in earlier.modules)

    def resolve(self, dotted: str, importer: str) -> list[str]:
        """The files that a module name may stand for. One that the change removed is given with a leading `-`."""
        key = dotted, importer
        if key not in self._resolved:
            stems = [stem for stem in self.modules.stems(dotted, importer) if self._is_on_path(stem, dotted, importer)]
            found = [self.modules.file_of.get(stem, f"{stem}/") for stem in stems]
            if not found and self.earlier:
                found = [f"-{path}" for path in self.earlier.resolve(dotted, importer) if self.state(path) is None]
            self._resolved[key] = found
        return self._resolved[key]

    def _is_on_path(self, stem: str, dotted: str, importer: str) -> bool:
        """Selection takes any file of the right name for a candidate; an accusation needs more."""
        root = stem[: -len(dotted)]
        if root.rstrip("/") in self.modules.roots:
            return True
        is_beside = posixpath.dirname(importer) == root.rstrip("/") and self.modules.file_of.get(stem) == f"{stem}.py"
        if is_beside or (importer.startswith(root) and not self.modules.is_package(root.rstrip("/"))):
            return True
        return importer in self.snapshot.files and b"sys.path" in self.text(importer) and stem in self.modules.file_of

    @cached_property
    def _stems(self) -> frozenset[str]:
        """Every folder, with a slash, and every file's path up to the first dot of its name, with a `.*`."""
        stems = set()
        for path in self.snapshot.files:
            folder, _, name = path.rpartition("/")
            stems.add(posixpath.join(folder, name.partition(".")[0]) + ".*")
            while folder and f"{folder}/" not in stems:
                stems.add(f"{folder}/")
                folder = folder.rpartition("/")[0]
        return frozenset(stems)

    def state(self, path: str) -> str | None:
        """A file's blob; for `folder/` or `stem.*`, whether there is one. None means absent."""
        if path.endswith(("/", ".*")):
            return "" if path in self._stems else None
        return self.snapshot.files.get(path)


class Reader:
    """A program as one test file sees it. The analysis gives the same result while these answers stay the same."""

    def __init__(self, program: Program, test: str) -> None:
        self.program = program
        self.test = test
        self.files: dict[str, str | None] = {}
        self.modules: dict[tuple[str, str], list[str]] = {}

    def exists(self, path: str) -> bool:
        state = self.program.state(path)
        self.files.setdefault(path, state and "")  # an empty string: only that it exists mattered
        return state is not None

    def source(self, path: str) -> Source:
        self.files[path] = self.program.state(path)
        return self.program.source(path)

    def text(self, path: str) -> bytes:
        self.files[path] = self.program.state(path)
        return self.program.text(path)

    def defines(self, path: str, name: str) -> bool:
        """Whether a module plainly defines a name. Most imported names are never used, and this spares the parse."""
        text, word = self.text(path), name.encode()
        return any(form % word in text for form in (b"\ndef %s(", b"\nclass %s(", b"\nclass %s:", b"\n%s = "))

    def resolve(self, dotted: str, importer: str) -> list[str]:
        found = self.modules[dotted, importer] = self.program.resolve(dotted, importer)
        return found

    def is_test_side(self, path: str) -> bool:
        return path == self.test or TEST_SIDE.search(path) is not None
