"""The facts of a Python file: its symbols, with what importing it runs kept apart from what calling them runs."""

import ast
import builtins
import re
from collections.abc import Iterator
from contextlib import contextmanager

from ..python.parsing import Unparsable, parse
from ..python.syntax import (
    HOLDERS,
    Function,
    annotations,
    assigned_names,
    blocks_of,
    callee_of,
    chain_of,
    copied_table,
    defaults,
    heads_of,
    import_bindings,
    is_main_guard,
    is_type_checking,
    last_name,
    parameters,
    postpones_annotations,
    split_value,
    text_of,
)
from .calls import is_lazy_namespace
from .decorators import wrapping_of
from .records import DOCTESTS, MAIN, MODULE, THIS_MODULE, FileFacts, Kind, Symbol, Use, Uses
from .scopes import FileContext
from .uses import Collector

_EXECUTES = re.compile(rb"""[ (=](?:exec|eval)\(|\(f?["']from [\w.]+ import """)
_BUILT_IN = frozenset(name for name in dir(builtins) if name[0] != "_")
_DEFERS = re.compile("lazy|defer", re.IGNORECASE)


def python_facts(source: bytes) -> FileFacts:
    try:
        return _Extractor(parse(source), source).facts
    except Unparsable as error:
        return unreadable(error.reason, error.line)
    except RecursionError:
        return unreadable("it is nested too deeply")


def unreadable(reason: str, line: int = 1) -> FileFacts:
    return FileFacts([Symbol(MODULE, Kind.CODE, 1, Uses())], error=(line, reason))


