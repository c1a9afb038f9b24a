"""Sets the static causes of one change against recorded uses: whom each can really reach, and whom they overlook."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ...core.git.snapshot import FileChange
from ...core.globs import matcher
from ...depgraph.facts.records import MAIN, MODULE
from ...depgraph.facts.text import NATIVE
from ...depgraph.index.lookup import Place
from ...depgraph.link.graph import TEST
from ..affected.causes import Cause, Inquiry
from .uses import Uses

MAX_NODES = 2000  # walked back from one cause


class Evidence:
    def __init__(
        self, inquiry: Inquiry, uses: Uses, is_unfelt: Callable[[str, str], bool] = lambda path, name: False
    ) -> None:
        """`is_unfelt` names the edited functions that are known to do just what they did."""
        self.inquiry, self.uses, self._is_unfelt = inquiry, uses, is_unfelt
        self._functions = uses.sources.functions

    def reached_by(self, cause: Cause) -> frozenset[str]:
        """The cause's tests, less those that cannot feel it if they still run as they were recorded."""
        if not cause.tests or cause.widening or cause.suites is not None or not self._is_plain_edit(cause.path):
            return cause.tests
        return self._seen_to_feel(cause) | (cause.tests & self._declared_users(cause.path))

    def _seen_to_feel(self, cause: Cause) -> frozenset[str]:
        path, uses = cause.path, self.uses
        if not path.endswith(".py"):
            only_read = cause.nodes and cause.nodes == (*self.inquiry.index.readers(path).nodes,)
            return cause.tests & self._may_read(cause) if only_read else cause.tests
        if self._needs_a_call(cause):
            return cause.tests & (self._feeling(path, cause.symbol or "") | uses.reading(path))
        as_text = uses.reading(path) | uses.handing_over(path)
        return cause.tests & (as_text if cause.as_text else as_text | uses.loading(path))

    def _feeling(self, path: str, name: str) -> set[str]:
        runners = self.uses.running(path, name)
        return set() if runners and self._is_unfelt(path, name) else runners

    def _is_plain_edit(self, path: str) -> bool:
        """A file that comes or goes is noticed without being opened."""
        inquiry = self.inquiry
        return inquiry.base.is_regular(path) and inquiry.head.is_regular(path) and not inquiry.change.hypothetical

    def _declared_users(self, path: str) -> set[str]:
        """An edge in the settings is trusted over any trace, but only for a test that used the edge's source."""
        users: set[str] = set()
        targets, edges = [path], list(self.inquiry.project.config.edges)
        while edge := next((edge for edge in edges if any(map(matcher(edge.target), targets))), None):
            edges.remove(edge)
            targets += filter(matcher(edge.source), self.inquiry.base.files)
        for source in targets[1:]:
            users |= self.uses.loading(source) | self.uses.reading(source) | self.uses.handing_over(source)
            users.update(() if source.endswith(".py") else self.inquiry.index.tests_using(source))
        return users

    def _needs_a_call(self, cause: Cause) -> bool:
        if not cause.body_only or cause.on_import or not cause.symbol:
            return False
        old, new = self._functions(self.inquiry.base, cause.path), self._functions(self.inquiry.head, cause.path)
        return bool(old and new and old.has_same_head(cause.symbol, new))

    def overlooked(self, causes: Sequence[Cause]) -> Iterator[tuple[str, str, set[str]]]:
        """Each changed path with what tests were seen to do with it, and those tests."""
        ignored = matcher(self.inquiry.project.config.ignore)
        for file in self.inquiry.change.files:
            if not ignored(file.path):
                yield from ((file.path, what, tests) for what, tests in self._uses_of(file) if tests)
        for cause in causes:
            if cause.symbol and not cause.body_only and not cause.on_import:
                for user in self._users(cause.nodes) or ():
                    what = f"runs `{user.label}`, which may use `{cause.symbol}` of {cause.path}"
                    yield cause.path, what, self._unlinked(user.path, user.label)

    def _uses_of(self, file: FileChange) -> Iterator[tuple[str, set[str]]]:
        path, uses = file.path, self.uses
        yield f"reads {path}", uses.reading(path)
        if not (file.old and file.new):
            yield f"lists the folder of {path}", uses.listing(path)
        if not (loading := uses.loading(path)):
            return
        old, new = self._functions(self.inquiry.base, path), self._functions(self.inquiry.head, path)
        if not old or not new or self.inquiry.change.hypothetical:
            yield f"runs {path}", loading
            return
        for name in sorted(old.edited_in(new)):
            yield f"runs `{name}` of {path}", self._feeling(path, name)
        if old.skeleton != new.skeleton:
            # The graph has judged the rest of the change only for the uses that it knows.
            yield f"imports {path}", loading.difference(self.inquiry.index.tests_reaching(path))
            for name in uses.functions_run(path):
                yield f"runs `{name}` of {path}", self._unlinked(path, name)

    def _unlinked(self, path: str, name: str) -> set[str]:
        index = self.inquiry.index
        return self.uses.running(path, name) - self.inquiry.tests(index.union(index.symbol_nodes(path, name)))

    def _may_read(self, cause: Cause) -> set[str]:
        """Native code opens files unseen, so whoever ran code that names the file may have read it.

        Unless that code is known to read it from Python, where the recorder sees each file by name.
        """
        users, seen = self._users(cause.nodes), self.uses.reading(cause.path)
        if users is None:
            return set(cause.tests)
        found = seen | self.uses.handing_over(cause.path)
        for user in users:
            is_function = user.label not in (MODULE, MAIN, TEST)
            runners = self.uses.running(user.path, user.label) if is_function else self.uses.loading(user.path)
            runners |= self.uses.reading(user.path)
            if cause.path.endswith(NATIVE) or not is_function or not runners & seen:
                found |= runners
        return found

    def _users(self, nodes: Iterable[int]) -> list[Place] | None:
        """The functions and top levels of which one must run for `nodes` to be used; None if there are too many."""
        index, users = self.inquiry.index, []
        pending = list(nodes)
        visited = set(pending)
        while pending:
            place = index.place(node := pending.pop())
            if place.label in (MODULE, MAIN, TEST) or self._is_function(place):
                users.append(place)
                continue
            fresh = {source for source, _ in index.incoming(node)} - visited
            visited |= fresh
            pending += fresh
            if len(visited) > MAX_NODES:
                return None
        return users

    def _is_function(self, place: Place) -> bool:
        may_be = place.label.replace(".", "_").isidentifier()
        functions = self._functions(self.inquiry.base, place.path) if may_be else None
        return functions is not None and place.label in functions
