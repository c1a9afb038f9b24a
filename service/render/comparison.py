"""A plan beside what today's workflows would run."""

from ...core.text import markdown_sentence, minutes, one_line, plural
from ...workflows.gates.selection import Comparison

_SHOWN = 10


def comparison_text(comparison: Comparison, markdown: bool = False) -> str:
    missed, wasted = ({run.path for run in runs} for runs in (comparison.missed, comparison.wasted))
    labels = f" with the label {', '.join(f'`{label}`' for label in comparison.labels)}" if comparison.labels else ""
    lines = [
        f"Today's workflows{labels} would run {minutes(comparison.today_seconds)} minutes of tests;"
        f" this plan runs {minutes(comparison.plan_seconds)}.",
        f"They spend {minutes(comparison.wasted_seconds)} minutes on {plural(len(wasted), 'test file')}"
        " that the change does not affect.",
        f"They miss {plural(len(missed), 'affected test file')}{':' if missed else '.'}",
    ]
    items = [f"`{run.path}` ({run.backend}, {run.suite})" for run in comparison.missed[:_SHOWN]]
    items += [f"and {len(comparison.missed) - _SHOWN:,} more"] * (len(comparison.missed) > _SHOWN)
    notes = [
        f"Not counted, in {plural(len(comparison.unknown), 'place')} such as {each}" for each in comparison.unknown[:1]
    ]
    if markdown:
        listed = "\n".join(f"- {markdown_sentence(item)}" for item in items)
        return "\n\n".join(filter(None, [markdown_sentence(" ".join(lines)), listed, *map(markdown_sentence, notes)]))
    return "\n".join(map(one_line, [*lines, *(f"  {item}" for item in items), *notes]))
