"""How a change stands to each affected test, in each of its suites."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..registry.model import Registry, SuiteKey
from .causes import Cause


class Standing(NamedTuple):
    is_sure: bool  # it must run
    is_deferrable: bool  # some cause reaches it across a gap
    may_raise: bool  # some cause can stop its imports


def standings(
    registry: Registry, causes: Sequence[Cause], must_run: Collection[str] = ()
) -> dict[str, dict[SuiteKey, Standing]]:
    """A test that is affected only on hardware that it does not run on is left out."""
    everywhere = [cause for cause in causes if cause.suites is None]
    limited = [cause for cause in causes if cause.suites is not None]
    backends: dict[str, tuple[set[str], set[str], set[str]]] = {}
    found = {}
    for path in sorted(registry.tests.keys() & set(must_run).union(*(cause.tests for cause in causes))):
        entries, by_suite = registry.tests[path].entries, {}
        for entry in entries:
            if entry.backend not in backends:
                backends[entry.backend] = _on_backend(everywhere, entry.backend)
            sure, deferrable, raising = backends[entry.backend]
            is_sure = path in sure or path in must_run
            is_sure = is_sure or any(path in cause.tests and entry.key in (cause.suites or ()) for cause in limited)
            if is_sure or path in deferrable or path in raising:
                by_suite[entry.key] = Standing(is_sure, path in deferrable, path in raising)
        if by_suite or not entries:
            found[path] = by_suite
    return found


def _on_backend(causes: Sequence[Cause], backend: str) -> tuple[set[str], set[str], set[str]]:
    sure, deferrable, raising = set[str](), set[str](), set[str]()
    seen: set[tuple[object, ...]] = set()
    for cause in causes:
        across = cause.deferrable.get(backend if backend in cause.deferrable else "", frozenset())
        idle = cause.idle.get(backend, frozenset())
        if (key := (id(cause.tests), id(across), id(idle), cause.may_raise)) not in seen:  # causes share their sets
            seen.add(key)
            (raising if cause.may_raise else sure).update(cause.tests - across - idle)
            deferrable.update(across & cause.tests)
    return sure, deferrable, raising
