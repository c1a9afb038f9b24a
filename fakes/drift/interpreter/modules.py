"""Modules and imports. Only test files are run from top to bottom; other modules are read name by name."""

from __future__ import annotations

import ast
import posixpath
import re

from ...sources import Binding
from ..models import containers
from . import attributes, classes, functions, messages, unfollowed
from .machine import Exit, Machine, exception_names
from .program import Source, root_name
from .values import (
    MISSING,
    OPEN,
    UNKNOWN,
    Choice,
    Class,
    External,
    Frame,
    Lazy,
    Map,
    Obj,
    Seq,
    Space,
    Value,
    join,
    join_all,
    present,
)

# Modules that a build writes or compiles, so that a repository need not hold them.
BUILT = re.compile(r"^_|^version$|_pb2(_grpc)?$|(^|_)(ext|C|cpp|cuda|ops|rs|lib)$")
MUTATION = r"(\[.*\]\s*=|\.(add|append|extend|update|setdefault|pop))"
MODULE_DUNDERS = frozenset({"__file__", "__doc__", "__path__", "__package__", "__spec__", "__dict__", "__loader__"})


def space_at(m: Machine, path: str) -> Space:
    """The module in a file, or the namespace package in `folder/`."""
    if path not in m.spaces:
        is_file = not path.endswith("/")
        folder = posixpath.dirname(path) if not is_file or posixpath.basename(path) == "__init__.py" else None
        name = m.reader.program.modules.name_of(path if is_file else f"{path}__init__.py") or path
        m.spaces[path] = Space(-1, {}, name, path if is_file else None, folder, m.reader.is_test_side(path))
    return m.spaces[path]


def find(m: Machine, dotted: str, importer: Space) -> Value:
    """The module of an absolute name; MISSING if it should be in this repository and is not."""
    stand_in = m.stand_ins.slots.get(dotted, MISSING)
    if stand_in is not MISSING:
        return join(present(stand_in), UNKNOWN) if type(stand_in) is Choice else stand_in
    if dotted in m.ever_replaced and not importer.test_side:
        return UNKNOWN  # the importer may have been loaded while it was
    paths = m.reader.resolve(dotted, importer.path or "")
    if len(paths) == 1 and not paths[0].startswith("-"):
        if paths[0].endswith("/") and "." not in dotted:
            m.top_folders.add(paths[0])
        return space_at(m, paths[0])
    if paths and not paths[0].startswith("-"):
        return UNKNOWN
    parent, _, name = dotted.rpartition(".")
    package = find(m, parent, importer) if parent else External("")
    if type(package) is Space:
        found = _submodule(m, package, name, removed=bool(paths))
        return External(dotted) if found is MISSING and not paths and _is_shared(m, package) else found
    if package is MISSING or paths:
        return MISSING
    return External(dotted) if type(package) is External else UNKNOWN


def _is_shared(m: Machine, space: Space) -> bool:
    """A folder in no regular package: an installed distribution of that name would add to it, or win over it."""
    if space.path is not None or f"{space.folder}/" in m.top_folders:
        return space.path is None
    return not any(m.reader.program.modules.packages_above(f"{space.folder}/x.py"))


def note_path_edit(m: Machine) -> None:
    """A running test extends `sys.path`, most likely by a folder that it wrote: any name may now be found there."""
    if m.heap.clock > 0:
        m.ever_replaced.add(UNKNOWN)


def _submodule(m: Machine, package: Space, name: str, removed: bool = False) -> Value:
    if package.folder is None:
        return UNKNOWN if m.source_of(package).mentions(r"sys\.modules|__path__") else MISSING
    stem = posixpath.join(package.folder, name)
    for path in (f"{stem}/__init__.py", f"{stem}.py", f"{stem}/"):
        if m.reader.exists(path):
            return space_at(m, path)
    if m.reader.exists(f"{stem}.*") or _hooks_imports(m, package):
        return UNKNOWN
    return (
        UNKNOWN if BUILT.search(name) and not (removed or m.reader.resolve(f"{package.name}.{name}", "")) else MISSING
    )


def _hooks_imports(m: Machine, package: Space) -> bool:
    """The package, or a module of its own that it imports, may supply submodules that have no file."""
    source = m.source_of(package)
    if source.mentions(r"sys\.modules\[|__path__\s*[=.]|meta_path"):
        return True
    imports = [found[0].node for found in source.scope.values() if found[0].alias]
    names = {name for node in imports for name in re.findall(r"\w+", ast.unparse(node))}
    paths = (posixpath.join(package.folder or "", f"{name}.py") for name in sorted(names))
    return any(m.reader.exists(path) and b"meta_path" in m.reader.text(path) for path in paths)


