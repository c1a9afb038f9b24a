"""The test files that still spell a name which a change removes."""

import posixpath
import re
from collections.abc import Iterator

from ...core.git.snapshot import FileChange
from ...depgraph.index.lookup import Index
from ...depgraph.python.modules import stem_of
from .interpreter.program import TEST_SIDE, Program

MANY_IMPORTERS = 40


def tests_naming_removed(index: Index, file: FileChange, base: Program, head: Program) -> Iterator[str]:
    """The tests whose code, or whose helpers' code, spells a module or a global that the change removes."""
    folder, name = posixpath.split(stem_of(file.path))
    gone = base.source(file.path).scope.keys() - head.source(file.path).scope.keys() if file.new else {name}
    if file.new:
        gone |= _now_for_type_checkers(base, head, file.path)
    if not gone:
        return
    owners = [name.encode(), posixpath.basename(folder).encode()] if file.new else [name.encode()]
    words = [word.encode() for word in gone]
    spelled = re.compile(b"|".join(re.escape(word) + rb"\b" for word in words))
    users = set(index.tests_using(file.path))
    head.read_everything()
    for path in head.snapshot.files:
        if path in users or (path not in index.bit_of and path.endswith(".py") and TEST_SIDE.search(path)):
            text = head.text(path)
            if (
                any(word in text for word in words)
                and any(owner in text for owner in owners)
                and _refers(text, spelled, owners)
            ):
                # A helper that nearly every test imports would fail them all alike.
                yield from (
                    [path] if path in users else sorted(users.intersection(index.tests_using(path)))[:MANY_IMPORTERS]
                )


def _refers(text: bytes, spelled: re.Pattern[bytes], owners: list[bytes]) -> bool:
    """A removed global is named after a dot, in quotes, or in an import from its module or that module's package."""
    imports = re.findall(
        rb"(?:from\s+[\w.]*(?:%s)\s+|^\s*)import\s+(\([^)]*\)|.*)" % b"|".join(map(re.escape, owners)), text, re.M
    )
    if any(map(spelled.search, imports)):
        return True
    return any(text[match.start() - 1 : match.start()] in b".'\"" for match in spelled.finditer(text))


def _now_for_type_checkers(base: Program, head: Program, path: str) -> set[str]:
    before, after = base.source(path), head.source(path)
    hidden = {name for name, found in after.scope.items() if all(one.node in after.for_type_checkers for one in found)}
    return {
        name for name in hidden if any(one.node not in before.for_type_checkers for one in before.scope.get(name, ()))
    }
