"""The answer of `why`, as text and as Markdown."""

from ...core.text import markdown_code, markdown_sentence, minutes, one_line, plural
from ..planning.explain import Explanation
from ..planning.wide import WideCause

_VERDICTS = {
    None: "is not affected",
    "run": "runs",
    "deferred": "is affected, and deferred until after the merge",
    "gated": "is affected, and waits for a label",
    "nightly": "is affected, and runs only on a schedule",
    "disabled": "is affected, but disabled",
    "unregistered": "is affected, but in no suite",
}
_MAX_DETAILS = 20


def explanation_text(found: Explanation) -> str:
    lines = [f"{found.test} {_VERDICTS[found.status]}.", found.reason]
    if found.chain:
        lines += ["", *(f"  {step.path}:{step.line}  {step.text}" for step in found.chain)]
    for title, items in _sections(found):
        lines += ["", *[title] * bool(title), *(f"  {item}" for item in items)]
    return "\n".join(map(one_line, lines))


def explanation_markdown(found: Explanation) -> str:
    blocks = [f"{markdown_code(found.test)} **{_VERDICTS[found.status]}**. {markdown_sentence(found.reason)}"]
    steps = (f"{markdown_code(f'{step.path}:{step.line}')} {markdown_sentence(step.text)}" for step in found.chain)
    blocks.append("\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1)))
    for title, items in _sections(found):
        blocks += [title, "\n".join(f"- {markdown_sentence(item)}" for item in items)]
    return "\n\n".join(filter(None, blocks))


def wide_text(causes: list[WideCause], markdown: bool) -> str:
    code, sentence = (markdown_code, markdown_sentence) if markdown else (one_line, one_line)
    blocks = []
    for wide in causes:
        rule = f" (rule: {wide.rule})" if wide.rule else ""
        lines = [f"{plural(wide.tests, 'test file')}: {sentence(wide.cause)}{rule}."]
        indent = "- " if markdown else "  "
        lines += (f"{indent}{code(f'{step.path}:{step.line}')}  {sentence(step.text)}" for step in wide.chain)
        blocks.append("\n".join(lines + [f"{indent}{sentence(wide.remedy)}"] * bool(wide.remedy)))
    return "\n\n".join(blocks) or "No test runs for this change."


def _sections(found: Explanation) -> list[tuple[str, list[str]]]:
    suites = [
        f"{place.name} ({place.backend}): {place.status}{', promoted' * place.promoted}, {minutes(place.seconds)} min"
        for place in found.suites
    ]
    details = list(found.details[:_MAX_DETAILS])
    if len(found.details) > _MAX_DETAILS:
        details.append(f"The same holds for {len(found.details) - _MAX_DETAILS:,} more files.")
    sections = [
        ("Also affected by:", list(found.other_causes)),
        ("Suites:", suites),
        (f"Number {found.rank} in the order, because:", list(found.signals)),
        ("", details),
    ]
    return [(title, items) for title, items in sections if items]
