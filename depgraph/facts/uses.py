"""What each kind of statement and expression refers to."""

import ast
import re
import textwrap
from collections.abc import Sequence

from ..python.parsing import Unparsable, parse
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
from .guards import guard_of
from .records import KEY, LOOKS_THROUGH, QUOTED, SUPER, Call, Guard, Is, Signal, Text, Use, Value
from .scopes import FileContext, ScopedUses
from .strings import MAX_WORD, PATH_STEPS, imports_in, is_name_pattern, meanings, pickled_in

_FORMAT_FIELD = re.compile(r"\{\w*\.([\w.]+)")
_CLOSURE = Guard(closure=True)
_LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_MAX_NESTING = 24  # of branches


class Collector(ScopedUses):
    def __init__(self, context: FileContext) -> None:
        super().__init__(context)
        self.fields: dict[str, set[str]] = {}
        self.returns: set[str] = set()
        self.affixes: set[str] = set()  # patterns of names that are tested for; they count beside `dir`
        self.lists_members = False
        self.in_prose = False
        self.comparing = False
        self.catching = False  # inside a `try` that goes on after any error
        self.computed: dict[str, ast.expr] = {}  # variables that hold the result of a computed lookup, and its object
        self.own_names: set[str] = set()  # variables that hold the `__name__` of something
        self.forwarded = ""  # the parameter of a `__getattr__`, whose callers name the attribute themselves
        self.function: Function | None = None  # the innermost one
        self.discarded: ast.AST | None = None  # the expression whose value is thrown away

    # Strings

    def prose(self, node: ast.AST) -> None:
        """A message for people: a command or a path in it is advice, and is not run."""
        was, self.in_prose = self.in_prose, True
        self.visit(node)
        self.in_prose = was

    def string(self, text: str) -> None:
        part = self.part
        if text.isidentifier():  # a string that is only compared is handed to no lookup
            if self.comparing:
                part.names.add(QUOTED + text[:MAX_WORD])
            else:
                part.words.add(text[:MAX_WORD])
            return
        if self.in_prose and " " in text:
            return
        if not text.isascii():
            text = text.encode(errors="replace").decode()
        if len(text) <= MAX_WORD and " " not in text and "\n" not in text and not self.comparing:
            part.words.add(text)
        part.texts.update(meanings(text))
        if self.context.executes and ("(" in text or "=" in text or "." in text):
            names = re.findall(r"[A-Za-z_]\w*", text)
            part.names.update(names)
            part.refs.update((Use.VALUE, name) for name in names)
        if "import " in text and any(imports_in(text)):
            self.code_in_string(text)
        elif "{{" in text or "{%" in text:  # a template
            part.names.update(re.findall(r"\.([A-Za-z_]\w*)", text))
        elif "{" in text:
            part.names.update(name for path in _FORMAT_FIELD.findall(text) for name in path.split("."))

    def code_in_string(self, text: str) -> None:
        """Source for `exec`, `python -c` or a generated file."""
        try:
            body = parse(textwrap.dedent(text), newer_grammar=False).body
        except Unparsable:
            self.part.texts.update(imports_in(text))
            self.part.names.update(re.findall(r"\.([A-Za-z_]\w*)", text))
        else:
            first = len(self.branches)
            self.in_scope((), lambda: self.visit_all(body))
            self.branches[first:] = [(*branch[:4], 0) for branch in self.branches[first:]]  # not the file's lines

    def _constant_node(self, node: ast.Constant) -> None:
        if type(node.value) is str:
            self.string(node.value)
        elif type(node.value) is bytes and b"." in node.value:
            self.part.texts.update(pickled_in(node.value))

    def composed(self, node: ast.AST) -> None:
        """A string or a path put together from parts: the whole is what counts."""
        pattern, parameter = self.keyed_pattern(node)
        if parameter and "/" in pattern and " " not in pattern and pattern.strip(f"*/.{KEY}"):
            self.look_up(Text.ANY, pattern, Value(Is.PARAMETER, parameter))
        elif (pattern := re.sub(rf"\*?{KEY}\*?", "*", pattern) if parameter else pattern).strip("*/."):
            self.string(pattern)
        self.visit_parts(node)

    def visit_parts(self, node: ast.AST) -> None:
        """Visits the operands of a composed string, without reading its inner steps as strings of their own."""
        match node:
            case ast.BinOp(ast.BinOp(left, ast.Div(), ast.Constant()), ast.Div(), right):  # a folder's name
                self.visit_parts(ast.BinOp(left, ast.Div(), right))
            case ast.BinOp(ast.Name(name), ast.Div(), ast.Constant(str()) as key) if self.look_up_entry(name, key):
                self.visit_parts(key)
            case ast.BinOp(left, ast.Add() | ast.Div(), right):
                self.visit_parts(left)
                self.visit_parts(right)
            case ast.JoinedStr(parts):
                self.visit_all(part for part in parts if type(part) is not ast.Constant)
            case ast.Attribute(inner, "parent" | "parents" as attribute):
                self.part.names.add(attribute)
                self.visit_parts(inner)
            case ast.Subscript(ast.Attribute(inner, "parents")):
                self.visit_parts(inner)
            case ast.Call(callee, arguments, []) if last_name(callee) in PATH_STEPS and "<" in self.pattern(node):
                self.part.names.add(last_name(callee))
                for part in (*arguments, callee.value if isinstance(callee, ast.Attribute) else callee):
                    self.visit_parts(part)
            case ast.BinOp():
                self.visit_children(node)
            case ast.Constant(str(text)) if not text.isidentifier() and "/" not in text and " " not in text:
                pass
            case _:
                self.visit(node)

    def _binary(self, node: ast.BinOp) -> None:
        operands, inner, textual = [], node, False
        while type(inner) is ast.BinOp:  # a long sum leans left, and must not recurse
            operands.append(inner.right)
            inner = inner.left
        operands.append(inner)
        for part in operands:
            if type(part) is ast.JoinedStr or (type(part) is ast.Constant and type(part.value) is str):
                textual = True
        if len(operands) < 50 and (textual or (type(node.op) is ast.Div and "<" in self.pattern(inner))):
            self.composed(node)
        else:
            self.visit_all(operands)

    def _sequence(self, node: ast.List | ast.Tuple) -> None:
        if len(node.elts) > 1:
            self.command_line(node.elts)
        self.visit_all(node.elts)

    def command_line(self, parts: list[ast.expr]) -> None:
        has_option = False
        for at, part in enumerate(parts):
            if type(part) is ast.Constant and type(part.value) is str and part.value.startswith("-"):
                has_option = True
                if part.value in ("-m", "--module") and at + 1 < len(parts):
                    self.part.texts.add((Text.LAUNCH, self.pattern(parts[at + 1])))
            elif at and type(part) is ast.Attribute and part.attr == "__file__":
                self.part.texts.add((Text.PATH, self.pattern(part)))
        if has_option and (first := text_of(parts[0])) and first.isascii():
            self.part.texts.add((Text.COMMAND, first))

    # Names and attributes

    def refer_to(self, use: int, node: ast.AST) -> None:
        """Like `visit`, but a chain, or each chain of a tuple or union, is used as `use`."""
        if chain := chain_of(node):
            self.refer(use, chain)
        elif isinstance(node, ast.Tuple | ast.List | ast.Set):
            for part in node.elts:
                self.refer_to(use, part)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            self.refer_to(use, node.left)
            self.refer_to(use, node.right)
        else:
            self.visit(node)

    def hint(self, node: ast.AST, use: int = Use.HINT) -> None:
        if chain := chain_of(node):
            self.refer(use, chain)
        elif (text := text_of(node)) is not None:
            for chain in re.findall(r"[A-Za-z_]\w*(?:\.\w+)*", text[:MAX_WORD]) if use != Use.MENTION else ():
                self.refer(use, chain)
        elif isinstance(node, ast.Call):
            self.prose(node)
        elif not (isinstance(node, ast.Subscript) and last_name(node.value) == "Literal"):
            for child in ast.iter_child_nodes(node):
                self.hint(child, use)

    def _name(self, node: ast.Name) -> None:
        name = node.id
        if type(node.ctx) is not ast.Load:
            self.bind(name)
        elif not self.scopes or name not in (scope := self.scopes[-1]).bound or scope.imports or name == self.receiver:
            self.refer(Use.VALUE, name)

    def _attribute(self, node: ast.Attribute) -> None:
        attribute, inner = node.attr, node.value
        if attribute == "__dict__":
            self.reflect(inner, methods=chain_of(inner) != self.receiver)
            self.lists_members = True
        is_store = type(node.ctx) is not ast.Load
        if chain := chain_of(node):
            if is_store and chain == f"{self.receiver}.{attribute}":
                self.fields.setdefault(attribute, set()).add("?")
                if self.receiver != "self":
                    self.part.names.add(Signal.SETS + attribute)
            elif is_store:
                self.replace(chain)
            else:
                self.refer(Use.VALUE, chain)
            return
        if self.receiver and type(inner) is ast.Call and last_name(inner.func) == "super":
            self.part.own.add(SUPER + attribute)
            self.part.names.update([attribute] if len(self.scopes) > 1 else ())  # it may be a nested class's
        elif type(inner) is ast.Call and (made := self.value_of(inner)).kind == Is.MADE:
            self.part.receivers.add((made.text, attribute))
        else:
            self.part.names.add(attribute)
        if is_store:
            self.part.names.add(Signal.SETS + attribute)
        if attribute in ("parent", "parents"):
            self.composed(node)
        else:
            self.visit(inner)

    def replace(self, chain: str) -> None:
        self.refer(Use.REPLACE, chain)
        self.part.names.add(Signal.SETS + chain.rpartition(".")[2])

    def reflect(self, target: ast.AST, methods: bool) -> None:
        """Members of `target` are read by computed names. `methods` says whether those may be for calling."""
        if isinstance(target, ast.Call) and last_name(target.func) == "type" and target.args:
            target = target.args[0]
        chain = chain_of(target).removesuffix(".__class__")
        if chain:
            self.refer(Use.MEMBERS if methods else Use.FIELDS, chain)
        if not chain or (chain != self.receiver and not self.full_name(chain)):
            self.part.names.add(Signal.REFLECT)
        if not chain or not self.full_name(chain):
            self.part.calls[Call(LOOKS_THROUGH, (self.value_of(target),))] = None

    def lookup(self, call: ast.AST | None) -> ast.expr | None:
        """The object, if this is a `getattr` whose name is wholly computed."""
        if type(call) is not ast.Call or type(call.func) is not ast.Name or call.func.id != "getattr":
            return None
        if len(call.args) < 2 or self.is_given_name(call.args[1]):
            return None
        name = self.pattern(call.args[1])
        return call.args[0] if "*" in name and not is_name_pattern(name) else None

    def is_given_name(self, node: ast.expr) -> bool:
        """Whether it is a name that other code spells out: an attribute being forwarded, or a function's own."""
        chain = chain_of(node)
        return bool(chain) and (chain == self.forwarded or chain in self.own_names or chain.endswith(".__name__"))

    def dispatch(self, target: ast.expr) -> None:
        """The result of such a lookup is called."""
        self.reflect(target, methods=True)
        chain = chain_of(target)
        if not chain or (chain != self.receiver and not self.full_name(chain)):
            self.part.names.add(Signal.DISPATCH)
            self.part.calls[Call("", (self.value_of(target),))] = None

    def _subscript(self, node: ast.Subscript) -> None:
        if visit_namespace_item(self, node):
            return
        chain = chain_of(node.value)
        if not chain:
            self.visit(node.value)
        elif type(node.ctx) is not ast.Load:
            self.fill(chain)
        elif type(node.slice) is ast.Slice or not self.look_up_entry(chain, node.slice):
            self.refer(Use.VALUE, chain)
        self.visit(node.slice)

    def fill(self, chain: str) -> None:
        """Something is put in the container, which runs nothing that is in it."""
        root, _, field = chain.partition(".")
        if root != self.receiver or not field.isidentifier():
            self.refer(Use.TOUCH, chain)
        else:
            self.part.own.add(f"{field}[]")

    def _compare(self, node: ast.Compare) -> None:
        # `"tests/ops/" in path` looks at a name, and reads nothing in that folder.
        is_fragment = isinstance(node.ops[0], ast.In | ast.NotIn) and (text_of(node.left) or "").endswith("/")
        for operand in (node.left, *node.comparators)[is_fragment:]:
            items = operand.elts if isinstance(operand, ast.Tuple | ast.List | ast.Set) else (operand,)
            for item in items:
                if type(item) is ast.Constant:
                    self.comparing = True
                    self._constant_node(item)
                    self.comparing = False
                elif chain := chain_of(item):
                    is_searched = item is node.comparators[0] and isinstance(node.ops[0], ast.In | ast.NotIn)
                    self.refer(Use.KEYS if is_searched else Use.TYPE, chain)
                else:
                    self.visit(item)

    # Statements

    def block(self, statements: Sequence[ast.stmt]) -> None:
        outer = None
        for at, statement in enumerate(statements, 1):
            self.visit(statement)
            if type(statement) is not ast.If or not isinstance(statement.body[-1], _LEAVES):
                continue
            if at < len(statements) and (guard := self.guard(statement.test, holds=False)):
                opened = self.open_branch(guard, statements[at].lineno, statements[-1].end_lineno or 0)
                outer = outer or opened
        if outer:
            self.close_branch(outer)

    def guard(self, test: ast.expr, holds: bool) -> Guard | None:
        if len(self.branches) > 8 * _MAX_NESTING:
            return None
        return guard_of(test, holds, self._is_parameter, self.global_chain)

    def _is_parameter(self, name: str) -> bool:
        return name in self.parameters and self.scope_of(name) is self.scopes[0]

    def _if(self, node: ast.If) -> None:
        if is_type_checking(node):
            self.block(node.orelse)
            return
        self.visit(node.test)
        for holds, block in ((True, node.body), (False, node.orelse)):
            if block and (guard := self.guard(node.test, holds)):
                has_own_lines = block[0].lineno > (node.test.end_lineno or 0)
                outer = self.open_branch(guard, block[0].lineno, has_own_lines * (block[-1].end_lineno or 0))
                self.block(block)
                self.close_branch(outer)
            else:
                self.block(block)

    def _choice(self, node: ast.IfExp) -> None:
        self.visit(node.test)
        for holds, value in ((True, node.body), (False, node.orelse)):
            if type(value) is not ast.Constant and self.scopes and (guard := self.guard(node.test, holds)):
                outer = self.open_branch(guard, value.lineno, 0)
                self.visit(value)
                self.close_branch(outer)
            else:
                self.visit(value)

    def _try(self, node: ast.Try) -> None:
        was, self.catching = self.catching, self.catching or swallows_errors(node)
        self.block(node.body)
        self.catching = was
        self.visit_all((*node.handlers, *node.orelse, *node.finalbody))

    def _raise(self, node: ast.Raise) -> None:
        for part in filter(None, (node.exc, node.cause)):
            self.prose(part)

    def _assert(self, node: ast.Assert) -> None:
        self.visit(node.test)
        if node.msg:
            self.prose(node.msg)

    def _return(self, node: ast.Return | ast.Yield) -> None:
        value = node.value
        if value is None:
            return
        self.visit(value)
        if (made := self.value_of(value)).kind in (Is.NAMED, Is.MADE):
            self.returns.add(made.text)
        # A name that the caller gives is among the caller's own strings.
        given = type(value) is ast.Call and any(chain_of(name) in self.parameters for name in value.args[1:2])
        if not given and (target := self.lookup(value) or self.computed.get(chain_of(value) or "?")):
            self.reflect(target, methods=True)

    def _expression_statement(self, node: ast.Expr) -> None:
        if type(node.value) is not ast.Constant:
            self.discarded = node.value
            self.visit(node.value)

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        value, first = node.value, targets[0]
        if value is None:
            return
        if type(first) is ast.Subscript and self._copies_member(first, value):
            return
        if type(value) is ast.Name and walks_to_patch(self, first):
            self.refer(Use.TOUCH, value.id)
        else:
            self.visit(value)
        name = first.id if type(first) is ast.Name else ""
        scope = self.scopes[-1] if self.scopes else None
        is_new = name and scope and name not in scope.bound and name not in scope.shared
        made = self.value_of(value) if scope else None
        if (
            made
            and type(first) is ast.Attribute
            and len(targets) == 1
            and chain_of(first.value) == self.receiver == "self"
        ):
            self.fields.setdefault(first.attr, set()).add(made.text if made.kind == Is.MADE else "?")
            self.part.own.add(f"{first.attr}[]")
        else:
            self.visit_all(targets)
        if scope:
            self._hand_over(first, value)
        if type(value) is ast.Attribute and value.attr == "__name__":
            self.own_names.add(name)
        if target := self.lookup(value):
            self.computed[name] = target
            if not name:  # it is stored, and may be called from anywhere
                self.reflect(target, methods=True)
        elif is_new and scope:
            if made and made.kind in (Is.MADE, Is.NAMED):
                scope.made[name] = made
            if (pattern := self.pattern(value)).strip("*/."):
                scope.constants[name] = pattern

    def _hand_over(self, target: ast.expr, value: ast.expr) -> None:
        """An object that is set on another one is as good as given to that one's constructor."""
        if type(target) is not ast.Attribute:
            self.hold(target, self.with_objects(value))
        elif (owner := self.value_of(target.value)).kind == Is.MADE:
            for given in self.with_objects(value):
                self.part.calls[Call(owner.text, (given,), ("",))] = None

    def _loop(self, node: ast.For | ast.AsyncFor) -> None:
        self.visit_all((node.target, node.iter))
        self.hold(node.target, self.objects_in(node.iter))
        self.visit_all((*node.body, *node.orelse))

    def _copies_member(self, target: ast.Subscript, value: ast.expr) -> bool:
        """A star import by hand: whoever uses a member names it."""
        match target, value:
            case ast.Subscript(ast.Call(ast.Name("globals")), ast.Name(key)), ast.Call(
                ast.Name("getattr"), [source, ast.Name(member)]
            ) if key == member and chain_of(source) and not self.forwarded:
                self.context.republishes = True
                self.visit(source)
                return True
        return False

    def _augmented(self, node: ast.AugAssign) -> None:
        if chain := chain_of(node.target):
            self.refer(Use.VALUE, chain)
        elif type(node.target) is ast.Subscript:
            self.visit(node.target.value)
        self.visit_children(node)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, chain, imported in import_bindings(node):
            self.part.refs.add((Use.IMPORT, imported))
            if self.scopes:
                self.scopes[-1].imports.setdefault(name, []).append(chain)
            if name == "*" and self.scopes:  # only in source held in a string
                self.part.refs.add((Use.MEMBERS, chain[:-1]))

    def function_body(self, function: Function, receiver: str = "") -> None:
        names = [parameter.arg for parameter in parameters(function)]
        if function.name in ("__getattr__", "__getattribute__", "__setattr__", "__delattr__") and names:
            self.forwarded = names[min(1, len(names) - 1)]
        if not self.scopes:
            self.receiver = receiver
            self.parameters = {*names} - {receiver} - {a.arg for a in (function.args.vararg, function.args.kwarg) if a}
        outer, self.function = self.function, function
        self.in_scope(names, lambda: self.block(function.body))
        self.function = outer
        if self.lists_members:
            self.part.texts.update((Text.ATTRIBUTES, pattern) for pattern in self.affixes)

    def _function(self, node: Function) -> None:
        self.bind(node.name)
        self.visit_all((*node.decorator_list, *defaults(node)))
        for annotation in annotations(node):
            self.hint(annotation, Use.VALUE if node.decorator_list else Use.HINT)
        has_own_lines = node.body[0].lineno > node.lineno
        outer = self.open_branch(_CLOSURE, node.body[0].lineno, has_own_lines * (node.end_lineno or 0))
        forwarded = self.forwarded
        if node.decorator_list:  # it may be a test or a fixture
            self.part.words.update(parameter.arg for parameter in parameters(node))
        if self.scopes:
            self.function_body(node)
        else:
            self.in_scope((), lambda: self.function_body(node))
        self.forwarded = forwarded
        self.close_branch(outer)

    def _lambda(self, node: ast.Lambda) -> None:
        self.visit_all(defaults(node))
        self.in_scope((parameter.arg for parameter in parameters(node)), lambda: self.visit(node.body))

    def _class(self, node: ast.ClassDef) -> None:
        self.bind(node.name)
        self.visit_all((*node.decorator_list, *node.bases, *node.keywords))
        for base in node.bases if len(node.bases) > 1 else ():  # they call each other through `self`
            self.refer_to(Use.MEMBERS, base)
        if not self.scopes:
            self.visit_all(node.body)
            return
        scope, receiver = self.scopes[-1], self.receiver
        bound, self.receiver = set(scope.bound), ""  # a class body's names hide nothing from its methods
        for statement in node.body:
            self.visit(statement)
            if isinstance(statement, ast.AnnAssign):
                self.hint(statement.annotation, Use.VALUE)
            scope.bound = set(bound)
        self.receiver = receiver

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        first, *others = node.generators
        self.visit(first.iter)
        results = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
        self.in_scope((), lambda: self.visit_all((first.target, *first.ifs, *others, *results)))

    def _shared(self, node: ast.Global | ast.Nonlocal) -> None:
        if self.scopes:
            self.scopes[-1].shared.update(node.names)

    def _handler(self, node: ast.ExceptHandler) -> None:
        if node.type:
            self.refer_to(Use.TYPE, node.type)
        self._capture(node)
        self.visit_all(node.body)

    def _capture(self, node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar) -> None:
        if node.name:
            self.bind(node.name)
        if isinstance(node, ast.MatchAs) and node.pattern:
            self.visit(node.pattern)

    def _class_pattern(self, node: ast.MatchClass) -> None:
        self.refer_to(Use.TYPE, node.cls)
        self.part.names.update(node.kwd_attrs)
        self.visit_all((*node.patterns, *node.kwd_patterns))


