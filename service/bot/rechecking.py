"""Checks open pull requests against the default branch as it is now, with no test run, to stop merge races."""

from itertools import islice

from ...core.findings import Finding
from ...core.git.repository import MergeConflict
from ...core.text import markdown_code, markdown_sentence, some
from ..github.locks import digest
from ..github.records import Pull
from ..github.runs import main_when, runs_at
from ..github.transport import Unavailable
from ..github.workspace import Workspace
from ..reports.moved_base import also_affected
from ..reports.report import said

MARKER = "<!-- suitegate:recheck -->"
SHOWN = 10
_CLEAR = "Nothing on the default branch now interferes with this pull request."
_UPDATE = "**Update this branch** before merging, so that the two are tested together."


def open_pulls(workspace: Workspace) -> list[Pull]:
    """The most recently active ones that target the default branch."""
    branch = workspace.client.default_branch
    pulls = (pull for pull in workspace.client.pulls(sort="updated", direction="desc") if pull.base.ref == branch)
    return list(islice(pulls, workspace.settings.recheck_pulls))


def recheck(workspace: Workspace, pull: Pull) -> list[str]:
    """Keep one comment with the answer. It names no commit, so it is edited only when the answer changes."""
    client = workspace.client
    try:
        answer, broken = _answer(workspace, pull)
    except Unavailable:
        raise
    except Exception as error:  # one pull request must not keep the others from being checked
        return [f"Pull request {pull.number} could not be checked against the default branch: {said(error)}"]
    comment = client.find_comment(pull.number, MARKER)
    if answer is None or (comment.body == f"{MARKER}\n{answer}" if comment else answer == _CLEAR):
        return []
    with client.lock(f"recheck of {pull.number}"):
        # A job for a later push may have answered meanwhile.
        if client.pull(pull.number).head.sha != pull.head.sha or workspace.tip(pull.base.ref) != workspace.main:
            return []
        if comment and broken and not all(line in comment.body for line in broken):  # an edit notifies nobody
            text = f"This pull request now breaks when it is merged: see [above]({comment.html_url})."
            client.comment_once(pull.number, f"<!-- suitegate:race {digest(broken)} -->", text)
        client.keep_comment(pull.number, MARKER, answer)
    return [f"Told pull request {pull.number} what the default branch now means for it."]


def _answer(workspace: Workspace, pull: Pull) -> tuple[str | None, list[str]]:
    """The comment, or None if the pull request cannot be fetched; and its lines on new drift errors."""
    head, tip, clone = pull.head.sha, workspace.main, workspace.clone
    fork = clone.has(head) and clone.merge_base(tip, head)
    if not fork:
        return None, []
    runs = [run for run in runs_at(workspace, head) if run.workflow == workspace.settings.workflow]
    # A label's run reuses earlier passes, so only the head's first run says what was tested.
    tested = (main_when(workspace, runs[0]) if runs else "") or fork
    if tip in (tested, fork):
        return _CLEAR, []
    try:
        planned = workspace.plan(workspace.project.change(tip, head, True), pull.label_names)
    except MergeConflict:
        return f"This pull request now conflicts with the default branch. {_UPDATE}", []
    broken = [
        f"- {_files(list(found.tests))}: {markdown_sentence(found.message[:500])}"
        for found in _new_errors(workspace, planned.findings, tested, head)[:SHOWN]
    ]
    if broken:
        lead = "**This pull request and the default branch now break together**, although each may pass alone:"
        return "\n\n".join([lead, "\n".join(broken), _UPDATE]), broken
    if both := also_affected(workspace, planned.plan, tested, tip):
        return (
            f"This pull request affects {_files(both)}, and so do commits that merged after it was tested. {_UPDATE}",
            [],
        )
    return _CLEAR, []


def _new_errors(workspace: Workspace, findings: list[Finding], tested: str, head: str) -> list[Finding]:
    """The drift errors that the pull request did not have on the base that it was tested on."""
    from ...fakes.drift import check_change

    if not (errors := [found for found in findings if found.level == "error"]):
        return []
    tests = {test for found in errors for test in found.tests}
    before = check_change(workspace.project, workspace.change(tested, head, merged=True), tests=tests).findings
    known = {(found.message, test) for found in before for test in found.tests}
    return [found for found in errors if any((found.message, test) not in known for test in found.tests)]


def _files(paths: list[str]) -> str:
    return some([markdown_code(path[:300]) for path in sorted(paths)], SHOWN)
