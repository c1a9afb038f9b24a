"""Which files import which as they are loaded, on either side of a change."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath
from weakref import WeakKeyDictionary

from ...core.git.snapshot import Snapshot
from ...depgraph.facts.records import MODULE, Signal
from ...depgraph.index.lookup import Index
from ...depgraph.link.marks import symbol_of
from .causes import Inquiry

_MAX_NODES = 5000
_KNOWN: WeakKeyDictionary[Inquiry, dict[Snapshot, "Imports"]] = WeakKeyDictionary()


class Imports:
    def __init__(self, inquiry: Inquiry, side: Snapshot) -> None:
        self._modules, self._files = inquiry.project.modules(side), side.files
        self._order = order = inquiry.index.imports
        if side is not inquiry.base:
            changed = (file.path for file in inquiry.change.files if file.path.endswith(".py"))
            self._order = order | {path: inquiry.top_levels(side).imports(path) for path in changed}
        registry = inquiry.registry
        self._collected = {
            path
            for path, test in registry.tests.items()
            if all(registry.suites[entry.key].style == "pytest" for entry in test.entries)
        }
        self._importers: dict[str, frozenset[str]] = {}

    @staticmethod
    def of(inquiry: Inquiry, side: Snapshot) -> "Imports":
        known = _KNOWN.setdefault(inquiry, {})
        if side not in known:
            known[side] = Imports(inquiry, side)
        return known[side]

    def direct(self, path: str) -> Iterator[tuple[str, bool]]:
        """In the order that they run."""
        if path in self._collected:
            above = (f"{folder}/conftest.py".removeprefix("./") for folder in PurePosixPath(path).parents[::-1])
            yield from ((conftest, True) for conftest in above if conftest in self._files)
        if package := next((above for above in self._modules.packages_above(path) if above != path), None):
            yield package, True
        yield from self._order.get(path, ())

    def loaded_by(self, path: str, surely: bool) -> set[str]:
        found, seen = [path], {path}
        for current in found:
            fresh = {target for target, is_sure in self.direct(current) if is_sure or not surely} - seen
            seen |= fresh
            found += fresh
        return {each for each in seen if each in self._files}

    def importers(self, path: str) -> frozenset[str]:
        """The files that are sure to import it."""
        if path not in self._importers:
            found, seen = [path], {path}
            for current in found:
                fresh = self._sure_importers.get(current, set()) - seen
                seen |= fresh
                found += fresh
            self._importers[path] = frozenset(seen)
        return self._importers[path]

    def gates(self, index: Index, path: str) -> tuple[set[str], set[str]] | None:
        """The nearest modules whose import may load `path` and that some test is sure to import.

        Beside them, the tests that may load it from their own code. None if there are too many ways to tell.
        """
        # A test may give its own child process another environment.
        gates, entering = set[str](), set(index.paths(index.union(index.attribute(Signal.SPAWN_FOR_TEST))))
        nodes = index.find(path, MODULE)
        seen = set(nodes)
        for node in nodes:
            for source in {source for source, _ in index.incoming(node)} - seen:
                seen.add(source)
                at = index.place(source)
                if at.path == index.path_of(node) != "" and symbol_of(at.label) != MODULE == index.place(node).label:
                    continue  # whoever uses one of its symbols has imported it in some other way
                if at.path in index.bit_of:
                    entering.update(index.paths(index.bits(source)))
                elif at.label == MODULE and not self.importers(at.path).isdisjoint(index.bit_of):
                    gates.add(at.path)
                elif index.bits(source):
                    nodes.append(source)
            if len(seen) > _MAX_NODES:
                return None
        return gates, entering

    def cycle_through(self, path: str) -> frozenset[str]:
        """The files that it imports, and that import it, at any distance."""
        loaded = self.loaded_by(path, surely=False)
        back = defaultdict(list)
        for source in loaded:
            for target, _ in self.direct(source):
                back[target].append(source)
        found = [path]
        for current in found:
            found += back.pop(current, ())
        return frozenset(found)

    def entrance(self, path: str, cycle: frozenset[str], known: dict[str, str | None]) -> str | None:
        """The first file of a cycle that importing `path` starts. What a cycle does depends on where it is entered."""
        stack = [(path, self.direct(path))]
        while stack and path not in known:
            current, targets = stack[-1]
            for target, _ in targets:
                is_waiting = any(target == each for each, _ in stack)
                if known.get(target):
                    known.update((each, known[target]) for each, _ in stack)
                    return known[target]
                if target not in known and not is_waiting:
                    if target in cycle:  # its packages start before it does
                        above = [each for each in self._modules.packages_above(target) if each in cycle]
                        known[target] = above[-1] if above else target
                        known.update((each, known[target]) for each, _ in stack)
                        return known[target]
                    stack.append((target, self.direct(target)))
                    break
            else:
                known[current] = None
                stack.pop()
        return known.get(path)

    @cached_property
    def _sure_importers(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for path in self._files:
            for target, is_sure in self.direct(path) if path.endswith(".py") else ():
                found[target].update([path] if is_sure else ())
        return found
