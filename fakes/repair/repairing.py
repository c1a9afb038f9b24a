"""Trying each proposal on a copy of the files, and keeping those after which the check finds less."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...core.errors import InputError
from ...core.files import decode
from ...core.findings import Edit
from ...core.git.snapshot import Snapshot
from ...depgraph.python.parsing import Unparsable, parse
from ...suites.project import Change, Project
from ..drift.batch import examine_all
from ..drift.faults import Fault
from ..drift.interpreter.program import Program
from ..drift.silencing import Silencer
from ..finders import SnapshotFinder
from ..generate import outdated
from ..generate.generator import encoded_like
from ..generate.module import SHARED_HEAD, shared_base
from ..interface.reader import Interfaces
from ..sources import Sources
from . import members, names, parameters
from .context import Context
from .editing import NeedsAPerson, Proposal
from .renames import History

Key = tuple[str, str, str]
Files = dict[str, bytes]
_KINDS = (
    names.renamed_use,
    names.moved,
    names.moved_inside,
    names.renamed_field,
    parameters.new_parameters,
    parameters.lost_defaults,
    members.additions,
)
_FOLLOW_UPS = 4  # a repair may lead the test on to another fault, and so may that one's
_TESTS_TRIED = 5  # of those that share a fake
_OPEN_QUESTIONS = {
    "empty-method": "only you know what it should return",
    "tuple-length": "only you know what the other values should be",
    "stale-import": "it is not clear what has taken its place",
    "stale-patch": "it is not clear what has taken its place",
}


@dataclass
class Repairs:
    files: Files = field(default_factory=dict)  # the new contents
    touched: dict[Key, set[str]] = field(default_factory=dict)  # the files edited for each fault
    reasons: dict[Key, str] = field(default_factory=dict)  # why a fault is left for a person


class Repairer:
    """Each trial follows the tests again, so `trials` bounds the time."""

    def __init__(self, project: Project, head: Snapshot, change: Change | None, trials: int) -> None:
        self.project = project
        base = change and change.base
        self.base = Program(base, project.modules(base)) if base else None
        self.head = Program(head, project.modules(head), earlier=self.base)
        self.history = History(self.head, self.base, [file.path for file in change.files] if change else [])
        self.trials = trials
        self.done = Repairs()

    @cached_property
    def _interfaces(self) -> Interfaces:
        return Interfaces(Sources(SnapshotFinder(self.head.snapshot, self.head.modules)))

    def regenerate(self, path: str) -> None:
        try:
            draft = outdated.redraft(self.project, self.head.snapshot, path)
        except InputError:
            return
        if draft.state == "stale":
            files = {path: encoded_like(self.head.text(path), draft.new.text())}
            if not draft.base_is_current:
                base = draft.base_path.as_posix()
                if base in self.head.snapshot.files and SHARED_HEAD.encode() not in self.head.text(base):
                    return
                files[base] = shared_base().encode()
            self.done.files |= files
            self.done.touched[outdated.RULE, path, ""] = set(files)

    def repair(self, fault: Fault, tests: Sequence[str]) -> None:
        """Repair the fault wherever these tests have it, and what regenerating a fake has brought up in them."""
        tests, before = list(tests[:_TESTS_TRIED]), self.done.files
        known = {found.key for found in self._faults({}, tests)}
        tried: set[object] = set()
        while self.trials > 0:
            faults = self._faults(self.done.files, tests)
            wanted = (f for f in faults if f.key == fault.key or (f.certain and f.key not in known))
            if (found := next((f for f in wanted if (f.key, f.built, f.chain[-1]) not in tried), None)) is None:
                break
            tried.add((found.key, found.built, found.chain[-1]))
            self.done.files = self._without(found, faults, self.done.files, tests, _FOLLOW_UPS) or self.done.files
        if edited := {path for path, data in self.done.files.items() if before.get(path) != data}:
            self.done.touched.setdefault(fault.key, set()).update(edited)

    def _without(self, fault: Fault, faults: list[Fault], files: Files, tests: list[str], depth: int) -> Files | None:
        """The files with `fault` repaired and nothing made worse, or None."""
        context, counts = Context(self._program(files), self._interfaces, self.history, tests), _counted(faults)
        for proposal in self._proposals(context, fault):
            if self.trials <= 0:
                break
            if (trial := self._applied(context, proposal, files)) is None:
                continue
            self.trials -= 1
            now, filled = self._faults(trial, tests), False
            if _counted(now)[fault.key] >= counts[fault.key]:
                continue
            left: set[Key] = set()
            while found := next((f for f in now if f.key not in left and self._is_new(f, faults, tests)), None):
                if depth and len(left) < 2 and (better := self._without(found, now, trial, tests, depth - 1)):
                    trial, now, filled = better, self._faults(better, tests), True
                else:
                    left.add(found.key)
            is_one_value = len(left) == 1 and all(key[2].split("__")[0] in proposal.reads for key in left)
            if (not left or is_one_value) and (filled or not proposal.is_empty):
                return trial
            if needed := sorted({name for key in left for name in key[2].split(", ")} - {fault.member}):
                names = " and ".join(f"`{name}`" if name else "a result" for name in needed[:3])
                self.done.reasons.setdefault(fault.key, f"the code then needs {names} too")
        return None

    def _proposals(self, context: Context, fault: Fault) -> Iterator[Proposal]:
        for kind in _KINDS:
            try:
                yield from kind(context, fault)
            except NeedsAPerson as reason:
                self.done.reasons.setdefault(fault.key, str(reason))
            except (Unparsable, SyntaxError, UnicodeError):
                self.done.reasons.setdefault(fault.key, "this Python cannot parse the file, so it cannot be edited")
        self.done.reasons.setdefault(fault.key, _OPEN_QUESTIONS.get(fault.rule, "the real code gives no value to take"))

    def _applied(self, context: Context, proposal: Proposal, files: Files) -> Files | None:
        old = context.program.text(proposal.path)
        try:
            new = encoded_like(old, context.file(proposal.path).edited(proposal.replacements))
            parse(new, newer_grammar=False)
        except (Unparsable, UnicodeError):
            return None
        # A file with mixed line endings would be rewritten on every line.
        is_small = len(set(old.splitlines(True)) - set(new.splitlines(True))) == len(
            set(old.splitlines()) - set(new.splitlines())
        )
        return files | {proposal.path: new} if new != old and (is_small or not old.endswith(b"\n")) else None

    def _program(self, files: Files) -> Program:
        return self.head.edited(self.head.snapshot.with_contents(files)) if files else self.head

    def _faults(self, files: Files, tests: list[str]) -> list[Fault]:
        program = self._program(files)
        silencer, results = Silencer(program), examine_all(self.project, program, tests)
        return [fault for found in results.values() for fault in found.faults if not silencer.silences(fault)]

    def _is_new(self, fault: Fault, before: list[Fault], tests: list[str]) -> bool:
        """Whether the check would report it, and did not."""
        if any(old.key == fault.key and (old.certain or not fault.certain) for old in before):
            return False
        if fault.certain or fault.unlikely or self.base is None:
            return fault.certain
        results = examine_all(self.project, self.base, [test for test in tests if test in self.base.snapshot.files])
        return not any(old.key == fault.key for found in results.values() for old in found.faults)


def _counted(faults: list[Fault]) -> Counter[Key]:
    return Counter(fault.key for fault in faults)


def edits_between(snapshot: Snapshot, path: str, new: bytes) -> Iterator[Edit]:
    """Each edit takes in a line beside it, so that it can be placed, and shown as a suggestion."""
    old_lines = decode(snapshot.read_many([path]).get(path, b"")).replace("\r\n", "\n").split("\n")
    new_lines = decode(new).replace("\r\n", "\n").split("\n")
    old_lines, new_lines = (lines[:-1] if not lines[-1] else lines for lines in (old_lines, new_lines))
    for group in difflib.SequenceMatcher(None, old_lines, new_lines, autojunk=False).get_grouped_opcodes(1):
        (_, start, _, first, _), (_, _, end, _, last) = group[0], group[-1]
        yield Edit(path, start + 1, tuple(old_lines[start:end]), tuple(new_lines[first:last]))