class _Extractor:
    def __init__(self, tree: ast.Module, source: bytes) -> None:
        self.context = FileContext(_EXECUTES.search(source) is not None, b"setattr" in source)
        self.facts = FileFacts([], lazy={} if _computes_attributes(tree.body) else None)
        self.postponed = postpones_annotations(tree)
        self.positions: dict[str, int] = {}
        self.collectors: list[Collector] = []
        self.hint_use = Use.VALUE if b"get_type_hints" in source else Use.HINT
        self.top = self._symbol(MODULE, Kind.CODE, 1, 0)[1]
        self.bodies: list[tuple[Collector, Function, str]] = []
        self.at_run_time: set[str] = set()
        self.containers: set[str] = set()
        self._block(tree.body, 0)
        for code, function, receiver in self.bodies:  # last, so that they see every top-level constant
            code.function_body(function, receiver)
        if b">>> " in source:
            self._doctests(tree)
        self._finish()

    def _finish(self) -> None:
        facts = self.facts
        for name, chain in self.context.global_imports:
            self._bind(name, chain)
        for symbol, code in zip(facts.symbols, self.collectors, strict=True):
            if symbol.owner:
                facts.symbols[symbol.owner].fields += sorted(code.fields)
            for name, chains in code.scopes[0].imports.items():
                for chain in chains:
                    self._bind(name, chain)
        built_in = frozenset() if facts.stars else _BUILT_IN.difference(self.positions, facts.imported)
        for symbol, code in zip(facts.symbols, self.collectors, strict=True):
            symbol.uses = uses = code.finish()
            if symbol.kind == Kind.FUNCTION:  # these lead nowhere, and are a fifth of what linking would go through
                uses.refs = [ref for ref in uses.refs if ref[1] not in built_in or ref[0] >= Use.DOTTED]
        facts.typing_only = sorted(facts.imported.keys() - self.at_run_time)
        facts.spawns, facts.republishes = self.context.spawns, self.context.republishes

    def _symbol(self, name: str, kind: int, line: int, owner: int) -> tuple[Symbol, Collector]:
        """Definitions that share a name are one symbol, since any of them may be the one in force."""
        symbols = self.facts.symbols
        qualified = f"{symbols[owner].name}.{name}" if owner else name
        if qualified not in self.positions:
            self.positions[qualified] = len(symbols)
            symbols.append(Symbol(qualified, kind, line, Uses(), owner))
            self.collectors.append(Collector(self.context))
        position = self.positions[qualified]
        if kind != Kind.VARIABLE and symbols[position].kind != Kind.CLASS:
            symbols[position].kind = kind
        return symbols[position], self.collectors[position]

    def _bind(self, name: str, chain: str, at_run_time: bool = True) -> None:
        if name == "*":
            self.facts.stars.append(chain[:-1])
            return
        chains = self.facts.imported.setdefault(name, [])
        if chain not in chains:
            chains.append(chain)
        if at_run_time:
            self.at_run_time.add(name)

    def _block(self, statements: list[ast.stmt], owner: int) -> None:
        for statement in statements:
            if isinstance(statement, Function):
                self._function(statement, owner)
            elif isinstance(statement, ast.ClassDef):
                self._class(statement, owner)
            elif names := assigned_names(statement):
                assert isinstance(statement, ast.Assign | ast.AnnAssign)
                for name in names:
                    self._variable(name, statement, owner)
            elif isinstance(statement, ast.If) and is_type_checking(statement):
                self._typing_only(statement.body)
                self._block(statement.orelse, owner)
            elif isinstance(statement, ast.If) and is_main_guard(statement) and not owner:
                self._symbol(MAIN, Kind.CODE, statement.lineno, 0)[1].visit_all(statement.body)
                self._block(statement.orelse, owner)
            elif blocks := blocks_of(statement):
                for head in heads_of(statement):
                    self._run_on_import(head, owner)
                for block in blocks:
                    self._block(block, owner)
            elif not owner and self._fills_table(statement):
                pass
            elif _replaces_module(statement):
                self._run_on_import(statement, owner)
                self.top.refs.discard((Use.VALUE, THIS_MODULE))
            elif self.facts.lazy is None or not self._lazy_table(statement):
                self._run_on_import(statement, owner)
                if owner and isinstance(statement, ast.Import | ast.ImportFrom):
                    for name, chain, _ in import_bindings(statement):
                        self._symbol(name, Kind.VARIABLE, statement.lineno, owner)[1].refs.add((Use.VALUE, chain))

    def _typing_only(self, statements: list[ast.stmt]) -> None:
        for node in (node for statement in statements for node in ast.walk(statement)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name, chain, _ in import_bindings(node):
                    self._bind(name, chain, at_run_time=False)

    @contextmanager
    def _seen_from(self, owner: int, code: Collector) -> Iterator[None]:
        """In a class body, a bare name may be one of the members defined so far."""
        scope = code.scopes[0]
        earlier, scope.refs = scope.refs, set()
        yield
        prefix = self.facts.symbols[owner].name
        members = [(use, f"{prefix}.{chain}") for use, chain in scope.refs] if owner else []
        earlier.update(scope.refs, (ref for ref in members if self._is_member(ref[1], prefix)))
        scope.refs = earlier

    def _is_member(self, chain: str, prefix: str) -> bool:
        return f"{prefix}.{chain[len(prefix) + 1 :].partition('.')[0]}" in self.positions

    def _run_on_import(self, node: ast.AST, owner: int) -> None:
        bound = self.top.scopes[0].bound
        bound.clear()
        with self._seen_from(owner, self.top):
            self.top.visit(node)
        for name in sorted(bound):  # by a loop, an unpacking or `+=`
            self._symbol(name, Kind.VARIABLE, getattr(node, "lineno", 1), owner)
            self.context.constants.pop(name, None)
        bound.clear()

    def _keep(self, value: ast.expr, code: Collector, owner: int) -> None:
        """A value that a symbol holds: what it names waits for the symbol's use, unless evaluating it runs code."""
        with self._seen_from(owner, code):
            code.visit(value)
        for runs, part in split_value(value):
            if runs and isinstance(part, ast.Call) and _DEFERS.search(last_name(part.func)):
                self._run_on_import(part.func, owner)
                self.top.visit_all(
                    arg for arg in part.args if text_of(arg) is None and not is_lazy_namespace(part, arg)
                )
            elif runs and (copied := copied_table(part)):
                self.top.refer(Use.TOUCH, copied)
            elif runs:
                self._run_on_import(part, owner)
            elif chain := chain_of(part):
                self.top.refer(Use.VALUE if last_name(part) in HOLDERS else Use.MENTION, chain)

    def _annotate(self, annotation: ast.expr, code: Collector) -> None:
        code.hint(annotation, self.hint_use)
        if not self.postponed:
            self.top.hint(annotation, Use.MENTION)

    def _decorate(self, node: Function | ast.ClassDef, symbol: Symbol) -> None:
        for decorator in node.decorator_list:
            callee = callee_of(decorator)
            if symbol.owner and last_name(callee) in ("setter", "getter", "deleter"):
                continue
            if last_name(callee).endswith("fixture") and not symbol.owner:
                given = {keyword.arg: keyword.value for keyword in getattr(decorator, "keywords", ())}
                symbol.fixture = text_of(given.pop("name", None)) or node.name
                symbol.fixture = "*" if "autouse" in given else symbol.fixture
                for part in (callee, *getattr(decorator, "args", ()), *given.values()):
                    self._run_on_import(part, 0)
            else:
                self._run_on_import(decorator, symbol.owner)
                symbol.decorators.append(chain_of(callee) or "?")

    def _function(self, node: Function, owner: int) -> None:
        symbol, code = self._symbol(node.name, Kind.FUNCTION, node.lineno, owner)
        self._decorate(node, symbol)
        for default in defaults(node):
            self._keep(default, code, owner)
        for annotation in annotations(node):
            self._annotate(annotation, code)
        names = parameters(node)
        is_method = bool(owner and names) and not any(last_name(d) == "staticmethod" for d in node.decorator_list)
        symbol.wrapping = wrapping_of(node, is_method)
        self.bodies.append((code, node, names[0].arg if is_method else ""))

    def _class(self, node: ast.ClassDef, owner: int) -> None:
        symbol, _ = self._symbol(node.name, Kind.CLASS, node.lineno, owner)
        self._decorate(node, symbol)
        for base in node.bases:
            chain = chain_of(base.value if isinstance(base, ast.Subscript) else base)
            sibling = f"{self.facts.symbols[owner].name}.{chain}"
            symbol.bases.append(sibling if owner and sibling in self.positions and chain != node.name else chain or "?")
            self.top.hint(base, Use.MENTION)
            if chain and isinstance(base, ast.Subscript):
                self.top.refer(Use.TOUCH, f"{chain}.__class_getitem__")
            if not chain:
                self._run_on_import(base, owner)
                symbol.bases += filter(None, map(chain_of, ast.iter_child_nodes(base)))
        for keyword in node.keywords:
            self._run_on_import(keyword.value, owner)
            if keyword.arg == "metaclass":
                symbol.metaclass = chain_of(keyword.value) or "?"
        self._block(node.body, self.positions[symbol.name])

    def _variable(self, name: str, statement: ast.Assign | ast.AnnAssign, owner: int) -> None:
        if statement.value is None and not owner and self.facts.lazy is not None:
            return  # only declared: the module's `__getattr__` supplies it
        first = name not in self.positions
        _, code = self._symbol(name, Kind.VARIABLE, statement.lineno, owner)
        if isinstance(statement, ast.AnnAssign):
            self._annotate(statement.annotation, code)
        value = statement.value
        if value is None or (name in ("__all__", "__slots__") and not any(runs for runs, _ in split_value(value))):
            return
        if not owner and self.facts.lazy is not None and self._lazy_table(statement):
            return
        self._keep(value, code, owner)
        if name == "pytest_plugins":
            self.top.refs.update((Use.LOAD, text) for text in map(text_of, ast.walk(value)) if text)
        if not owner:
            self.containers.update([name] if isinstance(value, ast.Dict | ast.List | ast.Set) else ())
            pattern = code.pattern(value)
            self.context.constants[name] = pattern if first and pattern.strip("*/.") else "*"

    def _fills_table(self, statement: ast.stmt) -> bool:
        """`TABLE[key] = value` and the like, on a container of this file, only add to what the variable holds."""
        match statement:
            case ast.Assign([ast.Subscript(ast.Name(table), key)], value):
                parts = [key, value]
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(table), "update" | "append" | "extend" | "add"), parts, [])):
                pass
            case _:
                return False
        if table not in self.containers or self.facts.lazy is not None:
            return False
        self.top.refer(Use.TOUCH, table)
        for part in parts:
            self._keep(part, self.collectors[self.positions[table]], 0)
        return True

    def _lazy_table(self, statement: ast.stmt) -> bool:
        """In a module that computes its attributes, a table of strings says where each comes from."""
        assert self.facts.lazy is not None
        match statement:
            case ast.Assign([ast.Subscript(_, key)], value):
                entries = [(key, value)]
            case ast.Assign(value=ast.Dict(keys, values)) | ast.AnnAssign(value=ast.Dict(keys, values)):
                entries = list(zip(keys, values, strict=True))
            case _:
                return False
        parts = [[part for side in entry if side for _, part in split_value(side)] for entry in entries]
        if not all(isinstance(part, ast.Constant) for entry in parts for part in entry):
            return False
        for entry in parts:
            key, *values = [text for text in map(text_of, entry) if text] or [""]
            self.facts.lazy.setdefault(key, []).extend(values)
            for value in values:
                self.facts.lazy.setdefault(value, []).append(key)
        return True

    def _doctests(self, tree: ast.Module) -> None:
        code = self._symbol(DOCTESTS, Kind.CODE, 1, 0)[1]
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and ">>> " in (text := text_of(node.value) or ""):
                code.code_in_string("\n".join(re.findall(r"(?m)^\s*(?:>>>|\.\.\.) (.*)", text)))


def _computes_attributes(statements: list[ast.stmt]) -> bool:
    return any(
        getattr(statement, "name", None) == "__getattr__"
        or "__getattr__" in map(last_name, _unpacked(statement))
        or _replaces_module(statement)
        or (isinstance(statement, ast.If | ast.Try) and any(map(_computes_attributes, blocks_of(statement))))
        for statement in statements
    )


def _unpacked(statement: ast.stmt) -> list[ast.expr]:
    return [part for target in getattr(statement, "targets", ()) for part in getattr(target, "elts", [target])]


def _replaces_module(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(
            [ast.Subscript(table, ast.Name("__name__")) | ast.Attribute(ast.Subscript(table), "__class__")]
        ):
            return last_name(table) == "modules"
    return False
