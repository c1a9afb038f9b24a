"""A plan for people: one screen first, and every test on request."""

from collections import Counter
from collections.abc import Callable, Sequence

from ...core.text import (
    markdown_block,
    markdown_code,
    markdown_sentence,
    markdown_table,
    markdown_text,
    minutes,
    one_line,
    plural,
    some,
)
from ...suites.planning.plan import Plan, PlannedSuite, PlannedTest

_SUITES, _TESTS, _WIDENINGS, _MARKDOWN_TESTS = 12, 5, 3, 100
_HEADER = ("Suite", "Backend", "Runner", "Files", "Minutes", "Shards")
_WAITING = {
    "deferred": "deferred",
    "gated": "behind a label",
    "nightly": "nightly",
    "disabled": "disabled",
    "unregistered": "in no suite",
}


def headline(plan: Plan) -> str:
    if not plan.changed and not plan.widened:
        return "Nothing changed, so there is nothing to run."
    if not plan.known_tests:
        return "No test file was found, so nothing was examined."
    changed = f"{plural(len(plan.changed), 'file')} changed" if plan.changed else "The change is not known"
    if not plan.tests:
        return f"{changed}; none of the {plural(plan.known_tests, 'test file')} is affected."
    return f"{changed}: run {len(plan.paths('run')):,} of {plural(plan.known_tests, 'test file')}."


def saving(plan: Plan) -> str:
    gpu = plan.full_gpu_seconds > 0
    spent, whole = (plan.gpu_seconds, plan.full_gpu_seconds) if gpu else (plan.seconds, plan.full_seconds)
    if not whole or not (plan.changed or plan.tests):
        return ""
    saved = int(100 * max(0, 1 - spent / whole))
    cost = f"{minutes(spent)} of {minutes(whole)} estimated {'GPU ' * gpu}minutes"
    if plan.today_seconds is None:
        return f"{cost}: {saved}% saved against running everything."
    today, difference = plan.today_seconds, minutes(abs(spent - plan.today_seconds))
    against = "as many as" if difference == minutes(0) else f"{difference} {'more' if spent > today else 'fewer'} than"
    return f"{cost}: {against} the {minutes(today)} that today's workflows would run."


def waiting(plan: Plan) -> str:
    counts = Counter(test.status for test in plan.tests)
    parts = [f"{counts[status]:,} {words}" for status, words in _WAITING.items() if counts[status]]
    promoted = sum(any(place.promoted for place in test.suites) for test in plan.tests)
    sentences = [f"Promoted from nightly or gated suites: {plural(promoted, 'file')}."] * bool(promoted)
    covered, canaries = ({getattr(each, field) for each in plan.covered} for field in ("path", "by"))
    if covered := covered - set(plan.paths("run")):
        left_out = f"{plural(len(covered), 'file')} that the change could only stop from importing"
        sentences.append(f"Left out are {left_out}; {some(sorted(canaries), 2)} would show that.")
    return " ".join(sentences + [f"Affected but not run: {', '.join(parts)}."] * bool(parts))


def recorded(plan: Plan) -> str:
    moved = {"left out": plan.dropped_by_recordings, "added": plan.added_by_recordings}
    parts = [f"{verb} {plural(len(tests), 'test file')}" for verb, tests in moved.items() if tests]
    moves = f"Recordings {' and '.join(parts)}." if parts else ""
    if not (basis := plan.recorded):
        return moves
    ages = f"{plural(basis.median_age, 'commit')} old at the median and {basis.greatest_age:,} at most"
    share = f"Of {plural(basis.affected, 'test file')} that the graph reaches, {basis.traced:,} can be judged by traces"
    waiting = f" They defer {basis.deferred:,}, whose code has changed since." if basis.deferred else ""
    return f"{moves} {share}, {ages if basis.greatest_age else 'made at the base'}.{waiting}".lstrip()


