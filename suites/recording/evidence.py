"""Holds a change's causes against traces: which tests each cause really reaches, and which tests the graph missed."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ...core.git.snapshot import FileChange
from ...core.globs import matcher
from ..affected.causes import Cause, Inquiry
from . import index_queries
from .blocks import TOP, Steps, carry, positions
from .format import WHOLE_FILE
from .kernels import COMPILED, CUDA, edited_kernels
from .patching import Patch
from .runs import Runs, union
from .sources import Sources


class Reach(NamedTuple):
    traces: int  # a bit for each trace whose test the cause may affect
    unrun: str = ""  # changed code that none of them ran
    close: int = 0  # those that ran the function around it
    undecided: int = 0  # those of `traces` that do not show whether their test crosses a gap to get there


class Evidence:
    def __init__(self, inquiry: Inquiry, runs: Runs) -> None:
        self.inquiry, self.runs = inquiry, runs
        self._base, self._head = runs.sources, Sources(inquiry.head, inquiry.project.cache)
        self._traces_of = cache(self._find_traces)

    @cached_property
    def patch(self) -> Patch:
        return Patch(self.runs)

    @cached_property
    def _own(self) -> Runs:
        return self.runs.without_common()

    def reach(self, cause: Cause) -> Reach | None:
        """None where traces have nothing to say."""
        inquiry, path = self.inquiry, cause.path
        # A file that comes or goes is noticed without being opened.
        is_edit = inquiry.base.is_regular(path) and inquiry.head.is_regular(path) and not inquiry.change.hypothetical
        if not cause.tests or not is_edit or matcher(inquiry.project.config.everything)(path):
            return None
        if path.endswith(CUDA) and (launched := self._launching(path)):
            return launched
        if cause.widening or cause.suites is not None or not (cause.nodes or cause.as_text):
            return None
        reach = self._in_python(cause) if path.endswith(".py") else self._in_data(cause)
        if reach is None:
            return None
        declared = self._declared_users(path)
        return Reach(reach.traces | declared, "" if declared else reach.unrun, reach.close, reach.undecided & ~declared)

    def _in_python(self, cause: Cause) -> Reach | None:
        path, name, runs = cause.path, cause.symbol or "", self.runs
        as_text = runs.reading(path) | runs.handing_over(path)
        if cause.as_text:
            seen = as_text | runs.where(lambda trace: trace.test == path)
            unseen = self._blind_to_files | runs.unsure_of(path, WHOLE_FILE)
            return Reach(seen | unseen, undecided=unseen & ~seen)
        if not self._base.functions(path) or not self._head.functions(path):
            return Reach(as_text | self._may_run(path, TOP))
        old, new = self._base.steps(path, name), self._head.steps(path, name)
        if name != TOP and old and new and old.heads == new.heads and cause.body_only:
            reach = self._in_body(path, name, old, new)
            return reach._replace(traces=reach.traces | runs.reading(path))
        users = index_queries.users(self.inquiry.index, cause, self._is_function, beyond=[name])
        if users is None:
            return Reach(as_text | self._may_run(path, TOP))
        found = runs.using(path, lambda use: name in use.ran)  # they called it, or inspected it
        decided = as_text | self._own.using(path, lambda use: name in use.ran)
        for place, nodes in users.functions.items():
            if place == (path, name):
                found |= self._may_run(*place)
                decided |= self._may_run(*place) & ~self._unwatched(*place)
                continue
            linked, sure = map(self._traces_of, index_queries.reaching(self.inquiry.index, nodes))
            # What a shared process ran counts only for the tests that could have asked for it.
            ran = self._naming(*place, users.names) & (linked | self._ran_itself(*place))
            found |= ran
            # Every test runs the code that picks an entry, which does not say whether it picks the changed one.
            decided |= ran & ~sure
        found |= decided
        # A cause with no symbol is state that the top level changes, so a reader must also have imported the file.
        return Reach(found if name else found & (as_text | self._may_run(path, TOP)), undecided=found & ~decided)

    def _in_body(self, path: str, name: str, old: Steps, new: Steps) -> Reach:
        guessed = self._guessed(path, name)
        felt, covered = self._feeling(self.runs, path, name, old, new)
        known = set(old.keys)
        lines = [new.spans[at][0] for at in positions(new.everything & ~covered) if new.keys[at] not in known]
        line = min(filter(None, lines), default=0 if felt else new.spans[0][0])
        unrun = f"`{name}` ({path}:{line})" if line and not guessed else ""
        return Reach(felt | guessed, unrun, self.runs.running(path, name), self._unwatched(path, name))

    def _feeling(self, runs: Runs, path: str, name: str, old: Steps, new: Steps) -> tuple[int, int]:
        """The traces that ran what the edit changes, and the new version's steps that any would run."""
        felt = covered = 0
        for ran, traces in runs.carried(path, name):
            now = carry(old.keys, ran.steps, new)
            covered |= now.steps
            felt |= traces if now.felt or old.keys == new.keys else 0
        return felt, covered

    def _naming(self, path: str, name: str, words: set[str]) -> int:
        """The traces that ran a function; if only some of its steps hold one of `words`, those steps."""
        steps = self._base.steps(path, name)
        named = sum(1 << at for at, held in enumerate(steps.words) if not words.isdisjoint(held)) if steps else 0
        if name == TOP or not named:
            return self._may_run(path, name)
        ran = union(traces for ran, traces in self.runs.carried(path, name) if ran.steps & named)
        return ran | self._guessed(path, name) | self.runs.reading(path)

    def _may_run(self, path: str, name: str) -> int:
        return self.runs.running(path, name) | self._guessed(path, name) | self.runs.reading(path)

    def _unwatched(self, path: str, name: str) -> int:
        """The traces that count a function as run only because the recorder could not see whether it did."""
        seen = self.runs.using(path, lambda use: use.ran.get(name) and name not in use.unseen)
        assumed = self.runs.using(path, lambda use: use.ran.get(name) and name in use.unseen)
        return assumed & ~(seen | self.runs.reading(path) | self.patch.reached.get((path, name), 0))

    def _ran_itself(self, path: str, name: str) -> int:
        return self._own.running(path, name) | self._own.reading(path) | self.patch.reached.get((path, name), 0)

    def _find_traces(self, tests: int) -> int:
        paths = self.inquiry.tests(tests)
        return self.runs.where(lambda trace: trace.test in paths)

    def _guessed(self, path: str, name: str) -> int:
        return self.runs.unsure_of(path, name) | self.patch.reached.get((path, name), 0)

    def _is_function(self, path: str, name: str) -> bool:
        return self._base.steps(path, name) is not None

    @cached_property
    def _blind_to_files(self) -> int:
        return self.runs.where(lambda trace: not trace.sees_files)

    def _in_data(self, cause: Cause) -> Reach | None:
        """Native code opens files unseen, so whoever ran code that names the file may have read it.

        Unless that code is known to read it from Python, where the recorder sees each file by name.
        """
        index, runs = self.inquiry.index, self.runs
        users = (
            index_queries.users(index, cause, self._is_function)
            if index_queries.is_plainly_read(index, cause)
            else None
        )
        if users is None:
            return None
        seen = runs.reading(cause.path)
        found = seen | runs.handing_over(cause.path) | self._blind_to_files | runs.unsure_of(cause.path, WHOLE_FILE)
        for path, name in users.functions:
            runners = self._may_run(path, name)
            is_seen = name != TOP and runners & seen and not cause.path.endswith(COMPILED)
            found |= runners & self.patch.outdated if is_seen else runners
        return Reach(found)

    def _launching(self, path: str) -> Reach | None:
        old, new = (side.read_many([path]).get(path) for side in (self.inquiry.base, self.inquiry.head))
        if not (kernels := old and new and edited_kernels(path, old, new)):
            return None
        runs = self.runs
        # Where the file has changed since, its host code may pick another kernel.
        launched = runs.using(path, lambda use: not kernels.isdisjoint(use.ran) or not runs.is_as_recorded(use))
        unwatched = runs.where(lambda trace: not trace.sees_kernels)
        is_unrun = not launched and any(trace.sees_kernels for trace in runs.traces)
        return Reach(launched | unwatched, f"`{min(kernels)}` ({path})" if is_unrun else "", runs.loading(path))

    def _declared_users(self, path: str) -> int:
        """An edge in the settings is trusted over any trace, but only for a test that used the edge's source."""
        targets, edges, users = [path], list(self.inquiry.project.config.edges), 0
        while edge := next((edge for edge in edges if any(map(matcher(edge.target), targets))), None):
            edges.remove(edge)
            targets += filter(matcher(edge.source), self.inquiry.base.files)
        for source in targets[1:]:
            users |= self._may_run(source, TOP) | self.runs.handing_over(source)
            if not source.endswith(".py"):
                readers = index_queries.known_users(self.inquiry.index, source)
                users |= self.runs.where(lambda trace, readers=readers: trace.test in readers)
        return users

    def overlooked(self, files: Sequence[FileChange], causes: Sequence[Cause]) -> Iterator[tuple[str, str, set[str]]]:
        """Each changed path with what tests were seen to do with it, and those tests."""
        ignored = matcher(self.inquiry.project.config.ignore)
        for file in files:
            if not ignored(file.path):
                yield from ((file.path, what, tests) for what, tests in self._uses_of(file) if tests)
        for cause in causes:
            if cause.symbol and not cause.body_only and not cause.on_import:
                users = index_queries.users(self.inquiry.index, cause, self._is_function)
                for path, name in sorted(users.functions) if users else ():
                    what = f"runs `{name}`, which may use `{cause.symbol}` of {cause.path}"
                    yield cause.path, what, self._unlinked(path, name)

    def seen_running(self, path: str, name: str) -> set[str]:
        return set(self._own.tests(self._own.running(path, name or TOP) | self._own.reading(path)))

    def _uses_of(self, file: FileChange) -> Iterator[tuple[str, set[str]]]:
        path, runs = file.path, self._own
        # A test that compiles a CUDA file reads all of it, but depends only on the kernels that it launches.
        launched = self._launching(path) if path.endswith(CUDA) and not self.inquiry.change.hypothetical else None
        feeling = launched.traces if launched else -1
        yield f"reads {path}", set(runs.tests(runs.reading(path) & feeling))
        if not (file.old and file.new):
            yield f"lists the folder of {path}", set(runs.tests(runs.listing(path)))
        if not (loading := runs.loading(path) & feeling):
            return
        old, new = self._base.functions(path), self._head.functions(path)
        if not old or not new or self.inquiry.change.hypothetical:
            yield f"runs {path}", set(runs.tests(loading))
            return
        for name in sorted(runs.functions_run(path) & old.keys()):
            if name not in new:
                yield f"runs `{name}` of {path}", set(runs.tests(runs.running(path, name)))
            elif old[name].keys != new[name].keys:
                yield (
                    f"runs `{name}` of {path}",
                    set(runs.tests(self._feeling(runs, path, name, old[name], new[name])[0])),
                )
        if _outline(old) != _outline(new):
            # A definition came, went or changed its signature. The graph has judged that only for the users it knows.
            yield f"imports {path}", self._unlinked(path, TOP)
            for name in sorted(runs.functions_run(path)):
                yield f"runs `{name}` of {path}", self._unlinked(path, name)

    def _unlinked(self, path: str, name: str) -> set[str]:
        runners = set(self._own.tests(self._own.running(path, name)))
        return runners and runners - index_queries.known_users(self.inquiry.index, path, "" if name == TOP else name)


def _outline(functions: dict[str, Steps]) -> dict[str, list[str]]:
    return {name: steps.heads for name, steps in functions.items()}
