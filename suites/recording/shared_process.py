"""Where test files share a process, one may fill a cache that the others only read. What filled it counts for all."""

from collections import defaultdict
from collections.abc import Mapping

from .blocks import TOP
from .sources import Seen, UseMaker


def share(runs: Mapping[str, dict[str, Seen]], common: dict[str, Seen], maker: UseMaker) -> None:
    """Adds to `common` what any test file ran to make a value that is kept."""
    if len(runs) > 1:
        everything: dict[str, Seen] = defaultdict(Seen)
        for run in runs.values():
            for path, seen in run.items():
                everything[path].add(seen)
        maker.prepare([everything, common])
        for path, spans in _fillers(everything, maker, set(runs)).items():
            inside = {line for first, last in spans for line in range(first, last + 1)}
            seen = everything[path]
            common.setdefault(path, Seen()).add(Seen(seen.lines & inside, seen.whole & inside))


def _fillers(seen: Mapping[str, Seen], maker: UseMaker, tests: set[str]) -> dict[str, list[tuple[int, int]]]:
    """The lines of the functions that keep state, and of those that they name, and so on."""
    by_word: dict[str, list[tuple[str, str]]] = defaultdict(list)
    pending = []
    for path in seen.keys() - tests:
        for name, steps in (maker.functions[path] or {}).items():
            if name != TOP and steps.keys:
                *owner, short = name.split(".")
                by_word[owner[-1] if owner and short.startswith("__") else short].append((path, name))
                is_cached = any("cache" in one and "property" not in one for one in steps.decorators)
                pending += [(path, name)] if is_cached or steps.keeps_state else []
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    while pending:
        path, name = pending.pop()
        steps = (maker.functions[path] or {})[name]
        spans[path] += [span for span, parent in zip(steps.spans, steps.parents, strict=True) if parent < 0]
        pending += [found for word in steps.words_of(steps.everything) for found in by_word.pop(word, ())]
    return spans
