"""The files that shape how a test runs without its code using them: CI scripts, workflows, dependency pins."""

from collections.abc import Iterable

from ....core.git.snapshot import Snapshot
from ....suites.affected.finding import find_causes
from ....suites.project import Change, Project

SHARED = 0.15  # the nearness of a file that every test depends on
OWN = 0.4  # the nearness of a file that only some suites use


def surroundings(project: Project, bad: Snapshot, test: str, paths: Iterable[str]) -> dict[str, float]:
    """Those of `paths` for which selection would run `test` by a rule and not by the graph, with their nearness."""
    others = [path for path in paths if path in bad.files and not path.endswith(".py")]
    causes = find_causes(project, Change.of_files(bad, others)) if others else []
    return {
        cause.path: SHARED if cause.widening.everything else OWN
        for cause in causes
        if cause.widening and test in cause.tests
    }
