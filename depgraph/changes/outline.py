"""A module taken apart for comparison: its definitions by name, and the steps that importing it takes."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from ..facts.records import MAIN
from ..python.parsing import Unparsable, parse
from ..python.syntax import (
    Function,
    annotations,
    assigned_names,
    blocks_of,
    defaults,
    heads_of,
    import_bindings,
    is_main_guard,
    is_type_checking,
    postpones_annotations,
    text_of,
)

DOCSTRING = "__doc__"
_ALWAYS_BOUND = frozenset(dir(builtins)) | {"__file__", "__path__", "__class__", "__module__", "__qualname__"}
Versions = list[tuple[str, ast.stmt]]  # each with the branch that it stands in


class Step(NamedTuple):
    kind: Literal["import", "define", "run"]
    branch: str  # the conditions around it: moving a step under an `if` changes it
    name: str  # what it binds, with its classes; for a statement that runs, only those
    text: str = ""  # the chain that is imported, or the statement's syntax


class Outline:
    def __init__(self, source: bytes) -> None:
        self.tree, self.demands = _parse(source)
        self.lines = source.splitlines()
        self.postponed = postpones_annotations(self.tree)
        self.definitions: dict[str, Versions] = defaultdict(list)
        self.script: list[Step] = []
        self.statements: dict[Step, ast.stmt] = {}  # those that run
        self.typing_imports: set[tuple[str, str]] = set()
        self.evaluated: list[ast.AST] = []
        self.unbound: set[str] = set()  # names read on import before anything binds them
        self._bound: set[str] = set()
        self._block(self.tree.body, "", "")

    def text(self, node: ast.stmt) -> list[bytes]:
        first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
        return self.lines[first - 1 : node.end_lineno]

    @cached_property
    def imports(self) -> dict[str, set[tuple[str, str]]]:
        """For each name, the branch and the chain of each import that binds it."""
        found = defaultdict(set)
        for step in self.script:
            if step.kind == "import":
                found[step.name].add((step.branch, step.text))
        return dict(found)

    def signature(self, function: Function) -> list[ast.expr]:
        """What defining a function evaluates, beside its decorators."""
        return defaults(function) + ([] if self.postponed else annotations(function))

    @cached_property
    def evaluated_dumps(self) -> set[str]:
        """Expressions that importing this version is known to survive."""
        parts = (part for node in self.evaluated for part in evaluated_parts(node))
        return {ast.dump(part) for part in parts if isinstance(part, ast.Attribute | ast.Subscript | ast.BinOp)}

    def uses(self, node: ast.stmt, names: set[str]) -> bool:
        """Whether a definition or a statement reads one of these global names, in an annotation's string too."""
        text = b"\n".join(self.text(node)) if hasattr(node, "lineno") else None
        if text is not None and not any(name.encode() in text for name in names):
            return False
        parts = [*node.bases, *node.keywords, *node.decorator_list] if isinstance(node, ast.ClassDef) else [node]
        for part in (inner for each in parts for inner in ast.walk(each)):
            hint = getattr(part, "annotation", None) or getattr(part, "returns", None)
            quoted = (text_of(each) or "" for each in ast.walk(hint)) if hint else ()
            if (type(part) is ast.Name and part.id in names) or names & {*re.findall(r"\w+", " ".join(quoted))}:
                return True
        return False

    @cached_property
    def exported(self) -> set[str]:
        """The strings in the statements that make `__all__`."""
        making = (node for node in self.tree.body if not isinstance(node, Function | ast.ClassDef))
        walked = [list(ast.walk(node)) for node in making if any(b"__all__" in line for line in self.text(node))]
        return {text for nodes in walked for text in map(text_of, nodes) if text}

    def _block(self, statements: list[ast.stmt], prefix: str, branch: str) -> None:
        for position, statement in enumerate(statements):
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
                if position == 0 and text_of(statement.value) is not None:
                    self.definitions[prefix + DOCSTRING].append((branch, statement))
            elif isinstance(statement, Function):
                self._evaluate([*statement.decorator_list, *self.signature(statement)], prefix)
                self._define(prefix + statement.name, branch, statement)
            elif isinstance(statement, ast.ClassDef):
                self._evaluate([*statement.decorator_list, *statement.bases, *statement.keywords], prefix)
                self._block(statement.body, f"{prefix}{statement.name}.", branch)
                self._define(prefix + statement.name, branch, statement)
            elif names := assigned_names(statement):
                assert isinstance(statement, ast.Assign | ast.AnnAssign)
                annotation = None if self.postponed else getattr(statement, "annotation", None)
                self._evaluate([*filter(None, (statement.value, annotation))], prefix)
                for name in names:
                    self._define(prefix + name, branch, statement)
            elif not isinstance(statement, ast.Pass):
                self._other(statement, prefix, branch)

    def _other(self, statement: ast.stmt, prefix: str, branch: str) -> None:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for name, _, imported in import_bindings(statement):
                self.script.append(Step("import", branch, prefix + name, imported))
                self._bound.add(prefix + name)
        elif isinstance(statement, ast.If) and is_type_checking(statement):
            self._evaluate([statement.test], prefix)
            imports = [n for s in statement.body for n in ast.walk(s) if isinstance(n, ast.Import | ast.ImportFrom)]
            self.typing_imports.update(binding[:2] for node in imports for binding in import_bindings(node))
            self._block(statement.orelse, prefix, branch)
        elif isinstance(statement, ast.If) and is_main_guard(statement) and not prefix and not statement.orelse:
            self._define(MAIN, branch, statement)
        elif isinstance(statement, ast.If | ast.Try):
            heads = heads_of(statement)
            self._evaluate(heads, prefix)
            condition = f"{branch}{type(statement).__name__}{[ast.dump(head) for head in heads]}"
            for head in (head for head in heads if isinstance(head, ast.expr)):
                self._run(ast.copy_location(ast.Expr(head), head), prefix, branch)
            blocks = blocks_of(statement)
            handled = [block is getattr(statement, "finalbody", None) for block in blocks]
            for number, block in enumerate(blocks):
                self._block(block, prefix, f"{condition}{number}{any(handled)}")
        else:  # a loop or a `with` is one step, whatever it defines
            self._evaluate([statement], prefix)
            self._bound.update(prefix + name for name in bound_by(statement))
            self._run(statement, prefix, branch)

    def _run(self, statement: ast.stmt, prefix: str, branch: str) -> None:
        step = Step("run", branch, prefix, ast.dump(statement))
        self.script.append(step)
        self.statements[step] = statement

    def _define(self, name: str, branch: str, statement: ast.stmt) -> None:
        self.definitions[name].append((branch, statement))
        self.script.append(Step("define", branch, name))
        self._bound.add(name)

    def _evaluate(self, nodes: list[ast.AST], prefix: str) -> None:
        self.evaluated += nodes
        for node in nodes:
            names = [part for part in evaluated_parts(node) if type(part) is ast.Name]
            self._bound.update(prefix + name.id for name in names if type(name.ctx) is ast.Store)
            unknown = {name.id for name in names} - _ALWAYS_BOUND - self._bound
            self.unbound.update(name for name in unknown if prefix + name not in self._bound)


def bound_by(statement: ast.stmt) -> set[str]:
    """The names that a statement binds or deletes, and those of the members of the classes in it."""
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, Function | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names.update(name for name, _, _ in import_bindings(node))
    return names


def _parse(source: bytes) -> tuple[ast.Module, int]:
    """With what it demands of whoever imports it: 0 nothing, 1 that warnings are no errors, 2 a newer Python."""
    with suppress(Unparsable):
        return parse(source, newer_grammar=False, on_warning="error"), 0
    with suppress(Unparsable):
        return parse(source, newer_grammar=False), 1
    return parse(source), 2


@lru_cache(maxsize=16)
def outline_of(source: bytes) -> Outline:
    """For readers that ask about the same changed files; they must leave it as it is."""
    return Outline(source)


def evaluated_parts(node: ast.AST) -> Iterator[ast.AST]:
    pending = [node]
    while pending:
        part = pending.pop()
        yield part
        if type(part) is not ast.Name:
            pending += defaults(part) if isinstance(part, ast.Lambda | Function) else ast.iter_child_nodes(part)
