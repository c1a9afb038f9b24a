"""Whether a decorator only wraps a function, or also makes it reachable without its name."""

import ast

from ..python.syntax import Function, chain_of, last_name, parameters
from .records import Wrapping

# Decorators from outside the repository that are known to leave a definition reachable only by its name.
TRANSPARENT = frozenset(
    "property cached_property staticmethod classmethod setter getter deleter abstractmethod abstractproperty "
    "abstractclassmethod abstractstaticmethod overload override final no_type_check runtime_checkable deprecated "
    "dataclass_transform lru_cache cache wraps contextmanager asynccontextmanager total_ordering dataclass unique "
    "singledispatch singledispatchmethod define frozen mutable no_grad inference_mode enable_grad compile disable "
    "autocast custom_fwd custom_bwd jit njit autotune heuristics script ignore unused kernel prim_func "
    "assume_constant_result allow_in_graph "
    "constexpr_function record_function annotate range skip skipIf skipUnless skipif parametrize "
    "expectedFailure xfail mypyc_attr trait".split()
)
_INSPECTORS = frozenset(
    "wraps update_wrapper signature isinstance issubclass callable getattr setattr hasattr iscoroutinefunction "
    "isasyncgenfunction isgeneratorfunction isclass isfunction cast type id repr str get_type_hints unwrap "
    "getfullargspec partial getmodule".split()
)
_ADDERS = frozenset({"append", "add", "setdefault", "update", "insert", "extend", "appendleft"})


def wrapping_of(function: Function, is_method: bool) -> Wrapping | None:
    """Follows the decorated function through `function`. None where it is run, or goes somewhere unknown."""
    own = [parameter.arg for parameter in parameters(function)][is_method:]
    direct = [node for statement in function.body for node in (statement, *getattr(statement, "body", ()))]
    returned = {last_name(node.value) for node in direct if isinstance(node, ast.Return) and node.value}
    match [each for each in function.body if not isinstance(getattr(each, "value", None), ast.Constant)]:
        case [ast.Return(ast.Call(other, [ast.Name(name)], []))] if own == [name] and isinstance(other, ast.Name):
            return None if is_method or other.id == name else Wrapping(delegates=[other.id])  # another name for it
    hook = function.name in ("__init_subclass__", "__new__", "__init__")
    if not hook and (any(isinstance(node, Function) for node in direct) or returned.intersection(own[:1])):
        return _Flow(function, own).wrapping()
    return None if hook or not is_method else _kept_on_class(function, direct, own)


def _kept_on_class(method: Function, statements: list[ast.stmt], own: list[str]) -> Wrapping | None:
    """For a class method that only files an argument in a table of its class."""
    for statement in statements:
        match statement:
            case ast.Assign([ast.Subscript(ast.Attribute(ast.Name("cls"), table))], ast.Name(name)) if name in own:
                if sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(method)) == 1:
                    return Wrapping(stores=[f"cls.{table}"])
    return None


def _parents(root: ast.AST) -> dict[ast.AST, ast.AST]:
    parents, queue = {}, [root]
    for node in queue:
        for child in ast.iter_child_nodes(node):
            parents[child] = node
            if type(child) is not ast.Name and type(child) is not ast.Constant:  # half of all nodes, and leaves
                queue.append(child)
    return parents


