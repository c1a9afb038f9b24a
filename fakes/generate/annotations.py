"""The real class's annotations, respelled for the generated module, and the imports that they need there."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Collection

from ...depgraph.python.syntax import Function
from ..interface.functions import is_none, last_name
from ..interface.inference import Held, unquoted
from ..sources import Class, External, Module, Sources, Value

ANY = "Any"
WIDTH = 88

_RESERVED = frozenset(
    {"copy", "inspect", "sys", "mock", "SimpleNamespace", "TYPE_CHECKING", "ClassVar", "Any", *dir(builtins)}
)
_NOW_BUILTIN = {name: name.lower() for name in ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type")} | {"Text": "str"}
_NOW_ABSTRACT = frozenset(
    {"Callable", "Iterable", "Iterator", "Generator", "Sequence", "Mapping", "Collection", "Awaitable", "Coroutine"}
    | {"AsyncIterable", "AsyncIterator", "AsyncGenerator", "MutableMapping", "MutableSequence", "MutableSet"}
)
_NOW_COLLECTIONS = {"Deque": "deque", "DefaultDict": "defaultdict", "OrderedDict": "OrderedDict", "Counter": "Counter"}
_NOT_PORTABLE = ("Any", "Self", "Concatenate", "Unpack", "TypeGuard", "TypeIs", "ClassVar", "Final", "TypeAlias")


def is_importable(module: str) -> bool:
    return all(part.isidentifier() for part in module.split("."))


def union(parts: list[str]) -> str:
    unique = list(dict.fromkeys(parts))
    return ANY if ANY in unique or not unique else " | ".join(sorted(unique, key=lambda part: part == "None"))


class Annotations:
    """Whatever cannot be named from another module becomes `Any`."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.shadowed: Collection[str] = ()  # the members of the class being written
        self._imports: dict[str, str | None] = {}  # name -> the module that it comes from; None for `import name`

    def of_held(self, held: Held, fakes: dict[Class, str]) -> str:
        if not held.is_known:
            return ANY
        parts = [fakes.get(cls) or self._of_class(cls) for cls in held.classes]
        parts += [self.spell(other.module, other.node) for other in held.others]
        return union(parts + ["None"] * held.optional)

    def spell(self, module: Module, annotation: ast.expr | None, optional: bool = False) -> str:
        return union(self._options(module, annotation) + ["None"] * optional)

    def _options(self, module: Module, annotation: ast.expr | None) -> list[str]:
        node = annotation and unquoted(annotation)
        match node:
            case ast.Constant() if is_none(node):
                return ["None"]
            case ast.BinOp(op=ast.BitOr()):
                return self._options(module, node.left) + self._options(module, node.right)
            case ast.Name() | ast.Attribute():
                return [self._name(module, node)]
            case ast.Subscript():
                items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
                return self._generic(module, node.value, items)
        return [ANY]

    def _generic(self, module: Module, head: ast.expr, items: list[ast.expr]) -> list[str]:
        name = last_name(head)
        if name in ("Optional", "Union"):
            return [part for item in items for part in self._options(module, item)] + ["None"] * (name == "Optional")
        if name in ("ClassVar", "Final", "Annotated", "InitVar"):
            return self._options(module, items[0])
        if (spelled := self._name(module, head)) == ANY:
            return [ANY]
        if name == "Literal":
            plain = all(isinstance(item, ast.Constant) for item in items)
            return [f"{spelled}[{', '.join(map(literal, items))}]" if plain else ANY]
        arguments = [self._argument(module, item) for item in items] or ["()"]
        if name == "Callable" and arguments[0] == ANY:
            arguments[0] = "..."
        return [f"{spelled}[{', '.join(arguments)}]"]

    def _argument(self, module: Module, node: ast.expr) -> str:
        if isinstance(node, ast.List):
            return f"[{', '.join(self.spell(module, item) for item in node.elts)}]"
        return "..." if isinstance(node, ast.Constant) and node.value is ... else self.spell(module, node)

    def _name(self, module: Module, node: ast.expr) -> str:
        match self.sources.resolve(module, node):
            case Class() as cls:
                return self._of_class(cls)
            case Value(module=home, binding=binding) if isinstance(binding.value, ast.Subscript | ast.BinOp):
                return self._import(home.name, binding.name)
            case External(dotted):
                return self._of_external(dotted)
        return ANY

    def _of_class(self, cls: Class) -> str:
        outer, dot, inner = cls.qualname.partition(".")
        name = self._import(cls.module.name, outer)
        return ANY if name == ANY else name + dot + inner

    def _of_external(self, dotted: str) -> str:
        origin, _, name = dotted.rpartition(".")
        if origin in ("typing", "typing_extensions"):
            if name in _NOT_PORTABLE:
                return ANY
            if name in _NOW_BUILTIN:
                origin, name = "builtins", _NOW_BUILTIN[name]
            elif name in _NOW_ABSTRACT:
                origin = "collections.abc"
            elif name in _NOW_COLLECTIONS:
                origin, name = "collections", _NOW_COLLECTIONS[name]
        if origin == "builtins":
            return name if name not in self.shadowed and isinstance(getattr(builtins, name, None), type) else ANY
        if not origin:
            return ANY
        if "." not in origin and origin not in sys.stdlib_module_names:
            return ANY if self._import(None, origin) == ANY else dotted  # `torch.Tensor` reads better than `Tensor`
        return self._import(origin, name)

    def _import(self, origin: str | None, name: str) -> str:
        if name in _RESERVED or name in self.shadowed or name.startswith("Fake") or not is_importable(origin or name):
            return ANY
        return name if self._imports.setdefault(name, origin) == origin else ANY

    def imports_used_in(self, code: str) -> list[str]:
        """The `if TYPE_CHECKING:` block for the names that the annotations in `code` came to use."""
        members = [member for cls in ast.parse(code).body if isinstance(cls, ast.ClassDef) for member in cls.body]
        written = [part for m in members for part in ((m.args, m.returns) if isinstance(m, Function) else [m]) if part]
        used = {node.id for part in written for node in ast.walk(part) if isinstance(node, ast.Name)}
        by_origin: dict[str, list[str]] = {}
        for name in sorted(used & self._imports.keys()):
            by_origin.setdefault(self._imports[name] or "", []).append(name)
        lines = [f"    import {name}" for name in by_origin.pop("", [])]
        for origin, names in sorted(by_origin.items()):
            lines += import_lines(origin, names, "    ")
        return ["if TYPE_CHECKING:", *lines] if lines else []


def import_lines(origin: str, names: list[str], indent: str) -> list[str]:
    line = f"{indent}from {origin} import {', '.join(names)}"
    if len(line) <= WIDTH:
        return [line]
    return [f"{indent}from {origin} import (", *(f"{indent}    {name}," for name in names), f"{indent})"]


def literal(node: ast.expr) -> str:
    """A literal as formatters write it: with double quotes where nothing needs escaping."""
    text = ast.unparse(node)
    strings = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
    plain = not any(quote in repr(value)[1:-1] for value in strings if isinstance(value, str) for quote in "'\"")
    return text.replace("'", '"') if plain and not any(isinstance(value, bytes) for value in strings) else text


def is_immutable(node: ast.expr) -> bool:
    return not any(isinstance(part, ast.List | ast.Dict | ast.Set | ast.Call) for part in ast.walk(node))
