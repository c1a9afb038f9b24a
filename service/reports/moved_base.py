"""What a base branch's new commits mean for a pull request that was tested on an older one."""

from ...suites.planning.plan import Plan
from ...suites.project import Change
from ..github.workspace import Workspace


def also_affected(workspace: Workspace, ours: Plan, tested: str, tip: str) -> list[str]:
    """The tests of `ours`, a plan on `tip`, that the commits since `tested` affect or add as well."""
    # Either way round finds the same differences, and this way only the tip is indexed.
    since = Change.between(*map(workspace.project.snapshot, (tip, tested)))
    theirs = {*workspace.plan(since, defer=False).plan.paths(), *(file.path for file in since.files)}
    return [path for path in ours.paths("run") if path in theirs]
