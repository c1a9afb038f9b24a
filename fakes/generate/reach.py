"""The members of a class that tests reach, found by following the tests as `fakes check` does."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Collection, Mapping

from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...depgraph.python.syntax import Function
from ...suites.project import Project
from ..drift.batch import examine_all
from ..drift.interpreter import syntax
from ..drift.interpreter.program import TEST_SIDE, Program
from ..drift.real_members import imported_files
from ..interface.model import Interface

Used = dict[str, bool]  # by member: whether the tests always give it themselves


class Reach:
    def __init__(self, project: Project, snapshot: Snapshot) -> None:
        self.project = project
        self.program = Program(snapshot, project.modules(snapshot))
        registration = project.config.registration
        self.must_be_a_test = matcher(registration.paths if registration else ())

    def _tests(self) -> list[str]:
        snapshot = self.program.snapshot
        self.program.read_everything()
        return [test for test in self.project.tests(snapshot) if test.endswith(".py") and snapshot.is_regular(test)]

    def importers(self, path: str) -> list[str]:
        """The tests that import a fake's module: themselves, through a helper, or through a `conftest.py`."""
        tests, program = set(self._tests()), self.program
        code = [
            file
            for file in program.snapshot.files
            if file.endswith(".py") and (file in tests or TEST_SIDE.search(file))
        ]
        found, pending = {path}, [path]
        while pending:
            stem = posixpath.basename(pending.pop().removesuffix(".py").removesuffix("/__init__")).encode()
            imports = re.compile(rb"(?m)^\s*(?:from|import)\s(?:.*|.*\([^)]*)\b%s\b" % re.escape(stem))
            users = [
                file
                for file in code
                if stem in program.text(file) and file not in found and imports.search(program.text(file))
            ]
            found.update(users)
            pending += [file for file in users if file not in tests]
        folders = tuple(file.removesuffix("conftest.py") for file in found if posixpath.basename(file) == "conftest.py")
        return sorted(test for test in tests if test != path and (test in found or test.startswith(folders)))

    def imitators(self, interface: Interface, inherited: Collection[str]) -> list[str]:
        """The tests that write a stand-in for the class by hand. One with only `inherited` methods may be a base's."""
        own = {name for name, member in interface.members.items() if member.is_method and name not in inherited}
        defines = re.compile(rb"def (?:%s)\(" % "|".join(name for name in own if name[0] != "_").encode())
        tests = (test for test in self._tests() if defines.search(self.program.text(test)))
        trees = {test: self.program.source(test).tree for test in tests}
        return [test for test, tree in trees.items() if any(_imitates(node, interface, own) for node in ast.walk(tree))]

    def used(self, interface: Interface, tests: Collection[str], fake: Mapping[str, bytes]) -> Used:
        """`fake` holds the files of the fake as they are about to be written."""
        snapshot = self.program.snapshot.with_contents(fake)
        is_new = not fake.keys() <= self.program.snapshot.files.keys()
        program = self.program.edited(snapshot, self.project.modules(snapshot) if is_new else None)
        used: Used = {}
        for found in examine_all(self.project, program, [test for test in tests if snapshot.is_regular(test)]).values():
            fakes = [names for label, names in found.uses.items() if label.startswith("=")]
            if f"={interface.name}" not in found.uses:
                fakes = [names for names in found.uses.values() if _mostly_members(names, interface)]
            for names in (*fakes, dict.fromkeys(found.may_use, True)):
                used |= {name: given and used.get(name, True) for name, given in names.items()}
        return used

    def folder_for(self, tests: list[str], name: str) -> str | None:
        """Beside the tests, or with the helpers that they import where every file beside them has to be a test."""
        beside = posixpath.commonpath([posixpath.dirname(test) for test in tests])
        if not self.must_be_a_test(posixpath.join(beside, name)) and not any(map(self.must_be_a_test, tests)):
            return beside
        helpers = (path for test in tests for path in imported_files(self.program, test))
        roots = {
            path[: match.end()].rstrip("/") for path in helpers if (match := re.search(r"(^|/)(tests?|testing)/", path))
        }
        return min((root for root in roots if not self.must_be_a_test(f"{root}/{name}")), default=None)


def _imitates(node: ast.AST, interface: Interface, own: set[str]) -> bool:
    if not isinstance(node, ast.ClassDef) or node.bases:
        return False
    methods = {inner.name for inner in node.body if isinstance(inner, Function) and inner.name[0] != "_"}
    fits = len(methods) > 1 and methods <= interface.members.keys() and not own.isdisjoint(methods)
    return fits and _mostly_members(syntax.members(node), interface)


def _mostly_members(names: Collection[str], interface: Interface) -> bool:
    public = [name for name in names if name[0] != "_"]
    return 3 * sum(name in interface.members for name in public) >= 2 * len(public) > 0
