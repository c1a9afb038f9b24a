"""Cuts a Python file into functions, and a function into steps that are known by their syntax, not by their lines.

A step is a statement, the header or the end of a compound statement, or the way into a function or a branch. A set of
steps is an integer, with one bit for each position in `Steps.keys`.
"""

import ast
import hashlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

import msgspec

from ...depgraph.python.parsing import parse

TOP = "<module>"  # all that runs on import, as if it were one function
KEY_LENGTH = 10
ENTRY, SIMPLE, COMPOUND, SILENT = "escq"  # a silent statement, such as `global`, has no code that could be seen to run
IMPORT, STRING, CLASS = "/", '"', ":"  # they start a word that is a module's path, a string, or a class being defined
_BODIES = ("body", "orelse", "finalbody")
_SEE_ALL_LOCALS = frozenset({"locals", "vars", "eval", "exec"})
_LONGEST_STRING = 60

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Steps(msgspec.Struct, array_like=True):
    """One function in source order. What is nested in it is part of it; several definitions of a name follow on."""

    keys: list[str] = []
    kinds: list[str] = []
    parents: list[int] = []  # -1 for the function's head
    spans: list[tuple[int, int]] = []  # first and last line
    words: list[list[str]] = []  # the names, attributes, imports and short strings in each step
    decorators: list[str] = []
    keeps_state: bool = False  # it stores to something that is not its own

    @property
    def everything(self) -> int:
        return (1 << len(self.keys)) - 1

    @property
    def heads(self) -> list[str]:
        return [key for key, parent in zip(self.keys, self.parents, strict=True) if parent < 0]

    def ran(self, lines: Sequence[int], *, with_definitions: bool = False) -> int:
        """The steps that sorted `lines` prove to have run, and those that follow from them with no choice between.

        `with_definitions` says that the lines include `def` statements, which run without a call.
        """
        spans = self.spans
        if with_definitions:
            spans = [span if self.parents[at] >= 0 else (spans[at + 1][0], span[1]) for at, span in enumerate(spans)]
        ran = [_holds(lines, *span) for span in spans]
        later: set[int] = set()
        for at in reversed(range(len(ran))):
            parent = self.parents[at]
            if parent >= 0 and (ran[at] or (self.kinds[at] != ENTRY and parent in later)):
                ran[at] = ran[parent] = True
                later.add(parent)
        before: dict[int, int] = {}
        for at, parent in enumerate(self.parents):
            if self.kinds[at] != ENTRY:
                last = before.get(parent, parent)
                ran[at] |= ran[last] and (self.kinds[last] != COMPOUND or self.kinds[at] == SILENT)
                before[parent] = at
            elif parent >= 0 and not spans[at][0]:
                ran[at] = ran[parent]  # a branch with no line, such as an `else` that is not written
        return _bits(ran)

    def words_of(self, steps: int) -> set[str]:
        return {word for at in positions(steps) if at < len(self.words) for word in self.words[at]}


class Carried(NamedTuple):
    steps: int  # what counts as run in the new version
    fresh: int  # those of them that did not run in the old one
    felt: bool  # whether the run would have met a difference


def carry(old_keys: Sequence[str], ran: int, new: Steps) -> Carried:
    """Takes the steps that ran in one version of a function over to another."""
    if old_keys == new.keys or not ran:
        return Carried(ran & new.everything, 0, False)
    matches = SequenceMatcher(None, old_keys, new.keys, autojunk=False).get_matching_blocks()
    was = {match.b + step: match.a + step for match in matches for step in range(match.size)}
    lost = ran & ~sum(1 << old for old in was.values())
    known = [at in was and bool(ran >> was[at] & 1) for at in range(len(new.keys))]
    now, before, diverged = list(known), {}, bool(lost)
    for at, parent in enumerate(new.parents):
        if parent < 0:
            now[at] |= at not in was
        elif new.kinds[at] == ENTRY:
            now[at] |= now[parent] and not known[parent]
        else:
            last = before.get(parent, parent)
            # Past a difference, nothing says any longer where the run stops.
            stopped = new.kinds[last] == COMPOUND and at in was and not diverged
            now[at] |= now[last] and not stopped
            before[parent] = at
        diverged |= now[at] and not known[at]
    steps = _bits(now)
    fresh = steps & ~_bits(known)
    return Carried(steps, fresh, bool(fresh or lost))


