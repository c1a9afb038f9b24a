"""What became of a name, going by how the real code changed. A likeness of spelling is no evidence."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ...core.files import decode
from ...core.git.snapshot import Snapshot
from ..drift.interpreter.program import TEST_SIDE, Program

_MANY_FILES = 30
_WORD = re.compile(r"\w+|\S")


class History:
    """Without a base, the change is whatever is not committed, and the last commit that touched the name."""

    def __init__(self, head: Program, base: Program | None, changed: Iterable[str]) -> None:
        self.head = head
        self.base = base
        self.changed = [path for path in changed if path.endswith(".py") and not TEST_SIDE.search(path)]

    def versions(self, name: str, hints: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Those of the files that spell `name`, each before and after a change."""
        hints, word = [path for path in dict.fromkeys(hints) if not TEST_SIDE.search(path)], name.encode()
        if self.base:
            both = [p for p in hints if p in self.base.snapshot.files and p in self.head.snapshot.files]
            texts = [(self.base.text(path), self.head.text(path)) for path in both]
        else:
            texts = [pair for path in hints for pair in self._last_changes(path, name)]
        differing = [(old, new) for old, new in texts if old != new and (word in old or word in new)]
        return ((decode(old), decode(new)) for old, new in differing[:_MANY_FILES])

    def _last_changes(self, path: str, name: str) -> Iterator[tuple[bytes, bytes]]:
        snapshot = self.head.snapshot
        repo, tip = snapshot.repo, snapshot.commit or snapshot.repo.find("HEAD")
        if tip is None or path not in snapshot.files:
            return

        def read(revision: str) -> bytes:
            return Snapshot.of(repo, revision).read_many([path]).get(path, b"") if repo.find(revision) else b""

        yield read(tip), self.head.text(path)
        log = repo.attempt("log", "-1", "--format=%H", f"-S{name}", tip, "--", f":(top,literal){path}")
        if commit := log.stdout.decode().strip():
            yield read(f"{commit}^"), read(commit)

    def new_name(self, old: str, hints: list[str], only_hints: bool) -> str | None:
        return self._counterpart(old, [hints] if only_hints else [hints, self.changed], side=0)

    def old_name(self, new: str, hints: list[str]) -> str | None:
        return self._counterpart(new, [hints, self.changed], side=1)

    def _counterpart(self, name: str, groups: list[list[str]], side: int) -> str | None:
        """Other changed files count only where the hints show nothing, since they may be about a namesake."""
        for paths in groups:
            swaps = (swap for before, after in self.versions(name, paths) for swap in _swaps(before, after))
            if names := [swap[1 - side] for swap in swaps if swap[side] == name]:
                return _likeliest(names)
        return None


def _likeliest(names: Iterable[str]) -> str | None:
    ranked = Counter(names).most_common(2)
    return ranked[0][0] if ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1]) else None


def _swaps(before: str, after: str) -> Iterator[tuple[str, str]]:
    """The pairs of names where a line was rewritten with one in place of the other, and no other difference."""
    old, new = (
        [tuple(_WORD.findall(line.partition("#")[0])) for line in text.splitlines()] for text in (before, after)
    )
    for verb, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if verb == "replace" and (end - start) * (last - first) < 10_000:
            for line in old[start:end]:
                options = [
                    {pair for pair in zip(line, other, strict=True) if pair[0] != pair[1]}
                    for other in new[first:last]
                    if len(other) == len(line) > 2
                ]
                swaps = [pairs.pop() for pairs in options if len(pairs) == 1]
                # An import that gives way to another says nothing of how the two are related.
                if (
                    len(swaps) == 1
                    and "import" not in line
                    and line not in new[first:last]
                    and all(map(str.isidentifier, swaps[0]))
                ):
                    yield swaps[0]