class _Flow:
    def __init__(self, function: Function, own: list[str]) -> None:
        self.parents = _parents(function)
        self.function = function
        self.result = Wrapping()
        self.names = [node for node in self.parents if type(node) is ast.Name]
        self.locals = {node.id for node in self.names if type(node.ctx) is ast.Store}
        self.locals |= {node.arg for node in self.parents if type(node) is ast.arg}
        nested = [node for node in self.parents if type(node) is ast.FunctionDef or type(node) is ast.AsyncFunctionDef]
        # The function arrives as the first argument of the decorator, or of the one that a factory makes.
        takers = [(function, own[0])] if own else []
        takers += [(node, node.args.args[0].arg) for node in nested if node.args.args and self._owner(node) is function]
        self.carriers: list[tuple[ast.AST, str]] = [
            (owner, name) for owner, name in takers if self._is_treated_as_function(owner, name)
        ]
        self.given = set(self.carriers)
        owners = {owner for owner, _ in self.carriers}
        self.carriers += [(self._owner(node), node.name) for node in nested if self._owner(node) in owners]

    def wrapping(self) -> Wrapping | None:
        for owner, name in self.carriers:  # grows as aliases are found
            for node in self._loads(owner, name):
                if self._owner(node) is owner and not self._follow(node, owner, (owner, name) in self.given):
                    return None
        return self.result if self.given else None

    def _owner(self, node: ast.AST) -> ast.AST:
        node = self.parents[node]
        while not isinstance(node, Function | ast.Lambda):
            node = self.parents[node]
        return node

    def _loads(self, owner: ast.AST, name: str) -> list[ast.Name]:
        return [n for n in self.names if n.id == name and type(n.ctx) is ast.Load and self._is_inside(n, owner)]

    def _is_inside(self, node: ast.AST, owner: ast.AST) -> bool:
        while node is not owner and node is not self.function:
            node = self.parents[node]
        return node is owner

    def _is_treated_as_function(self, owner: ast.AST, name: str) -> bool:
        for node in self._loads(owner, name):
            match self.parents[node]:
                case ast.Return():
                    return True
                case ast.Call(callee) as call if callee is node or isinstance(self.parents[call], ast.Return):
                    return True
                case ast.Call(callee) if last_name(callee) in ("wraps", "update_wrapper"):
                    return True
        return False

    def _follow(self, node: ast.AST, owner: ast.AST, is_given: bool) -> bool:
        """Notes where the value of `node` goes. False if that is unknown."""
        parent = self.parents[node]
        match parent:
            case ast.Call(callee) if callee is node:
                return not is_given
            case ast.Call(ast.Attribute(table, method)) if method in _ADDERS:
                return self._store(table)
            case ast.Call(callee):
                name = last_name(callee.func if isinstance(callee, ast.Call) else callee)
                if name not in _INSPECTORS and (owner, name) not in self.carriers and not self._is_nested(name):
                    chain = chain_of(callee.func if isinstance(callee, ast.Call) else callee)
                    if not chain or chain.partition(".")[0] in self.locals:
                        return False
                    self.result.delegates.append(chain)
                return name in _INSPECTORS - {"partial", "cast", "update_wrapper"} or self._follow(parent, owner, False)
            case ast.Assign(targets):
                return all(self._assign(target, owner) for target in targets)
            case ast.AnnAssign(target):
                return self._assign(target, owner)
            case ast.keyword() | ast.Tuple() | ast.List() | ast.Dict() | ast.IfExp() | ast.BoolOp():
                return self._follow(parent, owner, False)
        return not isinstance(parent, ast.Yield | ast.NamedExpr | ast.Starred | ast.Set)

    def _is_nested(self, name: str) -> bool:
        return any(getattr(owner, "name", None) == name for owner, _ in self.given)

    def _assign(self, target: ast.expr, owner: ast.AST) -> bool:
        if isinstance(target, ast.Name):
            if (owner, target.id) not in self.carriers:
                self.carriers.append((owner, target.id))
            return not any(isinstance(node, ast.Global | ast.Nonlocal) for node in self.parents)
        return isinstance(target, ast.Attribute | ast.Subscript) and self._store(target.value)

    def _store(self, table: ast.expr) -> bool:
        while isinstance(table, ast.Subscript | ast.Call):
            table = table.value if isinstance(table, ast.Subscript) else getattr(table.func, "value", ast.Constant(0))
        root = chain_of(table).partition(".")[0]
        if any(root == name for _, name in self.carriers):
            return True
        self.result.stores.append(root)
        # A wrapper that reads the table calls whatever is in it.
        decorating = {self.function, *(owner for owner, _ in self.given)}
        read_later = any(self._owner(node) not in decorating for node in self._loads(self.function, root))
        return bool(root) and root not in self.locals and not read_later
