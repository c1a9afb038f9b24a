"""Brings old traces up to date: what has changed in the code that they ran, and what that code may now reach.

Names are followed, not the graph, which says of most server code that it may reach everything. That can miss, so the
tests that a patched trace leaves out are deferred, not dropped.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from .blocks import CLASS, IMPORT, STRING, TOP, Steps, positions, split_keys
from .format import WHOLE_FILE, Use
from .runs import Runs, union

OLD_HOPS = 1  # calls followed through old functions that did not run; more would double the reach, and find little
FEW = 3  # so many methods of one name are all taken to be meant
_DEFINED = re.compile(rb"(?:def|class) +(\w+)")

Table = dict[str, int]  # the traces for which something holds


class Patch:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.sources = runs, runs.sources
        self.outdated = 0  # the latest traces that ran something which has changed since
        self.reached: dict[tuple[str, str], int] = defaultdict(int)  # functions and top levels that may run now
        self._latest = union(iter(runs.latest.values()))
        self._new: dict[tuple[str, str], int] = defaultdict(int)  # functions that a trace's version of the file lacks
        self._followed: Table = defaultdict(int)
        self._levels: list[Table] = [defaultdict(int) for _ in range(OLD_HOPS + 1)]
        self._compare()
        if self._new or self._levels[0]:
            self._follow()

    def _compare(self) -> None:
        runs = self.runs
        for at in positions(self._latest):
            trace = runs.traces[at]
            if trace.inputs != self.sources.inputs(trace.reads, trace.listings, trace.sees_kernels):
                self.outdated |= 1 << at
                self._load_listed(trace.listings, 1 << at)
        uses = (pair for pairs in runs.uses.values() for pair in pairs)
        moved = [(use, traces & self._latest) for use, traces in uses if not runs.is_as_recorded(use)]
        moved = [(use, traces) for use, traces in moved if traces]
        self.sources.prepare(use.source.path for use, _ in moved)
        for use, traces in moved:
            self.outdated |= self._compare_file(use, traces)

    def _compare_file(self, use: Use, traces: int) -> int:
        """Those of the traces that would meet a difference."""
        path, recorded, stale = use.source.path, use.source.functions, 0
        functions = self.sources.functions(path) or {}
        if not functions or WHOLE_FILE in use.unseen:
            stale |= traces
        else:
            top, old = functions[TOP], split_keys(recorded.get(TOP, ""))
            if old != top.keys:
                stale |= traces
                known = set(old)
                self._name(top.words_of(sum(1 << at for at, key in enumerate(top.keys) if key not in known)), traces, 0)
            for name in functions.keys() - recorded.keys():
                self._new[path, name] |= traces
        for name in filter(use.ran.get, use.ran):
            if name not in functions:  # it may have moved
                stale |= traces
                self._name(name.split("."), traces, 0)
            for carried, these in self.runs.carried(path, name):
                if carried.felt:
                    stale |= these & traces
                    self._name(functions[name].words_of(carried.fresh), these & traces, 0)
        return stale

    def _load_listed(self, folders: Iterable[str], traces: int) -> None:
        """A scan that imported a folder's modules will import those that came since."""
        for folder in folders:
            modules = self._modules_in.get(folder, [])
            lacking = [path for path in modules if not self.runs.loading(path) & traces]
            for path in lacking if 2 * len(lacking) <= len(modules) else ():
                self._enter(path, TOP, traces, 0)

    def _follow(self) -> None:
        for (path, name), traces in self._new.items():
            owner, _, short = name.rpartition(".")
            # Code that has not changed gets to it as an override, as a hook, or through what its decorator does.
            is_found = short.startswith("__") or bool(self._steps(path, name).decorators and not owner)
            traces &= -1 if is_found else self._in_use.get(short, 0)
            traces &= self._in_use.get(owner.rpartition(".")[2], 0) if owner else -1
            self.outdated |= traces
            self._enter(path, name, traces, 0)
        for hops, level in enumerate(self._levels):
            while level:
                words = {word: traces & ~self._followed[word] for word, traces in level.items()}
                level.clear()
                self.sources.prepare(path for word in words for path in self._definers.get(word, ()))
                for word, traces in words.items():
                    self._followed[word] |= traces
                    self._in_use[word] |= traces
                for word, traces in sorted(words.items()):
                    if traces:
                        self._follow_word(word, traces, hops)

    def _follow_word(self, word: str, traces: int, hops: int) -> None:
        if word.startswith(IMPORT):
            for path in self._modules_named(word):
                self._enter(path, TOP, traces, hops)
            return
        if word.startswith(STRING):
            for path, name in self._keyed.get(word, ()):
                self._enter(path, name, traces & self._loading(path), hops)
            return
        defined = [(path, name) for path in self._definers.get(word, ()) for name in self._named(path, word)]
        for path, name in defined:
            owner, _, short = name.rpartition(".")
            may_be_meant = traces & self._loading(path)
            if owner and short == word and len(defined) > FEW:
                may_be_meant &= self._in_use.get(owner.rpartition(".")[2], 0)
            self._enter(path, name, may_be_meant, hops)

    def _enter(self, path: str, name: str, traces: int, hops: int) -> None:
        ran = self.runs.running(path, name)
        # A function that ran may have been called in another way, but it is then the likeliest target of its name.
        traces &= ~self.reached[path, name] & ~ran
        if not traces:
            return
        self.reached[path, name] |= traces
        steps = self._steps(path, name)
        words = steps.words_of(steps.everything)
        if name == TOP:
            self._name([word for word in words if word.startswith(IMPORT)], traces, hops)
            for word in self._defined_in(path):  # names that were followed before the file counted as loaded
                self._definers.setdefault(word, set()).add(path)
                if again := traces & self._followed[word]:
                    self._followed[word] &= ~again
                    self._name([word], again, hops)
        is_new = self._new.get((path, name), 0) | ~self.runs.loading(path)
        self._name(words, traces & is_new, hops)
        self._name(words, traces & ~is_new, hops + 1)

    def _name(self, words: Iterable[str], traces: int, hops: int) -> None:
        if traces and hops < len(self._levels):
            for word in words:
                self._levels[hops][word] |= traces

    def _steps(self, path: str, name: str) -> Steps:
        return self.sources.steps(path, name) or Steps()

    def _loading(self, path: str) -> int:
        return self.runs.loading(path) | self.reached.get((path, TOP), 0)

    def _named(self, path: str, word: str) -> list[str]:
        """The functions of that name, and the hooks of a class of that name."""
        parts = ((name, name.split(".")) for name in self.sources.functions(path) or ())
        return [name for name, part in parts if word == part[-1] or (part[-2:-1] == [word] and part[-1][:2] == "__")]

    def _defined_in(self, path: str) -> set[str]:
        return {part for name in self.sources.functions(path) or () for part in name.split(".")}

    def _modules_named(self, word: str) -> list[str]:
        endings = (f"{word}.py", f"{word}/__init__.py")
        found = [path for path in self._by_stem.get(word.rpartition("/")[2], ()) if f"/{path}".endswith(endings)]
        return found if len(found) <= FEW else []

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for paths in self._modules_in.values():
            for path in paths:
                found[path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]].append(path)
        return found

    @cached_property
    def _modules_in(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.sources.snapshot.files:
            if path.endswith(".py"):
                found[posixpath.dirname(path) or "."].append(path)
        return found

    @cached_property
    def _definers(self) -> dict[str, set[str]]:
        """Searching the text spares cutting the files that no word leads to."""
        found: dict[str, set[str]] = {}
        for path, text in self.sources.snapshot.read_many(filter(self.runs.loading, self.runs.uses)).items():
            for word in set(_DEFINED.findall(text)):
                found.setdefault(word.decode(), set()).add(path)
        return found

    @cached_property
    def _active(self) -> dict[str, dict[str, Steps]]:
        """The files in which some function ran."""
        paths = [path for path in self.runs.uses if self.runs.functions_run(path)]
        self.sources.prepare(paths)
        return {path: self.sources.functions(path) or {} for path in paths}

    @cached_property
    def _keyed(self) -> dict[str, list[tuple[str, str]]]:
        """The functions that a decorator files under a string, such as a URL."""
        found = defaultdict(list)
        for path, functions in self._active.items():
            for name, steps in functions.items():
                for word in steps.words[0] if steps.decorators else ():
                    found[word].append((path, name))
        return found

    @cached_property
    def _in_use(self) -> Table:
        """The words of the steps that ran, the names of their functions and classes, and those classes' bases."""
        found: Table = defaultdict(int)
        bases: dict[str, set[str]] = defaultdict(set)
        for path, functions in self._active.items():
            for name in self.runs.functions_run(path):
                for carried, traces in self.runs.carried(path, name):
                    for word in functions[name].words_of(carried.steps).union(name.split(".")):
                        found[word] |= traces
            for words in functions[TOP].words if functions else ():
                for defined in (word[1:] for word in words if word.startswith(CLASS)):
                    bases[defined].update(words)
        pending = list(bases)
        while pending:
            traces = found[child := pending.pop()]
            for base in bases.get(child, ()):
                if traces & ~found[base]:
                    found[base] |= traces
                    pending.append(base)
        return found
