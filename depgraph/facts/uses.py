"""What each kind of statement and expression refers to."""

import ast

from ..python.syntax import (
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
from .calls import visit_call, visit_namespace_item, walks_to_patch
from .records import SUPER, Signal, Use
from .scopes import ScopedUses
from .strings import PATH_STEPS, is_name_pattern


class Collector(ScopedUses):
    def _raise(self, node: ast.Raise) -> None:
        for part in filter(None, (node.exc, node.cause)):
            self.prose(part)

    def _assert(self, node: ast.Assert) -> None:
        self.visit(node.test)
        if node.msg:
            self.prose(node.msg)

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
        if self.receiver and type(inner) is ast.Call and last_name(inner.func) == "super":
            self.own.add(SUPER + node.attr)
            self.names.update([node.attr] if len(self.scopes) > 2 else ())  # it may be a nested class's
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
        match targets, value:
            case [ast.Subscript(ast.Call(ast.Name("globals")), ast.Name(key))], ast.Call(
                ast.Name("getattr"), [source, ast.Name(member)]
            ) if key == member and chain_of(source) and self.function and self.function.name != "__getattr__":
                self.context.republishes = True  # a star import by hand: whoever uses a member names it
                self.visit(source)
                return
        name = targets[0].id if type(targets[0]) is ast.Name else ""
        first = name and name not in scope.bound
        if type(value) is ast.Name and walks_to_patch(self, targets[0]):
            self.refer(Use.TOUCH, value.id)
        elif value:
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
        for at, text in enumerate(texts):
            if text in ("-m", "--module") and at + 1 < len(parts):
                self.refs.add((Use.LAUNCH, self.pattern(parts[at + 1])))
            elif at and type(parts[at]) is ast.Attribute and last_name(parts[at]) == "__file__":
                self.refs.add((Use.PATH, self.pattern(parts[at])))
        if texts and type(texts[0]) is str and any(type(text) is str and text.startswith("-") for text in texts[1:]):
            self.refs.add((Use.COMMAND, texts[0]))

    def _compare(self, node: ast.Compare) -> None:
        # `"tests/ops/" in path` looks at a name, and reads nothing in that folder.
        is_fragment = isinstance(node.ops[0], ast.In | ast.NotIn) and (text_of(node.left) or "").endswith("/")
        for operand in (node.left, *node.comparators)[is_fragment:]:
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


Collector.handlers = {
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
