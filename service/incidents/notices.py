"""What an incident says on pull requests and on its own issue. Each thing is said once."""

from ...core.text import markdown_code, some
from ..escapes.incident import Tracked
from ..escapes.triage.verdicts import Triage
from ..github.locks import digest
from ..github.workspace import Workspace
from ..runs.records import Run


def _say(workspace: Workspace, number: int, tracked: Tracked, subject: object, text: str) -> None:
    workspace.client.comment_once(number, f"<!-- suitegate:notice {tracked.number} {digest(subject)} -->", text)


def _tests(tracked: Tracked) -> str:
    return some([markdown_code(test) for test in tracked.state.tests])


def not_your_fault(workspace: Workspace, tracked: Tracked, pull: int) -> None:
    text = (
        f"The failure of {_tests(tracked)} is not caused by this pull request: the default branch fails in the same "
        f"way at {tracked.state.bad}. It is tracked in #{tracked.number}. A rerun will not help; you will be told "
        "here when it is fixed."
    )
    _say(workspace, pull, tracked, "broken", text)


def update_your_branch(workspace: Workspace, tracked: Tracked, pull: int) -> None:
    if workspace.client.pull(pull).state == "open":
        text = (
            f"The break of {_tests(tracked)} (#{tracked.number}) was not caused by this pull request, and is fixed on "
            f"the default branch at {tracked.state.fixed}. **Update this branch** to get a new run: a rerun would test "
            "the broken commit again."
        )
        _say(workspace, pull, tracked, "fixed", text)


def mended_without_incident(workspace: Workspace, run: Run, found: Triage) -> list[str]:
    """A break may be mended before the default branch has shown it, and then never gets an issue."""
    mended = [verdict for verdict in found.verdicts if verdict.mended]
    if not run.pr or not mended:
        return []
    pull = workspace.client.pull(run.pr)
    if pull.state != "open" or pull.head.sha != run.commit:
        return []
    tests = some([markdown_code(test) for test in dict.fromkeys(verdict.failure.path for verdict in mended)])
    text = (
        f"The failure of {tests} seems to have come from the default branch, which passes at {mended[0].mended}. "
        "**Update this branch** to get a new run: a rerun would test the old base again."
    )
    workspace.client.comment_once(run.pr, f"<!-- suitegate:mended {run.commit} -->", text)
    return [f"Told pull request {run.pr} to update its branch."]


def passes_unmerged(workspace: Workspace, tracked: Tracked, run: Run) -> None:
    text = (
        f"#{run.pr} passes {_tests(tracked)} at {run.commit} ([run]({run.url})). That is not merged, so this stays "
        "open until the default branch passes too."
    )
    _say(workspace, tracked.number, tracked, run.pr, text)


def cannot_retest(workspace: Workspace, tracked: Tracked, test: str) -> None:
    text = (
        f"{markdown_code(test)} can no longer be run on the default branch: it was moved, deleted or unregistered. "
        "It has not passed, so close this by hand if it is over."
    )
    _say(workspace, tracked.number, tracked, test, text)
