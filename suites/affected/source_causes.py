"""The tests that a change to a Python file affects, symbol by symbol."""

import importlib
import posixpath
import sys
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

import msgspec

from ...core.git.snapshot import UNREADABLE, FileChange
from ...depgraph.changes.outline import DOCSTRING, outline_of
from ...depgraph.changes.symbols import SymbolChange, changed_symbols
from ...depgraph.facts.records import DOCTESTS, MAIN, MODULE, Signal
from ...depgraph.link.graph import IMPORTED, LIVE, MEMBERS, MENTIONED, NOWHERE, TEXT
from ...depgraph.link.hierarchy import HOOKS, PROTOCOL_NAMES
from ...depgraph.paths import is_test_side
from ...depgraph.python.modules import stem_of
from ...depgraph.python.parsing import Unparsable
from .causes import Cause, Inquiry

_INSPECTABLE = frozenset(
    "typing collections collections.abc dataclasses functools itertools contextlib enum abc pathlib types math os "
    "os.path re json time logging sys copy datetime operator threading".split()
)


def text_causes(inquiry: Inquiry, path: str) -> Iterator[Cause]:
    """Even a comment matters to a test that reads the file."""
    index = inquiry.index
    readers = inquiry.reaching(path, f"the text of {path} changed", index.readers(path).nodes)
    # `getsource` of a computed object: to read this file, the test must get hold of something in it.
    held = (node for label, node in index.labels(path).items() if label != MODULE and not label.endswith(MENTIONED))
    inspectors = index.union(index.attribute(TEXT))
    inspectors &= inspectors and index.union(held)
    yield msgspec.structs.replace(readers, tests=readers.tests | inquiry.tests(inspectors), as_text=True)


def code_causes(inquiry: Inquiry, file: FileChange) -> list[Cause]:
    """None, if the change leaves the code as it was."""
    path, index = file.path, inquiry.index
    if inquiry.change.hypothetical:
        return [inquiry.reaching(path, f"{path} may change", index.labels(path).values()), *place_causes(inquiry, file)]
    old, new = inquiry.old_sources.get(path), inquiry.new_sources.get(path)
    try:
        if (file.old and old is None) or (file.new and new is None):
            raise Unparsable(f"it {UNREADABLE}")
        changes = changed_symbols(old, new)
    except Unparsable as error:
        problem = f"{path}:{error.line} cannot be parsed ({error.reason})"
        wider = f"{problem}, so every test that uses the file is selected."
        return [inquiry.reaching(path, problem, index.labels(path).values(), wider=wider), *place_causes(inquiry, file)]
    if not changes:
        return []
    if not (file.old and file.new):
        changes = changes[:1]
    return [*(symbol_cause(inquiry, path, change) for change in changes), *place_causes(inquiry, file)]


def symbol_cause(inquiry: Inquiry, path: str, change: SymbolChange) -> Cause:
    index, name = inquiry.index, change.name
    owner, _, short = name.rpartition(".")
    on_import = change.scope == "module" or not _import_is_safe(inquiry, path, change)
    nodes = index.symbol_nodes(path, name) if change.verb != "added" and name in index.labels(path) else []
    if change.verb != "changed" or short == DOCSTRING:
        nodes += index.find(path, name + MENTIONED, *([] if owner else [MODULE + MEMBERS]))
    if short == DOCSTRING or change.is_function:
        nodes += index.find(path, DOCTESTS)
    if name == MODULE and change.verb == "removed":
        nodes += index.labels(path).values()
    if on_import:
        nodes += index.find(path, MODULE)
    if change.scope == "class":
        nodes += index.symbol_nodes(path, owner)
    if change.verb == "added" and not on_import:
        nodes += _would_reach(inquiry, path, owner, short)
    subject = {MODULE: "the top level", MAIN: "the `__main__` block"}.get(name, f"`{name}`")
    verb = "changed" if change.verb == "changed" else f"was {change.verb}"
    text = f"{path} {verb}" if name == MODULE and change.verb != "changed" else f"{subject} {verb} in {path}"
    body_only = change.is_function and change.verb == "changed" and change.scope == "body"
    tests = inquiry.tests(index.union(nodes))
    return Cause(path, text, tests, tuple(nodes), name, change.line, change.end_line, body_only, on_import)


