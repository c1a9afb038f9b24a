"""Decides which traces may leave a test out. A trace is written by the code under test, so only merged code's may."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

import msgspec

from ...core.errors import InputError
from ...core.git.repository import Repository
from ...core.git.snapshot import Snapshot
from ..project import Project
from .format import Trace
from .sources import Seen, Sources, UseMaker
from .store import join

_OLDEST = 10_000  # commits counted


def usable(
    project: Project, base: Snapshot, recordings: Mapping[str, Sequence[Trace]], own: Sequence[Trace]
) -> tuple[list[Trace], list[str]]:
    """The traces, joined, and warnings. One of a commit that is not merged gets a gap, so that it can only add."""
    repo, traces, warnings = project.repo, list(own), []
    commits = {trace.commit or "" for found in recordings.values() for trace in found}
    known = set(repo.blob_sizes(commits)) if commits else set()
    unmerged = _unmerged(repo, base, known)
    for name, found in recordings.items():
        if foreign := sorted({trace.commit or "" for trace in found} - known):
            what = "Part of the" if any(trace.commit in known for trace in found) else "The"
            warnings.append(
                f"{what} recording `{name}` is ignored: its commit {foreign[0][:10]} is not in this clone. "
                "It is another repository's, or the commit must be fetched."
            )
        for trace in found:
            if trace.commit in unmerged:
                gap = f"its commit {trace.commit[:10]} was one that is not merged into the base or the default branch"
                trace = msgspec.structs.replace(trace, gap=trace.gap or gap)
            traces += [trace] if trace.commit in known else []
    return join(_upgraded(project, traces)), warnings


def _unmerged(repo: Repository, base: Snapshot, commits: Collection[str]) -> set[str]:
    if not commits:
        return set()
    tips = [base.commit or repo.resolve("HEAD")]
    with suppress(InputError):
        tips += [repo.resolve(default)] if (default := repo.default_branch()) != "HEAD" else []
    listing = "\n".join([*(f"{commit}^{{commit}}" for commit in commits), *(f"^{tip}" for tip in tips), ""])
    done = repo.attempt("rev-list", "--stdin", stdin=listing.encode())
    return set(commits) if done.returncode else set(done.stdout.decode().split())


def ages(repo: Repository, base: Snapshot, traces: Iterable[Trace]) -> list[int]:
    """How many commits the base is ahead of each trace."""
    history = repo.run("rev-list", f"--max-count={_OLDEST}", base.commit or "HEAD").decode().split()
    places = {commit: place for place, commit in enumerate(history)}
    unplaced = _OLDEST if len(history) == _OLDEST else 0
    commits = [trace.commit or "" for trace in traces]
    for commit in set(commits) - places.keys():
        places[commit] = unplaced if repo.merge_base(commit, history[0]) == commit else 0
    return [places[commit] for commit in commits]


def _upgraded(project: Project, traces: list[Trace]) -> Iterable[Trace]:
    """Version 1 has lines of a commit, one for each function that was called."""
    old: dict[str | None, list[Trace]] = defaultdict(list)
    for trace in traces:
        if trace.calls:
            old[trace.commit].append(trace)
        else:
            yield trace
    for commit, group in old.items():
        snapshot = project.snapshot(commit)
        maker, sources = UseMaker(snapshot), Sources(snapshot, project.cache)
        runs = [{path: Seen(whole=set(lines)) for path, lines in trace.calls.items()} for trace in group]
        maker.prepare(runs)
        for trace, run in zip(group, runs, strict=True):
            inputs = sources.inputs(trace.reads, trace.listings)
            yield msgspec.structs.replace(trace, calls={}, uses=maker.uses(run), inputs=inputs)
