"""Follows a call through the repository's own code, to prove what becomes of its arguments and what state it changes.

Nothing runs: this walks syntax, takes every branch that it cannot rule out, and gives up towards "anything".
"""

import ast
from collections.abc import Iterable

from ..facts.records import Kind, Use, every_uses, parts_of
from ..libraries import METHODS, changes_no_state, is_familiar, roles
from ..python.syntax import Function, blocks_of, chain_of, heads_of, import_bindings, is_main_guard, is_type_checking
from .hierarchy import Hierarchy
from .marks import MANY
from .names import Definition, Names
from .sources import Sources
from .values import (
    FRESH,
    NONE,
    OPERATORS,
    UNKNOWN,
    Atom,
    Closure,
    Frame,
    Given,
    Instance,
    Method,
    NameOf,
    Outside,
    Shared,
    Table,
    Values,
    Wrapped,
    contents,
)

_FRESH, _UNKNOWN = frozenset[Atom]([FRESH]), frozenset[Atom]([UNKNOWN])
_MAX_DEPTH, _MAX_STEPS = 8, 4000
_ABOUT_IT = METHODS["leaves_idle"] | {"__code__", "__annotations__", "__defaults__", "__mro__", "__bases__"}
_HARMLESS = METHODS["takes"] | METHODS["derives"] | {"keys", "index", "count"}
Keywords = dict[str, Values]


class TooLong(Exception):
    pass


