"""The native sources of a snapshot: which include or call which, and so which operators an edit can change."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from ....core.files import decode
from ....core.git.snapshot import Snapshot
from ....depgraph.facts.strings import INCLUDE
from ....depgraph.facts.text import INCLUDING
from .outline import outline_of

UNITS = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".mu", ".mm")
_GENERATORS = (".py", ".in", ".jinja", ".j2", ".tmpl")  # beside native sources, these may write more of them
_WORD = re.compile(r"\w+")
_outline = lru_cache(4096)(outline_of)


class NativeSources:
    def __init__(self, snapshot: Snapshot) -> None:
        sources = [path for path in snapshot.files if path.endswith(INCLUDING)]
        folders = set(map(posixpath.dirname, sources))
        beside = [path for path in snapshot.files if path.endswith(_GENERATORS) and posixpath.dirname(path) in folders]
        self._texts = {path: decode(data) for path, data in snapshot.read_many([*sources, *beside]).items()}
        self._is_whole = self._texts.keys() >= set(sources)

    def including(self, paths: Iterable[str]) -> set[str]:
        """`paths`, and the files that include one at any depth."""
        return _closure(paths, self._includers)

    def operators_of(self, path: str) -> set[str] | None:
        """The operators that can run code of `path`. None if there is none, or Python may get there otherwise."""
        affected, names, operators = set[str](), set[str](), set[str]()
        pending = self.including([path])
        while pending:
            affected |= pending
            if not self._is_whole or not all(each.endswith(INCLUDING) for each in pending):
                return None
            outlines = {each: _outline(self._texts[each]) for each in pending}
            if any(outline.exposed or not outline.is_clear for outline in outlines.values()):
                return None
            units = [each for each in pending if each.endswith(UNITS)]
            parts = [_outline(self._texts[each]) for each in _closure(units, self._included)]
            operators.update(name for outline in (*outlines.values(), *parts) for name in outline.operators)
            new = set().union(*(outlines[each].defines for each in units), *(part.linked for part in parts)) - names
            names |= new
            callers, others = set(), {other: _outline(self._texts[other]) for other in self._mentioning(new)}
            new &= set().union(*(outline.declares for outline in others.values()))  # a call from afar needs a prototype
            for other, outline in others.items():
                if outline.exposed & new:
                    return None
                operators.update(name for name, used in outline.operators.items() if used & new)
                callers.update([other] if outline.uses & new else ())
            pending = self.including(callers) - affected
        return operators or None

    def _mentioning(self, names: set[str]) -> set[str]:
        return {path for name in names for word in _WORD.findall(name) for path in self._by_word.get(word, ())}

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        """Made once, since searching every source for each changed one takes quadratic time."""
        found: dict[str, list[str]] = {}
        for path, text in self._texts.items():
            for word in set(_WORD.findall(text)) if path.endswith(INCLUDING) else ():
                found.setdefault(word, []).append(path)
        return found

    @cached_property
    def _includers(self) -> dict[str, set[str]]:
        """An include resolves beside the includer, or else under any folder, since the include path is not known."""
        by_name: dict[str, list[str]] = {}
        for path in self._texts:
            by_name.setdefault(posixpath.basename(path), []).append(path)
        found: dict[str, set[str]] = {}
        for includer, text in self._texts.items():
            for name in INCLUDE.findall(text):
                beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))
                ending, namesakes = "/" + name.lstrip("./"), by_name.get(posixpath.basename(name), ())
                for path in [beside] if beside in namesakes else [p for p in namesakes if f"/{p}".endswith(ending)]:
                    found.setdefault(path, set()).add(includer)
        return found

    @cached_property
    def _included(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for path, includers in self._includers.items():
            for includer in includers:
                found.setdefault(includer, set()).add(path)
        return found


def _closure(paths: Iterable[str], edges: dict[str, set[str]]) -> set[str]:
    found = set(paths)
    pending = list(found)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