def _would_reach(inquiry: Inquiry, path: str, owner: str, name: str) -> list[int]:
    """How code that did not change could get to a name that is new."""
    index = inquiry.index
    if not owner:
        found_by_pytest = name.startswith(("test", "Test", "setup", "teardown")) or path.endswith("conftest.py")
        passed_around = index.find(path, MODULE + LIVE) if index.is_name_used(name) else []
        return passed_around + (index.find(path, MODULE) if found_by_pytest else [])
    called_unseen = HOOKS.fullmatch(name) or name in PROTOCOL_NAMES or name.startswith(("test", "setup", "teardown"))
    uses = sum(text.count(name.encode()) for other, text in inquiry.new_sources.items() if other.endswith(".py"))
    if called_unseen or index.is_name_used(name) or (uses < 2 and name[0] != "_"):
        return index.find(path, owner)
    return index.find(path, owner + MEMBERS)


def _import_is_safe(inquiry: Inquiry, path: str, change: SymbolChange) -> bool:
    """Whether one more or one fewer name from a module is sure to leave the import as it was."""
    if change.imports is None:
        return True
    dotted, _, name = change.imports.partition(":")
    if dotted.partition(".")[0] in sys.stdlib_module_names:
        return change.verb == "removed" or _standard_library_has(dotted, name)
    sources = inquiry.project.modules(inquiry.head).resolve(dotted, path)
    if len(sources) != 1:
        return False
    try:
        script = outline_of(inquiry.head.read(sources[0])).script
    except Unparsable:
        return False
    # A module that imports between its definitions may be in a cycle, and only half made when it is asked.
    kinds = [step[0] for step in script if step[0] == "import" or step[2] == name]
    return ("define", "", name) in script and kinds[-1] == "define"


def _standard_library_has(module: str, name: str) -> bool:
    if not name:
        return "." not in module or module in _INSPECTABLE
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Only the interpreter's own modules, from a fixed list, are ever imported here.
        return module in _INSPECTABLE and hasattr(importlib.import_module(module), name)


def place_causes(inquiry: Inquiry, file: FileChange) -> Iterator[Cause]:
    """What follows from a file's place, whichever symbols changed."""
    path, index = file.path, inquiry.index
    folder, name = posixpath.split(path)
    below = f"{folder}/".lstrip("/")
    if path in inquiry.registry.tests:
        yield Cause(path, f"{path} {'changed' if file.old else 'is new'}", frozenset([path]))
    elif not file.old:
        stem = stem_of(path)
        short = posixpath.basename(stem)
        package = posixpath.join(posixpath.dirname(stem), "__init__.py")
        known = inquiry.project.modules(inquiry.base).folders
        new_folders = [above.name for above in PurePosixPath(path).parents[:-1] if str(above) not in known]
        nodes = index.find(NOWHERE, *(IMPORTED + found for found in (short, *new_folders))) + index.loaders(stem)
        nodes += index.find(package, short + MENTIONED, MODULE + LIVE) + index.find(f"{stem}.py", MODULE)
        if name in ("__init__.py", "__main__.py"):
            nodes += [node for other in index.files if other.startswith(below) for node in index.find(other, MODULE)]
        yield inquiry.reaching(path, f"{path} is new, and an import or a scan would find it", nodes)
    if name == "conftest.py" and not file.old:
        tests = frozenset(test for test in inquiry.registry.tests if test.startswith(below))
        yield Cause(path, f"{path} is new", tests)
    if cause := _loaded_by_name(inquiry, file):
        yield cause


def _loaded_by_name(inquiry: Inquiry, file: FileChange) -> Cause | None:
    """A module of a package that no test is seen to import may be loaded by a name from outside the source."""
    path, index = file.path, inquiry.index
    if index.union(index.find(path, MODULE)) or is_test_side(path) or _is_program(inquiry, file):
        return None
    if not file.old and inquiry.is_named_by_the_change(path, posixpath.basename(stem_of(path)), (".py",)):
        return None
    folders = path.split("/")[:-1]
    packages = ("/".join([*folders[:depth], "__init__.py"]) for depth in range(len(folders) + 1))
    package = next((init for init in packages if init in inquiry.base.files), None)
    loaders = index.attribute(Signal.IMPORT)
    tests = index.union(loaders) & index.union(index.find(package, MODULE)) if package else 0
    if not tests:
        return None
    wider = f"No test is seen to import {path}, so those that import modules by computed names are selected."
    cause = inquiry.reaching(path, f"{path} changed, and may be imported by a computed name", loaders, wider=wider)
    return msgspec.structs.replace(cause, tests=inquiry.tests(tests))


def _is_program(inquiry: Inquiry, file: FileChange) -> bool:
    if file.old:
        return MAIN in inquiry.index.labels(file.path)
    return b'__name__ == "__main__"' in inquiry.new_sources.get(file.path, b"")