def plan_text(plan: Plan, detail: bool = False) -> str:
    blocks = [[headline(plan), saving(plan), recorded(plan)]]
    if plan.suites:
        blocks.append(_aligned([_HEADER, *_suite_rows(plan.suites, None if detail else _SUITES, one_line)]))
    if plan.widened:
        reasons = [widening.reason for widening in sorted(plan.widened, key=lambda one: not one.everything)]
        blocks.append(["Widened:", *_listed([f"  {reason}" for reason in reasons], None if detail else _WIDENINGS)])
    running = [test for test in plan.tests if test.status == "run"]
    if detail:
        blocks += [_shards(suite) for suite in plan.suites]
        blocks.append([line for test in plan.tests for line in _test_lines(test, f" [{test.status}]")])
    elif running:
        blocks.append(["Run first:", *(line for test in running[:_TESTS] for line in _test_lines(test, ""))])
    rerun = plan.rerun or ""
    if not detail and len(rerun.split()) > 3:
        rerun = " ".join(rerun.split()[:3])
    blocks.append([waiting(plan), f"  {rerun}" if rerun else ""])
    if plan.tests and not detail and (len(plan.tests) > _TESTS or len(running) < len(plan.tests)):
        blocks.append(["--detail lists every test and shard; `suitegate why TEST` shows a chain."])
    paragraphs = ("\n".join(one_line(line) for line in block if line) for block in blocks)
    return "\n\n".join(filter(None, paragraphs))


def plan_markdown(plan: Plan, detail: bool = False) -> str:
    """Every string of the plan is treated as untrusted."""
    blocks = [f"**{headline(plan)}** {saving(plan)}".strip(), recorded(plan)]
    if plan.suites:
        blocks.append(markdown_table(_HEADER, _suite_rows(plan.suites, None if detail else 40, markdown_text)))
    if plan.widened:
        reasons = [f"- {markdown_sentence(widening.reason[:500])}" for widening in plan.widened]
        blocks += ["**What widened the plan**", "\n".join(_listed(reasons, None if detail else 10))]
    blocks += [waiting(plan), markdown_block(plan.rerun[:4000]) if plan.rerun else ""]
    if plan.tests:
        shown = plan.tests if detail else plan.tests[:_MARKDOWN_TESTS]
        rows = [
            (markdown_code(t.path[:300], in_table=True), t.status, markdown_sentence(t.reason[:300], in_table=True))
            for t in shown
        ]
        title = (
            f"The first {len(shown)} of {len(plan.tests):,}" if len(shown) < len(plan.tests) else f"All {len(shown)}"
        )
        table = markdown_table(("Test", "Status", "Why"), rows)
        blocks.append(f"<details><summary>{title} affected files</summary>\n\n{table}\n\n</details>")
    blocks += [f"> Warning: {markdown_sentence(warning[:500])}" for warning in plan.warnings[:10]]
    return "\n\n".join(filter(None, blocks))


def _suite_rows(suites: Sequence[PlannedSuite], limit: int | None, escape: Callable[[str], str]) -> list[Sequence[str]]:
    def numbers(group: Sequence[PlannedSuite]) -> tuple[str, ...]:
        shards = [shard for suite in group for shard in suite.shards]
        return f"{sum(map(len, shards)):,}", minutes(sum(suite.seconds for suite in group)), str(len(shards))

    dearest = sorted(suites, key=lambda suite: -suite.seconds)
    rest = dearest[limit - 1 :] if limit and len(suites) > limit else []
    rows: list[Sequence[str]] = [
        (*(escape(text[:100]) for text in (suite.name, suite.backend, suite.runner)), *numbers([suite]))
        for suite in dearest[: len(dearest) - len(rest)]
    ]
    return rows + [(f"{len(rest)} more suites", "", "", *numbers(rest))] * bool(rest)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligners = [str.ljust] * 3 + [str.rjust] * 3
    return [
        "  ".join(align(cell, width) for align, cell, width in zip(aligners, row, widths, strict=True)) for row in rows
    ]


def _listed(lines: list[str], limit: int | None) -> list[str]:
    return lines if limit is None or len(lines) <= limit else [*lines[:limit], f"  and {len(lines) - limit:,} more"]


def _shards(suite: PlannedSuite) -> list[str]:
    lines = []
    for number, shard in enumerate(suite.shards, 1):
        lines += [f"{suite.name} ({suite.backend}), shard {number} of {len(suite.shards)}:", *(f"  {p}" for p in shard)]
    return lines


def _test_lines(test: PlannedTest, mark: str) -> list[str]:
    return [f"  {test.path}{mark}", f"    {test.reason}"]
