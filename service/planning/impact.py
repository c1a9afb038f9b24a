"""The tests that would be selected if a symbol's body changed."""

from collections.abc import Iterable

from ...core.errors import InputError
from ...core.git.snapshot import Snapshot
from ...core.globs import matcher
from ...core.text import nearest
from ...depgraph.index.lookup import Index
from ...suites.affected.causes import Inquiry
from ...suites.affected.finding import body_causes
from ...suites.affected.standing import standings
from ...suites.planning.selection import Narrowing
from ...suites.project import Change, Project


def impact(
    project: Project, head: Snapshot, symbols: Iterable[str], narrowing: Narrowing | None = None
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """For each symbol its tests, and those of them that a plan may defer.

    A symbol is `path::Class.method`; a bare path stands for the whole file.
    """
    inquiry = Inquiry(project, Change(head, head, []))
    ignored = matcher(project.config.ignore)
    answers, deferrable = {}, {}
    for symbol in symbols:
        path, name = locate(inquiry.index, head, symbol)
        causes = [] if ignored(path) else body_causes(inquiry, path, name)
        causes = narrowing.suppose(inquiry, path, name, causes) if narrowing else causes
        found = standings(inquiry.registry, causes)
        unsure = {test for test, by_suite in found.items() if not all(how.is_sure for how in by_suite.values())}
        answers[symbol] = sorted(found)
        deferrable[symbol] = sorted(unsure.union(narrowing.deferred if narrowing else ()))
    return answers, deferrable


def locate(index: Index, snapshot: Snapshot, symbol: str) -> tuple[str, str]:
    """The file, and the indexed symbol that is or holds the one named (empty for the whole file)."""
    path, _, name = symbol.partition("::")
    path = path.replace("\\", "/").removeprefix("./")
    if path not in snapshot.files:
        ends = [known for known in snapshot.files if known.endswith(f"/{path}")]
        ends = ends or [f"{known}::{path}" for known in index.files if not name and path in index.labels(known)]
        close = ends[:3] or nearest(path, snapshot.files, 3, 0.7)
        remedy = f"Did you mean {' or '.join(close)}?" if close else "Write a symbol as `pkg/a.py::Class.method`."
        raise InputError(f"There is no file `{path}` in {snapshot.label}.", remedy)
    labels, holder = index.labels(path), name.replace("::", ".")
    while holder and holder not in labels:
        holder = holder.rpartition(".")[0]
    nested = holder != name and name.rpartition(".")[2].encode() in snapshot.read(path)
    if name and not (holder and (holder == name.replace("::", ".") or nested)) and path not in index.unparsable:
        names = [label for label in labels if label.replace(".", "_").isidentifier()]
        close = [known for known in names if known.endswith(f".{name}")][:3] or nearest(name, names, 3)
        remedy = f"Did you mean {' or '.join(close)}?" if close else "Write a symbol as `pkg/a.py::Class.method`."
        raise InputError(f"{path} defines no `{name}`.", remedy)
    return path, holder
