"""Keeps the references of one piece of code, with local names told from global ones."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from ..python.parsing import Unparsable, parse
from ..python.syntax import (
    Function,
    chain_of,
    last_name,
    parameters,
    text_of,
)
from .records import ANY_FIELD, ANY_MEMBER, OWN_CLASS, Use, Uses
from .strings import MAX_WORD, imports_in, meanings, pattern_of

_FORMAT_FIELD = re.compile(r"\{\w*\.([\w.]+)")
_IGNORED_FIELDS = {"ctx", "op", "ops", "type_comment", "kind"}
_child_fields: dict[type, tuple[str, ...]] = {}


class FileContext:
    """What the collectors of one file share."""

    def __init__(self, executes: bool, sets_attributes: bool) -> None:
        self.sets_attributes = sets_attributes
        self.executes = executes  # it runs source that it puts together, which may name anything in the file
        self.constants: dict[str, str] = {}  # top-level variables that hold a known pattern
        self.global_imports: list[tuple[str, str]] = []  # made inside functions
        self.spawns = False
        self.republishes = False


class _Scope:
    def __init__(self, bound: Iterable[str] = ()) -> None:
        self.bound = set(bound)
        self.shared: set[str] = set()  # declared global or nonlocal
        self.imports: dict[str, list[str]] = {}
        self.constants: dict[str, str] = {}
        self.refs: set[tuple[int, str]] = set()


class ScopedUses:
    """Nested functions and classes count as part of the code that holds them."""

    handlers: ClassVar[dict[type, Callable[[Any, Any], None]]] = {}  # by the type of node

    def __init__(self, context: FileContext) -> None:
        self.context = context
        self.scopes = [_Scope()]
        self.refs: set[tuple[int, str]] = set()  # those that need no scope: strings and imports
        self.names: set[str] = set()
        self.own: set[str] = set()
        self.words: set[str] = set()
        self.fields: set[str] = set()
        self.affixes: set[str] = set()  # patterns of names that are tested for; they count beside `dir`
        self.lists_members = False
        self.in_prose = False
        self.given: list[str] = []  # the parameters
        self.computed: dict[str, ast.expr] = {}  # variables that hold the result of such a lookup, and its object
        self.forwarded = ""  # the parameter of a `__getattr__`, whose callers name the attribute themselves
        self.receiver = ""
        self.function: Function | None = None  # the innermost one
        self.discarded: ast.AST | None = None  # the expression whose value is thrown away

    def finish(self) -> Uses:
        if self.lists_members:
            self.refs.update((Use.PATTERN, pattern) for pattern in self.affixes)
        refs = sorted((use, _encodable(text)) for use, text in self.refs | self.scopes[0].refs)
        return Uses(refs, sorted(self.names), sorted(self.own), sorted(map(_encodable, self.words)))

    def visit(self, node: Any) -> None:
        kind = type(node)
        handler = self.handlers.get(kind)
        if handler:
            handler(self, node)
        else:
            self.visit_children(node)

    def visit_children(self, node: ast.AST) -> None:
        fields = _child_fields.get(type(node))
        if fields is None:
            fields = _child_fields[type(node)] = tuple(name for name in node._fields if name not in _IGNORED_FIELDS)
        for field in fields:
            child = getattr(node, field)
            if type(child) is list:
                for item in child:
                    if isinstance(item, ast.AST):
                        self.visit(item)
            elif isinstance(child, ast.AST):
                self.visit(child)

    def visit_all(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            self.visit(node)

    def refer(self, use: int, chain: str) -> None:
        self.scopes[-1].refs.add((use, chain))

    def refer_to(self, use: int, node: ast.AST) -> None:
        """Like `visit`, but a chain, or each chain of a tuple or union, is used as `use`."""
        if chain := chain_of(node):
            self.refer(use, chain)
        elif isinstance(node, ast.Tuple | ast.List | ast.BinOp):
            for part in (node.left, node.right) if isinstance(node, ast.BinOp) else node.elts:
                self.refer_to(use, part)
        else:
            self.visit(node)

    def hint(self, node: ast.AST, use: int = Use.HINT) -> None:
        if chain := chain_of(node):
            self.refer(use, chain)
        elif (text := text_of(node)) is not None:
            for chain in re.findall(r"[A-Za-z_]\w*(?:\.\w+)*", text[:MAX_WORD]) if use != Use.MENTION else ():
                self.refer(use, chain)
        elif isinstance(node, ast.Call):
            self.visit(node)
        elif not (isinstance(node, ast.Subscript) and last_name(node.value) == "Literal"):
            for child in ast.iter_child_nodes(node):
                self.hint(child, use)

    def pattern(self, node: ast.AST) -> str:
        return pattern_of(node, self._constant)

    def prose(self, node: ast.AST) -> None:
        """A message for people: a command or a path in it is advice, and is not run."""
        was, self.in_prose = self.in_prose, True
        self.visit(node)
        self.in_prose = was

    def string(self, text: str) -> None:
        if self.in_prose and " " in text:
            return
        if text.isidentifier():
            self.words.add(text[:MAX_WORD])
            return
        if len(text) <= MAX_WORD and " " not in text and "\n" not in text:
            self.words.add(text)
        self.refs.update(meanings(text))
        if self.context.executes and ("(" in text or "=" in text or "." in text):
            names = re.findall(r"[A-Za-z_]\w*", text)
            self.names.update(names)
            self.scopes[0].refs.update((Use.VALUE, name) for name in names)
        if "import " in text and any(imports_in(text)):
            self.code_in_string(text)
        elif "{{" in text or "{%" in text:  # a template
            self.names.update(re.findall(r"\.([A-Za-z_]\w*)", text))
        elif "{" in text:
            self.names.update(name for path in _FORMAT_FIELD.findall(text) for name in path.split("."))

    def code_in_string(self, text: str) -> None:
        """Source for `exec`, `python -c` or a generated file."""
        try:
            body = parse(textwrap.dedent(text), newer_grammar=False).body
        except Unparsable:
            self.refs.update(imports_in(text))
            self.names.update(re.findall(r"\.([A-Za-z_]\w*)", text))
        else:
            self.in_scope((), body)

    def function_body(self, function: Function, receiver: str = "") -> None:
        names = [parameter.arg for parameter in parameters(function)]
        if function.name in ("__getattr__", "__getattribute__", "__setattr__", "__delattr__") and names:
            self.forwarded = names[min(1, len(names) - 1)]
        if function.name.startswith("test") or any("fixture" in ast.unparse(d)[:40] for d in function.decorator_list):
            self.words.update(names)
        self.receiver = receiver or self.receiver
        self.given = self.given or names
        outer, self.function = self.function, function
        self.in_scope(names, function.body, receiver)
        self.function = outer

    def in_scope(self, bound: Iterable[str], nodes: Iterable[ast.AST], receiver: str = "") -> None:
        scope = _Scope(bound)
        self.scopes.append(scope)
        self.visit_all(nodes)
        self.scopes.pop()
        outer, local = self.scopes[-1].refs, scope.bound - scope.shared
        for name in scope.shared & scope.imports.keys():
            self.context.global_imports += [(name, chain) for chain in scope.imports[name]]
        for use, chain in scope.refs:
            root, _, rest = chain.partition(".")
            for start in scope.imports.get(root, ()):
                self.refs.add((use, f"{start}{'.' if rest and start[-1] != ':' else ''}{rest}"))
            if root in local:
                self._local_use(use, rest, root == receiver)
            elif root not in scope.imports or root in scope.shared:
                outer.add((use, chain))

    def _local_use(self, use: int, rest: str, on_receiver: bool) -> None:
        attributes = rest.split(".") if rest else []
        if on_receiver and attributes:
            name = attributes.pop(0)
            self.own.add(OWN_CLASS if name == "__class__" and not attributes and use == Use.VALUE else name)
        elif on_receiver and use == Use.VALUE and self.receiver != "self":
            self.own.add(OWN_CLASS)
        elif on_receiver and use == Use.MEMBERS:
            self.own.add(ANY_MEMBER)
        elif on_receiver and use == Use.FIELDS:
            self.own.add(ANY_FIELD)
        self.names.update(attributes)

    def _constant(self, name: str) -> str | None:
        for scope in reversed(self.scopes):
            if name in scope.bound:
                return scope.constants.get(name)
        return self.context.constants.get(name)


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
