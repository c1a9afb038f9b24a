"""Earlier breaks of the same test or fake, from git history and the saved cases."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from ....fakes.drift.faults import Fault
from ....fakes.drift.interpreter.program import TEST_SIDE
from ....suites.project import Project
from ..culprit.commits import Commit, Version, commit_at, is_ancestor, log
from ..culprit.drift_history import DriftHistory, is_sure
from ..culprit.words import names_in
from ..records import Repeat
from .fix_signs import REPAIR
from .replay import Case

EDITS_READ = 30
REPAIRS_TRIED = 4
ORIGINS_TRIED = 3
MAX_REPEATS = 3
GUESSES_SINCE = timedelta(days=90)  # an older repair that only its title suggests is not worth telling
_SURELY = 4  # the score of a small commit that edits only tests and calls itself a fix


def is_test_code(path: str) -> bool:
    return bool(TEST_SIDE.search(path))


def repeats(
    project: Project, drift: DriftHistory, before: str, files: Sequence[str], cases: Sequence[Case]
) -> list[Repeat]:
    """What happened up to the commit `before`, newest first. `files` are the test, then what holds its fake."""
    edits = _edits(project, before, files)
    lately = commit_at(project.repo, before).time - GUESSES_SINCE
    found = [r for r in _from_history(project, drift, edits) if r.verified or (r.fix and r.fix.time > lately)]
    names = {files[0], *(test for _, test in edits)}
    known = {repeat.culprit.commit for repeat in found if repeat.culprit}
    for case in cases:
        if case.test in names and case.culprit not in known and is_ancestor(project.repo, case.culprit, before):
            text = "It is a saved case" + (f", with the error `{case.error}`." if case.error else ".")
            found.append(Repeat(text=text, culprit=commit_at(project.repo, case.culprit).ref))
    return sorted(found, key=lambda repeat: max(ref.time for ref in (repeat.culprit, repeat.fix) if ref), reverse=True)[
        :MAX_REPEATS
    ]


def _edits(project: Project, before: str, files: Sequence[str]) -> list[tuple[Commit, str]]:
    """The latest commits that edited the files, with all their edits, and the test's name at each."""
    names, test = {}, files[0]
    followed = log(project.repo, f"-{EDITS_READ}", "--follow", before, paths=[test])
    for commit in followed:
        if commit.edits and commit.edits[0].old:
            names[commit.id] = commit.edits[0].path
    for commit in log(project.repo, f"-{EDITS_READ}", before, paths=files[1:]) if files[1:] else ():
        names.setdefault(commit.id, test)
    whole = log(project.repo, "--no-walk", "--no-renames", *names) if names else []
    return [(commit, names[commit.id]) for commit in whole]


def _from_history(project: Project, drift: DriftHistory, edits: list[tuple[Commit, str]]) -> Iterator[Repeat]:
    def promise(commit: Commit) -> int:
        return all(map(is_test_code, commit.paths)) * (1 + (len(commit.paths) < 5)) + 2 * bool(
            REPAIR.search(commit.title)
        )

    likely = sorted((edit for edit in edits if promise(edit[0]) > 1), key=lambda edit: -promise(edit[0]))
    for commit, test in likely[:REPAIRS_TRIED]:
        broken = drift.faults_at(commit.parent, Version(test)) if commit.parent else []
        # A doubtful fault was real if somebody went to the trouble of mending it.
        real = [fault for fault in broken if is_sure(fault) or promise(commit) == _SURELY]
        mended = [
            fault for fault in sorted(real, key=lambda f: f.doubt) if not drift.has(fault, commit.id, Version(test))
        ]
        if mended:
            culprit = _origin(project, drift, mended[0], commit, test)
            yield Repeat(text=mended[0].message, culprit=culprit and culprit.ref, fix=commit.ref)
        elif promise(commit) == _SURELY and test in commit.paths:  # a shared helper is fixed for many reasons
            text = f"{commit.id[:10]} edits only tests and calls itself a fix; what was wrong then is not known."
            yield Repeat(text=text, fix=commit.ref, verified=False)


def _origin(project: Project, drift: DriftHistory, fault: Fault, fix: Commit, test: str) -> Commit | None:
    """The commit that brought a fault: one that changed how often its files mention the member."""
    paths = list(dict.fromkeys(place.path for place in (fault.chain[-1], fault.real) if place))
    member, version = next(reversed(names_in(fault.member)), ""), Version(test)
    for commit in log(project.repo, f"-{ORIGINS_TRIED}", f"-S{member}", f"{fix.id}^", paths=paths) if member else ():
        if commit.parent and drift.has(fault, commit.id, version) and not drift.has(fault, commit.parent, version):
            return commit
    return None
