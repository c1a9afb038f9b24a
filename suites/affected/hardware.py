"""Changes to code that is for other hardware than a suite's.

The graph does not follow values, so a CUDA test reaches the ROCm branch of every function. Where a change lies only in
such code, each suite runs its quickest affected test and the others are deferred, as behind a boundary.
"""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ...core.config.settings import OtherHardware
from ...core.globs import matcher
from ...depgraph.changes.branches import Branches
from ...depgraph.changes.outline import outline_of
from ...depgraph.facts.records import MODULE
from ...depgraph.index.lookup import Index, Place
from ...depgraph.index.stored import NO_CONDITION
from ...depgraph.link.graph import BUILT, LIVE
from ...depgraph.paths import is_test_side
from ...depgraph.python.modules import stem_of
from ...depgraph.python.parsing import Unparsable
from ..project import Change, Project
from .causes import Cause

_PRETENDS = re.compile(rb"mock|monkeypatch|patch[.(]|setattr|\._\w+ *= *True", re.IGNORECASE)
_MAX_CALLERS = 40  # files that are parsed to see whether they check the hardware first


def bystanders(project: Project, change: Change, causes: Sequence[Cause]) -> dict[str, set[str]]:
    """By backend, the affected tests that cannot get to what changed, unless they pretend to be elsewhere."""
    found: dict[str, set[str]] = defaultdict(set)
    for rule in project.config.other_hardware if change.base and not change.hypothetical else ():
        if tests := _Examiner(project, change, rule).unconcerned(causes):
            honest = {test for test, text in change.head.read_many(tests).items() if not _PRETENDS.search(text)}
            for backend in rule.backends:
                found[backend] |= honest
    return found


class _Examiner:
    def __init__(self, project: Project, change: Change, rule: OtherHardware) -> None:
        assert change.base
        self.project = project
        self.base, self.head = change.base, change.head
        self.rule = rule
        self.is_foreign = matcher(rule.paths)
        self.dead_names: Callable[[str, str], set[str]] = cache(self._dead_names)
        self.callers_left = _MAX_CALLERS

    def unconcerned(self, causes: Sequence[Cause]) -> set[str]:
        affected, concerned = set[str](), set[str]()
        for cause in sorted(causes, key=lambda cause: -len(cause.tests)):
            affected |= cause.tests
            if not cause.tests <= concerned:  # usually the widest cause settles the others
                concerned |= self._concerned(cause)
        return affected - concerned

    def _concerned(self, cause: Cause) -> frozenset[str]:
        if not cause.nodes or cause.as_text or cause.widening:
            return cause.tests
        if cause.body_only and self._same_here(cause):
            return frozenset()
        if self.is_foreign(cause.path):
            index = self.project.index(self.base)
            return cause.tests.intersection(index.paths(self._entering(index, cause.nodes)))
        return cause.tests

    def _same_here(self, cause: Cause) -> bool:
        """Whether every edit to a function lies in branches that are never taken."""
        remainders = []
        for side in (self.base, self.head):
            outline = outline_of(side.read(cause.path))
            branches = Branches(outline.tree, self.rule.conditions)
            versions = outline.definitions.get(cause.symbol or "", ())
            try:
                remainders.append([(branch, branches.remainder(node)) for branch, node in versions])
            except RecursionError:
                return False
        return remainders[0] == remainders[1]

    def _entering(self, index: Index, starts: Iterable[int]) -> int:
        """The tests that get there other than by making an instance of a foreign class, or through a dead branch."""
        inside = set(filter(self.is_foreign, index.files))
        pending = [(node, node) for node in starts]  # each with the nearest node that is in a file
        seen, tests = {node for node, _ in pending}, 0
        for node, named in pending:
            path, label, _ = index.place(node)
            if path not in inside and (path or label):  # some other code, or any use of an attribute's name
                tests |= index.bits(node)
                continue
            named = node if path else named
            for source, condition in index.incoming(node):
                # A method is matched by name from anywhere; what lets a test in is whatever made the instance.
                instance = index.place(condition) if condition != NO_CONDITION else None
                way = condition if instance and instance.path in inside and instance.label.endswith(LIVE) else source
                caller = index.path_of(way)
                if way not in seen and (caller in inside or not self._is_closed(caller, index.place(named))):
                    seen.add(way)
                    pending.append((way, named))
        return tests

    def _is_closed(self, caller: str, target: Place) -> bool:
        if is_test_side(caller):
            return False
        if target.label.endswith(BUILT):
            return True
        is_module = target.label.startswith(MODULE)
        name = posixpath.basename(stem_of(target.path)) if is_module else target.label.removesuffix(LIVE)
        return ("import " if is_module else "") + name.rpartition(".")[2] in self.dead_names(caller, target.path)

    def _dead_names(self, path: str, foreign: str) -> set[str]:
        """What a file uses or imports only in branches that are never taken."""
        labels = self.project.index(self.base).labels(foreign)
        classes = {label.removesuffix(BUILT) for label in labels if label.endswith(BUILT)}
        self.callers_left -= 1
        if self.callers_left < 0 or not path.endswith(".py"):
            return set()
        try:
            tree = outline_of(self.base.read(path)).tree
            return _names(ast.walk(tree)) - _names(Branches(tree, self.rule.conditions, classes).reachable())
        except (Unparsable, RecursionError):
            return set()


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        match node:
            case ast.Name(name) | ast.Attribute(attr=name):
                names.add(name)
            case ast.ImportFrom(str(dotted)):
                names.update(f"import {part}" for part in dotted.split("."))
            case ast.alias(dotted, renamed):
                names.update(f"import {part}" for part in dotted.split("."))
                names.update([dotted] if renamed else ())
            case ast.Constant(str(text)) if " " not in text:
                names.update(form for part in re.split("[.:]", text) for form in (part, f"import {part}"))
    return names
