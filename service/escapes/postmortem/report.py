"""Write a postmortem in Markdown. What is not known is left out, or said to be."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC

from ....core.findings import Step, unified_diff
from ....core.text import (
    markdown_block,
    markdown_code,
    markdown_sentence,
    markdown_table,
    markdown_text,
    one_line,
    plural,
    some,
)
from ..records import Basis, Escape, EscapeKind, Postmortem, Suspect
from ..wording import clip, fit, link, sentence, span, utc
from .links import Links

MAX_ROWS = 12
ESCAPE_NAMES: dict[EscapeKind, str] = {
    "filter-gap": "Filter gap",
    "label-gate": "Label gate",
    "nightly-only": "Nightly only",
    "undispatched": "Undispatched",
    "hidden-by-fail-fast": "Hidden by fail-fast",
    "merge-race": "Merge race",
    "merged-red": "Ran and failed, but merged",
    "deferred": "Deferred until after the merge",
    "missed-by-selection": "Missed by suitegate's own selection",
    "unknown": "Not determined",
}
BASES: dict[Basis, str] = {
    "bisect": "A bisect confirms it.",
    "drift": "The fault is in the source at that commit and not at its parent. No test was run to confirm it.",
    "evidence": "This is inferred from the evidence below. No test was run to confirm it.",
    "reach": "The evidence is weak, so confirm it with `--bisect` before acting on it.",
}


def postmortem_title(found: Postmortem) -> str:
    """Plain text, with no word from a log or a commit message."""
    name, culprit = one_line(clip(posixpath.basename(found.test), 120)), found.culprit
    if not culprit:
        return f"Postmortem: {name} fails, and no commit examined explains it"
    change = f"PR {culprit.pr}" if culprit.pr else culprit.commit[:10]
    return f"Postmortem: {name} {'possibly ' * (found.basis == 'reach')}broken by {change}"


def postmortem_markdown(found: Postmortem) -> str:
    report = _Report(found)
    sections = {
        "Summary": report.summary(),
        "Timeline (UTC)": report.timeline(),
        "Why CI didn't catch it": report.escape(found.escape) if found.escape else (),
        "Impact": [_bullets(report.impact())],
        "Repeat escape": [_bullets(report.repeats())],
        "Remediation": [_bullets(report.remedies()), *report.commands()],
        "Not known": [_bullets(map(_sentence, found.notes))],
    }
    blocks = [f"# {markdown_text(postmortem_title(found))}"]
    for heading, parts in sections.items():
        if body := [part for part in parts if part]:
            blocks += [f"## {heading}", *body]
    return fit(blocks)


def _sentence(text: str, in_table: bool = False) -> str:
    return markdown_sentence(clip(text and sentence(text), 800), in_table=in_table)


def _bullets(points: Iterable[str]) -> str:
    return "\n".join("- " + point.replace("\n", "\n  ") for point in points)


class _Report:
    def __init__(self, found: Postmortem) -> None:
        self.found = found
        self.links = Links(found.url)

    def summary(self) -> Iterator[str]:
        found, links = self.found, self.links
        yield f"{links.file(found.bad, found.test)} fails at {links.commit(found.bad)}{':' if found.error else '.'}"
        if found.error:
            yield markdown_block(clip(found.error, 1000))
        if found.cases:
            yield f"Failing: {some([markdown_code(clip(case, 200)) for case in found.cases], MAX_ROWS)}."
        if found.other_tests:
            yield f"It fails in the same way in {some([links.file(found.bad, path) for path in found.other_tests], 5)}."
        among = f"the {plural(found.examined, 'commit')} after {links.commit(found.good)}"
        if found.culprit and found.basis:
            verb = {"bisect": "the cause is", "drift": "the cause is"}.get(found.basis, "the likeliest cause is")
            yield f"Of {among}, {verb} {links.titled(found.culprit)}. {BASES[found.basis]}"
            yield _bullets(map(_sentence, found.culprit.evidence))
        else:
            yield f"**None of {among} explains the failure.**"
            if found.finding:
                yield _sentence(found.finding.message)
        for other in found.other_breaks[:3]:
            since = f"since {links.titled(other.change)}" if other.change else "from before these commits"
            yield f"The file has another break, {since}: {_sentence(other.finding.message)}"
        if found.basis not in ("bisect", "drift"):
            yield from self._runners_up([suspect for suspect in found.suspects if suspect != found.culprit][:3])

    def _runners_up(self, suspects: list[Suspect]) -> Iterator[str]:
        culprit = self.found.culprit
        if close := [suspect for suspect in suspects if not culprit or suspect.score > culprit.score / 2]:
            yield "Next in line:" if culprit else "These change something that the test uses:"
            yield _bullets(f"{self.links.titled(other)}. {_sentence(other.evidence[0])}" for other in close)

    def timeline(self) -> Iterator[str]:
        rows = []
        for event in self.found.timeline:
            text = _sentence(event.text, in_table=True) + (f" ({link('run', event.url)})" if event.url else "")
            subject = f"{self.links.titled(event.change)} " if event.change else ""
            rows.append([f"{event.time.astimezone(UTC):%Y-%m-%d %H:%M}", subject + text])
        if rows:
            yield markdown_table(["Time", "Event"], rows)

    def escape(self, escape: Escape) -> Iterator[str]:
        found = self.found
        at = found.culprit.commit if found.culprit else found.bad
        sources = [self.links.file(at, escape.path, escape.line)] * bool(escape.path)
        sources += [link("the run", escape.url)] * bool(escape.url)
        see = f" See {' and '.join(sources)}." if sources else ""
        yield f"**{ESCAPE_NAMES[escape.kind]}.** {_sentence(escape.reason)}{see}"
        yield _bullets(map(_sentence, escape.elsewhere[:3]))
        if escape.coverage:
            rows = [
                [self.links.file(at, row.path, in_table=True), row.role, "yes" if row.triggers else "**no**"]
                for row in escape.coverage[:MAX_ROWS]
            ]
            yield markdown_table(["File", "Part in the failure", "Triggers the suite"], rows)
        if found.chain[1:] or found.finding:
            yield "How the test gets to the change:" if found.chain[1:] else "Where it fails:"
            yield self._steps(found.chain)

    def _steps(self, steps: Sequence[Step]) -> str:
        lines = [
            f"{self.links.file(self.found.bad, step.path, step.line)} {markdown_sentence(clip(step.text, 300))}"
            for step in steps
        ]
        if len(lines) > MAX_ROWS:
            lines[MAX_ROWS // 2 : -MAX_ROWS // 2] = [f"({plural(len(lines) - MAX_ROWS, 'more step')})"]
        return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))

    def impact(self) -> Iterator[str]:
        impact = self.found.impact
        since, until = impact.broken_since, impact.broken_until
        is_inferred = self.found.fix_evidence or (self.found.culprit and self.found.basis not in ("bisect", "drift"))
        broken = "Probably broken" if is_inferred else "Broken"
        if since and until and impact.fixed:
            most = "" if self.found.fix else "at most "  # only a later pass is known
            yield f"{broken} for {most}{span(until - since)}, from {utc(since)} to {utc(until)}."
        elif since and until:
            still = f", and still {span(until - since)} later" if until > since else ""
            fix = "The fix below is not merged yet." if self.found.remedy.holders else "No fix is known."
            yield f"{broken} since {utc(since)}{still}. {fix}"
        if impact.pulls:
            pulls = some([self.links.pull(number) for number in impact.pulls], MAX_ROWS)
            yield f"It failed {plural(len(impact.pulls), 'unrelated pull request')}: {pulls}."
        if impact.hidden:
            hidden = some([markdown_code(clip(path, 200)) for path in impact.hidden], 5)
            yield f"It hid {plural(len(impact.hidden), 'test file')}, which never ran behind it: {hidden}."
        if since and impact.next_full_run:
            wait = span(impact.next_full_run - since)
            yield f"The next scheduled run with the test was {wait} after the merge, at {utc(impact.next_full_run)}."

    def repeats(self) -> Iterator[str]:
        for repeat in (repeat for repeat in self.found.repeats if repeat.verified):
            parts = []
            if repeat.culprit:
                parts.append(f"Broken on {repeat.culprit.time:%Y-%m-%d} by {self.links.titled(repeat.culprit)}")
            if repeat.fix:
                verb = "repaired" if parts else "Repaired"
                parts.append(f"{verb} on {repeat.fix.time:%Y-%m-%d} by {self.links.titled(repeat.fix)}")
            yield f"{', '.join(parts)}. {_sentence(repeat.text)}".removeprefix(". ")
        if titled := [self.links.titled(r.fix) for r in self.found.repeats if r.fix and not r.verified]:
            yield f"Going by their titles alone, the test was repaired before in {', '.join(titled)}."

    def remedies(self) -> Iterator[str]:
        remedy, fix = self.found.remedy, self.found.fix
        if fix and self.found.fix_evidence:
            signs = " ".join(map(_sentence, self.found.fix_evidence))
            yield f"**The break** was probably mended by {self.links.titled(fix)}. {signs}"
        elif fix:
            yield f"**The break** was mended by {self.links.titled(fix)}."
        elif remedy.repair:
            edits = self.found.finding.edits if self.found.finding else ()
            diff = f"\n{markdown_block(unified_diff(edits), 'diff')}" if edits else ""
            yield f"**The break.** {_sentence(remedy.repair)}{diff}"
        for holder in remedy.holders:
            name = self.links.pull(holder.pr) if holder.pr else markdown_code(clip(holder.name, 200))
            yield f"**A fix exists.** {name}, at {self.links.commit(holder.commit)}: {_sentence(holder.text)}"
        if remedy.lasting:
            yield f"**For good.** {_sentence(remedy.lasting)}"
        if remedy.gate:
            edit = markdown_block("\n".join(remedy.filter_lines), "yaml") if remedy.filter_lines else ""
            yield "\n".join([f"**The gate.** {_sentence(remedy.gate)}", *edit.splitlines()])
        if remedy.selection:
            yield f"**Selection.** {_sentence(remedy.selection)}"

    def commands(self) -> Iterator[str]:
        if self.found.remedy.rerun and not self.found.impact.fixed:
            yield "To prove the fix, comment on its pull request:"
            yield markdown_block(self.found.remedy.rerun)
