"""The symbols that differ between two versions of a Python file, and what importing it now does differently."""

import ast
import builtins
import warnings
from difflib import SequenceMatcher
from typing import Literal

import msgspec

from ..facts.lazy import computes_attributes, lazy_entries
from ..facts.records import MAIN, MODULE
from ..python.parsing import Unparsable
from ..python.syntax import Function, chain_of, last_name, text_of
from .bodies import code_of, edited_lines
from .failing import Risks
from .outline import DOCSTRING, Outline, Step, Versions, bound_by, evaluated_parts, outline_of

Verb = Literal["changed", "added", "removed"]
Scope = Literal["docstring", "body", "definition", "class", "module", "lazy", "export"]
_READ_BY_PYTEST = ("pytest", "collect_ignore")
_READ_ON_IMPORT = ("__path__", "__getattr__", "__class__", "__test__", "__unittest")
_RUN_BY_SUBCLASSING = ("__init_subclass__", "__class_getitem__", "__mro_entries__")
_BUILT_IN_WRAPPERS = frozenset({"property", "staticmethod", "classmethod", "abstractmethod", "cached_property"})


class SymbolChange(msgspec.Struct, frozen=True):
    """`scope` says how far it can be felt. The lines are the old file's for a removal.

    `docstring`: by users that read docstrings. `body`: by callers. `definition`: also by those that inspect it.
    `class`: by all users of its class. `module`: by every importer.
    `lazy`: by those that ask a lazy package for the name. `export`: by those that get it from a star import.
    """

    name: str
    verb: Verb
    scope: Scope
    line: int = 1
    end_line: int = 1
    is_function: bool = False
    is_import: bool = False
    edited: tuple[int, ...] = ()  # the old lines of the blocks of a body that differ; none for the whole
    keys: tuple[str, ...] | None = None  # those that differ, in a table


class Difference(msgspec.Struct):
    symbols: list[SymbolChange] = []
    may_raise: bool = False
    # What the import evaluated and now evaluates differently: statements, and definitions by qualified name.
    undone: list[tuple[str, ast.stmt]] = []
    done: list[tuple[str, ast.stmt]] = []
    dropped: list[str] = []  # chains that are no longer imported, or not at that point
    brought: list[str] = []


def changed_symbols(old: bytes | None, new: bytes | None) -> list[SymbolChange]:
    return compare(old, new).symbols


def compare(old: bytes | None, new: bytes | None) -> Difference:
    """Comments and layout change nothing. Raises Unparsable for the new version; a broken old one counts as absent."""
    try:
        after = None if new is None else outline_of(new)
        try:
            before = None if old is None else outline_of(old)
        except Unparsable:
            return Difference([SymbolChange(MODULE, "removed" if new is None else "changed", "module")])
        if before and after:
            return _Comparison(before, after).difference
    except RecursionError:
        raise Unparsable("it is nested too deeply") from None
    verb, only = ("added", after) if after else ("removed", before)
    symbols = [_change(name, verb, "body", found) for name, found in only.definitions.items()] if only else []
    return Difference([SymbolChange(MODULE, verb, "module"), *symbols])


def _change(name: str, verb: Verb, scope: Scope, versions: Versions) -> SymbolChange:
    first, last = versions[0][1], versions[-1][1]
    functions = all(isinstance(node, Function) for _, node in versions)
    return SymbolChange(name, verb, scope, first.lineno, last.end_lineno or last.lineno, functions)


