"""Print triage's verdicts and the incidents."""

from collections import Counter
from collections.abc import Sequence

from ....core.text import (
    markdown_block,
    markdown_code,
    markdown_sentence,
    markdown_text,
    minutes,
    one_line,
    plural,
    some,
)
from ...logs.tally import MAX_CASES
from ..wording import clip, fit, link, utc
from .flaky_tests import Flakiness
from .sick_runners import SickRunner
from .verdicts import Cause, Incident, Triage, Verdict

MAX_GROUPS = 30
_TESTS_SHOWN = 5
_HEADINGS: dict[Cause, str] = {
    "this-change": "Caused by this change",
    "broken-on-main": "Already broken on main",
    "flaky": "Flaky",
    "infrastructure": "Infrastructure",
    "gate": "A gate, failing by design",
    "consequence": "A consequence of another job",
    "unknown": "Cause unknown",
}


def _groups(triage: Triage) -> list[list[Verdict]]:
    """The verdicts, grouped so that each fault is reported once."""
    groups: dict[tuple[str, str], list[Verdict]] = {}
    for verdict in triage.verdicts:
        groups.setdefault((verdict.cause, verdict.failure.signature), []).append(verdict)
    return list(groups.values())


def _heading(verdict: Verdict) -> str:
    if verdict.check:
        return f"The {verdict.check} failed. {_HEADINGS[verdict.cause]}"
    if verdict.since is None:
        return _HEADINGS[verdict.cause]
    return f"{_HEADINGS[verdict.cause]} ({'' if verdict.confirmed else 'unconfirmed; '}since {utc(verdict.since)})"


def _opening(triage: Triage) -> str:
    if not triage.verdicts:
        return "No failures." if triage.passed else "No failure was found, but this is not a pass."
    counts = Counter(verdict.cause for verdict in triage.verdicts for _ in verdict.failure.cases or [""])
    bound = "At least " * any(len(verdict.failure.cases) >= MAX_CASES for verdict in triage.verdicts)
    rest = f", {counts['unknown']} of unknown cause" if counts["unknown"] else ""
    own = counts["this-change"] or "none"
    return f"{bound}{plural(counts.total(), 'failure')}: {own} put down to this change{rest}."


def _test_names(group: list[Verdict]) -> list[str]:
    """Each failed test, with its parameters if it failed for only one set. Too many to show are told by file."""
    files: dict[str, dict[str, set[str]]] = {}
    for failure in (verdict.failure for verdict in group if verdict.failure.path):
        tests = files.setdefault(failure.path, {})
        for case in failure.cases:
            tests.setdefault(case.partition("[")[0].partition(" ")[0], set()).add(case)
    fits = sum(len(tests) or 1 for tests in files.values()) <= _TESTS_SHOWN
    names = []
    for path, tests in files.items():
        if tests and (fits or len(tests) == 1):
            names += [
                f"{path}::{name} ({len(cases)} cases)" if len(cases) > 1 else f"{path}::{min(cases)}"
                for name, cases in tests.items()
            ]
        else:
            names.append(f"{path} ({len(tests)} tests)" if tests else path)
    return names


def _subjects(group: list[Verdict]) -> tuple[list[str], list[Verdict], list[str]]:
    """The tests, one verdict for each job, and the files that never ran."""
    hidden = dict.fromkeys(path for verdict in group for path in verdict.never_ran)
    return _test_names(group), list({verdict.job: verdict for verdict in group}.values()), list(hidden)


def triage_text(triage: Triage) -> str:
    blocks = [_opening(triage)]
    for group in _groups(triage):
        first, (tests, jobs, hidden) = group[0], _subjects(group)
        lines = [some(tests, _TESTS_SHOWN), first.failure.error, f"Job: {some([job.job for job in jobs])}"]
        lines += [f"- {evidence.text} {evidence.url}".rstrip() for evidence in first.evidence]
        lines += [f"Never ran behind it: {some(hidden, 5)}"] * bool(hidden) + [f"Next: {first.next_step}"]
        blocks.append("\n  ".join([_heading(first), *(one_line(line) for line in lines if line)]))
    if triage.notes:
        blocks.append("\n  ".join(["Not read:", *map(one_line, triage.notes)]))
    return "\n\n".join(blocks)


def triage_markdown(triage: Triage) -> str:
    groups = _groups(triage)
    blocks = ["## Triage", _opening(triage), *map(_group_markdown, groups[:MAX_GROUPS])]
    if len(groups) > MAX_GROUPS:
        blocks.append(f"Not shown: {plural(len(groups) - MAX_GROUPS, 'other fault')}.")
    if triage.notes:
        notes = [f"- {markdown_text(clip(note, 400))}" for note in triage.notes[:MAX_GROUPS]]
        blocks.append("\n".join(["### Not read", "", *notes]))
    return fit(blocks)


def _group_markdown(group: list[Verdict]) -> str:
    first, (tests, jobs, hidden) = group[0], _subjects(group)
    where = some([link(markdown_code(clip(job.job, 100)), job.url) for job in jobs])
    what = some([markdown_code(clip(test, 200)) for test in tests], _TESTS_SHOWN)
    points = [
        markdown_sentence(clip(evidence.text, 600)) + (f" ({link('run', evidence.url)})" if evidence.url else "")
        for evidence in first.evidence
    ]
    if hidden:
        points.append(f"{plural(len(hidden), 'file')} never ran behind it: {some([*map(markdown_code, hidden)], 5)}.")
    points.append(f"**Next:** {markdown_sentence(first.next_step)}")
    subject = f"{what}, in {where}" if what else where
    listed = "\n".join(f"- {point}" for point in points)
    return "\n\n".join([f"### {_heading(first)}", subject, markdown_block(first.failure.error), listed])


def _state(incident: Incident) -> str:
    seen = [f"since {utc(incident.since)}", plural(len(incident.pulls), "pull request")]
    seen.append("seen on main" if incident.on_main else "not yet run on main")
    return ", ".join([*seen, f"fixed at {incident.fixed[:10]}" if incident.fixed else "open"])


def incidents_text(incidents: Sequence[Incident]) -> str:
    blocks = [
        "\n  ".join(map(one_line, [f"{found.signature}: {_state(found)}", some(found.tests), found.failure.error]))
        for found in incidents
    ]
    return "\n\n".join([f"{plural(len(incidents), 'incident')} in the run records.", *blocks])


def incidents_markdown(incidents: Sequence[Incident]) -> str:
    points = [
        f"- {link(markdown_code(found.signature), found.url)}: {some([*map(markdown_code, found.tests)])}, "
        f"{markdown_code(found.failure.error)}; {markdown_text(_state(found))}"
        for found in incidents
    ]
    return fit([f"## {plural(len(incidents), 'incident')} in the run records", *points])


def chance_lines(flaky: Sequence[Flakiness], sick: Sequence[SickRunner]) -> list[str]:
    """Plain sentences on the dearest flaky tests, and on the sick runners."""
    return [
        f"`{one.test}` is flaky: {one.flakes} of {plural(one.results, 'result')}, which cost "
        f"{minutes(one.wasted_seconds)} runner minutes."
        for one in flaky[:MAX_GROUPS]
    ] + [one.evidence for one in sick]