def origin(m: Machine, space: Space, node: ast.ImportFrom) -> Value:
    """The module that a `from` statement reads."""
    if not node.level:
        return find(m, node.module or "", space)
    folder = space.path or ""
    for _ in range(node.level):
        folder = posixpath.dirname(folder)
    initializer = posixpath.join(folder, "__init__.py")
    found = space_at(m, initializer if m.reader.exists(initializer) else f"{folder}/")
    for name in node.module.split(".") if node.module else []:
        if type(found) is Space:
            found = m.stand_ins.slots.get(f"{found.name}.{name}") or _submodule(m, found, name)
    return found


def member(m: Machine, space: Space, name: str, force: bool = True) -> Value:
    """`module.name`, or MISSING. Without `force` it may be a `Lazy`, which does not parse where the name comes from."""
    value = global_name(m, space, name, force=force)
    if value is not MISSING:
        return value
    source = m.source_of(space)
    if space.folder is not None:
        value = m.stand_ins.slots.get(f"{space.name}.{name}", MISSING)
        value = _submodule(m, space, name) if value is MISSING else present(value)
    if value is MISSING and ("__getattr__" in source.scope or source.is_dynamic or OPEN in space.slots):
        return UNKNOWN
    if value is MISSING and _is_shared(m, space) and not m.reader.resolve(f"{space.name}.{name}", ""):
        return External(f"{posixpath.basename(space.folder or '')}.{name}")
    return UNKNOWN if value is MISSING and name in m.blind_writes else value


def global_name(m: Machine, space: Space, name: str, before: int | None = None, force: bool = True) -> Value:
    value = space.slots.get(name, MISSING)
    if value is MISSING:
        value = space.initial.get(name) if before is None else None
        if value is None:
            value = _initial(m, space, name, before)
    elif type(value) is Choice:  # assigned on one branch, or imported in two ways
        options = (_initial(m, space, name, before) if option is MISSING else option for option in value.options)
        return present(join_all(m.force(option) if type(option) is Lazy else option for option in options))
    return m.force(value) if force and type(value) is Lazy else value


def _initial(m: Machine, space: Space, name: str, before: int | None) -> Value:
    source = m.source_of(space)
    if name in source.rebound or name in MODULE_DUNDERS:
        return UNKNOWN  # an earlier test, or an import, may have set it
    if name == "__name__":
        return space.name
    bindings = [
        binding
        for binding in source.scope.get(name, ())
        if binding.node not in source.for_type_checkers and getattr(binding.node, "value", True) is not None
    ]
    if before is not None:
        bindings = [binding for binding in bindings if binding.node.lineno < before]
    last_certain = max((index for index, binding in enumerate(bindings) if not binding.conditional), default=0)
    values = [_lazy(m, space, binding) for binding in bindings[last_certain:]]
    if not values:
        if before is None and "*" not in source.scope:
            space.initial[name] = MISSING
        return _starred(m, space, source, name)
    value = values[0] if len(values) == 1 else Lazy(lambda: join_all(map(m.force, values)))
    if before is None:
        space.initial[name] = value
    return value


def _starred(m: Machine, space: Space, source: Source, name: str) -> Value:
    found = MISSING
    if "*" in source.scope and ("*", name) not in space.initial:
        space.initial["*", name] = Lazy(None)  # star imports may form a cycle
        try:
            for binding in reversed(source.scope["*"]):
                assert isinstance(binding.node, ast.ImportFrom)
                module = origin(m, space, binding.node)
                if type(module) is not Space or m.source_of(module).is_dynamic:
                    found = UNKNOWN
                elif (value := member(m, module, name, force=False)) is not MISSING:
                    if value is not UNKNOWN:
                        return value
                    found = UNKNOWN
        finally:
            del space.initial["*", name]
    return found


def _lazy(m: Machine, space: Space, binding: Binding) -> Lazy:
    key = binding.node, binding.name, binding.alias
    if key not in space.initial:
        space.initial[key] = Lazy(lambda: _evaluate(m, space, binding))
    return space.initial[key]


def module_frame(m: Machine, space: Space, line: int = 0, before: int | None = None) -> Frame:
    return Frame(m.heap.clock, {}, space, line=line, top_level=True, before=before)