class _Comparison:
    def __init__(self, before: Outline, after: Outline) -> None:
        self.before, self.after = before, after
        self.risks = Risks(before, after)
        self.difference = found = Difference()
        self.rebound = self._imports()
        names = before.definitions | after.definitions
        self.rebound.update(name for name in names if (name in before.definitions) != (name in after.definitions))
        self.rebound = {name for name in self.rebound if "." not in name}
        moved = self._steps()
        for name in names:
            old, new = before.definitions.get(name, []), after.definitions.get(name, [])
            is_stale = bool(self.rebound - {name}) and any(before.uses(n, self.rebound - {name}) for _, n in old)
            if len(old) != len(new) or not all(map(self._same, old, new)) or is_stale or name in moved:
                found.may_raise |= _compiler_warns(new)
                self._definition(name, old, new, is_stale, name in moved)
        found.may_raise |= after.demands > before.demands or bool(after.unbound - before.unbound)
        found.may_raise |= bool(found.done or found.undone)
        if computes_attributes(before.tree.body):
            self._lazy_names()
        if before.postponed != after.postponed:
            self._note(MODULE, "changed", "module")
        for name in sorted(before.exported ^ after.exported):
            if name.isidentifier() and not any(symbol.name == name for symbol in found.symbols):
                self._note(name, "changed", "export")

    def _note(self, name: str, verb: Verb, scope: Scope, line: int = 1) -> None:
        change = SymbolChange(name, verb, scope, line, line)
        if not any(symbol.name == name and symbol.scope == scope for symbol in self.difference.symbols):
            self.difference.symbols.append(change)

    def _imports(self) -> set[str]:
        """The names that imports now bind differently."""
        before, after = self.before, self.after
        rebound = {
            name for name in before.imports | after.imports if before.imports.get(name) != after.imports.get(name)
        }
        for name in sorted(rebound):
            if name == "*" or name in _READ_ON_IMPORT or (name.startswith(_READ_BY_PYTEST) and name != "pytest"):
                self._note(MODULE, "changed", "module")
            elif {chain for _, chain in before.imports.get(name, ())} != {c for _, c in after.imports.get(name, ())}:
                verb = "added" if name not in before.imports else "removed" if name not in after.imports else "changed"
                scope = "class" if "." in name else "definition"
                self.difference.symbols.append(SymbolChange(name, verb, scope, is_import=name not in after.exported))
                self.difference.may_raise |= verb == "removed" and name in after.exported
            else:
                self._note(name, "changed", "definition")
        # `import a.b` and `import a.c` bind the same thing.
        tops = {name for name in rebound if _binds_package(before, name) and _binds_package(after, name)}
        self.difference.symbols = [symbol for symbol in self.difference.symbols if symbol.name not in tops]
        return rebound - tops

    def _steps(self) -> set[str]:
        """Notes the statements and imports that come, go or move. Gives the definitions that move."""
        before, after, found = self.before, self.after, self.difference
        gone, come = [], []
        for tag, start, end, new_start, new_end in SequenceMatcher(
            None, before.script, after.script, False
        ).get_opcodes():
            if tag != "equal":
                gone += before.script[start:end]
                come += after.script[new_start:new_end]
        stale = [step for step, node in before.statements.items() if self.rebound and before.uses(node, self.rebound)]
        for outline, steps, into in ((before, gone, found.undone), (after, come, found.done)):
            for step in dict.fromkeys([*steps, *stale]):
                if step in outline.statements:
                    self._statement(step, outline.statements[step], into)
        found.dropped += (step.text for step in gone if step.kind == "import")
        found.brought += (step.text for step in come if step.kind == "import")
        moved = {step.name for step in set(gone) & set(come) if step.kind == "define"}
        found.may_raise |= bool(moved)
        return {name for name in moved if not all(_only_defines(node) for _, node in after.definitions[name])}

    def _statement(self, step: Step, node: ast.stmt, into: list[tuple[str, ast.stmt]]) -> None:
        into.append((step.name, node))
        for name in sorted(bound_by(node)):
            self._note(step.name + name, "changed", "class" if step.name else "definition", node.lineno)

    def _same(self, old: tuple[str, ast.stmt], new: tuple[str, ast.stmt]) -> bool:
        if old[0] != new[0] or type(old[1]) is not type(new[1]):
            return False
        if isinstance(old[1], ast.ClassDef) and isinstance(new[1], ast.ClassDef):
            return _header(old[1]) == _header(new[1])
        return self.before.text(old[1]) == self.after.text(new[1]) or ast.dump(old[1]) == ast.dump(new[1])

    def _definition(self, name: str, old: Versions, new: Versions, is_stale: bool, has_moved: bool) -> None:
        found, (owner, _, short) = self.difference, name.rpartition(".")
        verb = "changed" if old and new else "added" if new else "removed"
        nodes = [node for _, node in old + new]
        change = _change(name, verb, "definition", new or old)
        if name == MAIN or short == DOCSTRING:
            found.may_raise |= bool(owner) and self._is_inspected(owner)
            found.symbols.append(msgspec.structs.replace(change, scope="body" if name == MAIN else "docstring"))
            return
        is_edit = len(old) == len(new) == 1 and old[0][0] == new[0][0] and not has_moved
        first, last = nodes[0], nodes[-1]
        if is_edit and isinstance(first, Function) and isinstance(last, Function) and self._same_head(first, last):
            self._edit(change, first, last, is_stale)
            return
        self._evaluated(name, old, new, again=is_stale or has_moved or {b for b, _ in old} != {b for b, _ in new})
        is_hook = short.startswith(_READ_BY_PYTEST) or short in _READ_ON_IMPORT
        if (not owner and is_hook) or (short in _RUN_BY_SUBCLASSING and verb != "changed"):
            change = msgspec.structs.replace(change, scope="module")
        elif owner and (not change.is_function or not new or any(map(_is_abstract, nodes))):
            change = msgspec.structs.replace(change, scope="class")
        elif is_edit and not is_stale:
            change = msgspec.structs.replace(change, keys=_differing_keys(*nodes))
        found.may_raise |= bool(owner) and self._may_break_class(owner, short, old, new)
        found.may_raise |= not new and name in self.after.exported  # a star import now fails
        found.may_raise |= not old and not owner and hasattr(builtins, name)
        found.symbols.append(change)

    def _edit(self, change: SymbolChange, old: Function, new: Function, is_stale: bool) -> None:
        """The body of a function."""
        found = self.difference
        if ast.get_docstring(old, clean=False) != ast.get_docstring(new, clean=False):
            found.may_raise |= not _only_defines(new)  # a decorator may format it
            found.symbols.append(msgspec.structs.replace(change, scope="docstring"))
        if is_stale or [*map(ast.dump, code_of(old))] != [*map(ast.dump, code_of(new))]:
            edited = () if is_stale else edited_lines(old, new)
            found.symbols.append(msgspec.structs.replace(change, scope="body", edited=edited))

    def _same_head(self, old: Function, new: Function) -> bool:
        parts = (node for part in (*old.decorator_list, *self.before.signature(old)) for node in ast.walk(part))
        return _head(old) == _head(new) and not any(isinstance(n, ast.Name) and n.id in self.rebound for n in parts)

    def _evaluated(self, name: str, old: Versions, new: Versions, again: bool) -> None:
        """Notes a definition whose decorators, defaults, bases or value must be evaluated."""
        found = self.difference
        sides = [
            {ast.dump(part): part for _, n in side for part in _parts(outline, n)}
            for outline, side in ((self.before, old), (self.after, new))
        ]
        was, now = ({} if again else sides[1]), ({} if again else sides[0])
        fresh = [part for dump, part in sides[1].items() if dump not in now]
        lost = [part for dump, part in sides[0].items() if dump not in was]
        decorators = [each for _, node in old + new for each in getattr(node, "decorator_list", ())]
        is_plain = all(last_name(each) in _BUILT_IN_WRAPPERS for each in decorators) and len(new) <= 1 and len(old) <= 1
        headers = [node for _, node in old + new if isinstance(node, ast.ClassDef) and not self._is_simple(node)]
        found.may_raise |= not is_plain or not all(map(self.risks.cannot_fail, fresh))
        # A call may act, and so may a decorator or a base.
        acting = [part for part in fresh + lost if last_name(part) not in _BUILT_IN_WRAPPERS]
        acting = [
            part for part in acting if part in decorators or not self.risks.cannot_fail(part) or not _is_built_in(part)
        ]
        if (headers and fresh + lost) or any(part in decorators or _calls(part) for part in acting):
            found.undone += [(name, node) for _, node in old]
            found.done += [(name, node) for _, node in new]

    def _is_simple(self, cls: ast.ClassDef) -> bool:
        return not (cls.keywords or cls.decorator_list or cls.bases[1:]) and all(map(self.risks.is_type, cls.bases))

    def _may_break_class(self, owner: str, name: str, old: Versions, new: Versions) -> bool:
        """A base or a decorator may check the members as the class is created."""
        if self._is_inspected(owner) or (name.startswith("__") and not isinstance((new or old)[0][1], Function)):
            return True
        has_bases = any(any(_header(node)) for _, node in self.after.definitions.get(owner, ()))
        is_field = not all(isinstance(node, Function) for _, node in old + new)
        return is_field and (has_bases or f"{owner}.__slots__" in self.after.definitions)

    def _is_inspected(self, owner: str) -> bool:
        classes = [node for _, node in self.after.definitions.get(owner, ()) if isinstance(node, ast.ClassDef)]
        return any(node.keywords or node.decorator_list for node in classes)

    def _lazy_names(self) -> None:
        """The names that a lazy package now finds elsewhere, by its tables of strings or its imports for typing."""
        before, after = map(_homes, (self.before, self.after))
        for name in sorted(before.keys() | after.keys()):
            if name.isidentifier() and before.get(name) != after.get(name):
                verb = "added" if name not in before else "removed" if name not in after else "changed"
                self.difference.symbols.append(SymbolChange(name, verb, "lazy"))


