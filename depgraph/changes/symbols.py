"""The symbols that differ between two versions of a Python file, and how far each difference can be felt."""

import ast
import builtins
import sys
import warnings
from collections.abc import Iterator
from typing import Literal

import msgspec

from ..facts.decorators import TRANSPARENT
from ..facts.records import MAIN, MODULE
from ..python.parsing import Unparsable
from ..python.syntax import GENERICS, Function, callee_of, last_name, split_value
from .outline import DOCSTRING, Outline, outline_of

Verb = Literal["changed", "added", "removed"]
Scope = Literal["body", "class", "module"]
Versions = list[tuple[str, ast.stmt]]
_READ_BY_TOOLS = ("__", "pytest", "collect_ignore")
_RUN_BY_SUBCLASSING = ("__init_subclass__", "__class_getitem__", "__mro_entries__")
_BUILT_IN_WRAPPERS = frozenset({"property", "staticmethod", "classmethod", "abstractmethod", "cached_property"})
_OPTIONAL_STDLIB = frozenset({"tkinter", "curses", "winreg", "msvcrt", "winsound", "dbm", "__future__", "turtle"})

# In every release of these libraries for years, so that naming one in a signature cannot stop an import.
_LASTING_TYPES = frozenset({"torch.Tensor", "torch.dtype", "torch.device", "torch.Size", "numpy.ndarray"})
_LASTING_VALUES = frozenset(
    f"torch.{name}" for name in "bool uint8 int8 int16 int32 int64 long half float float16 bfloat16 float32".split()
)


class SymbolChange(msgspec.Struct, frozen=True):
    """`scope` is who can feel it: users of the definition, users of its class, or whoever imports the module.

    `name` is `<module>` for a statement that defines nothing. The lines are the old file's for a removal.
    """

    name: str
    verb: Verb
    scope: Scope
    line: int = 1
    end_line: int = 1
    is_function: bool = False
    imports: str | None = None  # the chain, for one more name from a module that was already imported


def changed_symbols(old: bytes | None, new: bytes | None) -> list[SymbolChange]:
    """Comments and layout change nothing. Raises Unparsable for the new version; a broken old one counts as absent."""
    try:
        after = None if new is None else outline_of(new)
        try:
            before = None if old is None else outline_of(old)
        except Unparsable:
            return [SymbolChange(MODULE, "removed" if new is None else "changed", "module")]
        if before and after:
            return list(_Comparison(before, after).changes())
    except RecursionError:
        raise Unparsable("it is nested too deeply") from None
    verb, only = ("added", after) if after else ("removed", before)
    symbols = [_change(name, verb, "body", found) for name, found in only.definitions.items()] if only else []
    return [SymbolChange(MODULE, verb, "module"), *symbols]


def _change(name: str, verb: Verb, scope: Scope, versions: Versions) -> SymbolChange:
    first, last = versions[0][1], versions[-1][1]
    functions = all(isinstance(node, Function) for _, node in versions)
    return SymbolChange(name, verb, scope, first.lineno, last.end_lineno or last.lineno, functions)


