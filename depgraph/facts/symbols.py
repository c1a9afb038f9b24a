"""The facts of a Python file: its symbols, with what importing it runs kept apart from what calling them runs."""

import ast
import re

from ...core.files import decode
from ..libraries import METHODS, roles
from ..python.parsing import Unparsable, parse
from ..python.syntax import (
    Function,
    annotations,
    assigned_names,
    blocks_of,
    callee_of,
    chain_of,
    heads_of,
    import_bindings,
    is_main_guard,
    is_type_checking,
    last_name,
    parameters,
    postpones_annotations,
    replaces_module,
    text_of,
)
from .lazy import computes_attributes, lazy_entries
from .records import (
    DOCTESTS,
    MAIN,
    MODULE,
    THIS_MODULE,
    UNKNOWN,
    Branch,
    Expression,
    FileFacts,
    Guard,
    Is,
    Kind,
    Statement,
    Symbol,
    Text,
    Use,
    Uses,
)
from .scopes import FileContext
from .statements import NOTHING, expression_of
from .uses import Collector, swallows_errors

_STANDARD = ("builtins", "abc", "dataclasses", "functools", "contextlib")
_EXECUTES = re.compile(rb"""[ (=](?:exec|eval)\(|\(f?["']from [\w.]+ import """)
_PREPARES = re.compile(rb"(?m)^(?:os\.environ|sys\.meta_path)[^#\n]*|(?:sys\.modules\b|\breload\()[^#\n]*")
_SKIPS = re.compile(rb"importorskip|allow_module_level|SkipTest|sys\.exit\(")
_COPIES_GLOBALS = re.compile(rb"globals\(\)\.update\(|exec\(.*, *globals\(\)\)")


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
        self.context = context = FileContext(_EXECUTES.search(source) is not None, b"setattr" in source)
        self.facts = FileFacts([], imported=context.imported, lazy={} if computes_attributes(tree.body) else None)
        context.is_lazy = self.facts.lazy is not None
        self.postponed = postpones_annotations(tree)
        self.positions: dict[str, int] = {}
        self.collectors: list[Collector] = []
        self.top = self.collectors[self._symbol(MODULE, Kind.CODE, 1, 0)]
        self.bodies: list[tuple[Collector, Function, str]] = []
        self.containers: set[str] = set()
        self.is_sure = True  # the statement runs whenever the import succeeds
        skip = _SKIPS.search(source)
        self.first_skip = source.count(b"\n", 0, skip.start() if skip else None) + 1 + (not skip)
        self._block(tree.body, 0)
        typing_only = sorted(self.facts.for_typing.keys() - context.imported.keys())
        for name in typing_only:
            context.imported[name] = self.facts.for_typing.pop(name)
        for code, function, receiver in self.bodies:  # last, so that they see every top-level name
            code.function_body(function, receiver)
        if b">>> " in source:
            self._doctests(tree)
        for symbol, code in zip(self.facts.symbols, self.collectors, strict=True):
            self._finish(symbol, code)
        self.facts.typing_only, self.facts.spawns = typing_only, context.spawns
        self.facts.republishes = context.republishes or _COPIES_GLOBALS.search(source) is not None
        if b"environ" in source or b"sys.m" in source or b"reload(" in source:
            self._note_preparations(source)

    def _note_preparations(self, source: bytes) -> None:
        functions = [symbol for symbol in self.facts.symbols if symbol.kind == Kind.FUNCTION]
        line, start = 1, 0
        for found in _PREPARES.finditer(source):
            line, start = line + source.count(b"\n", start, found.start()), found.start()
            holder = next((each.name for each in functions if each.line <= line <= each.end_line), MODULE)
            self.facts.prepares.setdefault(holder, []).append(decode(found[0]).strip())

    def _finish(self, symbol: Symbol, code: Collector) -> None:
        symbols = self.facts.symbols
        for field, made in code.fields.items() if symbol.owner else ():
            symbols[symbol.owner].fields[field] = sorted(made.union(symbols[symbol.owner].fields.get(field, ())))
        symbol.uses, symbol.returns = code.part.finish(code.rebound), sorted(code.returns)
        for guard, part, parent, line, end_line in code.branches:
            if guard.parameter in code.rebound:
                guard = Guard(flags=guard.flags)
            symbol.branches.append(Branch(guard, part.finish(code.rebound), parent, line, end_line))

    def _symbol(self, name: str, kind: int, line: int, owner: int, end_line: int = 0) -> int:
        """Definitions that share a name are one symbol, since any of them may be the one in force."""
        symbols = self.facts.symbols
        qualified = f"{symbols[owner].name}.{name}" if owner else name
        if not owner:
            self.context.built_in.discard(name)
        if qualified in self.positions:
            symbol = symbols[self.positions[qualified]]
            symbol.end_line = 0
            if kind != Kind.VARIABLE and symbol.kind != Kind.CLASS:
                symbol.kind = kind
        else:
            self.positions[qualified] = len(symbols)
            symbols.append(Symbol(qualified, kind, line, Uses(), owner, end_line))
            self.collectors.append(Collector(self.context))
        return self.positions[qualified]

    def _bind(self, name: str, chain: str, at_run_time: bool = True) -> None:
        if name == "*":
            self.facts.stars.append(chain[:-1])
            return
        self.context.built_in.discard(name)
        chains = (self.facts.imported if at_run_time else self.facts.for_typing).setdefault(name, [])
        if chain not in chains:
            chains.append(chain)

    def _block(self, statements: list[ast.stmt], owner: int) -> None:
        for statement in statements:
            if isinstance(statement, Function):
                self._function(statement, owner)
            elif isinstance(statement, ast.ClassDef):
                self._class(statement, owner)
            elif isinstance(statement, ast.Import | ast.ImportFrom):
                self._import(statement, owner)
            elif not owner and self.facts.lazy is not None and (entries := lazy_entries(statement)):
                for key, values in entries:
                    self.facts.lazy.setdefault(key, []).extend(values)
                    for value in values:
                        self.facts.lazy.setdefault(value, []).append(key)
                for name in assigned_names(statement):
                    self.facts.symbols[self._symbol(name, Kind.VARIABLE, statement.lineno, 0)].is_table = True
            elif names := assigned_names(statement):
                assert isinstance(statement, ast.Assign | ast.AnnAssign)
                for name in names:
                    self._variable(name, statement, owner)
            elif isinstance(statement, ast.If) and is_type_checking(statement):
                self._typing_only(statement.body)
                self._block(statement.orelse, owner)
            elif isinstance(statement, ast.If) and is_main_guard(statement) and not owner:
                self._main(statement)
            elif blocks_of(statement):
                self._compound(statement, owner)
            elif replaces_module(statement):
                # Whoever asks the new module for a name is linked to where its tables say that the name is.
                self._run(statement, owner)
                tables = (symbol.name for symbol in self.facts.symbols if symbol.is_table)
                self.top.part.refs -= {(Use.VALUE, name) for name in (THIS_MODULE, *tables)}
            else:
                self._other(statement, owner)

    def _import(self, statement: ast.Import | ast.ImportFrom, owner: int) -> None:
        self.top.visit(statement)
        for name, chain, imported in import_bindings(statement):
            self.facts.order.append((imported, self.is_sure and statement.lineno < self.first_skip))
            self._bind(name, chain)
            if owner:
                position = self._symbol(name, Kind.VARIABLE, statement.lineno, owner)
                self.collectors[position].part.refs.add((Use.VALUE, chain))

    def _typing_only(self, statements: list[ast.stmt]) -> None:
        for node in (node for statement in statements for node in ast.walk(statement)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name, chain, _ in import_bindings(node):
                    self._bind(name, chain, at_run_time=False)

    def _main(self, statement: ast.If) -> None:
        code = self.collectors[self._symbol(MAIN, Kind.CODE, statement.lineno, 0)]
        code.block(statement.body)
        for node in ast.walk(statement):  # the file's functions may use what it imports
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name, chain, _ in import_bindings(node):
                    self._bind(name, chain)
        self._block(statement.orelse, 0)

    def _compound(self, statement: ast.stmt, owner: int) -> None:
        top = self.top
        for head in heads_of(statement):
            self._run(head, owner)
        was_sure, self.is_sure, was_catching = self.is_sure, False, top.catching
        for block in blocks_of(statement):
            is_first = block is getattr(statement, "body", None)
            top.catching = was_catching or (is_first and isinstance(statement, ast.Try) and swallows_errors(statement))
            if isinstance(statement, ast.If) and (guard := top.guard(statement.test, holds=is_first)):
                outer = top.open_branch(guard, block[0].lineno, 0)
                self._block(block, owner)
                top.close_branch(outer)
            else:
                self._block(block, owner)
        self.is_sure, top.catching = was_sure, was_catching

    def _other(self, statement: ast.stmt, owner: int) -> None:
        match statement:
            case ast.Assign([ast.Subscript(table, key)], value) if self._is_table(table) and not owner:
                self._evaluate(ast.Dict([key], [value]), owner, table=chain_of(table))
            case ast.Expr(ast.Call(ast.Attribute(table, method), [value], [])) if (
                method in METHODS["adds"] and chain_of(table) in self.containers and not owner
            ):
                self._evaluate(value, owner, table=chain_of(table))
            case ast.Expr(ast.Call() as call):
                self.top.discarded = call
                self._evaluate(call, owner)
            case _:
                self._run(statement, owner)

    def _is_table(self, node: ast.expr) -> bool:
        return type(node) is ast.Name and (node.id in self.positions or node.id in self.facts.imported)

    def _run(self, node: ast.AST, owner: int) -> None:
        """All that it names is used."""
        top = self.top
        top.stored.clear()
        top.visit(node)
        if owner:
            self._see_members(top.part.refs, owner)
        for name in sorted(top.stored):  # by a loop, an unpacking or `+=`
            self._symbol(name, Kind.VARIABLE, getattr(node, "lineno", 1), owner)
            self.context.constants.pop(name, None)

    def _evaluate(
        self, node: ast.expr, owner: int, symbol: int = 0, *, table: str = "", decorates: bool = False
    ) -> None:
        self.top.stored.clear()
        expression = expression_of(node, self.top)
        for name in sorted(self.top.stored):
            self._symbol(name, Kind.VARIABLE, getattr(node, "lineno", 1), owner)
        if expression is not NOTHING:
            if owner:
                self._see_members_in(expression, owner)
            self.facts.statements.append(Statement(expression, symbol, self.top.branch, table, decorates))

    def _see_members(self, refs: set[tuple[int, str]], owner: int) -> None:
        """In a class body, a bare name may be one of the members defined so far."""
        prefix = self.facts.symbols[owner].name
        members = [(use, chain) for use, chain in refs if f"{prefix}.{chain.partition('.')[0]}" in self.positions]
        refs.update((Use.VALUE if use == Use.CALL else use, f"{prefix}.{chain}") for use, chain in members)

    def _see_members_in(self, expression: Expression, owner: int) -> None:
        if uses := expression.uses:
            refs = set(uses.refs)
            self._see_members(refs, owner)
            if len(refs) > len(uses.refs):
                uses.refs = sorted(refs)
                expression.value = UNKNOWN
        for part in expression.parts:
            self._see_members_in(part, owner)

    def _annotate(self, annotation: ast.expr, position: int) -> None:
        self.collectors[position].hint(annotation)
        if not self.postponed:
            self.top.hint(annotation, Use.MENTION)

    def _decorate(self, node: Function | ast.ClassDef, position: int) -> None:
        symbol = self.facts.symbols[position]
        for decorator in node.decorator_list:
            callee = callee_of(decorator)
            if symbol.owner and last_name(callee) in ("setter", "getter", "deleter"):
                continue
            chain = chain_of(callee)
            if last_name(callee).endswith("fixture") and self.top.full_name(chain).startswith("pytest"):
                given = {keyword.arg: keyword.value for keyword in getattr(decorator, "keywords", ())}
                symbol.fixture = "*" if "autouse" in given else text_of(given.get("name")) or node.name
            symbol.decorators.append(chain or "?")
            library = self.top.full_name(chain)
            if callee is decorator and library.partition(".")[0] in _STANDARD and "holds" in roles(library):
                self.top.refer(Use.MENTION, chain)  # by far the commonest kind
            else:
                self._evaluate(decorator, symbol.owner, position, decorates=True)

    def _function(self, node: Function, owner: int) -> None:
        if any(self.top.full_name(chain_of(each)).endswith(".overload") for each in node.decorator_list):
            for annotation in annotations(node) if not self.postponed else ():
                self.top.hint(annotation, Use.MENTION)
            return
        position = self._symbol(node.name, Kind.FUNCTION, node.lineno, owner, node.end_lineno or 0)
        symbol, code, given = self.facts.symbols[position], self.collectors[position], node.args
        self._decorate(node, position)
        positional = [*given.posonlyargs, *given.args]
        defaults = [*zip(positional[::-1], given.defaults[::-1], strict=False)]
        for parameter, default in (*defaults, *zip(given.kwonlyargs, given.kw_defaults, strict=True)):
            if default:
                self._evaluate(default, owner, position)
                if (value := self.top.value_of(default)).kind == Is.LITERAL:
                    symbol.defaults[parameter.arg] = value.text
        for annotation in annotations(node):
            self._annotate(annotation, position)
        names = [parameter.arg for parameter in parameters(node)]
        is_method = bool(owner and names) and "staticmethod" not in symbol.decorators
        symbol.parameters = [parameter.arg for parameter in positional]
        if symbol.fixture or node.name.startswith("test") or any("fixture" in each for each in symbol.decorators):
            code.part.names.update(names)  # pytest fills them with fixtures
        self.bodies.append((code, node, names[0] if is_method else ""))

    def _class(self, node: ast.ClassDef, owner: int) -> None:
        position = self._symbol(node.name, Kind.CLASS, node.lineno, owner, node.end_lineno or 0)
        symbol = self.facts.symbols[position]
        self._decorate(node, position)
        for base in node.bases:
            chain = chain_of(base.value if isinstance(base, ast.Subscript) else base)
            sibling = f"{self.facts.symbols[owner].name}.{chain}"
            symbol.bases.append(sibling if owner and sibling in self.positions and chain != node.name else chain or "?")
            self.top.hint(base, Use.MENTION)
            if chain and isinstance(base, ast.Subscript):
                self.top.refer(Use.TOUCH, f"{chain}.__class_getitem__")
            if not chain:
                self._run(base, owner)
                symbol.bases += filter(None, map(chain_of, ast.iter_child_nodes(base)))
        for keyword in node.keywords:
            self._run(keyword.value, owner)
            symbol.keywords[keyword.arg or "*"] = self.top.value_of(keyword.value)
            if keyword.arg == "metaclass":
                symbol.metaclass = chain_of(keyword.value) or "?"
        self._block(node.body, position)

    def _variable(self, name: str, statement: ast.Assign | ast.AnnAssign, owner: int) -> None:
        value = statement.value
        if value is None and not owner and self.facts.lazy is not None:
            return  # only declared: the module's `__getattr__` supplies it
        position = self._symbol(name, Kind.VARIABLE, statement.lineno, owner, statement.end_lineno or 0)
        symbol = self.facts.symbols[position]
        if isinstance(statement, ast.AnnAssign):
            self._annotate(statement.annotation, position)
        if name == "__all__" and isinstance(value, ast.List | ast.Tuple) and not owner:
            symbol.is_table = True
            self.containers.add(name)
        if value is None or (name in ("__all__", "__slots__") and isinstance(value, ast.List | ast.Tuple)):
            return
        self._evaluate(value, owner, position)
        if name == "pytest_plugins":
            self.top.part.texts.update((Text.LOAD, text) for text in map(text_of, ast.walk(value)) if text)
        if (made := self.top.value_of(value)).kind in (Is.NAMED, Is.MADE):
            self.collectors[position].returns.add(made.text)
        pattern = self.top.pattern(value)
        symbol.text = pattern if symbol.end_line and pattern.strip("*/.") and pattern.isprintable() else ""
        made_by = self.top.full_name(chain_of(value.func)) if isinstance(value, ast.Call) else ""
        is_empty = isinstance(value, ast.List | ast.Set) and not value.elts
        symbol.is_table |= isinstance(value, ast.Dict | ast.DictComp) or is_empty or "makes_table" in roles(made_by)
        if not owner:
            self.context.constants[name] = symbol.text or "*"
            if isinstance(value, ast.Dict | ast.List | ast.Set):
                self.containers.add(name)
            guard = self.top.guard(value, holds=True) if symbol.end_line else None
            symbol.flags = guard.flags if guard else ()
            if isinstance(value, ast.Call) and self._makes_logger(value):
                self.context.loggers.add(name)

    def _makes_logger(self, call: ast.Call) -> bool:
        named_after_module = len(call.args) == 1 and chain_of(call.args[0]) == "__name__"
        return named_after_module or "names_logger" in roles(self.top.full_name(chain_of(call.func)))

    def _doctests(self, tree: ast.Module) -> None:
        code = self.collectors[self._symbol(DOCTESTS, Kind.CODE, 1, 0)]
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and ">>> " in (text := text_of(node.value) or ""):
                code.code_in_string("\n".join(re.findall(r"(?m)^\s*(?:>>>|\.\.\.) (.*)", text)))
