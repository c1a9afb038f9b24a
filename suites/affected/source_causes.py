"""The tests that a change to a Python file affects, symbol by symbol."""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath

import msgspec

from ...core.git.snapshot import UNREADABLE, FileChange
from ...depgraph.changes.symbols import Difference, compare
from ...depgraph.facts.records import MAIN, MODULE, Signal
from ...depgraph.link.marks import EVALUATED, IMPORTED, LIVE, MENTIONED, NOWHERE, TOUCHED, symbol_of
from ...depgraph.paths import is_test_side
from ...depgraph.python.modules import stem_of
from ...depgraph.python.parsing import Unparsable
from .causes import Cause, Inquiry
from .import_causes import import_causes, new_module_cause
from .symbol_causes import symbol_cause


def text_causes(inquiry: Inquiry, path: str) -> Iterator[Cause]:
    """Even a comment matters to a test that reads the file."""
    index = inquiry.index
    readers = inquiry.reaching(path, f"the text of {path} changed", index.readers(path).nodes)
    yield msgspec.structs.replace(readers, as_text=True)
    # `getsource` of a computed object: to read this file, the test must get hold of something in it.
    held = [node for label, node in index.labels(path).items() if symbol_of(label) == label != MODULE]
    if (inspectors := index.union(index.attribute(Signal.SOURCE))) & index.union(held):
        cause = inquiry.reaching(path, readers.text, held, among=inspectors)
        cause = cause.sure_only_for(inquiry.tests(index.union(index.attribute(Signal.SOURCE_FOR_TEST))))
        yield msgspec.structs.replace(cause, nodes=(), as_text=True)


def code_causes(inquiry: Inquiry, file: FileChange) -> list[Cause]:
    """None, if the change leaves the code as it was."""
    path, index = file.path, inquiry.index
    if inquiry.change.hypothetical:
        return [inquiry.reaching(path, f"{path} may change", index.labels(path).values()), *place_causes(inquiry, file)]
    old, new = inquiry.old_sources.get(path), inquiry.new_sources.get(path)
    try:
        if (file.old and old is None) or (file.new and new is None):
            raise Unparsable(f"it {UNREADABLE}")
        difference = compare(old, new)
    except Unparsable as error:
        problem = f"{path}:{error.line} cannot be parsed ({error.reason})"
        wider = f"{problem}, so every test that uses the file is selected."
        return [inquiry.reaching(path, problem, index.labels(path).values(), wider=wider), *place_causes(inquiry, file)]
    if not file.new:
        return [_removed(inquiry, path), *place_causes(inquiry, file)]
    if not file.old:
        return [symbol_cause(inquiry, path, difference.symbols[0]), *place_causes(inquiry, file)]
    causes = [symbol_cause(inquiry, path, change) for change in difference.symbols]
    causes += import_causes(inquiry, path, difference)
    if not causes and difference == Difference():
        return []
    return [*causes, *place_causes(inquiry, file)] or [Cause(path, f"an import changed in {path}", frozenset())]


def _removed(inquiry: Inquiry, path: str) -> Cause:
    """A file that the change edits says for itself whether it still imports this one."""
    index, changed = inquiry.index, {file.path for file in inquiry.change.files}
    nodes = []
    for label, node in index.labels(path).items():
        if label == MODULE or label.endswith((MENTIONED, EVALUATED, TOUCHED)):
            places = ((source, index.place(source)) for source, _ in index.incoming(node))
            nodes += [source for source, at in places if at.path not in changed or symbol_of(at.label) != MODULE]
        else:
            nodes.append(node)
    cause = inquiry.reaching(path, f"{path} was removed", nodes)
    return msgspec.structs.replace(cause, symbol=MODULE, on_import=True)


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
        modules, new = inquiry.project.modules(inquiry.base), PurePosixPath(stem)
        nodes = []
        for found in (new, *(above for above in new.parents[:-1] if str(above) not in modules.folders)):
            # Deep in a library it shadows no top-level module.
            is_inside = modules.in_library(str(found.parent)) and str(found.parent) not in modules.roots
            nodes += index.find(NOWHERE, f"{IMPORTED}{'.' * is_inside}{found.name}")
        nodes += index.find(package, short, short + MENTIONED) + index.find(f"{stem}.py", MODULE)
        nodes += index.find(package, MODULE + LIVE) if index.is_name_used(short) else []
        if name in ("__init__.py", "__main__.py"):
            nodes += [node for other in index.files if other.startswith(below) for node in index.find(other, MODULE)]
        yield inquiry.reaching(path, f"{path} is new, and an import would find it", nodes)
        if loaders := index.loaders(stem):
            yield from new_module_cause(inquiry, path, loaders)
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
    return inquiry.reaching(
        path, f"{path} changed, and may be imported by a computed name", loaders, wider=wider, among=tests
    )


def _is_program(inquiry: Inquiry, file: FileChange) -> bool:
    if file.old:
        return MAIN in inquiry.index.labels(file.path)
    return b'__name__ == "__main__"' in inquiry.new_sources.get(file.path, b"")
