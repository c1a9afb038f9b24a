"""A report as Markdown. Any string in it may be a stranger's, so none goes out unescaped."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...core.text import markdown_code, markdown_sentence, markdown_table, markdown_text, plural, some
from ..github.client import Client
from ..github.records import Comment
from ..render.findings import findings_markdown
from ..render.plan import plan_markdown
from .report import MergeVerdict, Report
from .results import places_of
from .suggestions import post_suggestions

MARKER = "<!-- suitegate:plan -->"
OUTDATED = "> **Outdated.** This is about an earlier commit. The newest one has no report yet."
SHOWN = 20


def report_title(report: Report) -> str:
    places = set(places_of(report.plan)) - {result.place for result in report.earlier}
    if not places or report.closed:
        return "No test needs to run"
    running, suites = {place[0] for place in places}, len({place[1:] for place in places})
    return f"{plural(len(running), 'test file')} to run, in {plural(suites, 'suite')}"


def report_markdown(report: Report) -> str:
    """The verdict and the findings come first, since a comment that is too long loses its end."""
    blocks = ["_Shadow mode: this gates nothing._"] * report.shadow
    if report.verdict:
        blocks += _verdict(report.verdict, report)
    if report.findings:
        hidden = f"The first {SHOWN} of {len(report.findings):,}. " * (len(report.findings) > SHOWN)
        shown = [replace(finding, rule=markdown_text(finding.rule)) for finding in report.findings[:SHOWN]]
        blocks += ["## Findings", findings_markdown(shown, f"{hidden}New in this change.")]
    if report.parent is not None:
        theirs = f"Its changes affect {_files(report.inherited)} as well, which its own CI runs."
        stacked = f"**Stacked on #{report.parent}**, so only this pull request's own changes are planned."
        blocks.append(f"{stacked} {theirs}" if report.inherited else stacked)
    if report.closed:
        blocks.append("**The pull request is closed**, so nothing runs.")
    blocks += _carried_over(report)
    return "\n\n".join([*blocks, plan_markdown(report.plan)])


def post_report(client: Client, pull: int, report: Report) -> None:
    """Keep the pull request's one comment up to date, unless it has moved on to another head."""
    text = report_markdown(report)
    # GitHub may want `issues: write` for a lock. The workflow's concurrency group keeps its own runs apart.
    with client.lock(f"plan of {pull}", required=False):
        if client.pull(pull).head.sha == report.head:
            client.keep_comment(pull, MARKER, f"{_head_marker(report.head)}\n{text}")
            post_suggestions(client, pull, report)


def mark_outdated(client: Client, pull: int) -> bool:
    """Say so at the top of a comment that is about an earlier head. Returns whether it was edited."""

    def outdated() -> Comment | None:
        comment, head = client.find_comment(pull, MARKER), client.pull(pull).head.sha
        top = comment.body[:300] if comment else OUTDATED
        return None if OUTDATED in top or _head_marker(head) in top else comment

    if not outdated():
        return False
    with client.lock(f"plan of {pull}", required=False):
        if comment := outdated():
            client.edit_comment(comment, comment.body.replace(MARKER, f"{MARKER}\n{OUTDATED}\n", 1))
    return comment is not None


def _head_marker(head: str) -> str:
    return f"<!-- head {head} -->"


def verdict_line(verdict: MergeVerdict) -> str:
    counts = {
        "passed": verdict.passed,
        "skipped": verdict.skipped,
        "failed": [*verdict.failed, *verdict.unplanned],
        "excused": verdict.quarantined,
        "never ran": verdict.never_ran,
    }
    said = ", ".join(f"{len(paths):,} {what}" for what, paths in counts.items() if paths) or "no test had to run"
    said += ", and a canary skipped" * bool(verdict.skipped_canaries)
    return said + ", and a job failed" * bool(verdict.red_jobs) + ", but on another base" * verdict.retargeted


def _verdict(verdict: MergeVerdict, report: Report) -> Iterator[str]:
    yield f"## {'✅' if verdict.ok else '❌'} Verdict at {report.head[:10]}: {verdict_line(verdict)}"
    points = [
        verdict.retargeted and "**The base branch was changed** after this plan was made. Push, to be planned anew.",
        verdict.failed and f"**Failed:** {_files(verdict.failed)}.",
        verdict.never_ran and f"**Never ran at this head:** {_files(verdict.never_ran)}.",
        verdict.unplanned and f"**Failed, and the plan would have skipped it:** {_files(verdict.unplanned)}.",
        verdict.red_jobs and f"**Failed or were stopped outside their tests:** {_files(verdict.red_jobs)}.",
        verdict.skipped_canaries
        and f"**Skipped, and had to pass for the tests that it stands for:** {_files(verdict.skipped_canaries)}. "
        "See why it skips: an import may fail. If it always skips there, take it out of that suite.",
        verdict.skipped and f"Ran, but skipped every test: {_files(verdict.skipped)}.",
        *(
            f"{_files([path])} failed and then passed. It is quarantined: see #{issue}."
            for path, issue in list(verdict.quarantined.items())[:SHOWN]
        ),
        _base(verdict),
        *map(markdown_sentence, verdict.notes[:SHOWN]),
    ]
    if listed := "\n".join(f"- {point}" for point in points if point):
        yield listed
    if verdict.not_ours:
        yield "These red checks are not this change's:"
        rows = (
            [
                markdown_code(check.job[:200], in_table=True),
                markdown_code(check.test[:200], in_table=True) if check.test else "",
                markdown_text(check.cause[:40].replace("-", " ")),
                markdown_sentence(check.evidence[:500], in_table=True),
            ]
            for check in verdict.not_ours[:SHOWN]
        )
        yield markdown_table(["Job", "Test", "Cause", "Evidence"], rows)


def _carried_over(report: Report) -> Iterator[str]:
    by_commit: dict[str, dict[str, None]] = {}
    for result in report.earlier:
        by_commit.setdefault(result.commit, {})[result.path] = None
    for commit, paths in list(by_commit.items())[:SHOWN]:
        where = f"in an earlier run, at the merge commit {markdown_code(commit[:10])}"
        if commit == report.plan.head:
            where = "at this head"
        elif not report.pull:
            where = f"before the merge, at {markdown_code(commit[:10])}, and nothing since affects them"
        yield f"**Not run again**, since they ran {where}: {_files(list(paths))}."


def _base(verdict: MergeVerdict) -> str:
    if verdict.base_now is None:
        return ""
    if not verdict.stale:
        return f"The base has moved to {verdict.base_now[:10]}, and changed nothing that these tests depend on."
    return (
        f"**The base has moved** to {verdict.base_now[:10]}, with changes that also affect {_files(verdict.stale)}. "
        "Update the branch to test the two together."
    )


def _files(paths: Sequence[str]) -> str:
    return some([markdown_code(path[:300]) for path in paths], SHOWN)