def _homes(outline: Outline) -> dict[str, set[tuple[str, str]]]:
    homes: dict[str, set[tuple[str, str]]] = {}
    statements = [(step.branch, node) for step, node in outline.statements.items()]
    for branch, node in statements + [version for versions in outline.definitions.values() for version in versions]:
        if entries := lazy_entries(node):
            for key, values in entries:
                homes.setdefault(key, set()).update(
                    (branch, value) for value in values if len(values) == 1 or not value.isidentifier()
                )
                for value in values:
                    homes.setdefault(value, set()).add((branch, key))
    for name, chain in outline.typing_imports:
        homes.setdefault(name, set()).add(("", chain))
    return homes


def _binds_package(outline: Outline, name: str) -> bool:
    bindings = outline.imports.get(name, ())
    is_sure = any(not branch for branch, _ in bindings)
    return is_sure and all(chain[-1] == ":" and chain[:-1].partition(".")[0] == name for _, chain in bindings)


def _is_built_in(part: ast.expr) -> bool:
    return all(hasattr(builtins, chain_of(node.func)) for node in ast.walk(part) if isinstance(node, ast.Call))


def _calls(part: ast.expr) -> bool:
    return any(isinstance(node, ast.Call) for node in evaluated_parts(part))


def _parts(outline: Outline, node: ast.stmt) -> list[ast.expr]:
    """What the definition evaluates."""
    if isinstance(node, Function):
        return [*node.decorator_list, *outline.signature(node)]
    if isinstance(node, ast.ClassDef):
        return [*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)]
    hint = None if outline.postponed else getattr(node, "annotation", None)
    return [*filter(None, (getattr(node, "value", None), hint))]


def _only_defines(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return not any(_header(node))
    return isinstance(node, Function) and all(last_name(each) in _BUILT_IN_WRAPPERS for each in node.decorator_list)


def _is_abstract(node: ast.stmt) -> bool:
    return any("abstract" in chain_of(each) for each in getattr(node, "decorator_list", ()))


def _differing_keys(old: ast.stmt, new: ast.stmt) -> tuple[str, ...] | None:
    tables = []
    for node in (old, new):
        value = getattr(node, "value", None)
        if not isinstance(value, ast.Dict) or any(text_of(key) is None for key in value.keys):
            return None
        tables.append({text_of(key) or "": ast.dump(held) for key, held in zip(value.keys, value.values, strict=True)})
    return tuple(sorted(key for key in tables[0] | tables[1] if tables[0].get(key) != tables[1].get(key)))


def _head(node: Function) -> tuple[object, ...]:
    return type(node), [*map(ast.dump, filter(None, (node.args, node.returns, *node.decorator_list)))]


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