class _Comparison:
    def __init__(self, before: Outline, after: Outline) -> None:
        self.before = before
        self.after = after

    def changes(self) -> Iterator[SymbolChange]:
        may_not_import = self.after.demands > self.before.demands
        for name in self.before.definitions | self.after.definitions:
            old, new = self.before.definitions.get(name, []), self.after.definitions.get(name, [])
            if len(old) != len(new) or not all(map(self._same, old, new)):
                may_not_import |= _compiler_warns(new)
                verb = "changed" if old and new else "added" if new else "removed"
                yield _change(name, verb, self._scope(name, old, new), new or old)
        yield from self._imports()
        may_not_import |= bool(self.after.unbound - self.before.unbound)
        if may_not_import or self._script(self.before) != self._script(self.after):
            yield SymbolChange(MODULE, "changed", "module")

    def _same(self, old: tuple[str, ast.stmt], new: tuple[str, ast.stmt]) -> bool:
        if old[0] != new[0] or type(old[1]) is not type(new[1]):
            return False
        if isinstance(old[1], ast.ClassDef) and isinstance(new[1], ast.ClassDef):
            return _header(old[1]) == _header(new[1])
        return self.before.text(old[1]) == self.after.text(new[1]) or ast.dump(old[1]) == ast.dump(new[1])

    def _scope(self, name: str, old: Versions, new: Versions) -> Scope:
        owner, _, short = name.rpartition(".")
        nodes = [node for _, node in old + new]
        if name in (MAIN, DOCSTRING):
            return "body"
        if short == DOCSTRING:
            return "class"
        if not owner and short.startswith(_READ_BY_TOOLS) and not (old and new and isinstance(nodes[0], Function)):
            return "module"
        if short in _RUN_BY_SUBCLASSING and not (old and new):
            return "module"
        if not old and not owner and self._shadows(name):
            return "module"
        if not new and not owner and name in self.after.exported:  # a star import now fails
            return "module"
        if len({type(node) for node in nodes}) > 1 and not all(isinstance(node, Function) for node in nodes):
            return "module"
        if isinstance(nodes[0], Function):
            return self._function_scope(owner, old, new)
        if isinstance(nodes[0], ast.ClassDef):
            return "module" if any(_header(node) != [[], [], []] for node in nodes) else "class" if owner else "body"
        return self._variable_scope(owner, short, old, new)

    def _shadows(self, name: str) -> bool:
        """Whether code that did not change was already using the name, for something else."""
        imports = {step[2] for step in self.before.script if step[0] == "import"}
        borrowed = name in imports or hasattr(builtins, name) or "*" in imports
        return name in imports or (borrowed and name in self.before.loaded_names)

    def _function_scope(self, owner: str, old: Versions, new: Versions) -> Scope:
        before = [node for _, node in old if isinstance(node, Function)]
        after = [node for _, node in new if isinstance(node, Function)]
        was, now = ({ast.dump(d): d for node in side for d in node.decorator_list} for side in (before, after))
        for dump in was.keys() ^ now.keys():
            decorator = now.get(dump) or was[dump]
            name = last_name(callee_of(decorator))
            if len(after) > 1:  # a later one, such as a setter, builds on the first
                return "module"
            if name not in TRANSPARENT or (dump in now and name not in _BUILT_IN_WRAPPERS and not self._seen(dump)):
                return "module"
        was_signed = {ast.dump(part) for node in before for part in self.before.signature(node)}
        signed = [part for node in after for part in self.after.signature(node)]
        if not all(ast.dump(part) in was_signed or self._cannot_fail(part) for part in signed):
            return "module"
        abstract = any("abstract" in dump for dump in was.keys() ^ now.keys())
        if owner and not (old and new) and self._is_inspected(owner):
            return "module"
        return "class" if owner and (abstract or not new) else "body"

    def _is_inspected(self, owner: str) -> bool:
        """Whether something looks through the class's members as it is created."""
        classes = [node for _, node in self.after.definitions.get(owner, ()) if isinstance(node, ast.ClassDef)]
        decorators = [last_name(callee_of(decorator)) for node in classes for decorator in node.decorator_list]
        return "runtime_checkable" in decorators or not TRANSPARENT.issuperset(decorators)

    def _seen(self, dump: str) -> bool:
        nodes = (node for versions in self.before.definitions.values() for _, node in versions)
        return any(ast.dump(decorator) == dump for node in nodes for decorator in getattr(node, "decorator_list", ()))

    def _variable_scope(self, owner: str, name: str, old: Versions, new: Versions) -> Scope:
        values = [value for _, node in old + new if (value := getattr(node, "value", None))]
        if any(runs for value in values for runs, _ in split_value(value)):
            return "module"
        fresh = [getattr(node, "value", None) for _, node in new]
        fresh += [] if self.after.postponed else [getattr(node, "annotation", None) for _, node in new]
        if not all(self._cannot_fail(part) for part in fresh if part):
            return "module"
        if not owner:
            return "body"
        # A base or a decorator may check the fields as the class is created.
        plain = all(_header(node) == [[], [], []] for _, node in self.after.definitions.get(owner, ()))
        plain = plain and f"{owner}.__slots__" not in self.after.definitions
        kinds = {type(getattr(value, "value", value)) if isinstance(value, ast.Constant) else value for value in values}
        hints = {ast.dump(getattr(node, "annotation", ast.Pass())) for _, node in old + new}
        retuned = len(old) == len(new) == 1 and len(values) == 2 and len(kinds) == len(hints) == 1
        return "class" if (plain or retuned) and not name.startswith("__") else "module"

    def _cannot_fail(self, node: ast.expr) -> bool:
        """Whether evaluating it is safe, given that its names are bound; that is checked for the whole module."""
        match node:
            case ast.Constant() | ast.Name() | ast.Lambda() | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
                return True
            case ast.Tuple(parts) | ast.List(parts):
                return all(map(self._cannot_fail, parts))
            case ast.Set(keys) if all(isinstance(key, ast.Constant) for key in keys):
                return True
            case ast.Dict(keys, parts) if all(isinstance(key, ast.Constant | ast.Name | ast.Attribute) for key in keys):
                return all(self._cannot_fail(part) for part in (*keys, *parts) if part)
            case ast.Subscript(base, inner) if last_name(base) in GENERICS:
                return self._cannot_fail(base) and self._cannot_fail(inner)
            case ast.Call(ast.Name("dict" as name), [], keywords) if self._is_built_in(name):
                return all(keyword.arg and self._cannot_fail(keyword.value) for keyword in keywords)
            case ast.Attribute() if self._library_name(node) in _LASTING_VALUES:
                return True
            case ast.Attribute() | ast.BinOp() if self._is_type(node):
                return True
        return ast.dump(node) in self.before.evaluated_dumps

    def _is_type(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return self._is_built_in(name) and isinstance(getattr(builtins, name), type)
            case ast.BinOp(left, ast.BitOr(), right):
                return self._is_type(left) and (ast.unparse(right) == "None" or self._is_type(right))
        return self._library_name(node) in _LASTING_TYPES

    def _is_built_in(self, name: str) -> bool:
        return hasattr(builtins, name) and name not in self.after.definitions and not self.after.imports_of(name)

    def _library_name(self, node: ast.expr) -> str:
        """The full name of `module.attribute`, where one unconditional import alone binds the module."""
        match node:
            case ast.Attribute(ast.Name(name), attribute) if name not in self.after.definitions:
                match [*self.after.imports_of(name)]:
                    case [("", chain)]:
                        return f"{chain.replace(':', '.').rstrip('.')}.{attribute}"
        return ""

    def _imports(self) -> Iterator[SymbolChange]:
        """Imports that come or go without changing which modules run, or in what order."""
        before, after = ({step for step in side.script if step[0] == "import"} for side in (self.before, self.after))
        sources = [{(step[1], step[3].partition(":")[0]) for step in side} for side in (before, after)]
        self._harmless: set[tuple[str, ...]] = set()
        for step in sorted(before ^ after):
            _, branch, name, chain = step
            module, _, attribute = chain.partition(":")
            standard = module.partition(".")[0] in sys.stdlib_module_names - _OPTIONAL_STDLIB
            familiar = attribute and all((branch, module) in side for side in sources)
            if name == "*" or "." in name or not (standard or familiar):
                continue
            if step in after and not self._shadows(name) and name not in self.before.definitions:
                self._harmless.add(step)
                yield SymbolChange(name, "added", "body", imports=chain)
            elif step in before and not self._is_still_wanted(name):
                self._harmless.add(step)
                yield SymbolChange(name, "removed", "body", imports=chain)

    def _is_still_wanted(self, name: str) -> bool:
        return name in self.after.loaded_names or name in self.after.definitions or name in self.after.exported

    def _script(self, outline: Outline) -> list[tuple[str, ...]]:
        """The steps whose order matters, among those that both versions have."""
        steps = [step for step in outline.script if step not in self._harmless]
        return [step for step in steps if step[0] != "define" or self._is_ordered(step[2])]

    def _is_ordered(self, name: str) -> bool:
        old, new = self.before.definitions.get(name), self.after.definitions.get(name)
        if not old or not new or len(old) != len(new):
            return False
        node = new[0][1]
        decorators = {last_name(callee_of(decorator)) for decorator in getattr(node, "decorator_list", ())}
        return not isinstance(node, Function) or len(new) > 1 or not decorators <= TRANSPARENT


def _header(node: ast.stmt) -> list[list[str]]:
    return [[ast.dump(part) for part in getattr(node, field, ())] for field in ("bases", "keywords", "decorator_list")]


def _compiler_warns(versions: Versions) -> bool:
    """The parser accepts some code that the compiler refuses, such as `await` in a plain function. Nothing runs."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        for _, node in versions:
            try:
                compile(ast.Module([node], []), "<change>", "exec", dont_inherit=True)
            except SyntaxError as error:
                raise Unparsable(error.msg, error.lineno or node.lineno) from None
    return bool(raised)