def _evaluate(m: Machine, space: Space, binding: Binding) -> Value:
    node = binding.node
    with m.inside(module_frame(m, space, node.lineno, before=node.lineno)):
        if binding.alias:
            assert isinstance(node, ast.Import | ast.ImportFrom)
            value = imported(m, node, binding.alias)
            return m.force(value) if type(value) is Lazy else value
        if isinstance(node, ast.ClassDef):
            value = classes.define(m, node, lazily=True)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return functions.define(m, node, lazily=True)
        else:
            value = m.evaluate(binding.value) if binding.value else UNKNOWN
        _age(m, space, binding, value)
    return value


def _age(m: Machine, space: Space, binding: Binding, value: Value) -> None:
    """Allow for what happened to a module-level object between its creation and the test."""
    source = m.source_of(space)
    altered = binding.name in source.altered
    if type(value) is Class and altered:
        m.heap.write(value, OPEN, True)
    elif type(value) is Obj and value.cls.members is None and (altered or not value.fake):
        unfollowed.age(m, value)
    elif type(value) in (Map, Seq):
        is_empty = not containers.elements(m, value)[0]
        if altered or is_empty or not binding.name.isupper() or source.mentions(rf"\b{binding.name}{MUTATION}"):
            unfollowed.loosen(m, value)
        if is_empty and isinstance(value, Map):
            _register(m, space, binding, value)


def _register(m: Machine, space: Space, binding: Binding, registry: Map) -> None:
    """Fill an empty dict by applying the module's own decorators that mention it."""
    space.initial[binding.node, binding.name, None].value = registry
    source = m.source_of(space)
    definitions = [node for node in source.tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    used = {root_name(getattr(found, "func", found)) for node in definitions for found in node.decorator_list}
    registrars = {
        node.name
        for node in definitions
        if node.name in used and any(getattr(inner, "id", None) == binding.name for inner in ast.walk(node))
    }
    for node in definitions:
        if any(root_name(getattr(found, "func", found)) in registrars for found in node.decorator_list):
            global_name(m, space, node.name)


def imported(m: Machine, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Value:
    """What one name of an import statement binds, complaining if it does not exist."""
    space = m.frame.space
    if isinstance(node, ast.Import):
        module = require(m, alias.name)
        top = alias.name.partition(".")[0]
        return module if alias.asname or top == alias.name else _or_unknown(find(m, top, space))
    module = origin(m, space, node)
    if module is MISSING:
        messages.missing_module(m, "." * node.level + (node.module or ""))
        return UNKNOWN
    if type(module) is not Space:
        _may_be_absent(m, module)
        value = attributes.lookup(m, module, alias.name)
        is_stub = type(module) is Obj and module.fake and f"{node.module}.{alias.name}" not in m.stand_ins.slots
        if value is MISSING and is_stub:
            messages.missing_member(m, module, alias.name, doubt=1, raises="ImportError")
        return _or_unknown(value)
    load_helper(m, module)
    if module is space and module.folder is not None:  # `from . import x` in a package's own `__init__`
        value = _submodule(m, module, alias.name)
        if type(value) is Space:
            return value
    if module.path and module.source is None and not module.slots and m.reader.defines(module.path, alias.name):
        return Lazy(lambda: _or_unknown(member(m, module, alias.name)))
    value = member(m, module, alias.name, force=False)
    if value is MISSING:
        m.frame.line = alias.lineno
        messages.missing_import(m, module, alias.name)
    return _or_unknown(value)


def require(m: Machine, dotted: str) -> Value:
    module = find(m, dotted, m.frame.space)
    if module is MISSING:
        messages.missing_module(m, dotted)
    _may_be_absent(m, module)
    if type(module) is Space:
        load_helper(m, module)
    return _or_unknown(module)


def load_helper(m: Machine, space: Space) -> None:
    """Follow what a module of test helpers does on import: its own imports, and what it installs elsewhere."""
    if not space.test_side or space in m.loaded or m.heap.clock > 0 or space.path == m.reader.test or m.muted:
        return
    m.loaded.add(space)
    for node in m.source_of(space).tree.body:
        with m.inside(module_frame(m, space, node.lineno, before=node.lineno)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    if alias.name != "*":
                        imported(m, node, alias)
            elif _has_effects(node):
                m.run([node])


def _has_effects(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign):
        return not isinstance(node.targets[0], ast.Name | ast.Tuple)
    return isinstance(node, ast.Expr | ast.For) or (isinstance(node, ast.If) and "sys.modules" in ast.unparse(node))


def _may_be_absent(m: Machine, module: Value) -> None:
    if type(module) is not Space and any("ImportError" in handler.names for handler in m.handlers):
        m.park(Exit("raise", UNKNOWN, exception_names("ModuleNotFoundError")))


def _or_unknown(value: Value) -> Value:
    return UNKNOWN if value is MISSING else value