def split_keys(joined: str) -> list[str]:
    return [joined[at : at + KEY_LENGTH] for at in range(0, len(joined), KEY_LENGTH)]


def positions(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def cut(source: bytes, wanted: Callable[[int, int], bool] = lambda first, last: True) -> dict[str, Steps]:
    """The top level, and the outermost functions and methods by qualified name. Raises Unparsable or RecursionError.

    A function whose lines are not `wanted` gets no steps, which saves most of the time.
    """
    top, definitions = Steps(), dict[str, list[Function]]()
    _Cutter(top).top_level(parse(source).body, "", "", definitions)
    functions = {name: Steps() for name in definitions}
    for name, nodes in definitions.items():
        if any(wanted(*_span(node)) for node in nodes):
            for node in nodes:
                _Cutter(functions[name]).function(node)
    return {TOP: top, **functions}


def near(lines: Sequence[int]) -> Callable[[int, int], bool]:
    return lambda first, last: _holds(lines, first, last)


def _holds(lines: Sequence[int], first: int, last: int) -> bool:
    at = bisect_left(lines, first)
    return at < len(lines) and lines[at] <= last


def _bits(flags: Iterable[bool]) -> int:
    return sum(1 << at for at, flag in enumerate(flags) if flag)


def _span(node: ast.stmt) -> tuple[int, int]:
    first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
    return first, node.end_lineno or first


def _branches(node: ast.stmt) -> list[list[ast.stmt]]:
    clauses = [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    first, *others = [getattr(node, field, None) for field in _BODIES]
    return [body for body in (first, *(clause.body for clause in clauses), *others) if body is not None]


class _Scope(NamedTuple):
    names: frozenset[str]
    declared: frozenset[str]  # global or nonlocal
    yields: bool

    @classmethod
    def of(cls, owner: Function | ast.ClassDef) -> "_Scope":
        arguments = [] if isinstance(owner, ast.ClassDef) else ast.iter_child_nodes(owner.args)
        names = {argument.arg for argument in arguments if isinstance(argument, ast.arg)}
        declared, yields, pending = set[str](), False, list[ast.AST](owner.body)
        while pending:
            match node := pending.pop():
                case ast.Name(name, context):
                    names.update(() if isinstance(context, ast.Load) else [name])
                    continue
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    names.add(name)
                    continue
                case ast.Lambda():
                    continue
                case ast.comprehension(_, source, conditions):
                    pending += [source, *conditions]
                    continue
                case ast.alias(name, alias):
                    names.add(alias or name.partition(".")[0])
                case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                    names.add(name)
                case ast.MatchMapping(rest=str(name)):
                    names.add(name)
                case ast.Global(listed) | ast.Nonlocal(listed):
                    declared.update(listed)
                case ast.Yield() | ast.YieldFrom():
                    yields = True
            pending += ast.iter_child_nodes(node)
        return cls(frozenset(names - declared), frozenset(declared), yields)


class _Cutter:
    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.scopes: list[_Scope] = []

    def top_level(self, body: list[ast.stmt], prefix: str, under: str, found: dict[str, list[Function]]) -> None:
        for node in body:
            if isinstance(node, Function):
                found.setdefault(prefix + node.name, []).append(node)
                if node.decorator_list:
                    self._add(SIMPLE, -1, _span(node), under + node.name, node.decorator_list)
            elif not _is_silent(node):
                key = self.steps.keys[self._add(SIMPLE, -1, _span(node), under, node)]
                inner = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
                for number, branch in enumerate(_branches(node)):
                    self.top_level(branch, inner, f"{key}{number}", found)

    def function(self, node: Function) -> None:
        scope = _Scope.of(node)
        ordinal = str(len(self.steps.heads))
        head = self._add(ENTRY, -1, _span(node), repr((scope.yields, ast.get_docstring(node, False))), node)
        self.steps.decorators += map(_callee, node.decorator_list)
        self.steps.keeps_state |= bool(scope.declared)
        self.scopes.append(scope)
        self._body(node.body, head, ordinal)

    def _body(self, body: list[ast.stmt], entry: int, under: str) -> None:
        for node, following in zip_longest(body, body[1:]):
            branches = _branches(node)
            scope = _Scope.of(node) if isinstance(node, Function | ast.ClassDef) else None
            kind = SILENT if _has_no_code(node) else COMPOUND if branches and not scope else SIMPLE
            at = self._add(kind, entry, _span(node), f"{under}{scope and scope.yields}", node)
            self.scopes += [scope] if scope else []
            for number, branch in enumerate(branches):
                span = (_span(branch[0])[0], _span(branch[-1])[1]) if not all(map(_has_no_code, branch)) else (0, 0)
                inner = self._add(ENTRY, at, span, f"{self.steps.keys[at]}{number}", None)
                self._body(branch, inner, self.steps.keys[inner])
            if scope:
                self.scopes.pop()
            if kind == COMPOUND:  # whether a run came out of it shows in the next statement, if there is one
                shown = following and not _has_no_code(following) and _span(following)
                self._add(SIMPLE if shown else SILENT, entry, shown or (0, 0), f"{self.steps.keys[at]} end", None)

    def _add(self, kind: str, parent: int, span: tuple[int, int], under: str, syntax: object) -> int:
        parts, words = [under], set[str]()
        self._spell(syntax, parts, words)
        if not self.scopes and parent < 0 and isinstance(syntax, ast.ClassDef):
            words.add(CLASS + syntax.name)
        if self.scopes and not words.isdisjoint(_SEE_ALL_LOCALS):
            parts += sorted(self.scopes[-1].names)
        text = "\0".join(parts).encode(errors="surrogatepass")
        steps = self.steps
        steps.keys.append(hashlib.blake2b(text, digest_size=KEY_LENGTH // 2).hexdigest())
        steps.kinds.append(kind)
        steps.parents.append(parent)
        steps.spans.append(span)
        steps.words.append(sorted(words))
        return len(steps.keys) - 1

    def _spell(self, node: Any, parts: list[str], words: set[str]) -> None:
        """Leaves out the statements within, and empty fields, of which each release of Python has more."""
        kind = type(node)
        if kind is ast.Name:
            # An assignment in a branch that never runs still makes the name local everywhere.
            depth = max((depth for depth, scope in enumerate(self.scopes) if node.id in scope.names), default=-1)
            parts.append(f"{node.id} {depth}")
            words.update([node.id] if depth < 0 else ())
        elif kind is ast.Constant:
            value = node.value
            parts.append(hex(value) if type(value) is int else ascii(value))
            if type(value) is str and 0 < len(value) <= _LONGEST_STRING and value.isascii():
                words.add(STRING + value)
        elif kind is list:
            for item in node:
                self._spell(item, parts, words)
        elif isinstance(node, ast.AST):
            self._note(node, words)
            parts.append(kind.__name__)
            for field, value in ast.iter_fields(node):
                is_list = type(value) is list
                if value is not None and field != "ctx" and not (is_list and (not value or field in _BODIES)):
                    parts.append(field)
                    self._spell(value, parts, words)
            parts.append(")")
        else:
            parts.append(repr(node))

    def _note(self, node: ast.AST, words: set[str]) -> None:
        if isinstance(node, ast.Attribute | ast.Subscript):
            words.update([node.attr] if isinstance(node, ast.Attribute) else ())
            self.steps.keeps_state |= isinstance(node.ctx, ast.Store) and not self._is_own(node)
        elif isinstance(node, ast.Import):
            words.update(IMPORT + alias.name.replace(".", "/") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = (node.module or "").replace(".", "/")
            words.update(IMPORT + f"{module}/{alias.name}".lstrip("/") for alias in node.names)
            words.update([IMPORT + module] if module else ())
            # In a function the name is a local from here on, and locals are no words.
            words.update(alias.name for alias in node.names if self.scopes or alias.asname)

    def _is_own(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        return isinstance(node, ast.Name) and node.id != "cls" and any(node.id in one.names for one in self.scopes)


def _is_silent(node: ast.stmt) -> bool:
    match node:
        case ast.Global() | ast.Nonlocal() | ast.Expr(ast.Constant()):
            return True
    return False


def _has_no_code(node: ast.stmt) -> bool:
    return _is_silent(node) or (isinstance(node, ast.AnnAssign) and not node.value)


def _callee(decorator: ast.expr) -> str:
    decorator = decorator.func if isinstance(decorator, ast.Call) else decorator
    return getattr(decorator, "attr", None) or getattr(decorator, "id", "")
