"""From a change to its causes: which rule decides each changed file."""

from collections.abc import Iterator

from ...core.git.snapshot import SUBMODULE, FileChange
from ...core.globs import matcher
from ...depgraph.changes.symbols import SymbolChange
from ...depgraph.facts.records import MODULE
from ..planning.plan import Widening
from ..project import Change, Project
from .builds.causes import build_causes
from .causes import Cause, Inquiry
from .file_causes import environment_cause, is_unread, unowned_causes
from .job_causes import CiOwner, job_cause, verb_of
from .source_causes import code_causes, place_causes, text_causes
from .symbol_causes import symbol_cause

_SNAPSHOTS = "/__snapshots__/"
_MAY_SERVE_JOBS = ("**/*.{sh,bash,yml,yaml}", "{.github,.buildkite,ci,.ci}/**", "{scripts,tools}/**", "**/Makefile")


def find_causes(project: Project, change: Change, ci_owner: CiOwner | None = None) -> list[Cause]:
    """Every reason for which the change affects a test. Only the base is indexed.

    That is enough: a test behaves as it did in the base until it first meets something that changed.
    """
    if change.base is None:
        text = change.problem or "There is no base to compare with."
        tests = frozenset(project.registry(change.head).tests)
        return [Cause("", text.rstrip("."), tests, widening=Widening(None, text, everything=True))]
    inquiry = Inquiry(project, change)
    ignored = matcher(project.config.ignore)
    files = [file for file in change.files if not ignored(file.path)]
    causes = [cause for file in files for cause in _causes_of(inquiry, file, ci_owner)]
    return causes + _standing_causes(inquiry, causes) if files else []


def body_causes(inquiry: Inquiry, path: str, name: str) -> list[Cause]:
    """The causes that a change to the body of `name` would have; with no name, any change to the file."""
    file = FileChange(path, inquiry.base.files[path], inquiry.base.files[path])
    if name:
        changed = [symbol_cause(inquiry, path, SymbolChange(name, "changed", "body", is_function=True))]
    else:
        changed = [inquiry.reaching(path, f"{path} changed", inquiry.index.labels(path).values())]
    causes = list(_causes_of(inquiry, file, None, [*changed, *place_causes(inquiry, file)]))
    return causes + _standing_causes(inquiry, causes)


def _standing_causes(inquiry: Inquiry, causes: list[Cause]) -> list[Cause]:
    standing = list(_behind_unparsable_files(inquiry)) if any(c.tests or c.symbol for c in causes) else []
    if always := inquiry.project.config.always_run:
        tests = frozenset(filter(matcher(always), inquiry.registry.tests))
        standing.append(Cause("", "it is listed under `always_run`", tests))
    return standing


def _causes_of(
    inquiry: Inquiry, file: FileChange, ci_owner: CiOwner | None, supposed: list[Cause] | None = None
) -> Iterator[Cause]:
    path, config = file.path, inquiry.project.config
    if matcher(config.everything)(path):
        yield inquiry.everything(path, f"{path} is listed under `everything`")
        return
    is_code = path.endswith(".py") and SUBMODULE not in (inquiry.base.modes.get(path), inquiry.head.modes.get(path))
    has_reader = False
    if is_code:
        yield from text_causes(inquiry, path)
        changed = supposed or code_causes(inquiry, file)
        if not changed:
            return
        yield from changed
    else:
        readers, has_reader = inquiry.index.readers(path)
        yield inquiry.reaching(path, f"{path} {verb_of(file)}", readers)
        if path in inquiry.registry.tests:
            yield Cause(path, f"{path} {verb_of(file)}", frozenset([path]))
        if namesakes := _named_after(inquiry, path):
            yield Cause(path, f"{path} {verb_of(file)}, and is named after this test", namesakes)
            has_reader = has_reader or _SNAPSHOTS in path
    by_owner = _owner_cause(inquiry, file)
    in_use = is_code and (path in inquiry.registry.tests or inquiry.index.union(inquiry.index.find(path, MODULE)))
    asks_jobs = ci_owner and not in_use and not by_owner and matcher(_MAY_SERVE_JOBS)(path)
    by_jobs = job_cause(inquiry, file, ci_owner(path)) if ci_owner and asks_jobs else None
    yield from filter(None, (by_owner, by_jobs))
    if by_owner or is_unread(inquiry, path) or any(matcher(edge.target)(path) for edge in config.edges):
        return
    if built := build_causes(inquiry, file, ci_owner):
        yield from built
    elif shared := environment_cause(inquiry, file):
        yield shared
    elif not is_code:
        yield from unowned_causes(inquiry, file, by_jobs is not None or has_reader)


def _named_after(inquiry: Inquiry, path: str) -> frozenset[str]:
    """Snapshot and regression plugins find a test's data by its name, so no code names the file."""
    parts = path.split("/")
    names = {part.partition(".")[0] for part in parts}
    candidates = ("/".join([*parts[:depth], f"{name}.py"]) for depth in range(len(parts)) for name in names)
    return frozenset(candidate for candidate in candidates if candidate in inquiry.registry.tests)


def _owner_cause(inquiry: Inquiry, file: FileChange) -> Cause | None:
    owner = next((rule for rule in reversed(inquiry.project.config.owners) if matcher(rule.paths)(file.path)), None)
    if owner is None:
        return None
    named = matcher(owner.suites)
    suites = {key for key in inquiry.registry.suites if named(key[1]) and key[0] in (owner.backends or key[:1])}
    tests = {path for path, test in inquiry.registry.tests.items() if any(e.key in suites for e in test.entries)}
    text = f"{file.path} {verb_of(file)}, and is part of how its suite runs"
    whole = len(suites) == len(inquiry.registry.suites)
    reason = f"{file.path} is part of how {'every suite runs' if whole else 'some suites run'}."
    return Cause(
        file.path, text, frozenset(tests), suites=frozenset(suites), widening=Widening(file.path, reason, whole)
    )


def _behind_unparsable_files(inquiry: Inquiry) -> Iterator[Cause]:
    for path, (line, reason) in inquiry.index.unparsable.items():
        text = f"{path}:{line} cannot be parsed in the base ({reason})"
        wider = f"{text}, so what it uses is not known and its tests are selected."
        users = inquiry.index.find(path, MODULE) if path.endswith(".py") else inquiry.index.readers(path).nodes
        cause = inquiry.reaching(path, text, users, wider=wider)
        if cause.tests:
            yield cause