class Follower:
    """One call or statement. With `every_call` off, calls that are given none of the arguments are passed over."""

    def __init__(self, names: Names, hierarchy: Hierarchy, sources: Sources, every_call: bool = False) -> None:
        self.names, self.hierarchy, self.sources = names, hierarchy, sources
        self.every_call = every_call
        self.subject: Given | None = None  # what is being decorated, which the result stands for
        self.texts: set[Atom] = set()  # the arguments that are strings
        self.escaped: set[int] = set()  # the arguments that may run, or go where they cannot be followed
        self.filed: set[tuple[Table, Given | NameOf | None, int]] = set()  # a table, a key and an argument
        self.filers: set[tuple[Definition, Table]] = set()
        self.taken: set[Table] = set()  # tables whose entries may run
        self.ran: set[tuple[str, int]] = set()  # nested functions that may run, by file and first line
        self.written: set[Table] = set()
        self.unknown_effect = ""  # what may change state that cannot be told
        self.gives_to_library = self.makes_logger = False
        self._held: dict[Definition, Values] = {}
        self._strings: set[str] = set()
        self._depth = self._steps = 0

    # Statements

    def block(self, statements: list[ast.stmt], frame: Frame) -> bool:
        """Whether its end can be reached."""
        return all(self.statement(statement, frame) for statement in statements)

    def statement(self, node: ast.stmt, frame: Frame) -> bool:
        match node:
            case ast.Return(value):
                frame.result |= self.value(value, frame) if value else {NONE}
                return False
            case ast.Raise():
                return False
            case ast.Assign(targets, value):
                held = self.value(value, frame)
                for target in targets:
                    self._assign(target, held, frame)
            case ast.AnnAssign(target, _, value) | ast.AugAssign(target, _, value):
                if value:
                    self._assign(target, self.value(value, frame), frame)
            case ast.Delete(targets):
                for target in targets:
                    self._assign(target, _FRESH, frame)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._define(node, frame)
            case ast.Import() | ast.ImportFrom():
                frame.chains.update((name, chain) for name, chain, _ in import_bindings(node))
            case ast.Global(names):
                frame.shared.update(names)
            case ast.If(test, body, orelse):
                self.value(test, frame)
                truth = False if is_type_checking(node) or is_main_guard(node) else self._truth(test, frame)
                return True in [
                    self.block(b, frame) for b, skip in ((body, False), (orelse, True)) if truth is not skip
                ]
            case ast.For(target, items, body, orelse) | ast.AsyncFor(target, items, body, orelse):
                self._assign(target, self._part(self.value(items, frame)), frame)
                for block in (body, body, orelse):  # twice, for what one round leaves to the next
                    self.block(block, frame)
            case _:
                for head in heads_of(node):
                    held = self.value(getattr(head, "context_expr", head), frame)
                    if target := getattr(head, "optional_vars", None):
                        self._assign(target, self._part(held), frame)
                    elif isinstance(node, ast.Match):
                        self.escape(held)
                for block in blocks_of(node) * (1 + isinstance(node, ast.While)):
                    self.block(block, frame)
        return True

    def _define(self, node: Function | ast.ClassDef, frame: Frame) -> None:
        made: Values = frozenset([Closure(node, frame)])
        if isinstance(node, ast.ClassDef) and frame.function.owner:
            self.escape(made)
        for decorator in reversed(node.decorator_list):
            made = self.call(self.value(decorator, frame), [made], {}, frame)
        if frame.function.owner:
            frame.variables.setdefault(node.name, set()).update(made)

    def _truth(self, test: ast.expr, frame: Frame) -> bool | None:
        """Enough to tell `@decorate` from `@decorate(...)`."""
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                truth = self._truth(inner, frame)
                return None if truth is None else not truth
            case ast.BoolOp(operator, operands):
                truths, decisive = [self._truth(each, frame) for each in operands], isinstance(operator, ast.Or)
                return decisive if decisive in truths else None if None in truths else not decisive
            case ast.Compare(ast.Name() as name, [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
                answers = (isinstance(operator, ast.Is), *[isinstance(operator, ast.IsNot)] * 2)
            case ast.Call(ast.Name("callable"), [ast.Name() as name]):
                answers = False, False, True
            case ast.Call(ast.Name("isinstance"), [ast.Name() as name, ast.Name("str")]):
                answers = False, True, False
            case ast.Name() as name:
                answers = False, None, True
            case _:
                return None
        held = self.value(name, frame)
        kinds = (held == {NONE}, bool(held) and held <= self.texts, held == {self.subject})
        return next((answer for answer, is_kind in zip(answers, kinds, strict=True) if is_kind), None)

    def _assign(self, target: ast.expr, held: Values, frame: Frame) -> None:
        match target:
            case ast.Name(name) if name in frame.shared:
                self._store(self._global(frame, name), None, held, frame)
            case ast.Name(name):
                (frame.holder_of(name) or frame).variables.setdefault(name, set()).update(held)
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    self._assign(part, self._part(held), frame)
            case ast.Starred(inner):
                self._assign(inner, held, frame)
            case ast.Subscript(container, key):
                self._put(container, self.value(key, frame), held, frame)
            case ast.Attribute(owner, name):
                self._set(self.value(owner, frame), name, held, frame, owner)
            case ast.Call(ast.Attribute(container)):  # as in `table.setdefault(key, []).append(held)`
                self._assign(container, held, frame)
            case _:
                self.escape(held)

    def _set(self, owners: Values, name: str, held: Values, frame: Frame, node: ast.expr | None = None) -> None:
        for owner in owners:
            if isinstance(owner, Instance) and not owner.variable:
                owner.fields.setdefault(name, set()).update(held)
            elif isinstance(owner, Instance | Definition) and name != "*":
                self._store(self._attribute(frozenset([owner]), name), None, held, frame)
            elif isinstance(owner, Closure | Wrapped) or owner in (FRESH, NONE) or self._is_new(owner):
                if isinstance(node, ast.Name):
                    self._assign(node, self._part(held), frame)
                else:
                    self.escape(held)
            elif not (isinstance(owner, Given) and self.subject and owner.position == self.subject.position):
                self._lose(held, f"sets `{name}` on another object")

    def _put(self, container: ast.expr, key: Values, held: Values, frame: Frame) -> None:
        tables = self.value(container, frame)
        self._store(frozenset(each for each in tables if not self._is_local(each)), key, held | key - self.texts, frame)
        if any(map(self._is_local, tables)):
            self._assign(container, self._part(held | key), frame)

    def _is_local(self, atom: Atom) -> bool:
        return atom in (FRESH, NONE) or isinstance(atom, Wrapped | Closure) or self._is_new(atom)

    def _is_new(self, atom: Atom) -> bool:
        return isinstance(atom, Outside) and changes_no_state(atom.name)

    def _store(self, tables: Values, key: Values | None, held: Values, frame: Frame) -> None:
        only = next(iter(key)) if key and len(key) == 1 else None
        for table in tables:
            if isinstance(table, Definition) and table.symbol.kind == Kind.VARIABLE:
                table = Shared(table)
            if isinstance(table, Shared):
                self._file(table.table, only if isinstance(only, Given | NameOf) else None, held)
                self.filers.add((frame.function, table.table))
            elif not (isinstance(table, Given) and self.subject and table.position == self.subject.position):
                self._lose(held, "writes to an object that cannot be told")

    def _file(self, table: Table, key: Given | NameOf | None, held: Values) -> None:
        self.written.add(table)
        for atom in contents(held):
            if isinstance(atom, Given):
                self.filed.add((table, key, atom.position))
            elif isinstance(atom, Closure):  # whoever reads the table may call it
                self._may_run(atom)
            elif isinstance(atom, Shared) and atom.table != table:
                self.taken.add(atom.table)

    # Expressions

    def value(self, node: ast.AST, frame: Frame) -> Values:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooLong
        match node:
            case ast.Constant(constant):
                if isinstance(constant, str) and constant.replace(".", "_").isidentifier():
                    self._strings.add(constant)
                return frozenset([NONE]) if constant is None else _FRESH
            case ast.Name() | ast.Attribute() if (chain := chain_of(node)) and not self._is_variable(chain, frame):
                return self._global(frame, chain)
            case ast.Name(name):
                holder = frame.holder_of(name)
                return frozenset(holder.variables[name]) if holder else _UNKNOWN
            case ast.Attribute(ast.Call(ast.Name("super")), name) if frame.function.owner:
                return self._member(
                    self.hierarchy.bases(frame.function.owner), frame.function.owner, name, frame.receiver
                )
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner, frame), name)
            case ast.Lambda():
                return frozenset([Closure(node, frame)])
            case ast.Call():
                return self._call_node(node, frame)
            case ast.NamedExpr(target, value):
                self._assign(target, held := self.value(value, frame), frame)
                return held
            case ast.IfExp(test, body, orelse):
                self.value(test, frame)
                truth = self._truth(test, frame)
                return _union(self.value(v, frame) for v, skip in ((body, False), (orelse, True)) if truth is not skip)
            case ast.BoolOp(_, operands):
                return _union(self.value(operand, frame) for operand in operands) - {NONE} or _FRESH
            case ast.Subscript(container, key):
                self.value(key, frame)
                return self._part(self.value(container, frame))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                for loop in node.generators:
                    self._assign(loop.target, self._part(self.value(loop.iter, frame)), frame)
        parts = [self.value(child, frame) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        if isinstance(node, ast.Yield | ast.YieldFrom):
            frame.result |= self._part(_union(parts))
        return _FRESH if isinstance(node, ast.Compare | ast.UnaryOp) else frozenset([Wrapped("", parts, {})])

    def _is_variable(self, chain: str, frame: Frame) -> bool:
        root = chain.partition(".")[0]
        holder = frame.holder_of(root)
        return bool(holder and root in holder.variables and root not in frame.shared)

    def _global(self, frame: Frame, chain: str) -> Values:
        root, _, rest = chain.partition(".")
        if root in ("__name__", "__file__", "__package__"):
            return _FRESH
        if holder := frame.holder_of(root):
            start = holder.chains.get(root, root)
            chain = f"{start}{'.' if rest and start[-1] != ':' else ''}{rest}"
        return self.named(frame.function.path, chain)

    def named(self, path: str, chain: str) -> Values:
        definitions, outside = self.names.resolve(path, chain)
        start, _, last = chain.rpartition(".")
        owners = self.names.resolve(path, start)[0] if start and ":" not in last else []
        if (owners and (definitions or "?" in outside)) or ("?" in outside and start and ":" not in last):
            return self._attribute(self.named(path, start), last)
        return frozenset([*definitions, *(UNKNOWN if name == "?" else Outside(name) for name in outside)])

    def _held_by(self, variable: Definition) -> Values:
        """What a global variable was given."""
        if variable in self._held:
            return self._held[variable]
        versions, made = self.sources.versions(variable), set[Atom]()
        if not versions or self._depth > _MAX_DEPTH:
            return _UNKNOWN
        aside = Follower(self.names, self.hierarchy, self.sources)  # its effects happened long ago
        aside._depth, aside._held = self._depth + 2, self._held
        for version in versions:
            value = getattr(version, "value", None)
            made |= aside.value(value, Frame(self.names.module(variable.path))) if value else _UNKNOWN
        self._held[variable] = frozenset(Instance(v.cls, variable) if isinstance(v, Instance) else v for v in made)
        return self._held[variable]

    def _attribute(self, owners: Values, name: str) -> Values:
        found: set[Atom] = set()
        for owner in owners:
            if isinstance(owner, Given):
                found.add(NameOf(owner.position, name) if name in _ABOUT_IT else Given(owner.position, False))
            elif isinstance(owner, Outside):
                found.add(Outside(f"{owner.name}.{name}"))
            elif isinstance(owner, Instance):
                inherited = self._member([owner.cls], owner.cls, name, frozenset([owner]))
                if any(isinstance(each, Method | Definition) for each in inherited):
                    found |= inherited | owner.fields.get(name, set())
                elif owner.variable:
                    found.add(Shared(name))
                else:
                    found |= owner.fields.get(name) or owner.fields.get("*") or inherited
            elif isinstance(owner, Definition) and name in _ABOUT_IT:
                found.add(FRESH)
            elif isinstance(owner, Definition) and owner.is_class:
                found |= self._member([owner], owner, name, frozenset([owner]))
            elif isinstance(owner, Definition) and owner.symbol.kind == Kind.VARIABLE and not owner.symbol.is_table:
                found |= self._attribute(self._held_by(owner) - {owner}, name)
            else:
                found |= self._part(frozenset([owner]))
        return frozenset(found)

    def _member(self, classes: list[Definition], cls: Definition, name: str, receiver: Values) -> Values:
        members = [member for each in classes for member in self.hierarchy.nearest(each, name)]
        if members:
            return frozenset(Method(m, receiver) if m.symbol.kind == Kind.FUNCTION else m for m in members)
        outside = [base for base in self.hierarchy.outside(cls) if not base.startswith(("abc.", "typing", "builtins."))]
        if outside:
            return frozenset(Outside(f"{base}.{name}") for base in outside)
        return frozenset([Outside("builtins.object")]) if name.startswith("__") else _UNKNOWN

    def _part(self, values: Values) -> Values:
        """An item of each value."""
        found: set[Atom] = set()
        for atom in values:
            if isinstance(atom, Given):
                found.add(Given(atom.position, False))
            elif isinstance(atom, Definition) and atom.symbol.kind == Kind.VARIABLE:
                found.add(Shared(atom, is_entry=True))
            elif isinstance(atom, Shared):
                found.add(Shared(atom.table, is_entry=True))
            elif isinstance(atom, Wrapped):
                found |= {FRESH, *self._part(_union([*atom.arguments, *atom.keywords.values()]))}
            else:
                found.add(FRESH if isinstance(atom, NameOf) else atom)
        return frozenset(found)

    # Calls

    def _call_node(self, node: ast.Call, frame: Frame) -> Values:
        arguments = [self.value(argument, frame) for argument in node.args]
        keywords = {each.arg or "*": self.value(each.value, frame) for each in node.keywords}
        if any(isinstance(argument, ast.Starred) for argument in node.args):
            arguments, keywords["*"] = [], _union([*arguments, keywords.get("*", _FRESH)])
        if isinstance(node.func, ast.Attribute) and chain_of(getattr(node.func.value, "func", node)) != "super":
            owners, name = self.value(node.func.value, frame), node.func.attr
            is_logger = any(isinstance(each, Definition) and each.symbol.returns for each in owners)
            if name in METHODS["logs"] and (is_logger or all(map(self._is_new, owners))):
                return _FRESH
            if name in METHODS["derives"] and all(isinstance(each, Outside) for each in owners):
                return self._part(_union([_FRESH, *arguments]))
            if all(map(self._is_container, owners)):
                given = _union([*arguments, *keywords.values()])
                if name in METHODS["adds"]:
                    key = arguments[0] if name == "setdefault" and arguments else frozenset[Atom]()
                    self._put(node.func.value, key, given - key, frame)
                    return self._part(owners)
                if name in ("pop", "clear", "remove", "discard", "sort"):
                    self._put(node.func.value, frozenset(), _FRESH, frame)
                if name in _HARMLESS or name in METHODS["counts"]:
                    return _FRESH if name in METHODS["counts"] else self._part(owners | given)
        return self.call(self.value(node.func, frame), arguments, keywords, frame)

    def _is_container(self, atom: Atom) -> bool:
        """Or a string. A method of these is taken for Python's own."""
        if isinstance(atom, Definition):
            return atom.symbol.kind == Kind.VARIABLE and (atom.symbol.is_table or not atom.symbol.returns)
        if isinstance(atom, Outside):
            return self._is_new(atom)
        return not isinstance(atom, Instance | Method) and atom not in (self.subject, UNKNOWN)

    def call(self, callees: Values, arguments: list[Values], keywords: Keywords, frame: Frame) -> Values:
        self._depth += 1
        try:
            if self._depth > _MAX_DEPTH:
                return self._lose(_union([callees, *arguments, *keywords.values()]), "calls too deeply")
            return _union([self._call(callee, arguments, keywords, frame) for callee in callees if callee != NONE])
        finally:
            self._depth -= 1

    def _call(self, callee: Atom, arguments: list[Values], keywords: Keywords, frame: Frame) -> Values:
        given = _union([*arguments, *keywords.values()])
        if isinstance(callee, Outside):
            return self._call_outside(callee.name, arguments, keywords, frame)
        if isinstance(callee, Wrapped) and callee.name:
            return self._call_wrapped(callee, arguments, keywords, frame)
        if isinstance(callee, Closure) and not isinstance(callee.node, ast.ClassDef):
            self.ran.add(_place(callee))
            inner = Frame(callee.frame.function, callee.frame, receiver=callee.frame.receiver)
            return self._run(callee.node, inner, arguments, keywords)
        if isinstance(callee, Instance):
            return self.call(self._attribute(frozenset([callee]), "__call__"), arguments, keywords, frame)
        if isinstance(callee, Method):
            decorators = callee.function.symbol.decorators
            is_bound = "classmethod" in decorators or any(isinstance(each, Instance) for each in callee.receiver)
            is_bound = (is_bound or callee.function.name == "__init_subclass__") and "staticmethod" not in decorators
            return self._enter(callee.function, [callee.receiver, *arguments] if is_bound else arguments, keywords)
        if isinstance(callee, Definition) and callee.is_class:
            return self._construct(callee, arguments, keywords, frame)
        if isinstance(callee, Definition) and callee.symbol.kind == Kind.FUNCTION:
            return self._enter(callee, arguments, keywords)
        if isinstance(callee, Definition):
            return self.call(self._held_by(callee) - {callee}, arguments, keywords, frame)
        if isinstance(callee, Shared) and callee.is_entry and self._is_fixed(callee.table):
            assert isinstance(callee.table, Definition)
            self.taken.add(callee.table)
            entries = self._part(self._held_by(callee.table)) - {FRESH, callee}
            return self.call(entries, arguments, keywords, frame)
        if callee == FRESH and not self._carries(given):  # a method of a new object
            self.escape(given)
            return _FRESH
        return self._lose(given | {callee}, "calls something that cannot be told")

    def _is_fixed(self, table: Table) -> bool:
        """Whether a short table is written out once, and its module only ever asks it for entries."""
        if not isinstance(table, Definition) or table.symbol.name not in self.names.module(table.path).members:
            return False
        displays = [getattr(version, "value", None) for version in self.sources.versions(table)]
        if not (len(displays) == 1 and isinstance(displays[0], ast.Dict) and 0 < len(displays[0].keys) <= MANY):
            return False
        file = self.names.facts[table.path]
        refs = (ref for uses in every_uses(file) for ref in uses.refs)
        uses = ((use, chain.partition(".")[2]) for use, chain in refs if chain.partition(".")[0] == table.name)
        is_only_read = all(use == Use.MENTION or method in _HARMLESS for use, method in uses)
        return is_only_read and not any(statement.table == table.name for statement in file.statements)

    def _enter(self, function: Definition, arguments: list[Values], keywords: Keywords) -> Values:
        given = _union([*arguments, *keywords.values()])
        if self._makes_logger(function):
            self.makes_logger = self._depth == 1
            return frozenset([Outside("logging.getLogger")])
        makes_wrapper = any(each.guard.closure for each in function.symbol.branches)
        makes_wrapper = makes_wrapper or (function.symbol.returns and self._depth <= 2 and not self.escaped)
        if not (self.every_call or self._depth == 1 or makes_wrapper or self._carries(given)):
            self.escape(given)
            return _UNKNOWN
        versions = [version for version in self.sources.versions(function) if isinstance(version, Function)]
        if not versions or not is_transparent(self.names, function):
            return self._lose(given, f"calls `{function.symbol.name}`, which cannot be followed")
        receiver = arguments[0] if arguments else _UNKNOWN
        return _union([self._run(each, Frame(function, receiver=receiver), arguments, keywords) for each in versions])

    def _makes_logger(self, function: Definition) -> bool:
        """A project's own `get_logger(name)`. Whatever else it sets up, its first caller has set up already."""
        symbol = function.symbol
        if not (0 < len(symbol.parameters) <= 2 and symbol.returns) or any(b.guard.closure for b in symbol.branches):
            return False
        chains = (chain for uses in parts_of(symbol) for _, chain in uses.refs if chain.endswith("getLogger"))
        return any(self.names.resolve(function.path, chain)[1] == ["logging.getLogger"] for chain in chains)

    def _run(self, node: Function | ast.Lambda, frame: Frame, arguments: list[Values], keywords: Keywords) -> Values:
        signature, spread = node.args, keywords.get("*")
        positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        defaults = dict(zip(positional[::-1], signature.defaults[::-1], strict=False))
        defaults |= {p.arg: d for p, d in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if d}
        given = dict(zip(positional, arguments, strict=False)) | keywords
        outer = frame.outer or Frame(frame.function)
        for name in (*positional, *(each.arg for each in signature.kwonlyargs)):
            default = self.value(defaults[name], outer) if name in defaults and name not in given else frozenset()
            frame.variables[name] = {*given.get(name, default | self._part(spread or frozenset()))}
        rest = [*arguments[len(positional) :], *(v for name, v in keywords.items() if name not in frame.variables)]
        for each in filter(None, (signature.vararg, signature.kwarg)):
            frame.variables[each.arg] = {Wrapped("", rest, {})}
        if isinstance(node, ast.Lambda):
            return self.value(node.body, frame)
        self.block(node.body, frame)
        return frozenset(frame.result or [NONE])

    def _construct(self, cls: Definition, arguments: list[Values], keywords: Keywords, frame: Frame) -> Values:
        given, hierarchy = _union([*arguments, *keywords.values()]), self.hierarchy
        if hierarchy.has_metaclass(cls) or hierarchy.inherited(cls, "__new__"):
            return self._lose(given, f"makes a `{cls.name}`, which cannot be followed")
        instance = Instance(cls)
        made: Values = frozenset([instance])
        if not (self.every_call or self._carries(given)):
            self.escape(given)
            return made
        if hierarchy.inherited(cls, "__init__") or hierarchy.is_open(cls):
            self.call(self._attribute(made, "__init__"), arguments, keywords, frame)
            instance.fields.setdefault("<given>", set()).update(given)
        else:
            instance.fields["*"] = {FRESH, *self._part(given)}
            for hook in hierarchy.nearest(cls, "__post_init__"):
                self.call(frozenset([Method(hook, made)]), [], {}, frame)
        return made

    def _call_outside(self, name: str, arguments: list[Values], keywords: Keywords, frame: Frame) -> Values:
        known, given = roles(name), _union([*arguments, *keywords.values()])
        if name == "builtins.setattr" and len(arguments) == 3:
            self._set(arguments[0], "*", arguments[2], frame)
            return _FRESH
        if name == "builtins.getattr" and arguments:
            return self._part(arguments[0]) | _union(arguments[2:])
        if self.every_call and not known.isdisjoint(("defines_operator", "files_under_class", "runs_with_instance")):
            self.written.add(OPERATORS)
            return frozenset([Wrapped(name, [], {})])
        if "defines_operator" in known:
            keys = [atom for atom in (arguments[0] if arguments else ()) if isinstance(atom, Given | NameOf)]
            if len(keys) != 1:
                return self._lose(given, "defines an operator")
            self._file(OPERATORS, keys[0], given)
            return frozenset([Wrapped(name, arguments[:1], keywords)])
        if "holds" in known or (name == "builtins.type" and len(arguments) == 3):
            return frozenset([Wrapped(name, arguments, keywords)])
        if "imports" in known and given == _FRESH and self._strings and all(map(is_familiar, self._strings)):
            return _FRESH
        if "inspects" in known or "tells" in known or name == "builtins.object":
            return _FRESH
        if "computes" in known:
            self.escape(frozenset(each for each in given if isinstance(each, Closure) or each == self.subject))
            holds = any(isinstance(atom, Given | Closure | Shared) for atom in contents(given))
            return frozenset([Wrapped("", [given], {})]) if holds else frozenset([Outside(name)])
        self.gives_to_library |= self._carries(given)
        self._lose(given, f"calls `{name}`")
        return frozenset([Outside(name)])

    def _call_wrapped(self, wrapped: Wrapped, arguments: list[Values], keywords: Keywords, frame: Frame) -> Values:
        first, *others = wrapped.arguments or [frozenset[Atom]()]
        if wrapped.name.startswith("functools.partial"):
            return self.call(first, [*others, *arguments], wrapped.keywords | keywords, frame)
        if "defines_operator" in roles(wrapped.name):
            return self._call_outside(wrapped.name, [first, *arguments], keywords, frame)
        inner = frozenset(filter(self._is_function, first))
        if inner and wrapped.name != "functools.wraps":
            return self.call(inner, arguments, keywords, frame)
        name = "functools.update_wrapper" if wrapped.name == "functools.wraps" else wrapped.name
        return frozenset([Wrapped(name, [*arguments, *wrapped.arguments], wrapped.keywords | keywords)])

    def _is_function(self, atom: Atom) -> bool:
        if isinstance(atom, Wrapped):
            return bool(atom.name and atom.arguments) and any(map(self._is_function, atom.arguments[0]))
        if isinstance(atom, Definition):
            return atom.symbol.kind != Kind.VARIABLE
        return isinstance(atom, Closure | Method) or atom == self.subject

    def _carries(self, values: Values) -> bool:
        held = contents(values)
        return any(isinstance(a, Closure) or (isinstance(a, Given) and a.position not in self.escaped) for a in held)

    def _lose(self, values: Values, effect: str) -> Values:
        self.unknown_effect = self.unknown_effect or effect
        self.escape(values)
        return _UNKNOWN

    def _may_run(self, closure: Closure) -> None:
        inner = (node for node in ast.walk(closure.node) if isinstance(node, Function))
        self.ran.update((closure.frame.function.path, node.body[0].lineno) for node in inner)

    def escape(self, values: Values) -> None:
        for atom in contents(values):
            if isinstance(atom, Given):
                self.escaped.add(atom.position)
            elif isinstance(atom, Closure):
                self._may_run(atom)
                self.unknown_effect = self.unknown_effect or "hands a function on"
            elif isinstance(atom, Shared):
                self.taken.add(atom.table)
            elif isinstance(atom, Definition) and atom.symbol.is_table:
                self.taken.add(atom)


def is_transparent(names: Names, definition: Definition) -> bool:
    """Whether each of its decorators is a library's that is known only to wrap it."""
    for chain in definition.symbol.decorators:
        definitions, outside = names.resolve(definition.path, chain)
        if definitions or not all("holds" in roles(name) for name in outside):
            return False
    return True


def _place(closure: Closure) -> tuple[str, int]:
    body = closure.node.body
    return closure.frame.function.path, (body[0] if isinstance(body, list) else body).lineno


def _union(values: Iterable[Values]) -> Values:
    return frozenset[Atom]().union(*values)