def swallows_errors(node: ast.Try) -> bool:
    """Whether it catches any error, and can then go on."""
    for handler in node.handlers:
        if handler.type is None or last_name(handler.type) in ("Exception", "BaseException"):
            return not isinstance(handler.body[-1], ast.Raise)
    return False


Collector.handlers = {
    ast.Name: Collector._name,
    ast.Attribute: Collector._attribute,
    ast.Constant: Collector._constant_node,
    ast.Expr: Collector._expression_statement,
    ast.Call: visit_call,
    ast.Subscript: Collector._subscript,
    ast.JoinedStr: Collector.composed,
    ast.BinOp: Collector._binary,
    ast.AugAssign: Collector._augmented,
    ast.Compare: Collector._compare,
    ast.If: Collector._if,
    ast.IfExp: Collector._choice,
    ast.Try: Collector._try,
    ast.Raise: Collector._raise,
    ast.Assert: Collector._assert,
    ast.Lambda: Collector._lambda,
    ast.ClassDef: Collector._class,
    ast.ExceptHandler: Collector._handler,
    ast.MatchClass: Collector._class_pattern,
    **dict.fromkeys((ast.Return, ast.Yield), Collector._return),
    **dict.fromkeys((ast.Assign, ast.AnnAssign), Collector._assign),
    **dict.fromkeys((ast.For, ast.AsyncFor), Collector._loop),
    **dict.fromkeys((ast.List, ast.Tuple), Collector._sequence),
    **dict.fromkeys((ast.Import, ast.ImportFrom), Collector._import),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), Collector._function),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), Collector._comprehension),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Collector._shared),
    **dict.fromkeys((ast.MatchAs, ast.MatchStar), Collector._capture),
}
