"""Collects what one piece of code refers to, with local names told from global ones."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from .calls import visit_call, visit_namespace_item
from .facts import ANY_FIELD, ANY_MEMBER, OWN_CLASS, SUPER, Signal, Use, Uses
from .parsing import Unparsable, parse
from .strings import MAX_WORD, PATH_STEPS, is_name_pattern, meanings, pattern_of
from .syntax import (
    Function,
    annotations,
    chain_of,
    defaults,
    import_bindings,
    is_type_checking,
    last_name,
    parameters,
    text_of,
)

_HAS_IMPORT = re.compile(r"(?:^|;)[ \t]*(?:from +([\w.]+) +import +\(?\s*([\w, ]+)|import +([\w.]+))", re.MULTILINE)
_FORMAT_FIELD = re.compile(r"\{\w*\.([\w.]+)")
_IGNORED_FIELDS = {"ctx", "op", "ops", "type_comment", "kind"}
_child_fields: dict[type, tuple[str, ...]] = {}


class FileContext:
    """What the collectors of one file share."""

    def __init__(self, executes: bool) -> None:
        self.executes = executes  # it runs source that it puts together, which may name anything in the file
        self.constants: dict[str, str] = {}  # top-level variables that hold a known pattern
        self.global_imports: list[tuple[str, str]] = []  # made inside functions
        self.spawns = False


class _Scope:
    def __init__(self, bound: Iterable[str] = ()) -> None:
        self.bound = set(bound)
        self.shared: set[str] = set()  # declared global or nonlocal
        self.imports: dict[str, list[str]] = {}
        self.constants: dict[str, str] = {}
        self.refs: set[tuple[int, str]] = set()


class Collector:
    """Nested functions and classes count as part of the code that holds them."""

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
        self.discarded: ast.AST | None = None  # the expression whose value is thrown away

    def finish(self) -> Uses:
        if self.lists_members:
            self.refs.update((Use.PATTERN, pattern) for pattern in self.affixes)
        refs = sorted((use, _encodable(text)) for use, text in self.refs | self.scopes[0].refs)
        return Uses(refs, sorted(self.names), sorted(self.own), sorted(map(_encodable, self.words)))

    def visit(self, node: Any) -> None:
        kind = type(node)
        handler = _HANDLERS.get(kind)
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

    def _raise(self, node: ast.Raise) -> None:
        for part in filter(None, (node.exc, node.cause)):
            self.prose(part)

    def _assert(self, node: ast.Assert) -> None:
        self.visit(node.test)
        if node.msg:
            self.prose(node.msg)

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
        if "import " in text and _HAS_IMPORT.search(text):
            self.code_in_string(text)
        elif "{" in text:
            self.names.update(name for path in _FORMAT_FIELD.findall(text) for name in path.split("."))

    def code_in_string(self, text: str) -> None:
        """Source for `exec`, `python -c` or a generated file."""
        try:
            body = parse(textwrap.dedent(text), newer_grammar=False).body
        except Unparsable:
            for module, names, plain in _HAS_IMPORT.findall(text):
                self.refs.update((Use.DOTTED, f"{module}:{name}") for name in re.findall(r"\w+", names))
                self.refs.add((Use.LOAD, plain) if plain else (Use.IMPORT, f"{module}:"))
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
        self.in_scope(names, function.body, receiver)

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

    def _name(self, node: ast.Name) -> None:
        scope = self.scopes[-1]
        if type(node.ctx) is ast.Load:
            scope.refs.add((Use.VALUE, node.id))
        else:
            if node.id in scope.bound:
                scope.constants.pop(node.id, None)
            scope.bound.add(node.id)

    def _attribute(self, node: ast.Attribute) -> None:
        if node.attr == "__dict__":
            self.reflect(node.value, methods=last_name(node.value) != "self")
            self.lists_members = True
        if chain := chain_of(node):
            self.refer(Use.VALUE, chain)
            if type(node.ctx) is ast.Store and chain == f"{self.receiver}.{node.attr}":
                self.fields.add(node.attr)
            return
        inner = node.value
        if self.receiver and type(inner) is ast.Call and last_name(inner.func) == "super" and len(self.scopes) == 2:
            self.own.add(SUPER + node.attr)
        else:
            self.names.add(node.attr)
        if node.attr in ("parent", "parents"):
            self._composed(node)
        else:
            self.visit(inner)

    def reflect(self, target: ast.AST, methods: bool) -> None:
        """Members of `target` are read by computed names. `methods` says whether those may be for calling."""
        if isinstance(target, ast.Call) and last_name(target.func) == "type" and target.args:
            target = target.args[0]
        chain = chain_of(target).removesuffix(".__class__")
        if chain:
            self.refer(Use.MEMBERS if methods else Use.FIELDS, chain)
        if not chain or chain != self.receiver:
            self.names.add(Signal.REFLECT)

    def lookup(self, call: ast.AST | None) -> ast.expr | None:
        """The object, if this is a `getattr` whose name is wholly computed."""
        if type(call) is not ast.Call or last_name(call.func) != "getattr" or len(call.args) < 2:
            return None
        name = self.pattern(call.args[1])
        computed = "*" in name and not is_name_pattern(name) and chain_of(call.args[1]) != (self.forwarded or None)
        return call.args[0] if computed else None

    def dispatch(self, target: ast.expr) -> None:
        """The result of such a lookup is called."""
        self.reflect(target, methods=True)
        if chain_of(target) != self.receiver or not self.receiver:
            self.names.add(Signal.DISPATCH)

    def _return(self, node: ast.Return) -> None:
        if node.value:
            self.visit(node.value)
            # A name that the caller gives is among the caller's own strings.
            given = type(node.value) is ast.Call and any(chain_of(name) in self.given for name in node.value.args[1:2])
            if not given and (target := self.lookup(node.value) or self.computed.get(chain_of(node.value) or "?")):
                self.reflect(target, methods=True)

    def _constant_node(self, node: ast.Constant) -> None:
        if type(node.value) is str:
            self.string(node.value)

    def _expression_statement(self, node: ast.Expr) -> None:
        if type(node.value) is not ast.Constant:
            self.discarded = node.value
            self.visit(node.value)

    def _composed(self, node: ast.AST) -> None:
        """A string or a path put together from parts: the whole is what counts."""
        pattern = self.pattern(node)
        if pattern.strip("*/."):
            self.string(pattern)
        self.visit_parts(node)

    def visit_parts(self, node: ast.AST) -> None:
        """Visits the operands of a composed string, without reading its inner steps as strings of their own."""
        match node:
            case ast.BinOp(ast.BinOp(left, ast.Div(), ast.Constant()), ast.Div(), right):  # a folder's name
                self.visit_parts(ast.BinOp(left, ast.Div(), right))
            case ast.BinOp(left, ast.Add() | ast.Div(), right):
                self.visit_parts(left)
                self.visit_parts(right)
            case ast.JoinedStr(parts):
                self.visit_all(part for part in parts if type(part) is not ast.Constant)
            case ast.Attribute(inner, "parent" | "parents" as attribute):
                self.names.add(attribute)
                self.visit_parts(inner)
            case ast.Subscript(ast.Attribute(inner, "parents")):
                self.visit_parts(inner)
            case ast.Call(callee, arguments, []) if last_name(callee) in PATH_STEPS and "<" in self.pattern(node):
                self.names.add(last_name(callee))
                for part in (*arguments, callee.value if isinstance(callee, ast.Attribute) else callee):
                    self.visit_parts(part)
            case ast.BinOp():
                self.visit_children(node)
            case ast.Constant(str(text)) if not text.isidentifier() and "/" not in text and " " not in text:
                pass
            case _:
                self.visit(node)

    def _binary(self, node: ast.BinOp) -> None:
        operands, inner = [], node
        while type(inner) is ast.BinOp:  # a long sum leans left, and must not recurse
            operands.append(inner.right)
            inner = inner.left
        operands.append(inner)
        textual = any(type(part) is ast.JoinedStr or text_of(part) is not None for part in operands)
        if len(operands) < 50 and (textual or (type(node.op) is ast.Div and "<" in self.pattern(inner))):
            self._composed(node)
        else:
            self.visit_all(operands)

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        value, scope = node.value, self.scopes[-1]
        name = targets[0].id if type(targets[0]) is ast.Name else ""
        first = name and name not in scope.bound
        if value:
            self.visit(value)
        self.visit_all(targets)
        if target := self.lookup(value):
            self.computed[name] = target
            if not name:  # it is stored, and may be called from anywhere
                self.reflect(target, methods=True)
        elif first and value and (pattern := self.pattern(value)).strip("*/."):
            scope.constants[name] = pattern

    def _augmented(self, node: ast.AugAssign) -> None:
        if type(node.target) is ast.Name:
            self.refer(Use.VALUE, node.target.id)
        self.visit_children(node)

    def _sequence(self, node: ast.List | ast.Tuple) -> None:
        self.command_line(node.elts)
        self.visit_all(node.elts)

    def command_line(self, parts: list[ast.expr]) -> None:
        texts = [part.value if type(part) is ast.Constant else None for part in parts]
        if "-m" in texts[:-1]:
            self.refs.update((Use.LAUNCH, self.pattern(parts[at + 1])) for at, t in enumerate(texts[:-1]) if t == "-m")
        if texts and type(texts[0]) is str and any(type(text) is str and text.startswith("-") for text in texts[1:]):
            self.refs.add((Use.COMMAND, texts[0]))

    def _compare(self, node: ast.Compare) -> None:
        for operand in (node.left, *node.comparators):
            if chain := chain_of(operand):
                self.refer(Use.TYPE, chain)
            else:
                self.visit(operand)

    def _if(self, node: ast.If) -> None:
        self.visit_all(node.orelse if is_type_checking(node) else (node.test, *node.body, *node.orelse))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, chain, imported in import_bindings(node):
            self.refs.add((Use.IMPORT, imported))
            self.scopes[-1].imports.setdefault(name, []).append(chain)
            if name == "*" and len(self.scopes) > 1:  # only in source held in a string
                self.refs.add((Use.MEMBERS, chain[:-1]))

    def _function(self, node: Function) -> None:
        self.scopes[-1].bound.add(node.name)
        self.visit_all((*node.decorator_list, *defaults(node)))
        for annotation in annotations(node):
            self.hint(annotation, Use.VALUE if node.decorator_list else Use.HINT)
        forwarded = self.forwarded
        self.function_body(node)
        self.forwarded = forwarded

    def _lambda(self, node: ast.Lambda) -> None:
        self.visit_all(defaults(node))
        self.in_scope((parameter.arg for parameter in parameters(node)), [node.body])

    def _class(self, node: ast.ClassDef) -> None:
        scope = self.scopes[-1]
        scope.bound.add(node.name)
        self.visit_all((*node.decorator_list, *node.bases, *node.keywords))
        for base in node.bases if len(node.bases) > 1 else ():  # they call each other through `self`
            self.refer_to(Use.MEMBERS, base)
        bound = set(scope.bound)  # a class body's names hide nothing from its methods
        for statement in node.body:
            self.visit(statement)
            if isinstance(statement, ast.AnnAssign):
                self.hint(statement.annotation, Use.VALUE)
        scope.bound = bound

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        first, *others = node.generators
        self.visit(first.iter)
        results = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
        self.in_scope((), (first.target, *first.ifs, *others, *results))

    def _shared(self, node: ast.Global | ast.Nonlocal) -> None:
        self.scopes[-1].shared.update(node.names)

    def _handler(self, node: ast.ExceptHandler) -> None:
        if node.type:
            self.refer_to(Use.TYPE, node.type)
        self._capture(node)
        self.visit_all(node.body)

    def _capture(self, node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar) -> None:
        if node.name:
            self.scopes[-1].bound.add(node.name)
        if isinstance(node, ast.MatchAs) and node.pattern:
            self.visit(node.pattern)

    def _class_pattern(self, node: ast.MatchClass) -> None:
        self.refer_to(Use.TYPE, node.cls)
        self.names.update(node.kwd_attrs)
        self.visit_all((*node.patterns, *node.kwd_patterns))

    def _subscript(self, node: ast.Subscript) -> None:
        if not visit_namespace_item(self, node):
            self.visit(node.value)
            self.visit(node.slice)


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


_HANDLERS: dict[type, Callable[[Collector, Any], None]] = {
    ast.Name: Collector._name,
    ast.Attribute: Collector._attribute,
    ast.Constant: Collector._constant_node,
    ast.Expr: Collector._expression_statement,
    ast.Call: visit_call,
    ast.Subscript: Collector._subscript,
    ast.JoinedStr: Collector._composed,
    ast.BinOp: Collector._binary,
    ast.AugAssign: Collector._augmented,
    ast.Compare: Collector._compare,
    ast.If: Collector._if,
    ast.Raise: Collector._raise,
    ast.Assert: Collector._assert,
    ast.Return: Collector._return,
    ast.Lambda: Collector._lambda,
    ast.ClassDef: Collector._class,
    ast.ExceptHandler: Collector._handler,
    ast.MatchClass: Collector._class_pattern,
    **dict.fromkeys((ast.Assign, ast.AnnAssign), Collector._assign),
    **dict.fromkeys((ast.List, ast.Tuple), Collector._sequence),
    **dict.fromkeys((ast.Import, ast.ImportFrom), Collector._import),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), Collector._function),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), Collector._comprehension),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Collector._shared),
    **dict.fromkeys((ast.MatchAs, ast.MatchStar), Collector._capture),
}
